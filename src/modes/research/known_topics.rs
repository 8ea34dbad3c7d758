//! What the scout must not propose again: the lab's problems, and `REJECTED.md`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use time::Date;

use crate::error::FileError;
use crate::evidence::terms::terms;
use crate::lab::defaults::{self, REJECTED};
use crate::lab::files::Files;
use crate::lab::tally::Tally;
use crate::lab::{problem, readme};
use crate::text::markdown::{self, escape};
use crate::text::re;

/// The share of their words that two titles of the same idea have in common.
const SAME: f64 = 0.7;

pub struct KnownTopics {
    /// Problems, then rejected ideas, each from the newest back.
    pub titles: Vec<String>,
    /// The newest first.
    pub slugs: Vec<String>,
}

impl KnownTopics {
    pub fn read(files: &dyn Files, tally: &Tally) -> Result<Self, FileError> {
        // The tally remembers problems whose folders have been deleted.
        let slugs: BTreeSet<String> =
            problem::slugs(files).into_iter().chain(tally.problems.keys().cloned()).collect();
        let mut slugs = Vec::from_iter(slugs);
        slugs.sort_by_key(|slug| {
            Reverse(tally.problems.get(slug).map_or(u64::MAX, |account| account.last_wake))
        });
        let mut titles: Vec<String> = slugs
            .iter()
            .map(|slug| problem::brief(files, slug).map_or(slug.clone(), |brief| brief.title))
            .collect();
        let rows = readme::listed(&files.text(readme::PATH)?.unwrap_or_default());
        titles.extend(
            rows.into_iter()
                .filter_map(|row| row.into_iter().find(|cell| cell.contains(char::is_alphabetic))),
        );
        titles.extend(files.text(REJECTED)?.unwrap_or_default().lines().rev().filter_map(title));
        let mut seen = BTreeSet::new();
        titles.retain(|title| seen.insert(title.clone()));
        Ok(Self { titles, slugs })
    }

    /// The known idea that `title` repeats.
    pub fn similar_title(&self, title: &str) -> Option<&String> {
        self.titles.iter().chain(&self.slugs).find(|known| same(known, title))
    }
}

pub fn same(a: &str, b: &str) -> bool {
    let (a, b): (BTreeSet<_>, BTreeSet<_>) = (terms(a).into_iter().collect(), terms(b).into_iter().collect());
    a == b || a.intersection(&b).count() as f64 >= SAME * a.union(&b).count() as f64
}

/// The idea that a line of `REJECTED.md` names, without its date or the reason.
fn title(line: &str) -> Option<String> {
    let cell = || markdown::cells(line)?.into_iter().find(|cell| cell.contains(char::is_alphabetic));
    let heading = || markdown::heading(line).filter(|(level, _)| *level > 1).map(|(_, title)| title);
    let words = markdown::item(line).map(|(_, words)| words).or_else(cell).or_else(heading)?;
    let found = re!(r"^(?:\W?\d{4}-\d\d-\d\d[\s:\])—–-]*)?(?:\*\*(.+?)\*\*|(.+?)(?:: | [—–-] |$))")
        .captures(words)?;
    Some(markdown::plain(found.get(1).or(found.get(2))?.as_str()))
}

/// `REJECTED.md` with more ideas, each a title and a reason.
pub fn add(file: &str, today: Date, ideas: &[(String, String)]) -> String {
    let file = if file.trim().is_empty() { defaults::text(REJECTED) } else { file }.trim_end();
    let gap = if file.lines().last().and_then(markdown::item).is_some() { "\n" } else { "\n\n" };
    let lines =
        ideas.iter().map(|(title, reason)| format!("- {today} **{}**: {}\n", escape(title), escape(reason)));
    format!("{file}{gap}{}", lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    #[test]
    fn a_reworded_title_is_known_and_a_neighbour_is_not() {
        let rejected = add(
            "- Snakebite antivenom supply — done already",
            time::macros::date!(2026 - 01 - 01),
            &[("Ship noise: whales".into(), "x".into())],
        );
        let files = MemoryFiles::default()
            .with("problems/lead/problem.md", "# Why is lead paint still sold?")
            .with(REJECTED, &rejected);
        let known = KnownTopics::read(&files, &Tally::default()).unwrap();
        for title in
            ["Lead paints are still sold", "The supply of snakebite antivenom", "Whales and ship noise"]
        {
            assert!(known.similar_title(title).is_some(), "{title}");
        }
        assert_eq!(known.similar_title("Why are lead batteries still recycled in homes?"), None);
    }
}
