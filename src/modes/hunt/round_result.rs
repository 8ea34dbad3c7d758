//! What a round found, before it is written down.

use super::check_command::Measured;
use super::idea::Idea;
use super::ledger::Row;
use super::verdict::Finding;

pub struct TestedIdea {
    pub row: Row,
    pub idea: Idea,
    /// Empty for an idea that still waits.
    pub findings: Vec<Finding>,
    pub weighing: String,
    pub measured: Option<Measured>,
}

/// What one round changed.
#[derive(Default)]
pub struct RoundResult {
    pub lenses: Vec<String>,
    pub new: usize,
    pub tested: Vec<TestedIdea>,
    /// Each line that was dropped, with the id of the idea that it repeats, and its score if it has one.
    pub repeats: Vec<(String, String, Option<f64>)>,
    pub without_test: Vec<String>,
    pub failures: Vec<String>,
    pub is_dry: bool,
    pub escalates: bool,
}
