//! An idea as it was proposed.

use super::check_command::Measured;
use super::ledger::Row;
use crate::text::re;

#[derive(Debug, Clone, Default)]
pub struct Idea {
    pub line: String,
    pub why: String,
    pub test: String,
    /// What the brief's check is to read.
    pub solution: String,
    pub lens: String,
    pub parents: Vec<String>,
}

impl Idea {
    /// Code can tell only that a test is named. Whether it can be run shows when the critics try.
    pub fn has_test(&self) -> bool {
        let evasion = re!(
            r"(?i)^\W*(?:none|n/?a|tbd|todo|unknown|no test|not (?:testable|applicable|needed)|untestable|cannot be tested|нет|невозможно)\b"
        );
        self.test.chars().filter(|c| c.is_alphanumeric()).count() >= 6 && !evasion.is_match(&self.test)
    }
}

/// An idea that is to be tested.
pub struct Subject {
    pub row: Row,
    pub idea: Idea,
    /// The engine's run of the brief's check, if there is one.
    pub measured: Option<Measured>,
}

impl Subject {
    pub fn new(row: Row, idea: Idea, measured: Option<Measured>) -> Self {
        Self {
            row: Row { score: measured.as_ref().map_or(row.score, Measured::score), ..row },
            idea,
            measured,
        }
    }
}
