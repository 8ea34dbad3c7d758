//! A problem's artifacts and verdicts: which is the latest, which passed, and what the next is called.

use serde::Serialize;
use time::Date;

use super::phases::REPORT;
use super::spec::{Milestone, Spec};
use super::verdict::{self, Verdict};
use crate::error::FileError;
use crate::evidence::receipt::Receipt;
use crate::lab::files::{self, Files};
use crate::lab::problem::{ARTIFACTS, Problem, STATE};
use crate::lab::slug;
use crate::text::{markdown, re};

pub const VERDICTS: &str = "verdicts";

pub struct ArtifactStore<'a> {
    files: &'a dyn Files,
    folder: String,
}

#[derive(Clone, Serialize)]
pub struct Artifact {
    pub name: String,
    pub label: String,
    #[serde(skip)]
    pub milestone: usize,
    pub text: String,
    #[serde(skip)]
    pub receipt: Option<Receipt>,
}

impl Artifact {
    /// The name of the folder that holds its scripts and pictures.
    pub fn stem(&self) -> &str {
        self.name.trim_end_matches(".md")
    }

    /// Its path in the problem's folder.
    pub fn path(&self) -> String {
        format!("{ARTIFACTS}/{}", self.name)
    }

    /// Whether a path in the problem's folder is this artifact, or one of its files.
    pub fn holds(&self, path: &str) -> bool {
        path == self.path() || path.starts_with(&format!("{ARTIFACTS}/{}/", self.stem()))
    }
}

/// A draft that was judged, with the verdict on it.
#[derive(Serialize)]
pub struct Failed {
    pub name: String,
    pub draft: String,
    pub critique: String,
}

/// One verdict, whoever wrote it.
pub struct RecordedVerdict {
    pub name: String,
    pub is_pass: bool,
    pub artifact: Option<String>,
    pub text: String,
    /// With its receipt, if the engine wrote it.
    pub verdict: Option<Verdict>,
}

impl RecordedVerdict {
    pub fn critique(&self) -> String {
        verdict::critique(&self.text)
    }
}

/// What a file's name says: its date, then its number among that milestone's files.
fn order(name: &str) -> (String, usize) {
    let date = re!(r"^\d{4}-\d\d-\d\d").find(name).map_or("", |date| date.as_str());
    let number = re!(r"(?i)[-_](?:v|r|attempt|retry|draft|rev)[-_]?([0-9]{1,6})\.md$").captures(name);
    (date.to_owned(), number.and_then(|found| found[1].parse().ok()).unwrap_or(0))
}

/// The draft that a verdict names, or else the latest.
fn about<'d>(verdict: &str, drafts: &'d [String]) -> Option<&'d String> {
    let named = verdict::artifact(verdict).unwrap_or_else(|| verdict.to_owned());
    drafts.iter().rfind(|name| named.contains(name.as_str())).or(drafts.last())
}

impl<'a> ArtifactStore<'a> {
    pub fn read(files: &'a dyn Files, problem: &Problem) -> Self {
        Self { files, folder: problem.path("") }
    }

    /// For files whose top is a problem's folder.
    pub fn at_top(files: &'a dyn Files) -> Self {
        Self { files, folder: String::new() }
    }

    /// The names of a milestone's Markdown files in a folder, oldest first.
    fn names(&self, folder: &str, milestone: usize) -> Vec<String> {
        let mut names = self.files.list(&format!("{}{folder}", self.folder));
        names.retain(|name| {
            let found = re!(r"(?i)(?:^|[-_ ])m([0-9]{1,4})(?:[-_ ].*)?\.md$").captures(name);
            found.is_some_and(|found| found[1].parse() == Ok(milestone))
        });
        names.sort_by_key(|name| (order(name), name.len()));
        names
    }

    fn state(&self) -> String {
        self.files.text(&format!("{}{STATE}", self.folder)).ok().flatten().unwrap_or_default()
    }

    /// Oldest first. Where names that a person chose leave that open, the run log decides: it is newest first.
    pub fn drafts(&self, milestone: usize) -> Vec<String> {
        let state = self.state();
        let rank = |name: &String| (order(name), state.find(name.as_str()).map(std::cmp::Reverse));
        let mut drafts = self.names(ARTIFACTS, milestone);
        drafts.sort_by_key(rank);
        if let [.., other, last] = &drafts[..]
            && rank(other) == rank(last)
        {
            tracing::warn!("taking {last} to be newer than {other}; if it is not, end the newer name in -v2");
        }
        drafts
    }

    pub fn text(&self, folder: &str, name: &str) -> Result<String, FileError> {
        Ok(self.files.text(&format!("{}{folder}/{name}", self.folder))?.unwrap_or_default())
    }

    /// The verdicts that have a receipt, oldest first, by their names without the ending.
    pub fn verdicts(&self, milestone: usize) -> Vec<(String, Verdict)> {
        let with_receipt =
            |judged: RecordedVerdict| Some((judged.name.strip_suffix(".md")?.to_owned(), judged.verdict?));
        self.history(milestone).into_iter().filter_map(with_receipt).collect()
    }

    /// A milestone's verdicts, oldest first. One that cannot be read is left out, with a warning.
    pub fn history(&self, milestone: usize) -> Vec<RecordedVerdict> {
        let drafts = self.drafts(milestone);
        let read = |name: String| {
            let warn = |error: &FileError| tracing::warn!("{error}");
            let text = self.text(VERDICTS, &name).inspect_err(warn).ok()?;
            let is_pass = verdict::passed(&text)?;
            let receipt = format!("{}{VERDICTS}/{}.json", self.folder, name.trim_end_matches(".md"));
            let verdict = files::read_json(self.files, &receipt).inspect_err(warn).ok().flatten();
            Some(RecordedVerdict { artifact: about(&text, &drafts).cloned(), name, is_pass, text, verdict })
        };
        self.names(VERDICTS, milestone).into_iter().filter_map(read).collect()
    }

