//! The `Mode` trait, and how a mode is found from a brief.

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use time::OffsetDateTime;

use super::{Context, Outcome, PageWriter, PhaseSpec};
use crate::agent::Fact;
use crate::cause::Cause;
use crate::error::{FileError, suggest};
use crate::lab::brief::Brief;
use crate::lab::fields;
use crate::lab::files::Files;
use crate::lab::problem::{BRIEF, Problem};
use crate::lab::request::PendingRequest;
use crate::lab::watch::{Missed, Watch, WatchReason};

/// The mode of a brief that has no `mode:` line.
pub const DEFAULT_MODE: &str = "research";

/// One way of working on a problem. The first four methods are required.
pub trait Mode: Sync {
    /// The word for it in a brief's `mode:` line.
    fn name(&self) -> &'static str;

    /// Every phase that [`Mode::next`] can name.
    fn phases(&self) -> &'static [PhaseSpec];

    /// What to do next with a problem that is active. It must depend on its arguments alone.
    fn next(&self, files: &dyn Files, problem: Problem, trigger: &Trigger) -> Result<Next, FileError>;

    /// Does a step that `next` gave as [`Next::Paid`].
    fn run<'a>(&self, step: &'a Step, context: &'a Context<'a>) -> LocalBoxFuture<'a, Result<Outcome>>;

    /// Does a step that `next` gave as [`Next::Free`].
    fn run_free(&self, step: &Step, _files: &dyn Files, _now: OffsetDateTime) -> Result<Outcome> {
        bail!("{} gave `{}` as a free step, but does not implement `run_free`", self.name(), step.phase)
    }

    /// Whether `next` is to be asked about a problem that is paused or stopped, as when a last report is owed.
    fn has_work_while_stopped(&self, _files: &dyn Files, _problem: &Problem, _now: OffsetDateTime) -> bool {
        false
    }

    /// What to do about a request for a published problem.
    fn next_for_request(&self, problem: Problem, _request: &PendingRequest) -> Next {
        Next::Wait(format!("{} takes no requests, since its mode is {}", problem.slug, self.name()))
    }

    /// Checks a published problem against its sources, without a model. `None` if the mode has nothing to check.
    fn watch<'a>(
        &self,
        _job: &'a WatchJob,
        _problem: &'a Problem,
        _context: &'a Context<'a>,
    ) -> Option<LocalBoxFuture<'a, Result<Watched>>> {
        None
    }

    /// Whether a published problem rests on something that can change without a push to its `sources/`.
    fn needs_routine_checks(&self, _files: &dyn Files, _problem: &Problem) -> bool {
        false
    }

    /// The words by which a search of the lab finds a published problem.
    fn published_text(&self, _files: &dyn Files, _problem: &Problem) -> String {
        String::new()
    }

    /// What such a search may show of it: the claims that were checked and still hold.
    fn published_facts(&self, _files: &dyn Files, _problem: &Problem) -> Vec<Fact> {
        Vec::new()
    }

    /// Whether another problem may read and cite this file of the problem, which is given by its path in the lab.
    fn is_citable(&self, _files: &dyn Files, _problem: &Problem, _path: &str) -> bool {
        false
    }

    /// The command that starts work on a new problem, without `unstuck`.
    fn start_command(&self, _slug: &str) -> String {
        "run".into()
    }

    /// What `status` and the site say about a problem. It is called for every problem, so it must read little.
    fn summary(&self, _files: &dyn Files, _problem: &Problem) -> Summary {
        Summary::default()
    }

    /// Whether a commit was a pass or a fail, for the site's chart of verdicts. `None` if it was neither.
    fn verdict_of(&self, _tag: &str, _cause: Option<&Cause>) -> Option<bool> {
        None
    }

    /// The mode's part of a problem's page on the site, as a minijinja template.
    fn page_template(&self) -> &'static str {
        ""
    }

    /// Whether a file, by its path in the problem's folder, gets a page of its own.
    fn has_page(&self, _name: &str) -> bool {
        false
    }

    /// Writes those pages, and gives the variables of the template. The page around it also shows `progress`,
    /// `share`, `report` and `finding`.
    fn write_pages(
        &self,
        _files: &dyn Files,
        _problem: &Problem,
        _site: &mut dyn PageWriter,
    ) -> Result<Value> {
        Ok(json!({}))
    }
}

/// What `next` depends on besides files.
#[derive(Clone, Copy)]
pub struct Trigger<'a> {
    pub now: OffsetDateTime,
    /// Whether a person is asking for this step, as opposed to the schedule.
    pub is_manual: bool,
    /// The paths whose change has just unblocked the problem.
    pub edited: &'a [String],
}

