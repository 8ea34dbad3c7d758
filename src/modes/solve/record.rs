//! One run's record, which each phase adds to. In a lab it is `runs/<id>/run.json`.

use serde::{Deserialize, Serialize};

use super::gate::Measures;
use super::solution::Solution;
use super::testbed::CommandRun;
use crate::lab::pool;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecord {
    /// A hash of the job and the project. If either changes, a new run starts.
    pub inputs: String,
    pub baseline: Option<CommandRun>,
    /// How often the workers have run.
    pub attempts: usize,
    pub entries: Vec<Submission>,
    /// The stable entries, best first, once the tournament is over.
    pub places: Vec<Ranking>,
    pub remarks: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    /// The worker's number, from 1.
    pub worker: usize,
    pub attempt: usize,
    pub strategy: String,
    pub solution: Solution,
    pub patch: String,
    /// What was taken out of it: protected files, and changes that are not text.
    pub restored: Vec<String>,
    pub rewrote_tests: bool,
    pub measures: Measures,
    /// The benchmark's time, if it was asked for and it ran.
    pub bench_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ranking {
    /// An index into the entries.
    pub entry: usize,
    /// The others that made the same change.
    #[serde(rename = "twins")]
    pub duplicates: Vec<usize>,
    pub rating: f64,
    /// Wins, draws and losses.
    pub record: [usize; 3],
    pub score: f64,
}

impl Submission {
    pub fn name(&self) -> String {
        let again = if self.attempt > 1 { format!(", try {}", self.attempt) } else { String::new() };
        format!("worker {} ({}{again})", self.worker, pool::name(&self.strategy).to_lowercase())
    }

    pub fn is_stable(&self) -> bool {
        self.measures.fault.is_none()
    }
}

impl RunRecord {
    pub fn stable(&self) -> usize {
        self.entries.iter().filter(|entry| entry.is_stable()).count()
    }

    pub fn needs_rerun(&self, workers: usize, reruns: usize) -> bool {
        self.stable() * 2 < workers && self.attempts <= reruns
    }

    pub fn winner(&self) -> Option<&Submission> {
        self.entries.get(self.places.first()?.entry)
    }
}
