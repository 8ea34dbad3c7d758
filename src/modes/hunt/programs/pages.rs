//! What a hunt with a starting program writes for people: the ledger, a leader's card, the best program and its charts.

use anyhow::Result;

use super::archive::{Archive, FinalCheck, Program, Standing};
use crate::chart::{self, Chart, Kind, Point, Series};
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::modes::hunt::ledger::{COLUMNS, Row, Stage, card};
use crate::modes::hunt::render::{self, page};
use crate::modes::hunt::settings::HuntSettings;
use crate::modes::hunt::state::{ProgramState, program_id};
use crate::modes::hunt::verdict::Finding;
use crate::text::markdown::{escape, fenced};
use crate::text::{self, count};

pub const BEST: &str = "best";
/// The ledger has the last programs, and before them the last ones that a critic has read.
const LEDGER_RECENT: usize = 60;
const LEDGER_REVIEWED: usize = 40;
/// How many steps of the leader's descent are shown, and how much of each one's diff.
const STEPS_SHOWN: usize = 25;
const DIFF_CHARS: usize = 3_000;

impl FinalCheck {
    pub fn describe(&self) -> String {
        match (self.passes, self.score) {
            (true, Some(score)) => format!("gives {score}"),
            (true, None) => "passes".into(),
            (false, _) => "fails".into(),
        }
    }
}

fn has_card(program: &Program) -> bool {
    matches!(program.standing, Standing::Leader | Standing::Gamed)
}

fn link(program: &Program) -> String {
    if has_card(program) { format!("[{}]({})", program.id(), card(&program.id())) } else { program.id() }
}

fn row(program: &Program) -> Row {
    let stage = match program.standing {
        Standing::Failed | Standing::Copy => Stage::Failed,
        Standing::Scored => Stage::Scored,
        Standing::Leader if program.meets_criterion => Stage::Candidate,
        Standing::Leader => Stage::Confirmed,
        Standing::Gamed => Stage::Refuted,
    };
    let line = Some(program.note.clone())
        .filter(|note| note.contains(char::is_alphanumeric))
        .unwrap_or("It has no note.".into());
    Row {
        id: program.id(),
        stage,
        round: program.round,
        score: program.score,
        line,
        parents: program.parent.map(program_id).into_iter().collect(),
        why: program.why.clone(),
    }
}

/// The programs that the ledger shows, as its rows.
fn shown<'a>(archive: &'a Archive, state: &ProgramState) -> Vec<&'a Program> {
    let programs = &archive.programs[state.first..];
    let (older, last) = programs.split_at(programs.len().saturating_sub(LEDGER_RECENT));
    let mut reviewed: Vec<&Program> = older.iter().filter(|program| has_card(program)).collect();
    reviewed.split_off(reviewed.len().saturating_sub(LEDGER_REVIEWED)).into_iter().chain(last).collect()
}

pub fn rows(archive: &Archive, state: &ProgramState) -> Vec<Row> {
    shown(archive, state).into_iter().map(row).collect()
}

pub fn ledger(archive: &Archive, state: &ProgramState) -> String {
    let rows: String =
        shown(archive, state).into_iter().map(|program| row(program).render(&link(program)) + "\n").collect();
    format!(
        "# Ledger\n\nThe last programs and leaders. `programs/` has them all. Each round rewrites this page, after it has \
         taken over your changes to or from the status `refuted`.\n\n| {} |\n{}|\n{rows}",
        COLUMNS.join(" | "),
        "|---".repeat(COLUMNS.len())
    )
}

/// `check` is the section on its runs.
pub fn card_of(program: &Program, check: String, finding: Option<&Finding>, diff: &str) -> String {
    let parent =
        program.parent.map(|parent| format!(", as a change to {}", program_id(parent))).unwrap_or_default();
    page([
        format!("# {}: {}", program.id(), escape(&program.note)),
        format!("From round {}{parent}. {}", program.round, escape(&program.why)),
        check,
        program.final_check.iter().map(|last| format!("The final check {}.", last.describe())).collect(),
        finding.map(render::finding).unwrap_or_default(),
        if diff.is_empty() { String::new() } else { format!("## The change\n\n{}", fenced(diff)) },
    ])
}

/// A warning if the leader does worse on the final check than an earlier leader did.
pub fn overfitting(archive: &Archive, state: &ProgramState, settings: &HuntSettings) -> Option<String> {
    let leader = &archive.programs[state.leader?.0];
    let own = leader.final_check.as_ref()?;
    let beats = |a: &FinalCheck, b: &FinalCheck| {
        a.passes && (!b.passes || a.score.zip(b.score).is_some_and(|(a, b)| settings.is_better(a, b)))
    };
    let leaders =
        archive.programs[state.first..].iter().filter(|program| program.standing == Standing::Leader);
    let results = leaders.filter_map(|program| Some((program, program.final_check.as_ref()?)));
    let (best, theirs) = results.reduce(|best, other| if beats(other.1, best.1) { other } else { best })?;
    beats(theirs, own).then(|| {
        format!(
            "{} may be overfitted: the final check {} on it, and {} on {}.",
            leader.id(),
            own.describe(),
            theirs.describe(),
            best.id()
        )
    })
}

