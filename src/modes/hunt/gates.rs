//! The four gates between a hunt on demand and an autonomous one. They test the set-up, not the problem.

use anyhow::Result;
use serde::Serialize;

use super::phases::round_of;
use super::settings::HuntSettings;
use super::state::{GateStats, HuntState};
use crate::lab::agent::Agent;
use crate::lab::config::Budget;
use crate::lab::files::Files;
use crate::lab::problem::{self, Problem};
use crate::model::ModelConfig;
use crate::text;

const LONGEST_ROUND_SECONDS: u64 = 15 * 60;

#[derive(Serialize)]
pub struct Gate {
    pub name: &'static str,
    pub pass: bool,
    pub detail: String,
}

pub struct Gates {
    pub gates: [Gate; 4],
    /// The hunt whose rounds they were passed on, if not this one.
    pub carried_from: Option<String>,
    /// This hunt's state, with the accepted cost and any change to one critic noted in it.
    pub hunt_state: HuntState,
}

/// A hash of the agents and of the models that they run on.
pub fn setup(files: &dyn Files, settings: &HuntSettings, model_config: &ModelConfig) -> Result<String> {
    let describe = |role: &_| {
        let agent = Agent::load(files, *role)?;
        Ok(serde_json::json!([agent.prompt, agent.tools, model_config.names(&agent.model)?]))
    };
    let agents: Vec<_> = round_of(settings).roles.iter().map(describe).collect::<Result<_>>()?;
    Ok(format!("{:.16}", text::sha256(serde_json::json!(agents).to_string().as_bytes())))
}

/// One lucky catch after many misses is not enough.
pub fn catches(gate_stats: &GateStats) -> bool {
    gate_stats.planted.last() == Some(&true)
        && gate_stats.planted.iter().filter(|caught| **caught).count() * 2 > gate_stats.planted.len()
}

fn is_echo(gate_stats: &GateStats) -> bool {
    gate_stats.compared > 0 && gate_stats.agreed * 5 >= gate_stats.compared * 4
}

fn cost(gate_stats: &GateStats, settings: &HuntSettings, budget: &Budget) -> Gate {
    let Some(last) = gate_stats.last else {
        return Gate {
            name: "cost",
            pass: false,
            detail: "No round has run with these models and agents.".into(),
        };
    };
    let mut detail = format!("A round took {} tokens, {} and {} s.", last.tokens, last.usd, last.seconds);
    let affordable = (budget.day_usd - budget.phase_cap()).millionths() / last.usd.millionths() + 1.0;
    let is_too_costly = affordable < f64::from(settings.rounds_a_day);
    if is_too_costly || last.seconds > LONGEST_ROUND_SECONDS {
        let (why, rounds) = if is_too_costly {
            (format!("{} a day do not fit in `day_usd`", settings.rounds_a_day), affordable as u32)
        } else {
            ("That is over 15 minutes".to_owned(), (settings.rounds_a_day / 2).max(1))
        };
        detail += &format!(
            " {why}: in the brief, write `ideators: 3` and `critics: 1` for a smaller profile, or `rounds a day: {rounds}` for a slower cadence."
        );
    }
    detail +=
        if gate_stats.accepted { " You have accepted that." } else { " Accept that with `--accept-cost`." };
    Gate { name: "cost", pass: gate_stats.accepted, detail }
}

fn measure(gate_stats: &GateStats, settings: &HuntSettings, budget: &Budget) -> [Gate; 4] {
    if settings.start.is_some() {
        return measure_with_programs(gate_stats, settings, budget);
    }
    let GateStats { verdicts, decisive, without_test, compared, agreed, .. } = *gate_stats;
    let without_test: usize = without_test.iter().sum();
    let caught = gate_stats.planted.iter().filter(|caught| **caught).count();
    let agreement = format!("The critics agreed on {agreed} of {}", text::count(compared, "idea"));
    [
        cost(gate_stats, settings, budget),
        Gate {
            name: "evidence",
            pass: verdicts > 0 && decisive * 5 >= verdicts * 2 && without_test == 0,
            detail: format!(
                "{decisive} of {} confirmed or refuted an idea; at least 40% must. In the last three rounds, {} came without a test; every idea must have one.",
                text::count(verdicts, "verdict"),
                text::count(without_test, "idea")
            ),
        },
        Gate {
            name: "dedup",
            pass: catches(gate_stats),
            detail: match gate_stats.planted.len() {
                0 => "Not tried yet: a paraphrase is planted in the round after an idea is refuted.".into(),
                n => format!(
                    "It caught {caught} of {}. It must catch most of them, and the latest.",
                    text::count(n, "planted paraphrase")
                ),
            },
        },
        Gate {
            name: "critics",
            pass: gate_stats.one_critic
                || (compared > 0 && !is_echo(gate_stats))
                || (settings.critics == 1 && verdicts > 0),
            detail: if gate_stats.one_critic || settings.critics == 1 {
                format!("{agreement}. One critic has all three lenses.")
            } else {
                format!("{agreement}. If they agree on 80% or more, the hunt goes on with one critic.")
            },
        },
    ]
}

