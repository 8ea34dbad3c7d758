//! The phases that belong to no mode, and the list of all tags.

use super::{PhaseSpec, mode};
use crate::lab::agent::Role;
use crate::lab::defaults::PREFERENCES;
use crate::lab::record::Record;
use crate::lab::record::WATCH_PHASE;
use crate::lab::record::{PAUSE_PHASE, SCOUT_PHASE, SETTLE_PHASE};
use crate::lab::rubric;
use crate::lab::tag::Tag;
use crate::lab::tag::ToRead;

pub const SCOUTED: Tag = Tag::new("scout");
pub const CALIBRATED: Tag = Tag::new("calibrated");
pub const SKILL: Tag = Tag::new("skill");

pub const IDLE: PhaseSpec = PhaseSpec::new("idle", &[], &[]);
/// Records the cost of a wake that died.
pub const SETTLE: PhaseSpec = PhaseSpec::new(SETTLE_PHASE, &[], &[Tag::ERROR]);
pub const BLOCK: PhaseSpec = PhaseSpec::new("block", &[], &[Tag::BLOCKED]);
pub const PAUSE: PhaseSpec = PhaseSpec::new(PAUSE_PHASE, &[], &[Tag::PAUSED]);
/// Checks a published problem against its sources. It calls no model, and commits only if it finds something.
pub const WATCH: PhaseSpec = PhaseSpec::new(WATCH_PHASE, &[], &[Tag::STALE, Tag::REVISED]);
/// Takes the place of a block for a published problem, which stays published.
pub const DECLINE: PhaseSpec = PhaseSpec::new("decline", &[], &[Tag::DECLINED]);
pub const SCOUT: PhaseSpec = PhaseSpec::new(SCOUT_PHASE, &[Role::Scout], &[SCOUTED]).reading(&[PREFERENCES]);
pub const AUDIT: PhaseSpec = PhaseSpec::new("audit", &[], &[Tag::AUDIT]);
pub const CALIBRATE: PhaseSpec =
    PhaseSpec::new("calibrate", &[Role::Evaluator, Role::FactChecker], &[CALIBRATED])
        .reading(&[rubric::PATH]);
pub const EXTRACT: PhaseSpec = PhaseSpec::new("extract", &[Role::Planner], &[SKILL]);
pub const DOCTOR: PhaseSpec = PhaseSpec::new("doctor", &[Role::Planner], &[Tag::DOCTOR]);

const ALL: &[PhaseSpec] =
    &[IDLE, SETTLE, BLOCK, PAUSE, SCOUT, AUDIT, CALIBRATE, EXTRACT, DOCTOR, WATCH, DECLINE];

/// The lab's phases, then those of every mode.
fn all_phases() -> impl Iterator<Item = &'static PhaseSpec> {
    ALL.iter().chain(mode::all().into_iter().flat_map(|mode| mode.phases()))
}

/// Every tag that this version writes, once each.
pub fn all_tags() -> Vec<Tag> {
    let mut tags = Vec::new();
    for tag in all_phases().flat_map(|phase| phase.tags) {
        if !tags.contains(tag) {
            tags.push(*tag);
        }
    }
    tags
}

/// `None` for a tag of a person, or of a later version.
pub fn tag_named(name: &str) -> Option<Tag> {
    all_phases().flat_map(|phase| phase.tags).find(|tag| tag.name == name).copied()
}

/// What a commit gives the owner to read, if anything. A revision that code made alone has a cause, and nothing new.
pub fn result_of(record: &Record) -> Option<ToRead> {
    tag_named(&record.tag).filter(|tag| *tag != Tag::REVISED || record.cause.is_none())?.to_read
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn no_two_phases_or_modes_share_a_name() {
        let phases = all_phases().map(|phase| phase.name);
        let modes = mode::all().into_iter().map(|mode| mode.name());
        for names in [phases.collect::<Vec<_>>(), modes.collect()] {
            assert_eq!(BTreeSet::from_iter(&names).len(), names.len(), "{names:?}");
        }
    }
}
