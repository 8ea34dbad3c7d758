//! The outcomes of the work that calls no model.

use anyhow::Result;

use super::scheduler::{BlockCause, FreeWork};
use super::snapshot::LabSnapshot;
use crate::cause::Cause;
use crate::lab::files::Files;
use crate::lab::record::Spend;
use crate::lab::request;
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::modes::review::audit;
use crate::modes::{self, Outcome};
use crate::text;

pub fn outcome(snapshot: &LabSnapshot, work: &FreeWork, reason: &str) -> Result<Outcome> {
    let (files, now) = (&snapshot.files, snapshot.lab.env.now()?);
    match work {
        FreeWork::Step(step) => modes::of(&step.problem)?.run_free(step, files, now),
        FreeWork::DrawAudit => Ok(audit::draw(files, &snapshot.head.to_string(), now.date())),
        FreeWork::ApplyAuditAnswers => audit::apply_answers(files, now.date()),
        FreeWork::CloseDeadLease(dead) => {
            let outcome = Outcome::new(Tag::ERROR, dead.lease.problem(), "a wake never came back", reason);
            Ok(outcome.with_cause(Cause::WakeLost))
        }
        FreeWork::Pause(budget) => {
            let summary = format!("{budget} leaves no room for a phase");
            Ok(Outcome::new(Tag::PAUSED, None, summary, reason).with_cause(budget.clone()))
        }
        FreeWork::Decline { slug, cause, request } => {
            let ((cause, summary), asked) = (describe(*cause), files.text(request)?.unwrap_or_default());
            let why =
                format!("This was given up: “{}” {reason} Then ask again.", text::clip(asked.trim(), 200));
            let mut outcome = Outcome::new(Tag::DECLINED, Some(slug), summary, why).with_cause(cause);
            outcome.changes.delete(request);
            request::forget_remark(files, slug, &asked, &mut outcome.changes);
            Ok(outcome)
        }
        FreeWork::Block { slug, cause, state } => {
            let (cause, summary) = describe(*cause);
            let outcome = Outcome::new(Tag::BLOCKED, Some(slug), summary, reason).with_cause(cause);
            Ok(match state {
                Some(state) => outcome.with_state(state.suspended(Status::Blocked), now.date(), reason),
                None => outcome,
            })
        }
    }
}

fn describe(cause: BlockCause) -> (Cause, &'static str) {
    match cause {
        BlockCause::BudgetSpent => (Cause::ProblemBudget, "its budget is spent"),
        BlockCause::Stalled => (Cause::Stalled, "no progress"),
        BlockCause::PhaseCap => (Cause::PhaseCap, "a phase needs more than its cap"),
        BlockCause::Unreadable => (Cause::Unreadable, "its files cannot be read"),
    }
}

/// The commit that closes a dead wake's lease carries that wake's id and cost. Any other is new, and cost nothing.
pub fn wake_id_and_spend(work: &FreeWork) -> (String, Spend) {
    if let FreeWork::CloseDeadLease(dead) = work {
        return (dead.lease.id.clone(), dead.owed());
    }
    (ulid::Ulid::generate().to_string(), Spend::default())
}
