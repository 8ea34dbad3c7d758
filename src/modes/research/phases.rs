//! Research's phases, tags and causes.

use crate::cause::Cause;
use crate::lab::agent::Role;
use crate::lab::rubric;
use crate::lab::state::{State, Status};
use crate::lab::tag::{NoticeKind, Tag};
use crate::modes::PhaseSpec;

pub use crate::lab::problem::REPORT;
pub const RECEIPT: &str = "report.json";
pub const THREAD: &str = "tweet.md";
/// The folder of a report's own charts.
pub const CHARTS: &str = "charts";
pub const ANSWERS: &str = "answers";
/// What changed from each version of the report to the next.
pub const CHANGES: &str = "CHANGES.md";

pub const PLANNED: Tag = Tag::new("spec").with_notice(|cause| {
    cause.map(|cause| if *cause == AWAITS_OWNER { NoticeKind::Paused } else { NoticeKind::News })
});
pub const DRAFT: Tag = Tag::new("draft");
pub const PASS: Tag = Tag::new("pass");
pub const FAIL: Tag = Tag::new("fail");
pub const PUBLISHED: Tag = Tag::new("published")
    .with_notice(|_| Some(NoticeKind::Result))
    .with_result("is published. Read it, and post the thread in tweet.md if you stand by it.", REPORT);

pub const ANSWERED: Tag = Tag::new("answer").with_notice(|_| Some(NoticeKind::Result));

/// The owner wants to read the plan before the work starts.
pub const AWAITS_OWNER: Cause = Cause::named("review-plan");
/// No answer passed the checks.
pub const UNANSWERED: Cause = Cause::named("unanswered");
/// A milestone has failed too often.
pub const FAILED_TOO_OFTEN: Cause = Cause::named("failed");
pub const REPORT_FAILED: Cause = Cause::named("report");
/// The brief asks for something that cannot be done.
pub const BEYOND_REACH: Cause = Cause::named("beyond-reach");
pub const NO_SOURCES: Cause = Cause::named("no-sources");

pub const PLAN: PhaseSpec = PhaseSpec::new("plan", &[Role::Planner], &[PLANNED]);
pub const GENERATE: PhaseSpec =
    PhaseSpec::new("generate", &[Role::Generator, Role::FactChecker], &[DRAFT, Tag::BLOCKED]);
pub const EVALUATE: PhaseSpec =
    PhaseSpec::new("evaluate", &[Role::Evaluator, Role::FactChecker], &[PASS, FAIL, Tag::BLOCKED])
        .reading(&[rubric::PATH]);
pub const PUBLISH: PhaseSpec = PhaseSpec::new(
    "publish",
    &[Role::Publisher, Role::FactChecker, Role::Evaluator],
    &[PUBLISHED, Tag::REVISED, Tag::BLOCKED],
);
pub const ANSWER: PhaseSpec =
    PhaseSpec::new("answer", &[Role::Generator, Role::FactChecker, Role::Evaluator], &[ANSWERED]);
pub const REVISE: PhaseSpec = PhaseSpec::new("revise", &[Role::Planner], &[PLANNED]);

/// The state in which a milestone is to be worked on or reviewed.
pub fn working(status: Status, milestone: usize, attempt: usize) -> State {
    State { status, milestone, attempt, ..State::default() }
}
