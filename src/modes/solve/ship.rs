//! A run as people read it: the leaderboard, and the files under `runs/<id>/`.

use std::collections::BTreeSet;

use super::job::Job;
use super::patch::{self, Solution};
use super::run::{Run, Submission};
use crate::text::markdown::{escape, fenced};

pub const MANIFEST: &str = "manifest.md";
pub const LEADERBOARD: &str = "leaderboard.md";
pub const RECORD: &str = "run.json";
pub const WINNER: &str = "WINNER";

/// With its head first.
pub fn table(run: &Run) -> Vec<Vec<String>> {
    let seconds = |seconds: Option<f64>| seconds.map_or("-".into(), |seconds| format!("{seconds:.2} s"));
    let rows = run.places.iter().zip(1..).filter_map(|(place, rank): (_, usize)| {
        let (entry, [won, drawn, lost]) = (run.entries.get(place.entry)?, place.record);
        let twins: String = place
            .twins
            .iter()
            .filter_map(|at| Some(format!(" = {}", run.entries.get(*at)?.worker)))
            .collect();
        Some(vec![
            rank.to_string(),
            entry.name() + &twins,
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
pub fn notes(job: &Job, run: &Run) -> Vec<String> {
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

fn leaderboard(job: &Job, run: &Run) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rows: Vec<String> = table(run).iter().map(row).collect();
    let board = match run.winner() {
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
    format!("# Leaderboard\n\n{board}\n{notes}{}", run.entries.iter().map(section).collect::<String>())
}

/// The name of the patch that lies beside a solution's files.
pub fn patch_name(solution: &Solution) -> String {
    crate::text::free_name("winner", ".patch", |name| solution.contains_key(name))
}

/// The changed files at their paths, and the patch.
pub fn bundle(entry: &Submission) -> Vec<(String, String)> {
    let files = entry.solution.iter().filter_map(|(path, change)| Some((path.clone(), change.text.clone()?)));
    files.chain([(patch_name(&entry.solution), entry.patch.clone())]).collect()
}

/// All of a run's files but its manifest, by their paths in its folder.
pub fn files(job: &Job, run: &Run) -> Vec<(String, String)> {
    let winner =
        run.winner().into_iter().flat_map(bundle).map(|(path, text)| (format!("{WINNER}/{path}"), text));
    let board = (run.attempts > 0).then(|| (LEADERBOARD.to_owned(), leaderboard(job, run)));
    [(RECORD.to_owned(), format!("{:#}\n", serde_json::json!(run)))]
        .into_iter()
        .chain(board)
        .chain(winner)
        .collect()
}

/// Whether one of those files is executable in the winner's solution.
pub fn is_program(run: &Run, name: &str) -> bool {
    let in_solution = name.strip_prefix(WINNER).and_then(|rest| rest.strip_prefix('/'));
    let change = run.winner().zip(in_solution).and_then(|(winner, path)| winner.solution.get(path));
    change.is_some_and(|change| change.is_executable)
}
