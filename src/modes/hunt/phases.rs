//! Hunt's phases, tags and causes.

use super::settings::HuntSettings;
use super::state::HuntState;
use crate::cause::Cause;
use crate::lab::agent::Role;
use crate::lab::state::{State, Status};
use crate::lab::tag::{NoticeKind, Tag};
use crate::modes::PhaseSpec;

pub const CANDIDATES: &str = "CANDIDATES.md";

/// The hunt has stopped finding new ideas, and asks its owner.
pub const ESCALATION: Cause = Cause::named("escalation");
/// The hunt gives its one line every ten rounds.
pub const DIGEST: Cause = Cause::named("digest");

pub const ROUND_DONE: Tag = Tag::new("round")
    .with_notice(|cause| Some(if *cause? == DIGEST { NoticeKind::Digest } else { NoticeKind::News }));
pub const CANDIDATE: Tag = Tag::new("candidate")
    .with_notice(|_| Some(NoticeKind::News))
    .with_result("has a new candidate.", CANDIDATES);
pub const STOPPED: Tag = Tag::new("stopped");

pub const ROUND: PhaseSpec = PhaseSpec::new(
    "round",
    &[Role::Ideator, Role::Combiner, Role::Deduper, Role::Critic],
    &[ROUND_DONE, CANDIDATE, Tag::PAUSED],
);
/// The same phase for a hunt with a starting program, which has other agents.
const PROGRAM_ROUND: PhaseSpec =
    PhaseSpec::new("round", &[Role::Improver, Role::Critic, Role::Ideator], ROUND.tags)
        .keeping_work_through_remarks();
pub const FINAL_REPORT: PhaseSpec = PhaseSpec::new("report", &[], &[STOPPED]);

/// What `state.md` says of a hunt. Its milestone is the last round.
pub fn problem_state(status: Status, hunt: &HuntState) -> State {
    State { status, milestone: hunt.rounds, ..State::default() }
}

pub fn round_of(settings: &HuntSettings) -> PhaseSpec {
    if settings.start.is_some() { PROGRAM_ROUND } else { ROUND }
}