/// Each chart's name, title and SVG: the best score by evaluations, and by dollars if any were spent.
pub fn charts(archive: &Archive, state: &ProgramState) -> Vec<(&'static str, &'static str, String)> {
    // The best score at the end of each round.
    let (mut rounds, mut best) = (Vec::<(&Program, f64)>::new(), None);
    for programs in archive.programs[state.first..].chunk_by(|a, b| a.evaluations == b.evaluations) {
        best = programs
            .iter()
            .rfind(|program| program.standing == Standing::Leader)
            .and_then(|leader| leader.score)
            .or(best);
        rounds.extend(best.map(|best| (&programs[0], best)));
    }
    let is_corner = |at: &usize| {
        [at.wrapping_sub(1), at + 1]
            .iter()
            .any(|beside| rounds.get(*beside).is_none_or(|other| other.1 != rounds[*at].1))
    };
    let corners: Vec<(&Program, f64)> = (0..rounds.len()).filter(is_corner).map(|at| rounds[at]).collect();
    let draw = |name, title: &'static str, label: fn(&Program) -> String| {
        let mut points: Vec<(String, f64)> =
            corners.iter().rev().map(|(program, score)| (label(program), *score)).collect();
        points.dedup_by(|a, b| a.0 == b.0);
        let (labels, scores): (Vec<String>, Vec<f64>) = points.into_iter().rev().unzip();
        let points =
            scores.iter().map(|score| Some(Point { value: *score, printed: score.to_string() })).collect();
        let series = vec![Series { name: "Best score".into(), points }];
        let chart = Chart {
            kind: Kind::Line,
            title: title.into(),
            unit: "score".into(),
            source: "the hunt's own runs of the check".into(),
            labels,
            series,
        };
        (scores.len() > 1).then(|| (name, title, chart::draw(&chart)))
    };
    let by_evaluations = draw("charts/by-evaluations.svg", "The best score by evaluations", |program| {
        program.evaluations.to_string()
    });
    let by_dollars = draw("charts/by-dollars.svg", "The best score by dollars spent", |program| {
        format!("{:.2}", f64::from(program.usd))
    });
    by_evaluations.into_iter().chain(by_dollars).collect()
}

/// The parts of a page on the best program, below its title.
pub fn best(
    archive: &Archive,
    state: &ProgramState,
    settings: &HuntSettings,
    files: &dyn Files,
    problem: &Problem,
) -> Result<Vec<String>> {
    let Some((number, score)) = state.leader else {
        return Ok(vec!["No program has had a score that held up.".into()]);
    };
    let (leader, start) = (&archive.programs[number], &archive.programs[state.first]);
    let from =
        start.score.map_or("The start has no score.".into(), |score| format!("The start scores {score}."));
    let opening = if number == state.first {
        format!("The start still leads, with a score of **{score}**.")
    } else {
        format!(
            "The best program is {}, with a score of **{score}**. {from} It came in round {}, after {} and {}. It is in `{BEST}/`.",
            link(leader),
            leader.round,
            count(leader.evaluations, "evaluation"),
            leader.usd
        )
    };
    let shortfall = archive.pool.get(&number).and_then(|code| code.measured.shortfall(settings));
    let verdict = match shortfall {
        Some(why) => format!("It does not meet the criterion: {why}."),
        None if leader.meets_criterion => {
            let target = settings
                .target
                .map(|target| format!("it reaches the target of {target}, "))
                .unwrap_or_default();
            format!(
                "It is a candidate: {target}it was run again, and no critic has shown its score to be gamed. That is no proof, so read it."
            )
        }
        None => String::new(),
    };
    let last = leader.final_check.as_ref().map(|last| format!("The final check {}.", last.describe()));
    let unreviewed = archive
        .pool
        .keys()
        .map(|number| &archive.programs[*number])
        .filter(|program| program.standing == Standing::Scored && program.passes);
    let better = unreviewed
        .filter_map(|program| Some((program, program.score.filter(|own| settings.is_better(*own, score))?)));
    let waiting = better.reduce(|best, other| if settings.is_better(other.1, best.1) { other } else { best });
    let waiting = waiting.map(|(program, score)| {
        format!(
            "{} scores {score}, but no critic has read it yet. Its code is in programs/pool.",
            program.id()
        )
    });
    let notes =
        [Some(verdict), Some(leader.why.clone()), last, overfitting(archive, state, settings), waiting];
    let mut parts = vec![
        opening,
        escape(notes.into_iter().flatten().collect::<Vec<_>>().join(" ").trim()),
        render::caveats(settings),
    ];
    parts.extend(charts(archive, state).iter().map(|(name, title, _)| format!("![{title}]({name})")));

    let descent: Vec<&Program> = archive.descent(number).collect();
    parts.extend((descent.len() > 1).then(|| "## Line of descent".to_owned()));
    if descent.len() > STEPS_SHOWN {
        parts.push(format!(
            "These are the last {STEPS_SHOWN} of {} steps. `programs/diffs/` has them all.",
            descent.len()
        ));
    }
    for program in descent.iter().take(STEPS_SHOWN).rev().filter(|_| descent.len() > 1) {
        let score = program.score.map_or("no score".into(), |score| score.to_string());
        let last = program.final_check.as_ref().map(|last| format!(" The final check {}.", last.describe()));
        parts.push(format!(
            "### {}: {score}\n\n{}{}",
            program.id(),
            escape(&program.note),
            last.unwrap_or_default()
        ));
        let diff = archive.diff(program.number, files, problem)?.filter(|diff| !diff.is_empty());
        parts.extend(diff.map(|diff| fenced(&text::clip(&diff, DIFF_CHARS))));
    }
    Ok(parts)
}
