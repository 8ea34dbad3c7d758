//! Research's phases, tags and causes.

use crate::cause::Cause;
use crate::lab::agent::Role;
use crate::lab::rubric;
use crate::lab::state::{State, Status};
use crate::lab::tag::{NoticeKind, Tag};
use crate::modes::PhaseSpec;

pub const REPORT: &str = "report.md";
pub const RECEIPT: &str = "report.json";

pub const PLANNED: Tag = Tag::new("spec").with_notice(|cause| cause.map(|_| NoticeKind::News));
pub const DRAFT: Tag = Tag::new("draft");
pub const PASS: Tag = Tag::new("pass");
pub const FAIL: Tag = Tag::new("fail");
pub const PUBLISHED: Tag = Tag::new("published")
    .with_notice(|_| Some(NoticeKind::Result))
    .with_result("is published. Read it, and post the thread in tweet.md if you stand by it.", REPORT);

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
    &[PUBLISHED, Tag::BLOCKED],
);

/// The state in which a milestone is to be worked on or reviewed.
pub fn working(status: Status, milestone: usize, attempt: usize) -> State {
    State { status, milestone, attempt, ..State::default() }
}
