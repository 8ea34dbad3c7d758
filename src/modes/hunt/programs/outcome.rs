//! From a round of programs to its commit, and the final report. No model has a part in this.

use anyhow::Result;
use time::Date;

use super::archive::Program;
use super::archive::{Archive, Standing};
use super::pages::{self, BEST};
use super::search::Searched;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem::{LEDGER, Problem};
use crate::modes::Outcome;
use crate::modes::hunt::ledger::{Ledger, card};
use crate::modes::hunt::outcome::{finish, question};
use crate::modes::hunt::phases::{CANDIDATE, CANDIDATES, ROUND_DONE};
use crate::modes::hunt::render::{self, page};
use crate::modes::hunt::round_context::Round;
use crate::modes::hunt::settings::HuntSettings;
use crate::modes::hunt::state::{HuntState, ProgramState};
use crate::text::markdown::escape;
use crate::text::{self, count};

/// `hunt_state` has counted the round already.
pub fn outcome(round: &Round, searched: Searched, mut hunt_state: HuntState) -> Result<Outcome> {
    let Round { problem, settings, context, .. } = round;
    let Searched { start, mut archive, before, mut state, findings, round_result } = searched;
    let files = context.files;
    let earlier = hunt_state.programs.take().unwrap_or_default();
    state.usd += hunt_state.gate_stats.last.unwrap_or_default().usd;
    for program in &mut archive.programs[before.len()..] {
        // The start was scored before the round had run or spent anything else.
        let is_start = program.number == state.first;
        (program.evaluations, program.usd) =
            if is_start { (earlier.evaluations + 1, earlier.usd) } else { (state.evaluations, state.usd) };
    }

    let mut changes = Changes::default();
    archive.write(&before, files, problem, &mut changes)?;
    changes.write(problem.path(LEDGER), pages::ledger(&archive, &state));
    for (number, code) in &archive.pool {
        let program = &archive.programs[*number];
        let is_new = before.get(*number).is_none_or(|old| old.standing != program.standing);
        if is_new && matches!(program.standing, Standing::Leader | Standing::Gamed) {
            let check = render::check_section(
                &code.measured,
                settings.check.as_deref().unwrap_or_default(),
                settings,
            );
            let diff = archive.diff(*number, files, problem)?.unwrap_or_default();
            changes.write(
                problem.path(&card(&program.id())),
                pages::card_of(program, check, findings.get(number), &diff),
            );
        }
    }
    let has_new_leader = state.leader != earlier.leader;
    if has_new_leader {
        files.walk(&problem.path(BEST)).into_iter().for_each(|path| changes.delete(path));
    }
    if let Some((number, _)) = state.leader.filter(|_| has_new_leader) {
        let program = &archive.pool[&number].files;
        for (name, bytes, is_executable) in start.files(program) {
            changes.write_with_mode(problem.path(&format!("{BEST}/{name}")), bytes, is_executable);
        }
        if start.is_folder && !program.is_empty() {
            changes.write(problem.path(&format!("{BEST}/{}.patch", start.name)), start.patch(program)?);
        }
    }
    let best = pages::best(&archive, &state, settings, files, problem)?;
    changes.write(problem.path(CANDIDATES), page(["# The best program".to_owned()].into_iter().chain(best)));
    pages::charts(&archive, &state)
        .into_iter()
        .for_each(|(name, _, svg)| changes.write(problem.path(name), svg));

    let leader = state.leader.map(|(number, score)| (&archive.programs[number], score));
    let newly_meets = |leader: &Program| {
        leader.meets_criterion && before.get(leader.number).is_none_or(|old| !old.meets_criterion)
    };
    let new_leader =
        leader.filter(|(leader, _)| (has_new_leader || newly_meets(leader)) && leader.number != state.first);
    let is_candidate = new_leader.is_some_and(|(leader, _)| leader.meets_criterion);
    let new = &archive.programs[archive.programs.len() - round_result.new..];
    let results = new.iter().map(|program| match (program.standing, program.score) {
        (Standing::Copy, _) => "a copy".to_owned(),
        (Standing::Gamed, _) => "gamed".to_owned(),
        (Standing::Scored | Standing::Leader, Some(score)) => score.to_string(),
        (Standing::Scored | Standing::Leader | Standing::Failed, _) => "no score".to_owned(),
    });
    let why = [
        new_leader.map(|(leader, score)| {
            format!("{} leads with {score}: {} {}", leader.id(), leader.note, leader.why)
                .trim_end()
                .to_owned()
        }),
        new_leader.and_then(|(leader, _)| {
            Some(format!("The final check {}.", leader.final_check.as_ref()?.describe()))
        }),
        new_leader.and_then(|_| pages::overfitting(&archive, &state, settings)),
        question(&hunt_state, &round_result, &problem.slug),
        Some(settings.caveats().join(" ")).filter(|caveats| is_candidate && !caveats.is_empty()),
        Some(format!(
            "This round: {}. Programs in all: {}.",
            results.collect::<Vec<_>>().join(", "),
            state.summary()
        )),
        round_result.failures.first().map(|failure| text::clip(failure, 200)),
    ];
    let best = leader.map(|(_, score)| format!(", best {score}")).unwrap_or_default();
    let dry = if round_result.is_dry { ", dry" } else { "" };
    let summary = format!("round {}, {}{best}{dry}", hunt_state.rounds, count(new.len(), "program"));
    let why = why.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let outcome = Outcome {
        changes,
        ..Outcome::new(if is_candidate { CANDIDATE } else { ROUND_DONE }, Some(&problem.slug), summary, why)
    };
    let ledger = Ledger { rows: pages::rows(&archive, &state), facts: Vec::new() };
    hunt_state.programs = Some(state);
    Ok(finish(outcome, problem, settings, &ledger, &hunt_state, &round_result, context.today))
}

/// The final report, after so many `rounds`. Its charts are those that the last round wrote.
pub fn report(
    files: &dyn Files,
    problem: &Problem,
    settings: &HuntSettings,
    rounds: usize,
    state: &ProgramState,
    today: Date,
) -> Result<String> {
    let archive = Archive::load(files, problem, state)?;
    let gamed = archive.programs.iter().filter(|program| program.standing == Standing::Gamed);
    let gamed: String = gamed
        .rev()
        .take(20)
        .map(|program| format!("- [{}]({}): {}\n", program.id(), card(&program.id()), escape(&program.why)))
        .collect();
    let head = [
        format!("# {}", escape(&problem.brief.title)),
        format!(
            "This hunt was stopped on {today}, after {}, {}, {} and {}. Evaluations are the engine's runs of the check, repeats \
             included. The workers' own runs are not counted.",
            count(rounds, "round"),
            count(state.count, "program"),
            count(state.evaluations, "evaluation"),
            state.usd
        ),
    ];
    let thrown_out = if gamed.is_empty() { gamed } else { format!("## Thrown out\n\n{gamed}") };
    Ok(page(
        head.into_iter().chain(pages::best(&archive, state, settings, files, problem)?).chain([thrown_out]),
    ))
}
