//! Waking the lab several times in a row, for the commands that do.

use anyhow::{Result, bail};

use super::session::Session;
use super::wake_report::{WakeBatch, WakeReport};
use crate::error::Error;
use crate::lab::record::Record;
use crate::modes::job::{AdHocJob, JobResult};
use crate::modes::lab_phases::SETTLE;
use crate::wake::{Lab, Landed, WakeOptions, WakeResult};

/// Far more than any spec needs; it ends a loop that a stream of pushes could keep going.
pub(super) const MAX_WAKES: usize = 200;

/// Wakes until a wake is idle or fails, at most `max_wakes` times.
pub(super) async fn wake_until_idle(
    lab: &Lab,
    options: WakeOptions,
    max_wakes: usize,
    session: &Session<'_>,
) -> Result<WakeBatch> {
    wake_while(lab, options, session, |done| done.len() < max_wakes).await
}

/// Wakes until a wake is idle or fails, or `goes_on` says no. That is given the wakes so far.
pub(super) async fn wake_while(
    lab: &Lab,
    mut options: WakeOptions,
    session: &Session<'_>,
    goes_on: impl Fn(&[WakeReport]) -> bool,
) -> Result<WakeBatch> {
    let interrupt = session.frontend.interrupt()?;
    let (mut wakes, mut error) = (Vec::new(), None);
    while error.is_none() && goes_on(&wakes) {
        let result = match lab.wake(&options, &interrupt).await {
            Ok(result) => result,
            Err(failure) => {
                error = Some(Error::of(&failure));
                break;
            }
        };
        let report = WakeReport::of(&result);
        session.frontend.on_wake(&report, wakes.is_empty());
        wakes.push(report);
        error = result.error;
        if result.landed.is_none() {
            break;
        }
        options.discard_journal = false;
    }
    let error = error.map(|error| lab.env.scrub_error(&error));
    Ok(WakeBatch { last: wakes.last().cloned(), wakes, error, lab: lab.repo.root().to_owned() })
}

/// Runs a job as a wake, so that it is leased, journalled and counted.
pub(super) async fn run_job(
    lab: &Lab,
    job: AdHocJob,
    no_push: bool,
    session: &Session<'_>,
) -> Result<(Record, Option<JobResult>)> {
    let options = WakeOptions { no_push, job: Some(job), ..WakeOptions::default() };
    let interrupt = session.frontend.interrupt()?;
    loop {
        match lab.wake(&options, &interrupt).await? {
            WakeResult { error: Some(error), .. } => bail!(error),
            // That wake only recorded the cost of an earlier try, which had died.
            WakeResult { decision, .. } if decision.phase() == SETTLE => {}
            WakeResult { landed: Some(Landed { record, .. }), job_result, .. } => {
                return Ok((record, job_result));
            }
            WakeResult { decision, .. } => {
                bail!(Error::usage(format!("it cannot run now: {}", decision.reason), "see `unstuck status`"))
            }
        }
    }
}
