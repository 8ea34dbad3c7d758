//! Work that calls models: lease it, run it, and see that its cost is recorded however it ends.

use std::rc::Rc;

use anyhow::Result;
use anyhow::bail;
use tracing::Instrument;

use super::control_ref::{ControlRef, ControlVersion};
use super::interrupt::Interrupt;
use super::land::PendingCommit;
use super::options::WakeOptions;
use super::probe::BranchProbe;
use super::result::WakeResult;
use super::runner::PhaseRunner;
use super::scheduler::{BlockCause, Decision, FreeWork, PaidWork, Task};
use super::snapshot::LabSnapshot;
use super::steering::RemarkFinder;
use super::{delivery, free, lease};
use crate::agent::Remarks;
use crate::cause::Cause;
use crate::error::{Error, ErrorKind};
use crate::lab::control::Lease;
use crate::lab::money::Usd;
use crate::lab::notice::Notice;
use crate::lab::problem::{self, BRIEF};
use crate::lab::record::Spend;
use crate::lab::tag::{NoticeKind, Tag};
use crate::lab::trail::TrailStep;
use crate::meter::{Journal, Meter};
use crate::modes::job::JobResult;
use crate::modes::review::audit::{self, Answer};
use crate::modes::{self, Context, Outcome};
use crate::progress;
use crate::web::SearchService;

/// An error that should pass by itself gets a notice once it has stopped this many wakes in a row.
const FAILURES_BEFORE_NOTICE: u32 = 5;

pub struct PaidRun<'a> {
    pub control_ref: &'a ControlRef<'a>,
    pub snapshot: &'a LabSnapshot<'a>,
    pub decision: &'a Decision,
    pub work: &'a PaidWork,
    pub options: &'a WakeOptions,
    pub interrupt: &'a Interrupt,
}

/// Work that has ended, under a lease that still stands.
pub struct LeasedRun<T> {
    pub lease: Lease,
    pub journal: Rc<Journal>,
    pub result: Result<T, Error>,
    pub spend: Spend,
    steps: Vec<TrailStep>,
    /// The owner's remarks that its agents were told.
    remarks: Vec<String>,
}

