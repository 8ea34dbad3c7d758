//! What a round found, before it is written down.

use super::check_command::Checked;
use super::idea::Idea;
use super::ledger::Row;
use super::verdict::Finding;

pub struct Tested {
    pub row: Row,
    pub idea: Idea,
    /// Empty for an idea that still waits.
    pub findings: Vec<Finding>,
    pub weighing: String,
    pub checked: Option<Checked>,
}

/// What one round changed.
#[derive(Default)]
pub struct Delta {
    pub lenses: Vec<String>,
    pub new: usize,
    pub tested: Vec<Tested>,
    /// Each line that was dropped, with the id of the idea that it repeats.
    pub repeats: Vec<(String, String)>,
    pub without_test: Vec<String>,
    pub failures: Vec<String>,
    pub is_dry: bool,
    pub escalates: bool,
}
