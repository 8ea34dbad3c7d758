//! What the scheduler can decide.

use time::OffsetDateTime;

use super::input::ObservedLease;
use crate::cause::Cause;
use crate::lab::control::{self, Lease};
use crate::lab::money::Usd;
use crate::lab::state::State;
use crate::lab::state::Status;
use crate::modes::WatchJob;
use crate::modes::job::AdHocJob;
use crate::modes::{PhaseSpec, Step, lab_phases};

#[derive(Debug, Clone)]
pub struct Decision {
    pub action: Action,
    /// For people only. No code reads it.
    pub reason: String,
    /// The problems that were passed over because they have uncommitted edits.
    pub skipped: Vec<String>,
}

#[derive(Debug, Clone)]
pub enum Action {
    Idle,
    /// Idle, because a budget has paused the lab and the log already says so.
    StayPaused {
        why: String,
    },
    Free(FreeWork),
    Paid(Box<PaidWork>),
}

/// Work that calls no model. It lands at once, without a lease.
#[derive(Debug, Clone)]
pub enum FreeWork {
    Step(Box<Step>),
    /// Record what a wake that died has cost.
    CloseDeadLease(Box<ObservedLease>),
    /// `state` is `None` if the problem's files cannot be read. Then `state.md` is left as it is.
    Block {
        slug: String,
        cause: BlockCause,
        state: Option<State>,
    },
    /// Give up a request for a published problem, by the path of its file.
    Decline {
        slug: String,
        cause: BlockCause,
        request: String,
    },
    /// Pause the lab, because of this budget.
    Pause(Cause),
    DrawAudit,
    ApplyAuditAnswers,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BlockCause {
    Unreadable,
    BudgetSpent,
    Stalled,
    PhaseCap,
}

/// Work that calls models, and so needs a lease.
#[derive(Debug, Clone)]
pub struct PaidWork {
    pub task: Task,
    /// The part of the phase's cap that no earlier wake has used.
    pub reserved: Usd,
    /// A hash of what the phase works from.
    pub inputs: String,
    /// The lease of a dead wake, whose work and cost this one carries on.
    pub takes_over: Option<ObservedLease>,
}

#[derive(Debug, Clone)]
pub enum Task {
    Step(Box<Step>),
    Scout,
    Job(AdHocJob),
    /// It calls no model, but it takes time, and so is leased like the others.
    Watch(WatchJob),
}

impl Decision {
    pub(super) fn new(action: Action, reason: impl Into<String>) -> Self {
        Self { action, reason: reason.into(), skipped: Vec::new() }
    }

    pub(super) fn idle(reason: impl Into<String>) -> Self {
        Self::new(Action::Idle, reason)
    }

    pub(super) fn free(work: FreeWork, reason: impl Into<String>) -> Self {
        Self::new(Action::Free(work), reason)
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.action, Action::Idle | Action::StayPaused { .. })
    }

    pub fn is_paid(&self) -> bool {
        matches!(self.action, Action::Paid(_))
    }

    pub fn is_watch(&self) -> bool {
        self.phase() == lab_phases::WATCH
    }

    pub fn phase(&self) -> PhaseSpec {
        match &self.action {
            Action::Idle | Action::StayPaused { .. } => lab_phases::IDLE,
            Action::Free(FreeWork::Step(step)) => step.phase,
            Action::Free(FreeWork::CloseDeadLease(_)) => lab_phases::SETTLE,
            Action::Free(FreeWork::Block { .. }) => lab_phases::BLOCK,
            Action::Free(FreeWork::Decline { .. }) => lab_phases::DECLINE,
            Action::Free(FreeWork::Pause(_)) => lab_phases::PAUSE,
            Action::Free(FreeWork::DrawAudit | FreeWork::ApplyAuditAnswers) => lab_phases::AUDIT,
            Action::Paid(work) => work.task.phase(),
        }
    }

    pub fn problem(&self) -> Option<&str> {
        match &self.action {
            Action::Free(FreeWork::Step(step)) => Some(&step.problem.slug),
            Action::Free(FreeWork::CloseDeadLease(dead)) => dead.lease.problem(),
            Action::Free(FreeWork::Block { slug, .. } | FreeWork::Decline { slug, .. }) => Some(slug),
            Action::Paid(work) => work.task.problem(),
            Action::Free(FreeWork::Pause(_) | FreeWork::DrawAudit | FreeWork::ApplyAuditAnswers) => None,
            Action::Idle | Action::StayPaused { .. } => None,
        }
    }

    /// What a lease for it would be on.
    pub fn subject(&self) -> String {
        match &self.action {
            Action::Paid(work) => work.task.subject(),
            Action::Free(FreeWork::DrawAudit | FreeWork::ApplyAuditAnswers) => {
                format!("_{}", lab_phases::AUDIT)
            }
            Action::Free(_) | Action::Idle | Action::StayPaused { .. } => {
                control::subject(self.problem()).to_owned()
            }
        }
    }
}

impl FreeWork {
    /// A block in place of a step.
    pub fn block(step: &Step, cause: BlockCause) -> Self {
        if let (Status::Published, Some(request)) = (step.problem.state.status, step.artifact.clone()) {
            return Self::Decline { slug: step.problem.slug.clone(), cause, request };
        }
        Self::Block { slug: step.problem.slug.clone(), cause, state: Some(step.problem.state.clone()) }
    }
}

impl PaidWork {
    pub fn lease(&self, id: String, expires: OffsetDateTime) -> Lease {
        Lease {
            id,
            subject: self.task.subject(),
            phase: self.task.phase().to_string(),
            inputs: self.inputs.clone(),
            reserved: self.reserved,
            carried: self.takes_over.as_ref().map(ObservedLease::owed).unwrap_or_default(),
            deaths: self.takes_over.as_ref().map_or(0, ObservedLease::deaths),
            expires,
            unknown: Default::default(),
        }
    }
}

impl Task {
    pub fn phase(&self) -> PhaseSpec {
        match self {
            Self::Step(step) => step.phase,
            Self::Scout => lab_phases::SCOUT,
            Self::Job(job) => job.phase(),
            Self::Watch(_) => lab_phases::WATCH,
        }
    }

    pub fn problem(&self) -> Option<&str> {
        match self {
            Self::Step(step) => Some(&step.problem.slug),
            Self::Watch(job) => Some(&job.slug),
            Self::Scout | Self::Job(_) => None,
        }
    }

    /// No problem's name starts with `_`.
    pub fn subject(&self) -> String {
        match self {
            Self::Step(step) => step.problem.slug.clone(),
            Self::Watch(job) => job.slug.clone(),
            Self::Scout => control::SCOUT.to_owned(),
            Self::Job(job) => format!("_{}", job.phase()),
        }
    }
}