    /// The draft that the last verdict is about, else the latest, and that verdict's text.
    fn judged(&self, milestone: usize) -> Result<Option<(String, String)>, FileError> {
        let verdict =
            self.names(VERDICTS, milestone).last().map(|name| self.text(VERDICTS, name)).transpose()?;
        let (verdict, drafts) = (verdict.unwrap_or_default(), self.drafts(milestone));
        Ok(about(&verdict, &drafts).cloned().map(|name| (name, verdict)))
    }

    /// The artifact of each milestone before `until`, unless the last word on it was FAIL.
    pub fn passed(&self, spec: &Spec, until: usize) -> Result<Vec<Artifact>, FileError> {
        let mut passed = Vec::new();
        for milestone in spec.milestones.iter().filter(|milestone| milestone.number < until) {
            let Some(name) = self.standing(milestone.number)? else { continue };
            let verdict =
                self.verdicts(milestone.number).into_iter().rfind(|(_, verdict)| verdict.artifact == name);
            passed.push(Artifact {
                text: self.text(ARTIFACTS, &name)?,
                label: milestone.label(),
                milestone: milestone.number,
                name,
                receipt: verdict.map(|(_, verdict)| verdict.receipt),
            });
        }
        Ok(passed)
    }

    /// The draft that counts for a milestone. If a new one has failed, that is still the one which was published.
    fn standing(&self, milestone: usize) -> Result<Option<String>, FileError> {
        let Some((name, verdict)) = self.judged(milestone)? else { return Ok(None) };
        let was_published = self.files.exists(&format!("{}{REPORT}", self.folder));
        if was_published && verdict.is_empty() {
            return Ok(None);
        } else if verdict::passed(&verdict) != Some(false) {
            return Ok(Some(name));
        }
        let history = self.history(milestone);
        let has_failed =
            |name: &String| history.iter().any(|it| !it.is_pass && it.artifact.as_ref() == Some(name));
        let last_pass =
            history.iter().rfind(|judged| judged.is_pass).and_then(|judged| judged.artifact.clone());
        Ok(last_pass.filter(|name| was_published && !has_failed(name)))
    }

    pub fn failed(&self, milestone: usize) -> Result<Option<Failed>, FileError> {
        let judged = self.judged(milestone)?.filter(|(_, text)| verdict::passed(text) == Some(false));
        judged
            .map(|(name, text)| {
                Ok(Failed {
                    draft: self.text(ARTIFACTS, &name)?,
                    critique: markdown::unescape(&verdict::critique(&text)),
                    name,
                })
            })
            .transpose()
    }

    /// Whether a draft was written for another milestone of the same number, before the last plan was made.
    pub fn is_replanned(&self, draft: &str, milestone: &Milestone) -> bool {
        let state = self.state();
        let latest = re!(r"(?m)^- [\d-]{10} (spec|fail|blocked):").captures(&state);
        latest.is_some_and(|entry| &entry[1] == "spec")
            && !draft.contains(&slug::from_title(&milestone.title))
    }

    /// A date and a number that sort after every file so far, even if the clock went back.
    fn after(&self, folder: &str, milestone: usize, today: Date) -> (String, Option<usize>) {
        let orders: Vec<_> = self.names(folder, milestone).iter().map(|name| order(name)).collect();
        let date = orders.iter().map(|(date, _)| date.clone()).fold(today.to_string(), String::max);
        (date, orders.iter().map(|(_, number)| *number).max())
    }

    pub fn next_draft(&self, milestone: &Milestone, today: Date) -> String {
        let (date, highest) = self.after(ARTIFACTS, milestone.number, today);
        // Verdicts count too, so that the name of a draft that a person deleted does not come back.
        let before =
            highest.map_or(0, |highest| highest.max(1)).max(self.names(VERDICTS, milestone.number).len());
        let version = if before == 0 { String::new() } else { format!("-v{}", before + 1) };
        format!("{date}-m{}-{}{version}.md", milestone.number, slug::from_title(&milestone.title))
    }

    /// Without its ending. The number goes on rising after an unblock, where the state's count starts again.
    pub fn next_verdict(&self, milestone: usize, attempt: usize, today: Date) -> String {
        let (date, highest) = self.after(VERDICTS, milestone, today);
        format!("{date}-m{milestone}-attempt{}", highest.map_or(0, |highest| highest + 1).max(attempt))
    }
}

#[cfg(test)]
mod tests {
    use time::macros::date;

    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    #[test]
    fn names_are_never_used_twice_and_the_newest_sorts_last() {
        let mut files = MemoryFiles::default()
            .with("problems/p/problem.md", "x")
            .with("problems/p/artifacts/2026-01-01-m11-x.md", "");
        let problem = Problem::load(&files, "p").unwrap();
        for round in 0..12 {
            let milestone = Milestone {
                number: 1,
                title: ["Zebra v2", "Ant m3"][round % 2].into(),
                ..Milestone::default()
            };
            let today = if round == 3 { date!(2026 - 01 - 02) } else { date!(2026 - 01 - 01) };
            let name = ArtifactStore::read(&files, &problem).next_draft(&milestone, today);
            files = files.with(&format!("problems/p/artifacts/{name}"), "");
            let drafts = ArtifactStore::read(&files, &problem).drafts(1);
            assert_eq!((drafts.len(), drafts.last()), (round + 1, Some(&name)));
        }
    }
}
