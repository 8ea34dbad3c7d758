//! Research: scout, plan, then generate and evaluate each milestone, then publish.

mod accept;
mod evaluate;
mod examine;
mod generate;
mod plan;
mod posts;
mod publish;
mod rejected;
mod reviewer;
mod scout;
mod shelf;
mod small;
mod spec;
mod verdict;

pub use accept::accept;
use anyhow::Result;
pub use evaluate::{examine, judge};
pub use examine::earlier_results;
pub use publish::{REPORT, THREAD, finding};
pub use scout::run as scout;
pub use shelf::{ArtifactStore, VERDICTS};
pub use spec::{Milestone, Spec};

use super::{Context, Outcome, Step};
use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::problem::{ARTIFACTS, Problem, STATE};
use crate::lab::record::Phase;
use crate::lab::state::{State, Status};

/// Research's rows of the table.
pub fn next(files: &dyn Files, mut problem: Problem, edited: &[String]) -> Result<Step, FileError> {
    let step =
        |phase, reason: String, problem, artifact| Ok(Step { artifact, ..Step::new(phase, reason, problem) });
    let Some(spec) = Spec::find(files, &problem)? else {
        return step(Phase::Plan, "it has no spec".into(), problem, None);
    };
    let shelf = ArtifactStore::read(files, &problem);
    let State { status, milestone: at, .. } = problem.state;
    let flaw = |what: String, fix: &str| Err(FileError::at(1, what, fix).in_file(&problem.path(STATE)));
    let Some(milestone) = spec.from(at).filter(|_| status != Status::Complete) else {
        let last = spec.milestones.last().map_or(0, |milestone| milestone.number);
        return match status {
            _ if status != Status::Complete && at > last + 1 => flaw(
                format!("current_milestone is {at}, but the spec ends at M{last}"),
                "set it to a milestone of the spec",
            ),
            _ if shelf.passed(&spec, usize::MAX)?.is_empty() => flaw(
                "no milestone is left, but no artifact has passed".into(),
                "set `status: in_progress` and `current_milestone: 1`",
            ),
            _ => step(Phase::Publish, "its milestones are done".into(), problem, None),
        };
    };
    let drafts = shelf.drafts(milestone.number);
    let is_edited = |name: &&String| {
        let path = problem.path(&format!("{ARTIFACTS}/{name}"));
        edited.iter().any(|edited| *edited == path || edited.starts_with(&path.replace(".md", "/")))
    };
    let by_hand = drafts.iter().rfind(is_edited);
    let waiting = drafts.last().filter(|_| status == Status::AwaitingReview);
    let artifact = by_hand.or(waiting).cloned();
    if milestone.number != at.max(1) {
        problem.state.attempt = 0;
    }
    problem.state.milestone = milestone.number;
    let (phase, doing) = match (&artifact, problem.state.attempt) {
        (Some(_), _) => (Phase::Evaluate, "awaits review"),
        (None, 0) => (Phase::Generate, "needs a draft"),
        (None, _) => (Phase::Generate, "failed and gets another try"),
    };
    step(phase, format!("M{} {doing}", milestone.number), problem, artifact)
}

pub async fn run(step: &Step, context: &Context<'_>) -> Result<Outcome> {
    let problem = &step.problem;
    let Some(spec) = Spec::find(context.files, problem)? else { return plan::run(problem, context).await };
    match (spec.from(problem.state.milestone).filter(|_| step.phase != Phase::Publish), &step.artifact) {
        (Some(milestone), Some(artifact)) => {
            evaluate::run(problem, &spec, milestone, artifact, context).await
        }
        (Some(milestone), None) => generate::run(problem, &spec, milestone, context).await,
        (None, _) => publish::run(problem, &spec, context).await,
    }
}

/// The state in which a milestone is to be worked on or reviewed.
fn working(status: Status, milestone: usize, attempt: usize) -> State {
    State { status, milestone, attempt, ..State::default() }
}
