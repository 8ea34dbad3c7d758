//! Running the picked phase, within its cap and its deadline, and seeing that its cost is recorded.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::board::Board;
use super::land::Work;
use super::table::{Held, Pick};
use super::view::View;
use super::{Options, Woken, claim, post};
use crate::agent::UNUSABLE;
use crate::error::{Error, ErrorKind};
use crate::lab::agent::Agent;
use crate::lab::control::Lease;
use crate::lab::money::Usd;
use crate::lab::notice::Notice;
use crate::lab::record::{CAP, Phase, Record, SUPERSEDED, Spend, Tag};
use crate::lab::state::Status;
use crate::meter::{Journal, Meter};
use crate::model::{ModelConfig, Models};
use crate::modes::errand::AdHocJob;
use crate::modes::review::audit;
use crate::modes::{self, Context, Outcome};
use crate::progress::{self, Event};
use crate::web::{SearchService, Web};

pub const INTERRUPTED: &str = "interrupted";
/// A fault that should pass by itself gets a notice once it has stopped so many more wakes in a row.
const STRIKES: u32 = 5;

/// Ctrl-C and SIGTERM. Once these are caught, landing cannot be cut short by them.
pub struct Interrupt(Signal, Signal);

impl Interrupt {
    pub fn catch() -> Result<Self> {
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    pub async fn arrives(&mut self) -> Error {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
        Error::external(
            INTERRUPTED,
            "the run was interrupted",
            "run it again; it carries on without paying twice",
        )
    }
}

/// What a phase needs and can be had before its claim.
pub struct Crew<'v> {
    agent: Agent,
    roster: ModelConfig<'v>,
    services: Vec<SearchService>,
    errand: Option<AdHocJob>,
}

impl<'v> Crew<'v> {
    pub async fn gather(view: &'v View<'v>, pick: &Pick, options: &Options) -> Result<Self> {
        let agent = Agent::load(&view.files, modes::roles(pick.phase)[0])?;
        let (roster, services) =
            (view.roster(options), SearchService::configured(&view.lab.env, &view.config)?);
        for role in modes::roles(pick.phase) {
            roster.prepare(&Agent::load(&view.files, *role)?.model).await?;
        }
        Ok(Self { agent, roster, services, errand: options.errand.clone() })
    }

    async fn run(self, view: &View<'_>, pick: &Pick, meter: &Meter) -> Result<Outcome> {
        let View { files, config, tally, lab, .. } = view;
        let web = Web::new(&lab.env, config, Rc::clone(&meter.journal))?;
        let models = Models::new(self.roster, meter);
        if let Some(name) = models.small(&self.agent.model) {
            progress::note(format!(
                "{name} is a small model: expect short, shallow work. For a strong one, set ANTHROPIC_API_KEY or OPENAI_API_KEY."
            ));
        }
        let now = lab.env.now()?;
        let context = Context {
            files,
            root: lab.repo.root(),
            config,
            tally,
            now,
            today: now.date(),
            began: meter.journal.began.unwrap_or(now).date(),
            agent: &self.agent,
            models: &models,
            web: &web,
            services: &self.services,
        };
        let minutes = config.limits.phase_minutes.get();
        let work = tokio::time::timeout(Duration::from_secs(u64::from(minutes) * 60), async {
            match &self.errand {
                Some(errand) => errand.run(&context).await,
                None => modes::run(pick.step.as_ref(), &context).await,
            }
        });
        work.await.map_err(|_| {
            Error::external(
                "deadline",
                format!("the phase ran past {}", crate::text::count(minutes as usize, "minute")),
                "the next run carries on from the journal; if it repeats, raise `phase_minutes` under [limits]",
            )
        })?
    }
}

/// Runs a claimed phase, and ends the claim: with a commit, unless there is neither a cost nor news.
pub async fn work(
    board: &Board<'_>,
    view: &View<'_>,
    pick: Pick,
    (claim, journal): (Lease, Rc<Journal>),
    crew: Result<Crew<'_>>,
    interrupt: &mut Interrupt,
) -> Result<Woken> {
    if let Err(refusal) = claim::preflight(board, view.head) {
        // A claim that carries a cost stays, so that the cost is not lost.
        board.update(|control| (claim.carried.cost_usd == Usd::ZERO).then(|| control.release(&claim.id)))?;
        return Err(refusal);
    }
    let meter = Meter::resumed(view.config.budget.phase_cap(), pick.reserved, Rc::clone(&journal));
    progress::emit(Event::Begin(format!("{} {}", pick.phase, pick.problem.as_deref().unwrap_or_default())));
    let result = tokio::select! {
        biased;
        fault = interrupt.arrives() => Err(fault),
        result = async { crew?.run(view, &pick, &meter).await } => result.map_err(|error| Error::of(&error)),
    };
    progress::emit(Event::End);
    let mut spend = claim.carried.clone();
    spend.add(&meter.spend());

    let is_free = spend.cost_usd == Usd::ZERO;
    let is_known =
        |fault: &Error| view.tally.open_errors(&view.files).any(|(_, stop)| stop.cause == fault.cause);
    let (outcome, fault) = match (result, &pick.problem) {
        (Ok(outcome), _) => (outcome, None),
        // The replay has run into the cap again, as every later one would.
        (Err(fault), Some(slug)) if fault.cause == CAP && is_free && journal.spent > Usd::ZERO => {
            let why = format!("The work so far is kept, but {fault}; {}.", fault.hint);
            (halted(view, &Pick::block(slug, CAP, why, pick.step.as_ref()))?, None)
        }
        (Err(fault), _)
            if is_free
                && (fault.kind != ErrorKind::External
                    || fault.cause == INTERRUPTED
                    || pick.phase.is_errand()
                    || is_known(&fault)) =>
        {
            if fault.cause == UNUSABLE {
                journal.discard();
            }
            give_up(board, view, &claim, stopped(&pick, &fault), &fault)?;
            return Ok(Woken { pick, landed: None, fault: Some(fault) });
        }
        (Err(fault), _) => (stopped(&pick, &fault), Some(fault)),
    };
    // Replies that could not be used must not be replayed. Anything else that was cut short is worth keeping.
    let is_done =
        fault.as_ref().map_or(outcome.cause.as_deref() != Some(CAP), |fault| fault.cause == UNUSABLE);
    let mut work = entered(view, pick.phase, &claim.id, outcome, spend);
    work.record.resumed =
        journal.spent > Usd::ZERO && fault.as_ref().is_none_or(|fault| fault.cause != UNUSABLE);
    let landed = work.land(board)?;
    if is_done && landed.record.cause.as_deref() != Some(SUPERSEDED) {
        journal.discard();
    }
    Ok(Woken { pick, landed: Some(landed), fault })
}

