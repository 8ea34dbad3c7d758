//! A run's results as people read them.

use std::collections::BTreeSet;

use super::job::Job;
use super::patch;
use super::record::{RunRecord, Submission};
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
            patch::size(&entry.patch).to_string(),
            entry.measures.lint.to_string(),
            seconds(entry.measures.test_seconds),
            seconds(entry.bench_seconds),
        ])
    });
    let head = ["#", "Entry", "Score", "Rating", "W-D-L", "Lines", "Lint", "Tests", "Bench"]
        .map(String::from)
        .to_vec();
    [head].into_iter().chain(rows).collect()
}

/// All else that a reader must know, one line each.
pub fn notes(job: &Job, run: &RunRecord) -> Vec<String> {
    let failed = run.entries.iter().filter_map(|entry| {
        Some(format!("Not stable: {}: {}.", entry.name(), entry.measures.fault.as_ref()?))
    });
    let restored = run.entries.iter().filter(|entry| !entry.restored.is_empty()).map(|entry| {
        let rank = if entry.rewrote_tests && entry.is_stable() {
            " It rewrote tests, so it ranks below all that did not."
        } else {
            ""
        };
        format!(
            "Taken out of {}: {}.{rank}",
            entry.name(),
            crate::text::clip(&entry.restored.join(", "), 200)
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
    (run.remarks.iter().cloned().chain(failed).chain(restored))
        .chain(untimed.map(|entry| format!("The benchmark fails for {}.", entry.name())))
        .chain(general.into_iter().flatten())
        .collect()
}

pub fn render(job: &Job, run: &RunRecord) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rows: Vec<String> = table(run).iter().map(row).collect();
    let leaderboard_file = match run.winner() {
        Some(_) => format!("{}{}|\n{}", rows[0], "|---".repeat(9), rows[1..].concat()),
        None if run.stable() == 0 => "No solution is stable, so there is no winner.\n".into(),
        None => "The tournament is still to come.\n".into(),
    };
    let notes: String = notes(job, run).iter().map(|note| format!("- {}\n", escape(note))).collect();
    let section = |entry: &Submission| {
        let parts = [&entry.patch, &entry.measures.detail].into_iter().filter(|text| !text.is_empty());
        let parts: String =
            parts.map(|text| format!("\n{}\n", fenced(&crate::text::clip(text, 60_000)))).collect();
        if parts.is_empty() { parts } else { format!("\n## {}\n{parts}", escape(&entry.name())) }
    };
    format!(
        "# Leaderboard\n\n{leaderboard_file}\n{notes}{}",
        run.entries.iter().map(section).collect::<String>()
    )
}
