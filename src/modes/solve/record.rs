//! One run's record, which each phase adds to. In a lab it is `runs/<id>/run.json`.

use serde::{Deserialize, Serialize};

use super::measures::{Measures, OwnTests};
use crate::candidate::{CommandRun, Solution, patch};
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
    /// Whether the tournament is over. It may have left no winner.
    pub is_judged: bool,
    /// The stable entries that the judge did not reject, best first.
    pub places: Vec<Ranking>,
    /// Why the winner won, in words.
    pub why: String,
    pub remarks: Vec<String>,
    pub judgements: Vec<Judgement>,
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
    /// The lines that it changes outside tests.
    pub lines: Option<usize>,
    /// What was taken out of it before the gate, such as changes that are not text.
    pub restored: Vec<String>,
    /// The tests, manifests and configuration that it changes with the owner's leave.
    pub allowed: Vec<String>,
    /// The files of tests that it adds to the owner's.
    pub test_files: Vec<String>,
    pub rewrote_tests: bool,
    pub measures: Measures,
    /// The benchmark's time, if it was asked for and it ran.
    pub bench_seconds: Option<f64>,
    pub rival_tests: Vec<RivalTests>,
    pub review: Option<Review>,
}

/// How an entry's code did on the proven tests of another.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RivalTests {
    /// An index into the entries.
    pub author: usize,
    pub outcome: TestOutcome,
    /// What they printed, if they did not pass.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// They failed, and rely on something that their author made up.
    DoesNotFit {
        relies_on: String,
    },
}

/// What the judge made of one entry by itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    pub is_rejected: bool,
    pub reason: String,
    /// The authors of the failing tests that the judge holds to be wrong.
    pub wrong_tests: Vec<usize>,
}

/// One of the judge's comparisons. Its numbers are indexes into the entries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judgement {
    pub first: usize,
    pub second: usize,
    pub preferred: Option<usize>,
    pub reason: String,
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

    pub fn passed_rival_tests(&self) -> impl Iterator<Item = &RivalTests> {
        self.rival_tests.iter().filter(|tests| tests.outcome == TestOutcome::Passed)
    }

    /// Without those that fit only their author's code.
    pub fn failed_rival_tests(&self) -> impl Iterator<Item = &RivalTests> {
        self.rival_tests.iter().filter(|tests| tests.outcome == TestOutcome::Failed)
    }

    pub fn is_rejected(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.is_rejected)
    }

    /// Whether some test fails on the original code and passes on this.
    pub fn is_proven(&self) -> bool {
        self.measures.mends_tests
            || self.measures.own_tests == OwnTests::Proven
            || self.passed_rival_tests().next().is_some()
    }

    /// An entry from an earlier release has no tests in its patch, and no count of its own.
    pub fn code_lines(&self) -> usize {
        self.lines.unwrap_or_else(|| patch::size(&self.patch))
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