/// Ends a claim without a commit. Its subject goes to the back of the queue, so that it starves no other.
fn give_up(board: &Board, view: &View, claim: &Lease, outcome: Outcome, fault: &Error) -> Result<()> {
    let record = entered(view, Phase::Idle, &claim.id, outcome, Spend::default()).record;
    let now = view.lab.env.now()?;
    let given_up = board.update(|control| {
        control.release(&claim.id);
        let strikes = control.defer(&claim.subject, view.tally.wakes);
        if fault.kind == ErrorKind::External
            && fault.cause != INTERRUPTED
            && !claim.phase.parse().is_ok_and(Phase::is_errand)
            && (strikes >= STRIKES || record.needs_person())
        {
            control.outbox.add_channels(post::channels(&view.lab.env, &view.config));
            control.outbox.add(Notice::of(&record, view.head.to_string()), view.tally.wakes, now);
        }
        Some(())
    });
    given_up.map(drop)
}

fn stopped(pick: &Pick, fault: &Error) -> Outcome {
    let summary = format!("{} stopped ({})", pick.phase, fault.cause);
    Outcome::new(Tag::Error, pick.problem.as_deref(), summary, format!("{}; {}.", fault.message, fault.hint))
        .with_cause(&fault.cause)
}

fn entered<'a>(view: &'a View<'a>, phase: Phase, wake: &str, outcome: Outcome, spend: Spend) -> Work<'a> {
    let Outcome { tag, problem, summary, why, cause, changes, findings } = outcome;
    let record = Record {
        wake: wake.to_owned(),
        tag: tag.to_string(),
        phase: phase.to_string(),
        problem,
        summary: view.lab.env.scrub(&summary),
        why: view.lab.env.scrub(&why),
        cause,
        resumed: false,
        spend,
    };
    Work { view, phase, record, changes, findings }
}

/// The free rows. A settlement goes by the id of the wake whose cost it records.
pub fn halt<'a>(view: &'a View<'a>, pick: &Pick) -> Result<Work<'a>> {
    let dead = pick.heir_to.as_ref();
    let wake = dead.map_or_else(|| ulid::Ulid::generate().to_string(), |dead| dead.claim.id.clone());
    Ok(entered(view, pick.phase, &wake, halted(view, pick)?, dead.map(Held::owed).unwrap_or_default()))
}

fn halted(view: &View, pick: &Pick) -> Result<Outcome> {
    if let Some(step) = pick.step.as_ref().filter(|step| step.is_free) {
        return modes::conclude(step, &view.files, view.lab.env.now()?);
    }
    let today = view.lab.env.now()?.date();
    match (pick.phase, pick.cause) {
        (Phase::Audit, None) => return Ok(audit::draw(&view.files, &view.head.to_string(), today)),
        (Phase::Audit, Some(_)) => return audit::apply_answers(&view.files, today),
        _ => {}
    }
    let cause = pick.cause.unwrap_or("lost");
    let (tag, summary) = match (pick.phase, cause) {
        (Phase::Settle, _) => (Tag::Error, "a wake never came back".into()),
        (Phase::Pause, key) => (Tag::Paused, format!("{key} leaves no room for a phase")),
        (_, "budget") => (Tag::Blocked, "its budget is spent".into()),
        (_, "stalled") => (Tag::Blocked, "no progress".into()),
        (_, CAP) => (Tag::Blocked, "a phase needs more than its cap".into()),
        _ => (Tag::Blocked, "its files cannot be read".into()),
    };
    let outcome = Outcome::new(tag, pick.problem.as_deref(), summary, &pick.reason).with_cause(cause);
    Ok(match &pick.step {
        Some(step) => outcome.with_state(step.problem.state.suspended(Status::Blocked), today, &pick.reason),
        None => outcome,
    })
}
