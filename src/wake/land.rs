//! The one place where an outcome becomes a commit.

use anyhow::{Result, bail};

use super::board::{Board, Seen};
use super::books::{tally_at, with_tally};
use super::post;
use super::sync::Overlap;
use super::view::View;
use crate::chaos;
use crate::error::Error;
use crate::git::{Author, Oid, Snapshot};
use crate::lab::control;
use crate::lab::files::{Changes, Files};
use crate::lab::notice::Notice;
use crate::lab::record::{Phase, Record, SUPERSEDED, Tag};
use crate::modes;
use crate::modes::errand::JobResult;

pub struct Landed {
    pub commit: Oid,
    pub record: Record,
    pub findings: Option<JobResult>,
}

/// What is to be landed, and the commit that it was made from.
pub struct Work<'a> {
    pub view: &'a View<'a>,
    pub phase: Phase,
    pub record: Record,
    pub changes: Changes,
    pub findings: Option<JobResult>,
}

impl Work<'_> {
    /// Lands under the claim that has the record's id, on the branch as it stands now.
    pub fn land(&self, board: &Board) -> Result<Landed> {
        let _turn = board.lab.repo.lock_checkout()?;
        loop {
            board.catch_up(Overlap::Keep)?;
            let seen = board.read()?;
            if !seen.control.holds(&self.record.wake) && !chaos::is_set("no-claim") {
                bail!(Error::external(
                    "claim",
                    "this wake lost its claim to another runner, which has counted its cost, so it cannot land",
                    "nothing, unless it repeats: then look for a runner that is suspended or has a wrong clock",
                ));
            }
            if let Some(landed) = self.offer(board, &seen, board.lab.head()?)? {
                return Ok(landed);
            }
        }
    }

    /// One try at landing on `tip`, which ends the record's claim in the same step. `None` if anything has moved.
    pub fn offer(&self, board: &Board, seen: &Seen, tip: Oid) -> Result<Option<Landed>> {
        let (lab, repo, now) = (board.lab, &board.lab.repo, board.lab.env.now()?);
        let (record, files) = self.apply(repo.snapshot(Some(tip))?);
        let tally = if tip == self.view.head { self.view.tally.clone() } else { tally_at(repo, tip)? };
        let wakes = tally.wakes + 1;
        // Nothing blocks the scout, so its faults would otherwise go on unseen.
        let keeps_failing = record.is(Tag::Error) && self.phase == Phase::Scout && tally.is_scout_failing();
        let files = with_tally(&files, tally, &record, now)?;
        let commit = repo.commit(&files, Some(tip), &record.render(), Author::Engine, now)?;
        let mut next = seen.control.clone();
        next.release(&record.wake);
        next.landed = Some(record.wake.clone());
        next.deferred
            .remove(control::subject(record.problem.as_deref().filter(|_| self.phase != Phase::Scout)));
        next.outbox.add_channels(post::channels(&lab.env, &self.view.config));
        if keeps_failing || record.is_notable() {
            next.outbox.add(Notice::of(&record, commit.to_string()), wakes, now);
        }
        chaos::point("landing");
        Ok(board.swap(seen, next, Some((tip, commit)))?.then_some(Landed {
            commit,
            record,
            findings: self.findings.clone(),
        }))
    }

    /// The changes on top of `tip`. If they no longer belong there, only their cost is recorded.
    fn apply<'r>(&self, tip: Snapshot<'r>) -> (Record, Snapshot<'r>) {
        let Self { view, phase, record, changes, .. } = self;
        let inputs = [&view.files, &tip].map(|files| modes::inputs(*phase, record.problem.as_deref(), files));
        let moved = (inputs.into_iter().flatten())
            .find(|path| view.files.id(path) != tip.id(path) && changes.paths().next().is_some());
        let (cause, why) =
            match (moved, changes.resolve(&tip).map_err(Into::into).and_then(|files| tip.with(&files))) {
                (None, Ok(files)) => return (record.clone(), files),
                (Some(path), _) => {
                    (SUPERSEDED, format!("{path} changed while the phase ran, and that version stands."))
                }
                (None, Err(error)) => ("unwritable", format!("Its files could not be written: {error:#}")),
            };
        let summary = format!("the result of {phase} was set aside");
        (
            Record { tag: Tag::Error.to_string(), summary, why, cause: Some(cause.into()), ..record.clone() },
            tip,
        )
    }
}
