//! One wake, from start to end.

use std::time::Instant;

use anyhow::Result;
use time::Duration;
use tracing::Instrument;

use super::control_ref::{BranchMove, ControlRef, ControlVersion};
use super::interrupt::Interrupt;
use super::lab::Lab;
use super::land::{PendingCommit, Target};
use super::options::WakeOptions;
use super::probe::BranchProbe;
use super::replay::Overlap;
use super::result::WakeResult;
use super::scheduler::Action;
use super::scheduler::{Task, Watching};
use super::snapshot::LabSnapshot;
use super::watch;
use super::{delivery, free, lease, paid, sync};

/// An idle wake notes on the control ref that it came, if no other wake has for this long.
const QUIET_TIME: Duration = Duration::minutes(30);
/// After this, a wake starts no further check of a published problem, and goes on to its phase.
const TIME_FOR_CHECKS: Duration = Duration::minutes(1);

impl Lab {
    /// However the wake ends, the notices that are waiting go out and the heartbeat is pinged.
    pub async fn wake(&self, options: &WakeOptions, interrupt: &Interrupt) -> Result<WakeResult> {
        let wake = async {
            let result = sync_and_work(self, options, interrupt).await;
            delivery::finish(self, options, &result).await;
            result
        };
        wake.instrument(tracing::debug_span!("wake", problem = options.problem)).await
    }
}

async fn sync_and_work(lab: &Lab, options: &WakeOptions, interrupt: &Interrupt) -> Result<WakeResult> {
    if !options.no_push {
        lab.repo.check_follows_own_name()?;
    }
    let upstream = lab.repo.upstream()?;
    let with_history = sync::fetch_and_catch_up(lab, upstream.as_ref(), options.no_push).await?;
    let lab = with_history.as_ref().unwrap_or(lab);
    delivery::validate_addresses(lab)?;
    let control_ref = ControlRef::new(lab, upstream.as_ref().filter(|_| !options.no_push));
    let (mut options, started) = (options.clone(), Instant::now());
    // A wake that loses a race has spent nothing, so it simply decides again.
    loop {
        let Some(result) = decide_and_act(&control_ref, &options, interrupt).await? else { continue };
        let was_quiet_check = result.decision.is_watch() && result.landed.is_none() && result.error.is_none();
        if !was_quiet_check || options.watching == Watching::Asked {
            return Ok(result);
        }
        if started.elapsed() > TIME_FOR_CHECKS {
            options.watching = Watching::Done;
        }
    }
}

/// `None` if another runner moved the branch or the control ref first.
async fn decide_and_act(
    control_ref: &ControlRef<'_>,
    options: &WakeOptions,
    interrupt: &Interrupt,
) -> Result<Option<WakeResult>> {
    let lab = control_ref.lab;
    let checkout_lock = lab.repo.lock_checkout().await?;
    control_ref.catch_up(Overlap::Refuse).await?;
    let (mut snapshot, version) = (lab.snapshot()?, control_ref.read()?);
    snapshot.tally.raise_to(&version.control.spent);
    let control = lease::with_remote_leases(control_ref, &version.control)?;
    let mut probe = BranchProbe::new(lab, control_ref.upstream, snapshot.head);
    // Not while commits wait to be pushed or runners are racing, when the probe would be in the way of a real push.
    let is_remote_quiet = control_ref.upstream.is_some()
        && !has_unpushed(control_ref, &snapshot)
        && !control_ref.has_lost_a_race();
    if is_remote_quiet && snapshot.is_paid_work_likely(options, &control) {
        probe.start();
    }
    let decision = snapshot.decide_for_wake(options, &control)?;
    tracing::debug!(phase = %decision.phase(), problem = decision.problem(), reason = decision.reason, "decided");

    match &decision.action {
        Action::Idle | Action::StayPaused { .. } => {
            let is_done = note_idle_wake(control_ref, &version, &snapshot).await?;
            Ok(is_done.then(|| WakeResult::new(decision, None)))
        }
        Action::Free(work) => {
            let outcome = free::outcome(&snapshot, work, &decision.reason)?;
            let (wake_id, spend) = free::wake_id_and_spend(work);
            let pending = PendingCommit::new(&snapshot, decision.phase(), &wake_id, outcome, spend);
            let landed = pending.try_land(control_ref, &version, Target::Checkout(snapshot.head)).await?;
            Ok(landed.map(|landed| WakeResult::new(decision, Some(landed))))
        }
        Action::Paid(work) => {
            // Other commands in this checkout must not wait for the models.
            drop(checkout_lock);
            let run = paid::PaidRun {
                control_ref,
                snapshot: &snapshot,
                decision: &decision,
                work,
                options,
                interrupt,
            };
            match &work.task {
                Task::Watch(job) => watch::check(&run, job, &version, probe).await,
                Task::Step(_) | Task::Scout | Task::Job(_) => run.lease_and_run(&version, probe).await,
            }
        }
    }
}

fn has_unpushed(control_ref: &ControlRef, snapshot: &LabSnapshot) -> bool {
    control_ref
        .upstream
        .is_some_and(|upstream| control_ref.lab.repo.remote_tip(upstream) != Some(snapshot.head))
}

/// Pushes a person's commits that are waiting, and now and then notes the time. False if it lost a race.
async fn note_idle_wake(
    control_ref: &ControlRef<'_>,
    version: &ControlVersion,
    snapshot: &LabSnapshot<'_>,
) -> Result<bool> {
    let (lab, head) = (control_ref.lab, snapshot.head);
    let has_unpushed = has_unpushed(control_ref, snapshot);
    let has_been_quiet = (lab.env.now()? - snapshot.last_wake(&version.control)).abs() >= QUIET_TIME;
    if !has_unpushed && !has_been_quiet {
        return Ok(true);
    }
    let branch = has_unpushed.then_some(BranchMove::stay_at(head));
    let mut control = version.control.clone();
    control.inbox.follow(&snapshot.config);
    control_ref.compare_and_swap(version, control, branch).await
}