impl PaidRun<'_> {
    /// `None` if another runner took the lease first.
    pub async fn lease_and_run(
        &self,
        version: &ControlVersion,
        probe: BranchProbe<'_>,
    ) -> Result<Option<WakeResult>> {
        let work = async |context: &Context<'_>| run_task(&self.work.task, context).await;
        match self.under_lease(version, probe, u32::MAX, work).await? {
            Some(run) => self.end_lease(run).await.map(Some),
            None => Ok(None),
        }
    }

    /// Takes the lease and does `work`, for `most_minutes` if the config allows that long.
    pub async fn under_lease<T>(
        &self,
        version: &ControlVersion,
        probe: BranchProbe<'_>,
        most_minutes: u32,
        work: impl AsyncFnOnce(&Context) -> Result<T>,
    ) -> Result<Option<LeasedRun<T>>> {
        let LabSnapshot { lab, config, .. } = self.snapshot;
        let phase = self.work.task.phase();
        let services = SearchService::configured(&lab.env, config);
        let runner = PhaseRunner {
            files: &self.snapshot.files,
            root: lab.repo.root(),
            lab_address: lab.web_address(),
            model_config: self.snapshot.model_config(self.options),
            tally: &self.snapshot.tally,
            services: services.as_deref().unwrap_or_default(),
            phases: &[phase],
            time_limit_minutes: Some(config.limits.phase_minutes.get().min(most_minutes)),
            interrupt: self.interrupt,
        };
        // This comes before the lease, so that a download does not use up the lease's time. Its error is reported
        // under the lease, like any other error of the phase.
        let prepared = match &services {
            Ok(_) => {
                async {
                    runner.prepare().await?;
                    runner.open_sandbox().await
                }
                .await
            }
            Err(error) => Err(error.clone()),
        };
        if let Err(error) = &prepared
            && error.cause == Cause::Interrupted
        {
            return Err(error.clone().into());
        }

        let discard_journal = self.options.discard_journal;
        let taken =
            lease::take(self.control_ref, version, self.snapshot, self.work, probe, discard_journal).await?;
        let Some((lease, journal)) = taken else { return Ok(None) };
        let meter = Meter::resumed(config.budget.phase_cap(), self.work.reserved, Rc::clone(&journal));
        let label = format!("{phase} {}", self.decision.problem().unwrap_or_default());
        let brief = self.decision.problem().map(|slug| problem::path(slug, BRIEF));
        let finder =
            brief.map(|brief| RemarkFinder::new(self.control_ref, &self.snapshot.files, brief, &meter));
        let remarks = finder.as_ref().map(|finder| finder as &dyn Remarks);
        let steered = async |context: &Context<'_>| work(&Context { remarks, ..*context }).await;
        let run = async { runner.run(&meter, &prepared?, steered).await };
        let result = run.instrument(progress::activity(&label)).await;

        if let Err(error) = meter.recorder.save_transcript(&lab.transcript(&lease.id, phase.name)) {
            tracing::warn!("the transcript of this phase could not be saved: {error}");
        }
        let mut spend = lease.carried.clone();
        spend.add(&meter.spend());
        let (steps, remarks) =
            (meter.recorder.steps(), finder.as_ref().map(RemarkFinder::all).unwrap_or_default());
        Ok(Some(LeasedRun { lease, journal, result, spend, steps, remarks }))
    }

    /// Ends the lease with a commit, unless there is neither a cost nor news to record.
    async fn end_lease(&self, run: LeasedRun<(Outcome, Option<JobResult>)>) -> Result<WakeResult> {
        let LeasedRun { ref lease, journal, result, spend, steps, remarks } = run;
        let mut wake = WakeResult::new(self.decision.clone(), None);
        let (cost_nothing, was_resumed) = (spend.cost_usd == Usd::ZERO, journal.spent > Usd::ZERO);
        let outcome = match (result, &self.work.task) {
            (Ok((outcome, job_result)), _) => {
                wake.job_result = job_result;
                outcome
            }
            // Replaying the journal has run into the cap again, as every later wake would.
            (Err(error), Task::Step(step))
                if error.cause == Cause::PhaseCap && cost_nothing && was_resumed =>
            {
                let why = format!("The work so far is kept, but {error}; {}.", error.hint);
                free::outcome(self.snapshot, &FreeWork::block(step, BlockCause::PhaseCap), &why)?
            }
            (Err(error), _) if cost_nothing && !self.is_news(&error) => {
                if error.cause == Cause::UnusableReply {
                    journal.discard();
                }
                self.give_up(lease, &error).await?;
                return Ok(WakeResult { error: Some(error), ..wake });
            }
            (Err(error), _) => {
                let outcome = self.error_outcome(&error);
                wake.error = Some(error);
                outcome
            }
        };

        // Replies that could not be used must not be replayed. Any other work that was cut short is worth keeping.
        let has_unusable_replies =
            wake.error.as_ref().is_some_and(|error| error.cause == Cause::UnusableReply);
        let is_finished = wake.error.is_none() && outcome.cause != Some(Cause::PhaseCap);
        let mut pending =
            PendingCommit::new(self.snapshot, self.work.task.phase(), &lease.id, outcome, spend);
        pending.record.resumed = was_resumed && !has_unusable_replies;
        (pending.steps, pending.heard) = (steps, remarks);
        if self.is_job() {
            // Whoever asked for the job is looking at its result.
            pending.notice = None;
        }
        let landed = match pending.land(self.control_ref).await {
            Ok(landed) => landed,
            Err(error) => {
                self.lower_reservation(lease, pending.record.spend.cost_usd).await;
                return Err(error);
            }
        };
        let may_land_later = landed.record.cause == Some(Cause::Superseded)
            || (landed.record.cause == Some(Cause::PushRefused) && landed.record.is(Tag::BLOCKED));
        if (is_finished || has_unusable_replies) && !may_land_later {
            journal.discard();
        }
        Ok(WakeResult { landed: Some(landed), ..wake })
    }

    /// Leaves the real cost on a lease that could not be ended, so that a runner without this journal does not
    /// count the whole reservation.
    async fn lower_reservation(&self, lease: &Lease, cost: Usd) {
        let update = self.control_ref.update(|control| {
            control.leases.iter_mut().find(|held| held.id == lease.id)?.reserved =
                cost - lease.carried.cost_usd;
            Some(())
        });
        // The wake is about to report what is wrong with the remote.
        _ = update.await;
    }

    fn is_job(&self) -> bool {
        matches!(self.work.task, Task::Job(_))
    }

    /// Whether an error came from outside, with nobody there to see it.
    fn is_unseen(&self, error: &Error) -> bool {
        error.kind == ErrorKind::External && error.cause != Cause::Interrupted && !self.is_job()
    }

    /// Whether an error is worth a commit although it cost nothing.
    fn is_news(&self, error: &Error) -> bool {
        let mut known = self.snapshot.tally.open_errors(&self.snapshot.files);
        self.is_unseen(error) && !known.any(|(_, known)| known.cause == error.cause)
    }

    fn error_outcome(&self, error: &Error) -> Outcome {
        let summary = format!("{} stopped ({})", self.work.task.phase(), error.cause);
        let why = format!("{}; {}.", error.message, error.hint);
        Outcome::new(Tag::ERROR, self.decision.problem(), summary, why).with_cause(error.cause.clone())
    }

    /// Ends the lease without a commit. Its subject goes to the back of the queue, so that others get their turn.
    async fn give_up(&self, lease: &Lease, error: &Error) -> Result<()> {
        let LabSnapshot { lab, config, tally, head, .. } = self.snapshot;
        let (phase, outcome) = (self.work.task.phase(), self.error_outcome(error));
        let record = PendingCommit::new(self.snapshot, phase, &lease.id, outcome, Spend::default()).record;
        let now = lab.env.now()?;
        let update = self.control_ref.update(|control| {
            control.release(&lease.id);
            let failures = control.defer(&lease.subject, tally.wakes);
            if self.is_unseen(error) && (failures >= FAILURES_BEFORE_NOTICE || error.cause.needs_person()) {
                control.outbox.add_channels(delivery::channels(&lab.env, config));
                control.outbox.add(
                    Notice::of(&record, NoticeKind::Error, head.to_string()),
                    tally.wakes,
                    now,
                );
            }
            Some(())
        });
        update.await.map(drop)
    }
}

async fn run_task(task: &Task, context: &Context<'_>) -> Result<(Outcome, Option<JobResult>)> {
    match task {
        Task::Step(step) => Ok((modes::of(&step.problem)?.run(step, context).await?, None)),
        Task::Scout => {
            let winced =
                audit::items(context.files).into_iter().filter(|item| item.answer() == Some(Answer::Wince));
            let winces: Vec<_> = winced.map(|item| (item.slug.clone(), item.reason())).collect();
            Ok((modes::scout(&winces, context).await?, None))
        }
        Task::Watch(_) => bail!("a check of a published problem is no phase with an outcome"),
        Task::Job(job) => job.run(context).await.map(|(outcome, result)| (outcome, Some(result))),
    }
}
