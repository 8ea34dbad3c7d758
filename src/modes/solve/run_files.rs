//! The files under `runs/<id>/`.

use super::job::Job;
use super::leaderboard;
use super::record::{RunRecord, Submission};
use crate::candidate::Solution;

pub const MANIFEST: &str = "manifest.md";
pub const LEADERBOARD: &str = "leaderboard.md";
pub const RECORD: &str = "run.json";
pub const WINNER: &str = "WINNER";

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
pub fn files(job: &Job, run: &RunRecord) -> Vec<(String, String)> {
    // A copy of a test would be found and run by the owner's own test runner, so tests are only in the patch.
    let without_tests = |winner: &Submission| {
        let mut files = bundle(winner);
        files.retain(|(path, _)| !winner.test_files.contains(path));
        files
    };
    let winner = run
        .winner()
        .into_iter()
        .flat_map(without_tests)
        .map(|(path, text)| (format!("{WINNER}/{path}"), text));
    let leaderboard_file =
        (run.attempts > 0).then(|| (LEADERBOARD.to_owned(), leaderboard::render(job, run)));
    [(RECORD.to_owned(), format!("{:#}\n", serde_json::json!(run)))]
        .into_iter()
        .chain(leaderboard_file)
        .chain(winner)
        .collect()
}

/// Whether one of those files is executable in the winner's solution.
pub fn is_program(run: &RunRecord, name: &str) -> bool {
    let in_solution = name.strip_prefix(WINNER).and_then(|rest| rest.strip_prefix('/'));
    let change = run.winner().zip(in_solution).and_then(|(winner, path)| winner.solution.get(path));
    change.is_some_and(|change| change.is_executable)
}
