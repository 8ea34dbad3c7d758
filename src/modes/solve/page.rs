//! A solve problem on the site: each run's leaderboard and patches.

use serde_json::{Value, json};

use super::phases::RUNS;
use super::record::{RunRecord, Submission};
use super::{leaderboard, run_files};
use crate::lab::files::{self, Files};
use crate::lab::problem::Problem;
use crate::modes::PageWriter;

const MAX_PATCH_LINES: usize = 3_000;

pub fn variables(files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Value {
    let mut runs = Vec::new();
    for id in files.list(&problem.path(RUNS)).into_iter().rev() {
        match files::read_json::<RunRecord>(
            files,
            &problem.path(&format!("{RUNS}/{id}/{}", run_files::RECORD)),
        ) {
            Ok(Some(run)) => runs.push(describe(&id, &run, site)),
            Ok(None) => {}
            Err(error) => runs.push(json!({ "id": id, "remarks": [error.to_string()] })),
        }
    }
    let winner = runs.first().and_then(|run| {
        let caveat = if run["is_unproven"] == true { ", unproven" } else { "" };
        Some(format!("Won by {}{caveat}", run["winner"].as_str()?))
    });
    json!({ "progress": winner.unwrap_or("No winner yet".into()), "runs": runs })
}

fn describe(id: &str, run: &RunRecord, site: &mut dyn PageWriter) -> Value {
    let entry = |entry: &Submission| {
        let length = entry.patch.lines().count();
        let name = format!("{RUNS}/{id}/worker-{}-try-{}.txt", entry.worker, entry.attempt);
        let cut = (length > MAX_PATCH_LINES).then(
            || json!({ "shown": MAX_PATCH_LINES, "all": length, "link": site.attach(&name, &entry.patch) }),
        );
        let lines: Vec<_> =
            entry.patch.lines().take(MAX_PATCH_LINES).map(|line| (css_class(line), line)).collect();
        let is_winner = run.winner().is_some_and(|winner| std::ptr::eq(winner, entry));
        json!({
            "name": entry.name(),
            "fault": entry.measures.fault,
            "allowed": entry.allowed,
            "review": entry.review.as_ref().map(|review| &review.reason),
            "outputs": leaderboard::outputs(run, entry),
            "lines": lines,
            "cut": cut,
            "is_winner": is_winner,
            "is_rejected": entry.is_rejected(),
        })
    };
    json!({
        "id": id,
        "table": leaderboard::table(run),
        "why": leaderboard::why_no_winner(run).filter(|_| run.attempts > 0).unwrap_or(&run.why),
        "is_unproven": run.is_judged && run.winner().is_some_and(|winner| !winner.is_proven()),
        "judgements": leaderboard::judgements(run),
        "remarks": run.remarks,
        "entries": run.entries.iter().map(entry).collect::<Vec<_>>(),
        "winner": run.winner().map(Submission::name),
    })
}

fn css_class(patch_line: &str) -> &'static str {
    match patch_line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@' | b'd', ..] => "head",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        _ => "same",
    }
}
