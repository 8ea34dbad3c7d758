//! A published report and the work behind it: for its page, for the watch, and for other problems to build on.

use std::collections::BTreeSet;

use super::artifact_store::{Artifact, ArtifactStore};
use super::links;
use super::phases::{ANSWERS, RECEIPT, REPORT};
use super::spec::Spec;
use super::stale::Stale;
use crate::agent::Fact;
use crate::check;
use crate::document::address;
use crate::error::FileError;
use crate::evidence::receipt::{ClaimCheck, Receipt, Status, hash_of_report};
use crate::lab::files::{self, Files};
use crate::lab::problem::{self, Problem, SOURCES, SPEC, interpreter};
use crate::lab::readme::link_target;
use crate::text::{self, re};

const EDITED: &str = "This report was edited after it was checked. Its charts and its count of checked claims are from before that.";

pub struct PublishedReport {
    pub text: String,
    /// A report from the first release has none.
    pub receipt: Option<Receipt>,
    pub passed: Vec<Artifact>,
    pub stale: Option<Stale>,
}

/// The report or an artifact with its receipt, and with all links written from the problem's folder.
pub struct CheckedDocument {
    pub name: String,
    pub text: String,
    pub receipt: Receipt,
}

/// The receipts of passed artifacts as one, with links from the problem's folder.
pub fn merged_receipts(passed: &[Artifact]) -> Receipt {
    let mut merged = Receipt::default();
    passed.iter().filter_map(|artifact| artifact.receipt.clone()).for_each(|receipt| merged.merge(receipt));
    merged.map_links(|link| links::rebased_link(link, passed));
    merged
}

fn passed_work(files: &dyn Files, problem: &Problem) -> Result<Vec<Artifact>, FileError> {
    let Some(spec) = Spec::find(files, problem)? else { return Ok(Vec::new()) };
    ArtifactStore::read(files, problem).passed(&spec, usize::MAX)
}

impl PublishedReport {
    pub fn find(files: &dyn Files, problem: &Problem) -> Result<Option<Self>, FileError> {
        let Some(text) = files.text(&problem.path(REPORT))? else { return Ok(None) };
        let receipt = files::read_json(files, &problem.path(RECEIPT))?;
        Ok(Some(Self {
            text,
            receipt,
            passed: passed_work(files, problem)?,
            stale: Stale::find(files, problem)?,
        }))
    }

    pub fn required(files: &dyn Files, problem: &Problem) -> Result<Self, FileError> {
        let missing = || {
            FileError::at(1, "the report is missing", "restore it from git").in_file(&problem.path(REPORT))
        };
        Self::find(files, problem)?.ok_or_else(missing)
    }

    /// For showing a report. A file beside it that cannot be read is left out, with a warning.
    pub fn beside(text: String, files: &dyn Files, problem: &Problem) -> Self {
        fn or_warn<T: Default>(read: Result<T, FileError>) -> T {
            read.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default()
        }
        Self {
            text,
            receipt: or_warn(files::read_json(files, &problem.path(RECEIPT))),
            passed: or_warn(passed_work(files, problem)),
            stale: or_warn(Stale::find(files, problem)),
        }
    }

    pub fn is_edited(&self) -> bool {
        let hash = self.receipt.as_ref().and_then(|receipt| receipt.report_sha256.as_ref());
        hash.is_some_and(|hash| *hash != hash_of_report(&self.text))
    }

    /// Its own receipt, or else the artifacts', which covers only what the report has word for word.
    pub fn shown_receipt(&self) -> Receipt {
        let mut receipt = self.receipt.clone().unwrap_or_else(|| merged_receipts(&self.passed));
        if let Some(stale) = &self.stale {
            stale.mark(REPORT, &mut receipt);
            let borrowed = self.passed.iter().filter(|_| self.receipt.is_none());
            borrowed.for_each(|artifact| stale.mark(&artifact.path(), &mut receipt));
        }
        receipt
    }

    /// What a reader must be told first. `objection_to` gives the owner's objection to an artifact in an audit.
    pub fn warnings(&self, objection_to: impl Fn(&str) -> Option<String>) -> Vec<String> {
        let stale = self.stale.iter().map(|stale| {
            let examples: Vec<String> =
                stale.changes.iter().take(3).map(|change| change.describe()).collect();
            format!(
                "This report is out of date. Since {}, {}. {}",
                stale.since,
                stale.summary(),
                examples.join(" ")
            )
        });
        let winces = self.passed.iter().filter_map(|artifact| objection_to(&artifact.path()));
        let winces = winces
            .map(|why| format!("The owner's audit found fault with work that this report rests on: {why}"));
        stale.chain(winces).chain(self.is_edited().then(|| EDITED.to_owned())).collect()
    }

