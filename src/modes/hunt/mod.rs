//! Hunt: rounds of ideas, tested by critics, until a person stops it.

mod charter;
mod dedup;
mod gates;
mod ideate;
mod index;
mod ledger;
mod memory;
mod pages;
mod refute;
mod round;
mod score;
mod synthesize;
mod weigh;

pub use charter::{ASSUMED, HuntSettings, LIMITS};
pub use gates::{Gate, Gates, gates};
pub use ledger::{Ledger, Row, Stage, card};
use memory::{HuntState, Limit};
pub use pages::{CANDIDATES, STATUS, counts};
pub use round::run;
pub use score::dry_run_check;
use time::OffsetDateTime;

use super::{Outcome, Step, Trigger};
use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::pool::{self, LENSES};
use crate::lab::problem::{BRIEF, Problem};
use crate::lab::record::{Phase, Tag};
use crate::lab::state::{State, Status};
use crate::text::count;

/// The state of a hunt, whose milestone is its last round.
fn cursor(status: Status, memory: &HuntState) -> State {
    State { status, milestone: memory.rounds, ..State::default() }
}

fn is_over(problem: &Problem, charter: &HuntSettings, memory: &HuntState) -> bool {
    (problem.state.status == Status::Stopped && !memory.is_reported) || charter.stops() > memory.stops
}

/// Whether a paused or stopped hunt has something to do all the same.
pub fn has_work_while_stopped(files: &dyn Files, problem: &Problem, now: OffsetDateTime) -> bool {
    let is_paused = problem.state.status == Status::Paused;
    match (HuntSettings::load(files, problem), HuntState::load(files, &problem.slug)) {
        (_, Ok(memory)) if !is_paused && memory.is_reported => false,
        (_, Ok(memory)) if is_paused && memory.may_resume(files, problem, now) => true,
        (Ok(charter), Ok(memory)) => is_over(problem, &charter, &memory),
        // A report is owed, and `next` says what stands in its way.
        _ => !is_paused,
    }
}

/// Hunt's rows of the table. `None` for a hunt that waits to be asked.
pub fn next(files: &dyn Files, problem: Problem, moment: &Trigger) -> Result<Option<Step>, FileError> {
    let (charter, mut memory) = (HuntSettings::load(files, &problem), HuntState::load(files, &problem.slug)?);
    let is_over = match &charter {
        Ok(charter) => is_over(&problem, charter, &memory),
        Err(_) => problem.state.status == Status::Stopped,
    };
    if !(is_over || memory.autonomous || moment.is_asked) {
        return Ok(None);
    }
    let charter = charter?;
    Ledger::load(files, &problem)?;
    if is_over {
        return Ok(Some(Step { is_free: true, ..Step::new(Phase::Report, "it was told to stop", problem) }));
    }
    charter.validate().map_err(|flaw| flaw.in_file(&problem.path(BRIEF)))?;
    pool::load(files, LENSES)?;
    memory.apply_user_activity(files, &problem, moment.is_asked, moment.now);
    Ok(Some(match memory.limit(&charter, moment.now).filter(|_| !moment.is_asked) {
        Some(limit) => Step {
            is_free: true,
            ..Step::new(Phase::Round, format!("it pauses: {}", reached(limit, &charter)), problem)
        },
        None => Step {
            is_asked: moment.is_asked,
            ..Step::new(Phase::Round, format!("round {} is due", memory.rounds + 1), problem)
        },
    }))
}

/// What a hunt is waiting to hear from its owner, if anything.
pub fn question(files: &dyn Files, slug: &str) -> Option<String> {
    let memory = HuntState::load(files, slug).ok()?;
    let paused = memory.pause.map(|limit| {
        format!("{slug} has paused itself ({}). Any word resumes it:", limit.to_string().replace('_', " "))
    });
    Some(format!(
        "{} `unstuck say {slug} \"…\"`",
        paused.or(memory.question.map(|question| format!("{slug} asks: {question}")))?
    ))
}

fn reached(limit: Limit, charter: &HuntSettings) -> String {
    match limit {
        Limit::Daily => format!("it has had its {} for today", count(charter.rounds_a_day as usize, "round")),
        Limit::Total => format!("it has had its {} in all", count(charter.rounds_in_all as usize, "round")),
        Limit::Silence => {
            format!("it has not heard from you for {}", count(charter.silence_hours as usize, "hour"))
        }
    }
}

/// The steps that call no model: the final report, and a pause, which finalises nothing.
pub fn conclude(step: &Step, files: &dyn Files, now: OffsetDateTime) -> Result<Outcome, FileError> {
    let (problem, slug) = (&step.problem, step.problem.slug.as_str());
    let (charter, ledger) = (HuntSettings::load(files, problem)?, Ledger::load(files, problem)?);
    let mut memory = HuntState::load(files, slug)?;
    memory.apply_user_activity(files, problem, false, now);
    memory.pause = memory.limit(&charter, now).filter(|_| step.phase == Phase::Round);
    let so_far = format!("After {}: {}.", count(memory.rounds, "round"), pages::counts(&ledger));
    let (mut outcome, status, next) = match memory.pause {
        Some(limit) => {
            let or = if limit == Limit::Daily { ", or wait for the next UTC day" } else { "" };
            let next = format!(
                "Paused: {}. To go on, say anything with `unstuck say {slug}`{or}.",
                reached(limit, &charter)
            );
            let outcome =
                Outcome::new(Tag::Paused, Some(slug), reached(limit, &charter), format!("{next} {so_far}"));
            (outcome.with_cause(&limit.to_string()), Status::Paused, next)
        }
        None => {
            (memory.is_reported, memory.stops) = (true, charter.stops());
            let path = problem.path(pages::REPORT);
            let outcome =
                Outcome::new(Tag::Stopped, Some(slug), "final report", format!("{so_far} See {path}."));
            let report = pages::report(problem, &charter, &ledger, &memory, now.date());
            (
                outcome.with_file(path, report),
                Status::Stopped,
                format!("Stopped. `unstuck hunt resume {slug}` takes it up again."),
            )
        }
    };
    outcome
        .changes
        .write(problem.path(STATUS), pages::status(problem, &charter, &ledger, &memory, &next, &[]));
    memory.write(slug, &mut outcome.changes);
    Ok(outcome.with_state(cursor(status, &memory), now.date(), next))
}
