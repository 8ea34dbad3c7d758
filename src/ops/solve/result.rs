//! What `solve` gives back.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::error::Error;
use crate::lab::money::Usd;
use crate::modes::solve::{Estimate, Job, OwnTests, RunRecord, Submission, leaderboard, run_files};
use crate::text::count;

#[derive(Serialize)]
pub struct SolveEstimate {
    pub estimate: Estimate,
    pub max_usd: Usd,
    pub files: usize,
    /// Whether the tests pass before any change. `None` if there are none, or they have not been run.
    pub tests_pass: Option<bool>,
    /// The end of what they printed, if they fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_output: Option<String>,
}

impl fmt::Display for SolveEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Estimate { usd, calls } = self.estimate;
        write!(f, "Estimate: about {usd} in {}, and at most {}.", count(calls as usize, "call"), self.max_usd)
    }
}

#[derive(Serialize)]
pub struct Solved {
    /// The run's folder.
    pub run: String,
    pub winner: Option<String>,
    /// Whether some test fails on the original code and passes on the winner. `None` if there is no winner.
    pub proven: Option<bool>,
    /// Why the winner won, or why there is none.
    pub why: String,
    /// The path of the winner's patch.
    pub patch: Option<String>,
    pub applied: bool,
    pub entries: Vec<SolveEntry>,
    pub notes: Vec<String>,
    pub cost_usd: Usd,
    /// The leaderboard's rows, its head first.
    #[serde(skip)]
    pub table: Vec<Vec<String>>,
    #[serde(skip)]
    pub leaderboard_path: String,
    #[serde(skip)]
    pub patch_text: String,
    /// Why the winner could not be applied or copied. It is in the run's folder all the same.
    #[serde(skip)]
    pub error: Option<Error>,
}

#[derive(Serialize)]
pub struct SolveEntry {
    pub name: String,
    pub stable: bool,
    pub fault: Option<String>,
    pub own_tests: OwnTests,
    pub rejected: bool,
    /// The reason that the judge gave in its review.
    pub review: Option<String>,
    pub rank: Option<usize>,
    pub score: Option<f64>,
    pub rating: Option<f64>,
    pub files: Vec<String>,
}

impl Solved {
    pub(super) fn new(job: &Job, run: &RunRecord, folder: &Path, cost_usd: Usd) -> Self {
        let entry = |(at, entry): (usize, &Submission)| {
            let place = run
                .places
                .iter()
                .zip(1..)
                .find(|(place, _)| place.entry == at || place.duplicates.contains(&at));
            SolveEntry {
                name: entry.name(),
                stable: entry.is_stable(),
                fault: entry.measures.fault.clone(),
                own_tests: entry.measures.own_tests,
                rejected: entry.is_rejected(),
                review: entry.review.as_ref().map(|review| review.reason.clone()),
                rank: place.map(|(_, rank)| rank),
                score: place.map(|(place, _)| place.score),
                rating: place.map(|(place, _)| place.rating),
                files: entry.solution.keys().cloned().collect(),
            }
        };
        let patch_path = |winner: &Submission| {
            folder.join(run_files::WINNER).join(run_files::patch_name(&winner.solution))
        };
        Self {
            run: folder.display().to_string(),
            winner: run.winner().map(Submission::name),
            proven: run.winner().map(Submission::is_proven),
            why: leaderboard::why_no_winner(run).unwrap_or(&run.why).to_owned(),
            patch: run.winner().map(|winner| patch_path(winner).display().to_string()),
            applied: false,
            entries: run.entries.iter().enumerate().map(entry).collect(),
            notes: leaderboard::notes(job, run),
            cost_usd,
            table: leaderboard::table(run),
            leaderboard_path: folder.join(run_files::LEADERBOARD).display().to_string(),
            patch_text: run.winner().map(|winner| winner.patch.clone()).unwrap_or_default(),
            error: None,
        }
    }
}