    /// The artifacts in order, and then the report.
    pub fn documents(&self) -> Vec<CheckedDocument> {
        let artifact = |artifact: &Artifact| {
            let mut receipt = artifact.receipt.clone()?;
            receipt.map_links(|link| links::rebased_link(link, &self.passed));
            Some(CheckedDocument {
                name: artifact.path(),
                text: links::rebased(&artifact.text, &self.passed),
                receipt,
            })
        };
        let report = self.receipt.clone().map(|receipt| CheckedDocument {
            name: REPORT.into(),
            text: self.text.clone(),
            receipt,
        });
        self.passed.iter().filter_map(artifact).chain(report).collect()
    }

    /// Whether it cites a web page, a script, or a file of another problem.
    pub fn rests_on_more_than_files(&self) -> bool {
        let is_outside = |link: &str| {
            re!(r"(?i)^(?:https?://|\.\./)").is_match(link) || interpreter(address(link)).is_some()
        };
        self.documents()
            .iter()
            .flat_map(|document| &document.receipt.sources)
            .any(|source| is_outside(&source.url))
    }

    /// The claims that were checked against an original source, and still hold.
    pub fn facts(&self, problem: &Problem) -> Vec<Fact> {
        let original = |link: &String| {
            if text::is_web_link(link) {
                return Some(link.clone());
            }
            let path = check::resolve(&problem.path(""), link)?;
            let is_original = problem::is_source(&path) || interpreter(&path).is_some();
            is_original.then(|| link_target(&path) + &link[address(link).len()..])
        };
        let fact = |claim: &ClaimCheck| {
            let found_at = claim.figures.iter().filter_map(|figure| Some(&figure.excerpt.as_ref()?.link));
            let mut seen = BTreeSet::new();
            let sources = claim.sources.iter().chain(found_at).filter(|link| seen.insert(address(link)));
            let sources: Vec<String> = sources.filter_map(original).collect();
            let cells = claim
                .figures
                .iter()
                .filter_map(|figure| Some(format!("{}: {}", figure.heads.as_ref()?, figure.text)));
            let words = Some(cells.collect::<Vec<_>>().join("; ")).filter(|cells| !cells.is_empty());
            let text = text::clip(words.as_ref().unwrap_or(&claim.text), 500);
            (!sources.is_empty()).then(|| Fact { problem: problem.slug.clone(), text, sources })
        };
        let mut facts = Vec::new();
        for CheckedDocument { name, mut receipt, .. } in self.documents() {
            self.stale.iter().for_each(|stale| stale.mark(&name, &mut receipt));
            let holds = |claim: &&ClaimCheck| {
                claim.is_checked()
                    && claim.status != Status::Accepted
                    && !claim.entry
                    && claim.outdated.is_none()
            };
            facts.extend(receipt.claims.iter().filter(holds).filter_map(fact));
        }
        facts
    }
}

/// A source, or a script of a draft that passed, in a problem that has a report.
pub fn is_citable(files: &dyn Files, problem: &Problem, path: &str) -> bool {
    let has_passed = |name: &str| {
        let store = ArtifactStore::read(files, problem);
        let milestones =
            Spec::find(files, problem).ok().flatten().into_iter().flat_map(|spec| spec.milestones);
        let verdicts: Vec<_> = milestones.flat_map(|milestone| store.history(milestone.number)).collect();
        let holds = |artifact: &String| {
            name.starts_with(&format!("{}/{}/", problem::ARTIFACTS, artifact.trim_end_matches(".md")))
        };
        verdicts
            .iter()
            .rfind(|judged| judged.artifact.as_ref().is_some_and(holds))
            .is_some_and(|last| last.is_pass)
    };
    files.exists(&problem.path(REPORT))
        && (problem::is_source(path)
            || (interpreter(path).is_some()
                && problem::split(path).is_some_and(|(_, name)| has_passed(name))))
}

/// Says which files of a problem's folder may be a source of another problem: its own sources, and what passed.
/// `files` has that folder at its top. `None` if it is not the folder of a research problem.
pub fn evidence_in(files: &dyn Files) -> Result<Option<impl Fn(&str) -> bool + use<>>, FileError> {
    let Some(spec) = files::parse(files, SPEC, Spec::parse)? else { return Ok(None) };
    let store = ArtifactStore::at_top(files);
    let mut passed = store.passed(&spec, usize::MAX)?;
    // A draft that has not been judged yet is no better than one that failed.
    passed.retain(|artifact| !store.history(artifact.milestone).is_empty());
    Ok(Some(move |name: &str| {
        let is_answer = name.strip_prefix(ANSWERS).is_some_and(|rest| re!(r"^/[^/]+\.md$").is_match(rest));
        name.starts_with(&format!("{SOURCES}/"))
            || name == REPORT
            || is_answer
            || passed.iter().any(|it| it.path() == name)
    }))
}
