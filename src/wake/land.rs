//! The one place where an outcome becomes a commit.

use anyhow::{Result, bail};
use tracing::Instrument;

use super::control_ref::{BranchMove, ControlRef, ControlVersion};
use super::delivery;
use super::replay::Overlap;
use super::result::Landed;
use super::snapshot::LabSnapshot;
use super::tally_store::{tally_at, with_tally};
use crate::cause::Cause;
use crate::chaos;
use crate::error::Error;
use crate::git::{Author, Oid, Snapshot};
use crate::lab::changes::Changes;
use crate::lab::control;
use crate::lab::files::Files;
use crate::lab::notice::Notice;
use crate::lab::record::{Record, Spend};
use crate::lab::tag::{NoticeKind, Tag};
use crate::modes::lab_phases::SCOUT;
use crate::modes::{Outcome, PhaseSpec};

pub struct PendingCommit<'a> {
    /// The lab as it was when the work began.
    base: &'a LabSnapshot<'a>,
    phase: PhaseSpec,
    changes: Changes,
    pub record: Record,
    /// The notice that the owner gets when it lands.
    pub notice: Option<NoticeKind>,
}

impl<'a> PendingCommit<'a> {
    pub fn new(
        base: &'a LabSnapshot<'a>,
        phase: PhaseSpec,
        wake_id: &str,
        outcome: Outcome,
        spend: Spend,
    ) -> Self {
        let Outcome { tag, problem, summary, why, cause, changes } = outcome;
        let notice = (tag.notice)(cause.as_ref());
        let record = Record {
            wake: wake_id.to_owned(),
            tag: tag.to_string(),
            phase: phase.to_string(),
            problem,
            summary: base.lab.env.scrub(&summary),
            why: base.lab.env.scrub(&why),
            cause,
            resumed: false,
            spend,
        };
        Self { base, phase, changes, record, notice }
    }

    /// Lands on the branch as it stands now, provided that the wake still holds its lease.
    pub async fn land(&self, control_ref: &ControlRef<'_>) -> Result<Landed> {
        let _lock = control_ref.lab.repo.lock_checkout().await?;
        loop {
            control_ref.catch_up(Overlap::Keep).await?;
            let version = control_ref.read()?;
            if !version.control.holds(&self.record.wake) && !chaos::is_set("no-claim") {
                bail!(Error::external(
                    Cause::LeaseLost,
                    "this wake lost its lease to another runner, which has counted its cost, so it cannot land",
                    "no action is needed; if it happens again, look for a runner that is suspended or has a wrong clock",
                ));
            }
            let attempt = self.try_land(control_ref, &version, control_ref.lab.head()?);
            if let Some(landed) = attempt.instrument(tracing::debug_span!("land")).await? {
                return Ok(landed);
            }
        }
    }

    /// Tries once to land on `tip`, and to end the lease in the same step. `None` if anything has moved.
    pub async fn try_land(
        &self,
        control_ref: &ControlRef<'_>,
        version: &ControlVersion,
        tip: Oid,
    ) -> Result<Option<Landed>> {
        let (lab, repo) = (control_ref.lab, &control_ref.lab.repo);
        let now = lab.env.now()?;
        let tip_files = repo.snapshot(Some(tip))?;
        let (record, mut notice, files) = match self.apply_to(&tip_files) {
            Ok(files) => (self.record.clone(), self.notice, files),
            Err(set_aside) => (*set_aside, None, tip_files),
        };
        let tally = if tip == self.base.head { self.base.tally.clone() } else { tally_at(repo, tip)? };
        // Nothing blocks the scout, so its errors would otherwise go on unseen.
        if self.phase == SCOUT && record.is(Tag::ERROR) && tally.is_scout_failing() {
            notice = Some(NoticeKind::Error);
        }
        let wakes = tally.wakes + 1;
        let files = with_tally(&files, tally, &record, now)?;
        let mut message = record.render();
        // A request whose work failed has not been applied, and may be sent again.
        if !record.is(Tag::ERROR) {
            message += &lab.request_trailers;
        }
        let commit = repo.commit(&files, Some(tip), &message, Author::Engine, now)?;

        let mut control = version.control.clone();
        control.release(&record.wake);
        control.landed = Some(record.wake.clone());
        // The scout's commit names the problem that it has found, but the lease was the scout's own.
        let leased_problem = if self.phase == SCOUT { None } else { record.problem.as_deref() };
        control.deferred.remove(control::subject(leased_problem));
        control.outbox.add_channels(delivery::channels(&lab.env, &self.base.config));
        if let Some(kind) = notice {
            control.outbox.add(Notice::of(&record, kind, commit.to_string()), wakes, now);
        }
        chaos::point("landing");
        let branch = BranchMove { from: tip, to: commit };
        let has_landed = control_ref.compare_and_swap(version, control, Some(branch)).await?;
        Ok(has_landed.then_some(Landed { commit, record }))
    }

    /// The changes on top of `tip`. If they no longer belong there, the error is a record of their cost alone.
    fn apply_to<'r>(&self, tip: &Snapshot<'r>) -> Result<Snapshot<'r>, Box<Record>> {
        let set_aside = |cause, why| {
            let summary = format!("the result of {} was set aside", self.phase);
            Box::new(Record {
                tag: Tag::ERROR.to_string(),
                summary,
                why,
                cause: Some(cause),
                ..self.record.clone()
            })
        };
        let (base, problem) = (&self.base.files, self.record.problem.as_deref());
        let mut inputs = self.phase.inputs(problem, base).into_iter().chain(self.phase.inputs(problem, tip));
        if !self.changes.is_empty()
            && let Some(path) = inputs.find(|path| base.id(path) != tip.id(path))
        {
            let why = format!("{path} changed while the phase ran, and that version stands.");
            return Err(set_aside(Cause::Superseded, why));
        }
        tip.with(&self.changes).map_err(|error| {
            set_aside(Cause::Unwritable, format!("Its files could not be written: {error:#}"))
        })
    }
}
