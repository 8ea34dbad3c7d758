//! From what a round found to its commit. No model has a part in this.

use time::Date;

use super::round_result::RoundResult;
use super::settings::HuntSettings;

use super::ledger::{Ledger, Row, Stage, card};
use super::phases::{CANDIDATE, CANDIDATES, DIGEST, ESCALATION, ROUND_DONE, problem_state};
use super::render;
use super::state::HuntState;

use crate::lab::problem::{LEDGER, Problem};
use crate::lab::state::Status;
use crate::modes::Outcome;
use crate::text::{self, count};

const DIGEST_EVERY: usize = 10;

/// `hunt_state` has counted the round already.
pub fn synthesize(
    problem: &Problem,
    settings: &HuntSettings,
    before: &Ledger,
    hunt_state: &HuntState,
    round_result: &RoundResult,
    today: Date,
) -> Outcome {
    let rows: Vec<Row> = round_result.tested.iter().map(|tested| tested.row.clone()).collect();
    let is_decided = |row: &&Row| matches!(row.stage, Stage::Confirmed | Stage::Refuted | Stage::Candidate);
    let facts: Vec<String> =
        rows.iter().filter(is_decided).map(|row| format!("{}: {}", row.id, row.why)).collect();
    let mut ledger = before.clone();
    for row in &rows {
        match ledger.rows.iter_mut().find(|known| known.id == row.id) {
            Some(known) => *known = row.clone(),
            None => ledger.rows.push(row.clone()),
        }
    }
    let this = Ledger { rows: rows.clone(), facts: Vec::new() };
    let best =
        this.ranked(settings.lower_is_better).first().copied().filter(|row| row.stage == Stage::Candidate);
    let (number, slug) = (hunt_state.rounds, problem.slug.as_str());
    let summary = format!(
        "round {number}, {}{}",
        count(round_result.new, "new idea"),
        if round_result.is_dry { ", dry" } else { "" }
    );
    let why = [
        best.map(|row| format!("{} is a candidate, not a proof: {}", row.id, text::clip(&row.line, 140))),
        best.and_then(|row| row.score).map(|score| format!("Score: {score}.")),
        question(hunt_state, round_result, slug),
        Some(settings.caveats().join(" ")).filter(|_| best.is_some() || settings.hypotheses_only),
        Some(format!("This round: {}. In all: {}.", render::counts(&this), render::counts(&ledger))),
        round_result.failures.first().map(|failure| text::clip(failure, 200)),
    ];
    let why = why.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let mut outcome =
        Outcome::new(if best.is_some() { CANDIDATE } else { ROUND_DONE }, Some(slug), summary, why);
    let changes = &mut outcome.changes;
    changes.edit(problem.path(LEDGER), move |file| Ledger::write(file, &rows, &facts));
    for tested in &round_result.tested {
        let (head, verdict) = (render::card(tested), render::verdict(tested, settings, number));
        changes.edit(problem.path(&card(&tested.row.id)), move |file| {
            format!("{}\n{verdict}", if file.trim().is_empty() { head.trim_end() } else { file.trim_end() })
        });
    }
    let entry = render::round(round_result, hunt_state, today);
    changes.edit(problem.path(render::ROUNDS), move |file| {
        format!("{}\n\n{entry}", Some(file.trim_end()).filter(|file| !file.is_empty()).unwrap_or("# Rounds"))
    });
    changes.write(problem.path(CANDIDATES), render::candidates(settings, &ledger));
    finish(outcome, problem, settings, &ledger, hunt_state, round_result, today)
}

/// What the owner is asked, if this round is one that asks.
pub fn question(hunt_state: &HuntState, round_result: &RoundResult, slug: &str) -> Option<String> {
    let question = hunt_state.question.as_ref().filter(|_| round_result.escalates)?;
    Some(format!(
        "{} in a row were dry. {} Answer with `unstuck say {slug}`; the hunt goes on.",
        count(hunt_state.dry, "round"),
        text::clip(question, 240)
    ))
}

/// Adds what every round's commit has: its cause, the status page and the state.
pub fn finish(
    mut outcome: Outcome,
    problem: &Problem,
    settings: &HuntSettings,
    ledger: &Ledger,
    hunt_state: &HuntState,
    round_result: &RoundResult,
    today: Date,
) -> Outcome {
    if round_result.escalates {
        outcome.cause = Some(ESCALATION);
    } else if hunt_state.rounds.is_multiple_of(DIGEST_EVERY) {
        outcome.cause = Some(DIGEST);
    }
    let next = if hunt_state.autonomous {
        "The next wake runs a round.".to_owned()
    } else {
        format!("`unstuck hunt round {}` runs a round.", problem.slug)
    };
    let status = render::status(problem, settings, ledger, hunt_state, &next, &round_result.failures);
    outcome.changes.write(problem.path(render::STATUS), status);
    hunt_state.write(&problem.slug, &mut outcome.changes);
    outcome.with_state(problem_state(Status::InProgress, hunt_state), today, next)
}
