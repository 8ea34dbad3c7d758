//! `stale.json` and `stale.md`: what a published report says that its sources no longer do.

use serde::{Deserialize, Serialize};
use time::Date;

use super::phases::REPORT;
use crate::error::FileError;
use crate::evidence::Change;
use crate::evidence::receipt::Receipt;
use crate::lab::changes::Changes;
use crate::lab::files::{self, Files};
use crate::lab::problem::Problem;
use crate::lab::problem::STALE;
use crate::lab::readme::link_target;
use crate::text::markdown::escape;
use crate::text::{self, count};

pub const STALE_PAGE: &str = "stale.md";
/// What a commit's body and a notice have room for.
const NOTICE_CHARS: usize = 1_150;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stale {
    /// The day on which it was first found.
    pub since: String,
    /// Those of the report first.
    pub changes: Vec<Change>,
}

impl Stale {
    pub fn find(files: &dyn Files, problem: &Problem) -> Result<Option<Self>, FileError> {
        files::read_json(files, &problem.path(STALE))
    }

    pub fn new(mut changes: Vec<Change>, earlier: Option<&Self>, today: Date) -> Self {
        changes.sort_by_key(|change| change.document != REPORT);
        Self { since: earlier.map_or(today.to_string(), |earlier| earlier.since.clone()), changes }
    }

    pub fn write(&self, problem: &Problem, changes: &mut Changes) -> serde_json::Result<()> {
        changes.write(problem.path(STALE), serde_json::to_string_pretty(self)? + "\n");
        changes.write(problem.path(STALE_PAGE), self.page(&problem.slug));
        Ok(())
    }

    pub fn remove(problem: &Problem, changes: &mut Changes) {
        [STALE, STALE_PAGE].into_iter().for_each(|name| changes.delete(problem.path(name)));
    }

    /// `3 claims of the report no longer hold`
    pub fn summary(&self) -> String {
        let in_report = by_claim(self.changes.iter().filter(|change| change.document == REPORT)).len();
        let (claims, place) = match in_report {
            0 => (by_claim(self.changes.iter()).len(), "the work behind the report"),
            claims => (claims, "the report"),
        };
        format!(
            "{} of {place} no longer {}",
            count(claims, "claim"),
            if claims == 1 { "holds" } else { "hold" }
        )
    }

    /// As many changes as a notice has room for, after the sources that changed.
    pub fn notice(&self, problem: &Problem) -> String {
        let mut sources: Vec<String> = Vec::new();
        for source in self.changes.iter().filter_map(source_of) {
            sources.extend(Some(source).filter(|source| !sources.contains(source)));
        }
        let mut notice = format!("What changed: {}.", text::clip(&sources.join("; "), NOTICE_CHARS / 3));
        // The artifacts mostly say the same again, so only the first document is quoted.
        let first = self.changes.chunk_by(|a, b| a.document == b.document).next().unwrap_or_default();
        for (at, (claim, what)) in by_claim(first.iter()).into_iter().enumerate() {
            let entry = format!(" In “{}”: {}", text::clip(&claim.claim, 140), text::clip(&what, 400));
            if at > 0 && notice.len() + entry.len() > NOTICE_CHARS {
                break;
            }
            notice += &entry;
        }
        format!("{notice} The whole list is in {}.", problem.path(STALE_PAGE))
    }

    fn page(&self, slug: &str) -> String {
        let mut page = format!(
            "# What no longer holds\n\nSince {}, {}. `unstuck refresh {slug}` brings it up to date.\n",
            self.since,
            self.summary()
        );
        for changes in self.changes.chunk_by(|a, b| a.document == b.document) {
            let name = &changes[0].document;
            page += &format!("\n## [{}]({})\n\n{}", escape(name), link_target(name), listed(changes, escape));
        }
        page
    }

    /// Marks the claims of one document, for its page.
    pub fn mark(&self, document: &str, receipt: &mut Receipt) {
        for (change, what) in by_claim(self.changes.iter().filter(|change| change.document == document)) {
            for claim in receipt.claims.iter_mut().filter(|claim| claim.text == change.claim) {
                claim.outdated = Some(what.clone());
            }
        }
    }
}

/// A script is named with the data that changed under it.
fn source_of(change: &Change) -> Option<String> {
    let script = change.source.rsplit('/').next().unwrap_or_default();
    match &change.data[..] {
        [] => Some(change.source.clone()).filter(|source| !source.is_empty()),
        data => Some(format!("the output of {script}, which reads {}", data.join(", "))),
    }
}

/// The first change of each claim, with all of that claim's changes in words.
fn by_claim<'c>(changes: impl Iterator<Item = &'c Change>) -> Vec<(&'c Change, String)> {
    let changes: Vec<&Change> = changes.collect();
    let claims = changes.chunk_by(|a, b| (&a.document, &a.claim) == (&b.document, &b.claim));
    claims
        .map(|same| (same[0], same.iter().map(|change| change.describe()).collect::<Vec<_>>().join(" ")))
        .collect()
}

/// A list with one item for each claim. `shown` is given each text that came from a model or a source.
pub fn listed(changes: &[Change], shown: impl Fn(&str) -> String) -> String {
    let (mut list, mut last_source) = (String::new(), None);
    for (change, what) in by_claim(changes.iter()) {
        let source = source_of(change);
        if let Some(source) = source.as_ref().filter(|_| source != last_source) {
            list += &format!("{}From {}:\n\n", if list.is_empty() { "" } else { "\n" }, shown(source));
            last_source = Some(source.clone());
        }
        list += &format!(
            "- Line {}, “{}”: {}\n",
            change.line,
            shown(&text::clip(&change.claim, 300)),
            shown(&what)
        );
    }
    list
}
