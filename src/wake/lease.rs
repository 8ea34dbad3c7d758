//! Taking a lease before any money is spent.

use std::rc::Rc;

use anyhow::Result;
use time::Duration;
use tracing::Instrument;

use super::control_ref::{BranchMove, ControlRef, ControlVersion};
use super::probe::BranchProbe;
use super::scheduler::{LeaseState, ObservedLease, PaidWork};
use super::snapshot::LabSnapshot;

use crate::chaos;

use crate::lab::control::{Control, Lease};

use crate::lab::money::Usd;
use crate::meter::Journal;
use crate::meter::journal::JournalHeader;

/// The time that a phase has for landing, after its deadline.
const LANDING_TIME: Duration = Duration::minutes(5);

/// Leases the work, and makes sure that its result could land. `None` if another runner was faster.
pub async fn take(
    control_ref: &ControlRef<'_>,
    version: &ControlVersion,
    snapshot: &LabSnapshot<'_>,
    work: &PaidWork,
    probe: BranchProbe<'_>,
    discard_journal: bool,
) -> Result<Option<(Lease, Rc<Journal>)>> {
    let lab = control_ref.lab;
    let now = lab.env.now()?;
    let expires = now + Duration::minutes(snapshot.config.limits.phase_minutes.get().into()) + LANDING_TIME;
    let lease = work.lease(ulid::Ulid::generate().to_string(), expires);

    // The journal comes first, so that no lease of this checkout is ever without one.
    let header = JournalHeader { subject: lease.subject.clone(), inputs: lease.inputs.clone(), began: now };
    let journal =
        lab.journals().start(&lease.id, header, discard_journal || chaos::is_set("no-journal"), &lab.env)?;
    chaos::point("journal-started");

    let mut control = version.control.clone();
    if let Some(dead) = &work.takes_over {
        control.release(&dead.lease.id);
    }
    control.leases.push(lease.clone());
    let lock = lab.repo.lock_checkout().await?;
    // The branch goes along, unmoved, so that a decision made on an old commit cannot win.
    let swap =
        control_ref.compare_and_swap(version, control.clone(), Some(BranchMove::stay_at(snapshot.head)));
    if !swap.instrument(tracing::debug_span!("lease")).await? {
        journal.discard();
        return Ok(None);
    }
    chaos::point("claimed");
    let live: Vec<&str> = control.leases.iter().map(|lease| lease.id.as_str()).collect();
    lab.journals().remove_stale(&lease.subject, &live);
    drop(lock);

    if let Err(refusal) = probe.finish().await {
        // A lease that carries a dead wake's cost stays, so that the cost is not lost.
        if lease.carried.cost_usd == Usd::ZERO {
            let release = |control: &mut Control| {
                control.release(&lease.id);
                Some(())
            };
            control_ref.update(release).await?;
        }
        return Err(refusal);
    }
    Ok(Some((lease, Rc::new(journal))))
}

/// A wake that does not push cannot tell other runners of its lease, but it still keeps clear of theirs.
pub fn with_remote_leases(control_ref: &ControlRef, own: &Control) -> Result<Control> {
    let (lab, mut control) = (control_ref.lab, own.clone());
    if control_ref.upstream.is_none()
        && let Some(upstream) = lab.repo.upstream()?
    {
        let remote = ControlRef::new(lab, Some(&upstream)).read()?.control;
        for ObservedLease { lease, state } in lab.observe_leases(&remote, lab.env.now()?) {
            if state == LeaseState::Running && !own.holds(&lease.id) {
                control.leases.push(lease);
            }
        }
    }
    Ok(control)
}
