//! Whether one problem can be worked on, before leases and money are considered.

use crate::cause::Cause;
use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::problem::{self, Problem};
use crate::lab::request;
use crate::lab::state::Status;
use crate::lab::tally::Tally;
use crate::modes::{self, Next, Step, Trigger};

pub enum Readiness {
    /// Published, paused, stopped or dropped.
    Inactive(Status),
    /// Its mode waits for a person, for this reason.
    Waiting(String),
    Blocked {
        why: String,
        cause: Cause,
    },
    /// One of its files cannot be read. `is_recorded` tells whether the log has the block for that yet.
    Unreadable {
        error: FileError,
        is_recorded: bool,
    },
    Free(Step),
    Paid(Step),
}

impl Readiness {
    pub fn step(&self) -> Option<&Step> {
        match self {
            Self::Free(step) | Self::Paid(step) => Some(step),
            Self::Inactive(_) | Self::Waiting(_) | Self::Blocked { .. } | Self::Unreadable { .. } => None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Inactive(status) => *status,
            Self::Waiting(_) => Status::InProgress,
            Self::Blocked { .. } | Self::Unreadable { .. } => Status::Blocked,
            Self::Free(step) | Self::Paid(step) => step.problem.state.status,
        }
    }

    pub fn why_blocked(&self) -> Option<String> {
        match self {
            Self::Blocked { why, .. } => Some(why.clone()),
            Self::Unreadable { error, .. } => Some(error.to_string()),
            Self::Inactive(_) | Self::Waiting(_) | Self::Free(_) | Self::Paid(_) => None,
        }
    }
}

/// `status` is what the problem's state says, if that can be read.
pub fn readiness(
    files: &dyn Files,
    tally: &Tally,
    slug: &str,
    status: Option<Status>,
    trigger: &Trigger,
) -> Readiness {
    if status == Some(Status::Published) && tally.is_as_published(files, slug) != Some(true) {
        let is_recorded = tally.account(slug).block.is_some_and(|block| block.cause == Cause::Unreadable);
        return for_requests(files, slug)
            .unwrap_or_else(|error| Readiness::Unreadable { error, is_recorded });
    }
    let inactive = status.filter(|status| status.is_inactive());
    if let Some(status) = inactive
        && !has_work_while_stopped(files, slug, status, trigger)
    {
        return Readiness::Inactive(status);
    }

    // A block lasts until one of the files that it depends on is changed.
    let block = tally.problems.get(slug).and_then(|account| account.block.as_ref());
    let block = block.filter(|block| inactive.is_none() || block.cause == Cause::Unreadable);
    let edited =
        block.map(|block| problem::changed(&block.inputs, &problem::inputs(files, slug))).unwrap_or_default();
    // A block for an unreadable file is different: it lasts as long as the file cannot be read.
    let was_unreadable = block.is_some_and(|block| block.cause == Cause::Unreadable);
    let lifted = block.filter(|_| !was_unreadable);
    if let Some(block) = lifted
        && edited.is_empty()
    {
        return Readiness::Blocked { why: block.why.clone(), cause: block.cause.clone() };
    }

    match ask_mode(files, slug, lifted.is_some(), &edited, trigger) {
        Ok(next) => next.into(),
        Err(error) => {
            // After an edit that did not help, the owner is told again.
            let was_edited = edited.iter().any(|path| path.starts_with(problem::FOLDER));
            Readiness::Unreadable { error, is_recorded: was_unreadable && !was_edited }
        }
    }
}

/// A published problem has work only if a person has asked for some.
fn for_requests(files: &dyn Files, slug: &str) -> Result<Readiness, FileError> {
    let Some(request) = request::pending(files, slug)?.into_iter().next() else {
        return Ok(Readiness::Inactive(Status::Published));
    };
    let problem = Problem::load(files, slug)?;
    problem.check_sources(files)?;
    Ok(modes::of(&problem)?.next_for_request(problem, &request).into())
}

impl From<Next> for Readiness {
    fn from(next: Next) -> Self {
        match next {
            Next::Wait(reason) => Self::Waiting(reason),
            Next::Free(step) => Self::Free(step),
            Next::Paid(step) => Self::Paid(step),
        }
    }
}

fn has_work_while_stopped(files: &dyn Files, slug: &str, status: Status, trigger: &Trigger) -> bool {
    if !matches!(status, Status::Paused | Status::Stopped) {
        return false;
    }
    let Ok(problem) = Problem::load(files, slug) else { return false };
    modes::of(&problem).is_ok_and(|mode| mode.has_work_while_stopped(files, &problem, trigger.now))
}

/// A problem that has just been unblocked goes on from where it was, with no failed attempts.
fn ask_mode(
    files: &dyn Files,
    slug: &str,
    was_blocked: bool,
    edited: &[String],
    trigger: &Trigger,
) -> Result<Next, FileError> {
    let mut problem = Problem::load(files, slug)?;
    let mode = modes::of(&problem)?;
    problem.check_sources(files)?;
    let state = &mut problem.state;
    if state.status == Status::Blocked {
        state.status = state.resume_as.take().unwrap_or(Status::InProgress);
    } else if !was_blocked {
        return mode.next(files, problem, trigger);
    }
    state.attempt = 0;
    let mut next = mode.next(files, problem, &Trigger { edited, ..*trigger })?;
    if let Next::Free(step) | Next::Paid(step) = &mut next {
        step.reason = format!("unblocked by a change to {}; {}", edited.join(", "), step.reason);
    }
    Ok(next)
}
