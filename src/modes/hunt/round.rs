//! One round of a hunt, of ideas or of programs: what comes before it, and what is noted after it.

use std::cell::RefCell;
use std::time::Instant;

use anyhow::Result;

use super::check_command::Checker;
use super::ledger::Ledger;
use super::ledger_index::Index;
use super::outcome::synthesize;
use super::round_context::Round;
use super::settings::HuntSettings;
use super::state::{Cost, GateStats, HuntState};
use super::{gates, programs};
use crate::lab::problem::Problem;
use crate::modes::{Context, Outcome};

pub async fn run(problem: &Problem, is_manual: bool, context: &Context<'_>) -> Result<Outcome> {
    let (started, files) = (Instant::now(), context.files);
    let (settings, ledger) = (HuntSettings::load(files, problem)?, Ledger::load(files, problem)?);
    let mut hunt_state = HuntState::load(files, &problem.slug)?;
    hunt_state.apply_user_activity(files, problem, is_manual, context.now);
    // An answer from the user replaces our own guess at what they meant.
    if std::mem::replace(&mut hunt_state.read, settings.messages.len()) < settings.messages.len() {
        (hunt_state.question, hunt_state.reformulation) = (None, None);
    }
    hunt_state.stops = settings.stops();
    let setup = gates::setup(files, &settings, &context.models.model_config)?;
    if hunt_state.gate_stats.setup != setup {
        hunt_state.gate_stats = GateStats {
            setup,
            one_critic: hunt_state.autonomous && hunt_state.gate_stats.one_critic,
            ..GateStats::default()
        };
    }
    let (meter, env) = (context.models.meter, context.models.model_config.env);
    let round = Round {
        context,
        problem,
        settings: &settings,
        ledger: &ledger,
        index: Index::new(&ledger.rows),
        checker: Checker::new(&settings, problem, files, &meter.journal, env),
        hidden: &programs::hidden_sources(files, problem, &settings),
        reformulation: hunt_state.reformulation.clone(),
        failures: RefCell::default(),
    };
    let count_round = |hunt_state: &mut HuntState| {
        let spend = meter.spend();
        let (tokens, usd) =
            (spend.tokens_in.saturating_add(spend.tokens_out), spend.cost_usd + meter.journal.spent);
        hunt_state.gate_stats.last = Some(Cost { tokens, usd, seconds: started.elapsed().as_secs() });
        hunt_state.count_round();
    };
    if let Some(start) = &settings.start {
        let searched = programs::search(&round, &start.path, &mut hunt_state).await?;
        count_round(&mut hunt_state);
        return programs::outcome(&round, searched, hunt_state);
    }
    let round_result = round.find_and_test_ideas(&mut hunt_state).await?;
    count_round(&mut hunt_state);
    Ok(synthesize(problem, &settings, &ledger, &hunt_state, &round_result, context.today))
}