fn measure_with_programs(gate_stats: &GateStats, settings: &HuntSettings, budget: &Budget) -> [Gate; 4] {
    let GateStats { verdicts: programs, decisive: scored, copies, has_unreviewed, .. } = *gate_stats;
    let all = text::count(programs, "program");
    let review = if has_unreviewed {
        "A better program than the leader still waits for the critic."
    } else {
        "No program waits for the critic."
    };
    [
        cost(gate_stats, settings, budget),
        Gate {
            name: "evidence",
            pass: programs > 0 && scored * 5 >= programs * 2,
            detail: format!("{scored} of {all} got a score; at least 40% must."),
        },
        Gate {
            name: "dedup",
            pass: programs > 0 && copies * 2 < programs,
            detail: format!("{copies} of {all} repeated an earlier one; under half may."),
        },
        Gate { name: "critics", pass: programs > 0 && !has_unreviewed, detail: review.into() },
    ]
}

pub fn gates(
    files: &dyn Files,
    problem: &Problem,
    model_config: &ModelConfig,
    accept_cost: bool,
) -> Result<Gates> {
    let settings = HuntSettings::load(files, problem)?;
    let (setup, budget) = (setup(files, &settings, model_config)?, &model_config.config.budget);
    let mut hunt_state = HuntState::load(files, &problem.slug)?;
    let mut gate_stats = Some(hunt_state.gate_stats.clone())
        .filter(|gate_stats| gate_stats.setup == setup)
        .unwrap_or_default();
    gate_stats.accepted |= accept_cost && gate_stats.last.is_some();
    gate_stats.one_critic |= is_echo(&gate_stats);
    let (mut gates, mut carried_from) = (measure(&gate_stats, &settings, budget), None);
    let passed_elsewhere = |slug: String| {
        let theirs = HuntState::load(files, &slug)
            .ok()
            .map(|hunt_state| hunt_state.gate_stats)
            .filter(|gate_stats| gate_stats.setup == setup)?;
        let is_checkable =
            !HuntSettings::load(files, &Problem::load(files, &slug).ok()?).ok()?.hypotheses_only;
        let gates = measure(&theirs, &settings, budget);
        (is_checkable && gates.iter().all(|gate| gate.pass)).then_some((slug, gates, theirs.one_critic))
    };
    if !gates.iter().all(|gate| gate.pass)
        && let Some((slug, theirs, one_critic)) = problem::slugs(files).into_iter().find_map(passed_elsewhere)
    {
        (gates, carried_from) = (theirs, Some(slug));
        gate_stats.one_critic |= one_critic;
    }
    // Rounds on another set-up stay on record: this command may merely lack the runner's keys.
    if gate_stats.setup == setup || carried_from.is_some() {
        hunt_state.gate_stats = GateStats { setup, ..gate_stats };
    }
    Ok(Gates { gates, carried_from, hunt_state })
}

#[cfg(test)]
mod tests {
    use super::super::state::Cost;
    use super::*;
    use crate::lab::money::Usd;

    fn measured(gate_stats: GateStats) -> [Gate; 4] {
        measure(&gate_stats, &HuntSettings::parse("G", false).unwrap(), &Budget::default())
    }

    #[test]
    fn each_gate_turns_at_its_threshold() {
        let sound = || GateStats {
            verdicts: 10,
            decisive: 4,
            compared: 10,
            agreed: 7,
            planted: vec![true],
            accepted: true,
            last: Some(Cost::default()),
            ..GateStats::default()
        };
        let cases = [
            (sound(), [true; 4]),
            (GateStats::default(), [false; 4]),
            (GateStats { accepted: false, ..sound() }, [false, true, true, true]),
            (GateStats { decisive: 3, ..sound() }, [true, false, true, true]),
            (GateStats { without_test: [0, 0, 1], ..sound() }, [true, false, true, true]),
            (GateStats { planted: vec![false, true], ..sound() }, [true, true, false, true]),
            (GateStats { agreed: 8, ..sound() }, [true, true, true, false]),
            (GateStats { agreed: 8, one_critic: true, ..sound() }, [true; 4]),
        ];
        for (gate_stats, passes) in cases {
            assert_eq!(measured(gate_stats.clone()).map(|gate| gate.pass), passes, "{gate_stats:?}");
        }
    }

    #[test]
    fn a_dear_or_slow_round_gets_a_proposal() {
        let detail = |dollars, seconds| {
            let [cost, ..] = measured(GateStats {
                last: Some(Cost { tokens: 1, usd: Usd::whole(dollars), seconds }),
                ..GateStats::default()
            });
            cost.detail
        };
        assert!(detail(2, 1).contains("`rounds a day: 11`") && detail(0, 901).contains("`critics: 1`"));
        assert!(!detail(0, 900).contains("critics"));
    }
}
