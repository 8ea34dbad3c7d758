//! Running the picked phase, within its cap and its deadline.

use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Options;
use super::table::Pick;
use super::view::View;
use crate::error::Fault;
use crate::lab::agent::Agent;
use crate::lab::record::{Phase, Tag};
use crate::lab::state::Status;
use crate::meter::Meter;
use crate::model::Models;
use crate::modes::{self, Context, Outcome};
use crate::progress;
use crate::web::{Allow, Service, Web};

pub const INTERRUPTED: &str = "interrupted";

/// Ctrl-C and SIGTERM. Once these are caught, landing cannot be cut short by them.
pub struct Interrupt(Signal, Signal);

impl Interrupt {
    pub fn catch() -> Result<Self> {
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    pub async fn arrives(&mut self) -> Fault {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
        Fault::outside(INTERRUPTED, "the run was interrupted", "run it again to carry on")
    }
}

pub async fn phase(view: &View<'_>, pick: &Pick, options: &Options, meter: &Meter) -> Result<Outcome> {
    let View { files, config, tally, lab, .. } = view;
    let today = lab.env.now()?.date();
    let Some(role) = modes::role(pick.phase) else { return Ok(halt(pick, today)) };
    let agent = Agent::load(files, role)?;
    let web = Web::new(Allow::configured(&lab.env, config)?, config);
    let services = Service::configured(&lab.env, config)?;
    let models = Models::new(view.roster(options), meter);
    if let Some(name) = models.small(&agent.model) {
        progress::note(format!(
            "{name} is a small model: expect short, shallow work. For a strong one, set ANTHROPIC_API_KEY or OPENAI_API_KEY."
        ));
    }
    models.roster.prepare(&agent.model).await?;

    let context = Context {
        files,
        config,
        tally,
        today,
        agent: &agent,
        models: &models,
        web: &web,
        services: &services,
    };
    let minutes = config.limits.phase_minutes.get();
    let work = tokio::time::timeout(
        Duration::from_secs(u64::from(minutes) * 60),
        modes::run(pick.step.as_ref(), &context),
    );
    work.await.map_err(|_| {
        Fault::outside(
            "deadline",
            format!("the phase ran past {minutes} minutes"),
            "raise `phase_minutes` under [limits] in unstuck.toml",
        )
    })?
}

/// The free rows: a block or a pause.
fn halt(pick: &Pick, today: time::Date) -> Outcome {
    let cause = pick.cause.unwrap_or_default();
    let (tag, summary) = match (pick.phase, cause) {
        (Phase::Pause, key) => (Tag::Paused, format!("{key} leaves no room for a phase")),
        (_, "budget") => (Tag::Blocked, "its budget is spent".into()),
        (_, "stalled") => (Tag::Blocked, "no progress".into()),
        _ => (Tag::Blocked, "its files cannot be read".into()),
    };
    let outcome = Outcome::new(tag, pick.problem.as_deref(), summary, &pick.reason).because(cause);
    match &pick.step {
        Some(step) => outcome.with_state(step.problem.state.suspended(Status::Blocked), today, &pick.reason),
        None => outcome,
    }
}
