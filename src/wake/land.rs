//! The one place where an outcome becomes a commit.

use anyhow::Result;
use time::OffsetDateTime;

use super::sync::{Overlap, sync};
use super::view::{View, tally_at};
use crate::error::Fault;
use crate::git::{Author, Oid, Pushed, Snapshot, Upstream};
use crate::lab::agent::Role;
use crate::lab::files::{Changes, Files};
use crate::lab::record::{Phase, Record, Tag};
use crate::lab::tally::{self, Tally};
use crate::lab::{problem, rubric};
use crate::modes;

const MAX_RACES: usize = 8;

pub struct Landed {
    pub commit: Oid,
    pub record: Record,
    /// Why the commit is in this checkout only.
    pub unpushed: Option<Fault>,
}

pub fn with_tally<'r>(
    files: &Snapshot<'r>,
    mut tally: Tally,
    record: &Record,
    time: OffsetDateTime,
) -> Result<Snapshot<'r>> {
    tally.apply(record, time, files);
    files.with(&[(tally::PATH.to_owned(), tally.render()?)])
}

/// Lands on the branch as it stands now, which may have moved on from `view`.
pub fn land(
    view: &View,
    phase: Phase,
    record: &Record,
    changes: &Changes,
    upstream: Option<&Upstream>,
) -> Result<Landed> {
    let (lab, repo) = (view.lab, &view.lab.repo);
    let mut races = 0;
    loop {
        let (tip, now) = (lab.head()?, lab.env.now()?);
        let (record, files) = apply(&view.files, repo.snapshot(Some(tip))?, phase, record, changes);
        let files = with_tally(&files, tally_at(repo, tip)?, &record, now)?;
        let commit = repo.commit(&files, Some(tip), &lab.env.scrub(&record.render()), Author::Engine, now)?;
        let unpushed = match upstream.map(|upstream| (upstream, repo.push(upstream, commit))) {
            None | Some((_, Ok(Pushed::Done))) => None,
            Some((upstream, Ok(Pushed::Behind))) if races < MAX_RACES => {
                match sync(lab, upstream, Overlap::Keep) {
                    Ok(()) => {
                        races += 1;
                        continue;
                    }
                    Err(error) => Some(Fault::of(&error)),
                }
            }
            Some((upstream, Ok(Pushed::Behind))) => Some(Fault::outside(
                "remote",
                format!("{upstream} keeps moving"),
                "the work is committed here, and the next run pushes it",
            )),
            Some((_, Err(error))) => Some(Fault::of(&error)),
        };
        repo.advance(Some(tip), commit)?;
        return Ok(Landed { commit, record, unpushed });
    }
}

/// The changes on top of `tip`. If they no longer belong there, only their cost is recorded.
fn apply<'r>(
    base: &Snapshot,
    tip: Snapshot<'r>,
    phase: Phase,
    record: &Record,
    changes: &Changes,
) -> (Record, Snapshot<'r>) {
    let inputs = [
        record.problem.as_deref().map(problem::folder),
        modes::role(phase).map(Role::path),
        (phase == Phase::Evaluate).then(|| rubric::PATH.to_owned()),
    ];
    let moved = inputs
        .into_iter()
        .flatten()
        .find(|path| base.id(path) != tip.id(path) && changes.paths().next().is_some());
    let (cause, why) =
        match (moved, changes.resolve(&tip).map_err(Into::into).and_then(|files| tip.with(&files))) {
            (None, Ok(files)) => return (record.clone(), files),
            (Some(path), _) => {
                ("superseded", format!("{path} changed while the phase ran, and that version stands."))
            }
            (None, Err(error)) => ("unwritable", format!("Its files could not be written: {error:#}")),
        };
    let summary = format!("the result of {phase} was set aside");
    (Record { tag: Tag::Error.to_string(), summary, why, cause: Some(cause.into()), ..record.clone() }, tip)
}
