//! Running one check of a published problem. It is leased like a phase, and commits only if it has news.

use anyhow::Result;

use super::control_ref::ControlVersion;
use super::land::PendingCommit;
use super::paid::{LeasedRun, PaidRun};
use super::probe::BranchProbe;
use super::result::WakeResult;
use crate::cause::Cause;
use crate::lab::control::Control;
use crate::lab::problem::Problem;
use crate::lab::watch::WatchReason;
use crate::lab::watch_days::WatchDays;
use crate::modes::lab_phases::WATCH;
use crate::modes::{self, Context, WatchJob, Watched};

/// The wake's own phase may follow, and both must fit in the hour.
const MAX_MINUTES: u32 = 10;

/// `None` if another runner took the lease first.
pub async fn check(
    run: &PaidRun<'_>,
    job: &WatchJob,
    version: &ControlVersion,
    probe: BranchProbe<'_>,
) -> Result<Option<WakeResult>> {
    let (snapshot, lab) = (run.snapshot, run.snapshot.lab);
    let mut watch = modes::new_watch(&snapshot.files, &job.slug, lab.env.now()?);
    // The brief of a problem that was never checked is read only now.
    let is_off =
        watch.days.unwrap_or(snapshot.config.watch) == WatchDays::OFF && job.reason != WatchReason::Asked;
    let work = async |context: &Context<'_>| {
        let problem = Problem::load(context.files, &job.slug)?;
        match modes::of(&problem)?.watch(job, &problem, context).filter(|_| !is_off) {
            Some(check) => check.await,
            None => Ok(Watched::default()),
        }
    };
    let Some(LeasedRun { lease, journal, result, spend, .. }) =
        run.under_lease(version, probe, MAX_MINUTES, work).await?
    else {
        return Ok(None);
    };
    // A later check must see the pages as they are then.
    journal.discard();

    let mut wake = WakeResult::new(run.decision.clone(), None);
    let mut outcome = None;
    match result {
        Ok(watched) => (outcome, watch.missed) = (watched.outcome, watched.missed),
        Err(error) if job.reason == WatchReason::Asked || error.cause == Cause::Interrupted => {
            wake.error = Some(error)
        }
        // One report that cannot be checked must not hold up the lab. `status` and the site show it.
        Err(error) => {
            tracing::warn!("{} could not be checked against its sources: {error}; {}", job.slug, error.hint);
            watch.error = Some(lab.env.scrub(&format!("{error}; {}", error.hint)));
            watch.missed = job.missed.clone();
        }
    }
    if let Some(outcome) = outcome {
        let mut pending = PendingCommit::new(snapshot, WATCH, &lease.id, outcome, spend);
        pending.watch = Some((watch, job.reason));
        wake.landed = Some(pending.land(run.control_ref).await?);
        return Ok(Some(wake));
    }
    let end_lease = |control: &mut Control| {
        control.release(&lease.id);
        if wake.error.is_none() {
            control.watches.note(&job.slug, watch.clone(), job.reason, false);
        }
        Some(())
    };
    run.control_ref.update(end_lease).await?;
    Ok(Some(wake))
}