impl Trigger<'_> {
    pub fn scheduled(now: OffsetDateTime) -> Self {
        Self { now, is_manual: false, edited: &[] }
    }

    pub fn manual(now: OffsetDateTime) -> Self {
        Self { now, is_manual: true, edited: &[] }
    }
}

pub enum Next {
    /// Nothing, until a person acts. It holds the reason, as a sentence that starts with the problem's name.
    Wait(String),
    /// A step that calls no model, and so needs neither a lease nor money.
    Free(Step),
    Paid(Step),
}

/// One phase of one problem.
#[derive(Debug, Clone)]
pub struct Step {
    pub phase: PhaseSpec,
    /// Why it is next, as `unstuck next` shows it.
    pub reason: String,
    /// With its state as the phase is to take it.
    pub problem: Problem,
    /// The one file that the phase is about, if there is one.
    pub artifact: Option<String>,
    /// Whether a person asked for it.
    pub is_manual: bool,
}

impl Step {
    pub fn new(phase: PhaseSpec, reason: impl Into<String>, problem: Problem) -> Self {
        Self { phase, reason: reason.into(), problem, artifact: None, is_manual: false }
    }
}

/// One check of a published problem.
#[derive(Debug, Clone)]
pub struct WatchJob {
    pub slug: String,
    pub reason: WatchReason,
    /// The sources that the last check could not read.
    pub missed: Missed,
}

#[derive(Default)]
pub struct Watched {
    /// `None` if there is no news.
    pub outcome: Option<Outcome>,
    pub missed: Missed,
}

#[derive(Default)]
pub struct Summary {
    /// How far the work has got, such as `M2` or `round 7`.
    pub position: Option<String>,
    /// What the mode is waiting to hear from the owner.
    pub question: Option<Question>,
    /// Why the last piece of work failed, to show if the problem is blocked.
    pub critique: Option<String>,
    /// What no longer holds in its published result.
    pub stale: Option<Question>,
}

pub struct Question {
    pub text: String,
    /// The file that tells more, by its path in the lab.
    pub file: String,
}

/// A mode makes itself known with `inventory::submit!(Registered(&MyMode));`, so that no list has to name it.
pub struct Registered(pub &'static dyn Mode);

inventory::collect!(Registered);

/// The default mode, then the others by name.
pub fn all() -> Vec<&'static dyn Mode> {
    let mut modes: Vec<&'static dyn Mode> = inventory::iter::<Registered>().map(|entry| entry.0).collect();
    modes.sort_by_key(|mode| (mode.name() != DEFAULT_MODE, mode.name()));
    modes
}

/// The error is the next step: the nearest name, or all of them.
pub fn named(word: &str) -> Result<&'static dyn Mode, String> {
    let (modes, word) = (all(), fields::key(word));
    let names: Vec<&str> = modes.iter().map(|mode| mode.name()).collect();
    modes.into_iter().find(|mode| mode.name() == word).ok_or_else(|| suggest(&word, &names))
}

pub fn of(problem: &Problem) -> Result<&'static dyn Mode, FileError> {
    of_brief(&problem.brief).map_err(|error| error.in_file(&problem.path(BRIEF)))
}

/// The record that a published problem agreed with its sources at this time.
pub fn new_watch(files: &dyn Files, slug: &str, now: OffsetDateTime) -> Watch {
    let mut watch = Watch::new(files, slug, now);
    if let Ok(problem) = Problem::load(files, slug) {
        watch.is_self_contained = of(&problem).is_ok_and(|mode| !mode.needs_routine_checks(files, &problem));
    }
    watch
}

pub fn of_brief(brief: &Brief) -> Result<&'static dyn Mode, FileError> {
    let (line, name) = brief.mode.as_ref().map_or((1, DEFAULT_MODE), |mode| (mode.line, &mode.name));
    named(name).map_err(|fix| FileError::at(line, format!("`{name}` is not a mode"), fix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_gets_its_own_mode_or_an_error_and_never_another() {
        let mode = |file| of_brief(&Brief::parse(file).unwrap()).map(|mode| mode.name());
        assert_eq!(mode("x"), Ok("research"));
        assert_eq!(mode("---\nMode: Hunt\n---\nx"), Ok("hunt"));
        let error = mode("---\nmode: reserch\n---\nx").unwrap_err();
        assert_eq!((error.line, error.fix.as_str()), (2, "did you mean `research`?"));
    }
}
