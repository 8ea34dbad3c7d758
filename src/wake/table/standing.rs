//! Where one problem stands, before claims and money are considered.

use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::problem::{self, Problem};
use crate::lab::state::Status;
use crate::lab::tally::{Tally, UNREADABLE};
use crate::modes::{self, Step, Trigger};

pub enum Standing {
    Resting(Status),
    /// A hunt on demand.
    Waiting,
    Blocked(String),
    /// Its files cannot be read, and the log does not say so yet.
    Unreadable(FileError),
    Ready(Box<Step>),
}

impl Standing {
    pub fn status(&self) -> Status {
        match self {
            Self::Resting(status) => *status,
            Self::Waiting => Status::InProgress,
            Self::Blocked(_) | Self::Unreadable(_) => Status::Blocked,
            Self::Ready(step) => step.problem.state.status,
        }
    }

    /// Why it is blocked, if it is.
    pub fn block(&self) -> Option<String> {
        match self {
            Self::Blocked(why) => Some(why.clone()),
            Self::Unreadable(flaw) => Some(flaw.to_string()),
            _ => None,
        }
    }
}

/// `status` is what its state says, if that can be read.
pub fn standing(
    files: &dyn Files,
    tally: &Tally,
    slug: &str,
    status: Option<Status>,
    moment: &Trigger,
) -> Standing {
    let rest = status.filter(|status| status.is_inactive());
    if let Some(status) = rest.filter(|status| !modes::has_work_while_stopped(files, slug, *status, moment)) {
        return Standing::Resting(status);
    }
    let block = tally.problems.get(slug).and_then(|account| account.block.as_ref());
    let block = block.filter(|block| rest.is_none() || block.cause == UNREADABLE);
    let edited =
        block.map(|block| problem::changed(&block.inputs, &problem::inputs(files, slug))).unwrap_or_default();
    let was_unreadable = block.is_some_and(|block| block.cause == UNREADABLE);
    if let Some(block) = block.filter(|_| edited.is_empty() && !was_unreadable) {
        return Standing::Blocked(block.why.clone());
    }
    let step = Problem::load(files, slug).and_then(|mut problem| {
        let state = &mut problem.state;
        if state.status != Status::Blocked && (block.is_none() || was_unreadable) {
            return modes::next(files, problem, &[], moment);
        }
        if state.status == Status::Blocked {
            state.status = state.resume_as.take().unwrap_or(Status::InProgress);
        }
        state.attempt = 0;
        let step = modes::next(files, problem, &edited, moment)?;
        Ok(step.map(|step| Step {
            reason: format!("unblocked by a change to {}; {}", edited.join(", "), step.reason),
            ..step
        }))
    });
    match step {
        Ok(step) => step.map_or(Standing::Waiting, |step| Standing::Ready(Box::new(step))),
        Err(flaw) if was_unreadable && !edited.iter().any(|path| path.starts_with(problem::FOLDER)) => {
            Standing::Blocked(flaw.to_string())
        }
        Err(flaw) => Standing::Unreadable(flaw),
    }
}
