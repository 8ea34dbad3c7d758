//! A run's results as people read them.

use std::collections::BTreeSet;

use super::job::Job;
use super::measures::OwnTests;
use super::record::{Judgement, RunRecord, Submission};
use crate::text::markdown::{escape, fenced};

/// With its head first.
pub fn table(run: &RunRecord) -> Vec<Vec<String>> {
    let seconds = |seconds: Option<f64>| seconds.map_or("-".into(), |seconds| format!("{seconds:.2} s"));
    let rows = run.places.iter().zip(1..).filter_map(|(place, rank): (_, usize)| {
        let (entry, [won, drawn, lost]) = (run.entries.get(place.entry)?, place.record);
        let duplicates: String = place
            .duplicates
            .iter()
            .filter_map(|at| Some(format!(" = {}", run.entries.get(*at)?.worker)))
            .collect();
        Some(vec![
            rank.to_string(),
            entry.name() + &duplicates,
            format!("{:.1}", place.score),
            format!("{:.0}", place.rating),
            format!("{won}-{drawn}-{lost}"),
            match entry.measures.own_tests {
                OwnTests::None => "-",
                OwnTests::Proven => "proven",
                OwnTests::Unproven => "unproven",
                OwnTests::Failing => "failing",
            }
            .to_owned(),
            match entry.rival_tests.len() {
                0 => "-".to_owned(),
                all => format!("{} of {all}", entry.passed_rival_tests().count()),
            },
            entry.code_lines().to_string(),
            entry.measures.lint_findings().map_or("-".into(), |found| found.to_string()),
            seconds(entry.measures.test_seconds),
            seconds(entry.bench_seconds),
        ])
    });
    let head = [
        "#",
        "Entry",
        "Score",
        "Rating",
        "W-D-L",
        "Own tests",
        "Rivals' tests",
        "Lines",
        "Lint",
        "Test time",
        "Bench",
    ]
    .map(String::from)
    .to_vec();
    [head].into_iter().chain(rows).collect()
}

/// All else that a reader must know, one line each.
pub fn notes(job: &Job, run: &RunRecord) -> Vec<String> {
    let failed = run.entries.iter().filter_map(|entry| {
        Some(format!("Not stable: {}: {}.", entry.name(), entry.measures.fault.as_ref()?))
    });
    let rejected = run.entries.iter().filter(|entry| entry.is_rejected()).filter_map(|entry| {
        Some(format!("Rejected by the judge: {}: {}", entry.name(), entry.review.as_ref()?.reason))
    });
    let paths = |paths: &[String]| crate::text::clip(&paths.join(", "), 200);
    let restored = run.entries.iter().filter(|entry| !entry.restored.is_empty());
    let restored = restored
        .map(|entry| format!("Taken out of {} before the gate: {}.", entry.name(), paths(&entry.restored)));
    let allowed = run.winner().filter(|winner| !winner.allowed.is_empty()).map(|winner| {
        format!(
            "As you asked, the winner changes existing tests or configuration: {}.",
            paths(&winner.allowed)
        )
    });
    let untimed = run
        .entries
        .iter()
        .filter(|entry| job.bench_cmd.is_some() && entry.is_stable() && entry.bench_seconds.is_none());
    let skipped: BTreeSet<&str> =
        run.entries.iter().flat_map(|entry| &entry.measures.skipped).map(String::as_str).collect();
    let general = [
        (!skipped.is_empty()).then(|| {
            format!("Skipped, since the tool is not installed: {}.", Vec::from_iter(skipped).join(", "))
        }),
        job.test_cmd.is_none().then(|| "No test command was given, so no solution has been run.".to_owned()),
    ];
    (allowed.into_iter().chain(run.remarks.iter().cloned()).chain(rejected).chain(failed).chain(restored))
        .chain(untimed.map(|entry| format!("The benchmark fails for {}.", entry.name())))
        .chain(general.into_iter().flatten())
        .collect()
}

/// Why a run has no winner, if it has none.
pub fn why_no_winner(run: &RunRecord) -> Option<&'static str> {
    match run.winner() {
        Some(_) => None,
        None if run.stable() == 0 => Some("No solution is stable, so there is no winner."),
        None if run.is_judged => Some("The judge accepted no solution, so there is no winner."),
        None => Some("The tournament is still to come."),
    }
}

/// The judge's comparisons, one line each.
pub fn judgements(run: &RunRecord) -> Vec<String> {
    let name = |at: usize| Some(format!("worker {}", run.entries.get(at)?.worker));
    let line = |Judgement { first, second, preferred, reason }: &Judgement| {
        let choice =
            preferred.and_then(name).map_or("it is a tie".into(), |name| format!("{name} is better"));
        Some(format!(
            "The first is {}, and the second is {}. In all, {choice}. {reason}",
            name(*first)?,
            name(*second)?
        ))
    };
    run.judgements.iter().filter_map(line).collect()
}

/// What was printed when an entry failed the gate or some tests, each with a line that says what it is.
pub fn outputs<'r>(run: &'r RunRecord, entry: &'r Submission) -> Vec<(String, &'r str)> {
    let own = if entry.is_stable() { "Its own tests printed:" } else { "The gate printed:" };
    let rivals = entry.rival_tests.iter().filter_map(|tests| {
        Some((
            format!("The tests of worker {} printed:", run.entries.get(tests.author)?.worker),
            tests.output.as_str(),
        ))
    });
    [(own.to_owned(), entry.measures.detail.as_str())]
        .into_iter()
        .chain(rivals)
        .filter(|(_, text)| !text.is_empty())
        .collect()
}

pub fn render(job: &Job, run: &RunRecord) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let table = table(run);
    let rows: Vec<String> = table.iter().map(row).collect();
    let result = match why_no_winner(run) {
        None => format!(
            "{}\n\n{}{}|\n{}",
            escape(&run.why),
            rows[0],
            "|---".repeat(table[0].len()),
            rows[1..].concat()
        ),
        Some(why) => format!("{why}\n"),
    };
    let list =
        |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", escape(line))).collect::<String>();
    let block = |text: &str| format!("\n{}\n", fenced(&crate::text::clip(text, 60_000)));
    let section = |entry: &Submission| {
        let review =
            entry.review.iter().map(|review| format!("\nThe judge's review: {}\n", escape(&review.reason)));
        let patch = (!entry.patch.is_empty()).then(|| block(&entry.patch));
        let outputs =
            outputs(run, entry).into_iter().map(|(what, text)| format!("\n{what}\n{}", block(text)));
        let parts: String = review.chain(patch).chain(outputs).collect();
        if parts.is_empty() { parts } else { format!("\n## {}\n{parts}", escape(&entry.name())) }
    };
    let mut text = format!("# Leaderboard\n\n{result}\n{}", list(notes(job, run)));
    text.extend(run.entries.iter().map(section));
    if !run.judgements.is_empty() {
        text += &format!("\n## The judge's comparisons\n\n{}", list(judgements(run)));
    }
    text
}
