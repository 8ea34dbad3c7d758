//! `revision.json`: a published problem that is being worked on again, and which of its milestones are.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use time::Date;

use super::artifact_store::VERDICTS;
use super::artifact_store::{Artifact, ArtifactStore};
use super::links;
use super::phases::{REPORT, working};
use super::spec::Spec;
use super::stale::{self, Stale};
use crate::check;
use crate::error::FileError;
use crate::evidence::Change;
use crate::lab::changes::Changes;
use crate::lab::files::{self, Files};
use crate::lab::problem::{ARTIFACTS, SPEC};
use crate::lab::problem::{Problem, STATE};
use crate::lab::request;
use crate::lab::state::{State, Status};

pub const REVISION: &str = "revision.json";
/// A report that did not pass its checks, below its faults.
pub const REJECTED: &str = "report-rejected.md";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    /// What a person asked for. A refresh has none.
    pub request: Option<String>,
    /// The milestones to work on, each with what the planner wants of it, if anything.
    pub milestones: BTreeMap<usize, String>,
    pub changes: Vec<Change>,
    /// What it takes to give the revision up.
    before: Option<Before>,
}

/// The spec, and the paths of the artifacts and verdicts, as they were when a revision was opened.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Before {
    spec: String,
    work: Vec<String>,
}

fn work_of(files: &dyn Files, problem: &Problem) -> Vec<String> {
    let listed =
        |folder| files.list(&problem.path(folder)).into_iter().map(move |name| format!("{folder}/{name}"));
    [ARTIFACTS, VERDICTS].into_iter().flat_map(listed).collect()
}

impl Revision {
    pub fn new(
        request: Option<String>,
        changes: Vec<Change>,
        files: &dyn Files,
        problem: &Problem,
    ) -> Result<Self, FileError> {
        let spec = files.text(&problem.path(SPEC))?.unwrap_or_default();
        let before = Some(Before { spec, work: work_of(files, problem) });
        Ok(Self { request, milestones: BTreeMap::new(), changes, before })
    }

    pub fn find(files: &dyn Files, problem: &Problem) -> Result<Option<Self>, FileError> {
        files::read_json(files, &problem.path(REVISION))
    }

    /// Adds the milestones whose artifacts have changes, and those that cite an artifact which is to be replaced.
    pub fn add_affected(&mut self, passed: &[Artifact]) {
        for artifact in passed {
            let is_replaced = |name: String| {
                passed.iter().any(|it| it.holds(&name) && self.milestones.contains_key(&it.milestone))
            };
            let cited = artifact.receipt.iter().flat_map(|receipt| &receipt.sources);
            let mut cited =
                cited.filter_map(|source| check::resolve("", &links::rebased_link(&source.url, passed)));
            if self.changes.iter().any(|change| change.document == artifact.path()) || cited.any(is_replaced)
            {
                self.milestones.entry(artifact.milestone).or_default();
            }
        }
    }

    /// What the writer of one milestone is told. `previous` is its artifact that passed.
    pub fn for_writer(&self, milestone: usize, previous: Option<&Artifact>) -> Value {
        let changes = previous.map(|previous| self.changes_of(&previous.path()));
        json!({ "instruction": self.milestones.get(&milestone), "changes": changes })
    }

    pub fn changes_of(&self, document: &str) -> String {
        let own: Vec<Change> =
            self.changes.iter().filter(|change| change.document == document).cloned().collect();
        stale::listed(&own, str::to_owned)
    }

    /// `M1 and M3, then the report`
    pub fn scope(&self) -> String {
        let numbers: Vec<String> = self.milestones.keys().map(|number| format!("M{number}")).collect();
        if numbers.is_empty() {
            "only the report".into()
        } else {
            format!("{}, then the report", numbers.join(" and "))
        }
    }

    /// The changes that start it. The report is not among them.
    pub fn open(&self, problem: &Problem, spec: &Spec, today: Date) -> Result<Changes> {
        let mut changes = Changes::default();
        changes.write(problem.path(REVISION), serde_json::to_string_pretty(self)? + "\n");
        let (state, next) = advanced(spec, Some(self), 0);
        let verb = if self.request.is_some() { "revise" } else { "refresh" };
        let (slug, entry) = (problem.slug.clone(), format!("{verb}: {}", self.scope()));
        changes.edit(problem.path(STATE), move |file| state.render(file, &slug, today, &entry, &next));
        Ok(changes)
    }
}

/// The state and the next action once the milestone `number` has passed.
pub fn advanced(spec: &Spec, revision: Option<&Revision>, number: usize) -> (State, String) {
    let is_wanted =
        |other: &usize| *other > number && revision.is_none_or(|it| it.milestones.contains_key(other));
    let mut numbers = spec.milestones.iter().map(|milestone| milestone.number);
    match numbers.clone().find(is_wanted) {
        Some(next) => (working(Status::InProgress, next, 0), format!("Draft M{next}.")),
        None => (working(Status::Complete, numbers.next_back().unwrap_or(number), 0), "Publish.".to_owned()),
    }
}

/// The changes that start a refresh. `None` if the report is not known to be stale.
pub fn open_refresh(files: &dyn Files, problem: &Problem, today: Date) -> Result<Option<Changes>> {
    Stale::find(files, problem)?.map(|stale| refresh_of(stale, files, problem, today)).transpose()
}

pub fn refresh_of(stale: Stale, files: &dyn Files, problem: &Problem, today: Date) -> Result<Changes> {
    let spec = Spec::required(files, problem)?;
    let mut revision = Revision::new(None, stale.changes, files, problem)?;
    revision.add_affected(&ArtifactStore::read(files, problem).passed(&spec, usize::MAX)?);
    revision.open(problem, &spec, today)
}

/// The changes that give up an open revision, so that the problem is published as it was. `None` if there is none.
pub fn abandon(files: &dyn Files, problem: &Problem, today: Date) -> Option<Changes> {
    if ![REVISION, REPORT].iter().all(|name| files.exists(&problem.path(name))) {
        return None;
    }
    let mut changes = Changes::default();
    // This is also the way out for a revision whose file cannot be read.
    let Revision { request, before, .. } = Revision::find(files, problem).ok().flatten().unwrap_or_default();
    if let Some(request) = request {
        request::forget_remark(files, &problem.slug, &request, &mut changes);
    }
    // The report rests on the earlier work. What was made since stays in the log.
    if let Some(Before { spec, work }) = before {
        changes.write(problem.path(SPEC), spec);
        for path in
            work_of(files, problem).iter().filter(|name| !work.contains(name)).map(|name| problem.path(name))
        {
            let inside = files.walk(&path);
            if inside.is_empty() {
                changes.delete(path)
            } else {
                inside.into_iter().for_each(|path| changes.delete(path))
            }
        }
    }
    [REVISION, REJECTED].into_iter().for_each(|name| changes.delete(problem.path(name)));
    let (slug, state) = (problem.slug.clone(), working(Status::Published, problem.state.milestone, 0));
    changes.edit(problem.path(STATE), move |file| {
        state.render(
            file,
            &slug,
            today,
            "The revision was given up, by a person",
            "Nothing. The report stands as it was.",
        )
    });
    Some(changes)
}
