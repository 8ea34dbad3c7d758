//! What the gate found out about one solution.

use serde::{Deserialize, Serialize};

use crate::candidate::TestReport;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measures {
    /// Why it is not stable, if it is not.
    pub fault: Option<String>,
    /// The output that shows the fault, or that shows its own tests failing.
    pub detail: String,
    /// The count and the time of the owner's tests.
    pub tests: Option<u64>,
    pub test_seconds: Option<f64>,
    /// Whether the owner's tests, as they are, fail without it and pass with it.
    pub mends_tests: bool,
    pub own_tests: OwnTests,
    /// The counts of the owner's tests and its own together, which a rival must match.
    pub shipped_report: TestReport,
    /// The linters' findings that were not there before.
    pub lint: usize,
    pub skipped: Vec<String>,
}

/// How the tests that a worker wrote did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OwnTests {
    /// There are none, or no command to run them.
    #[default]
    None,
    /// They fail without the change and pass with it.
    Proven,
    /// They pass with the change, and add no failure without it.
    Unproven,
    /// They fail with the change, and were left out of the patch.
    Failing,
}

impl Measures {
    /// `None` if a linter for its code is not installed and no other found anything.
    pub fn lint_findings(&self) -> Option<usize> {
        (self.lint > 0 || !self.skipped.iter().any(|tool| tool.ends_with(" lint"))).then_some(self.lint)
    }

    pub fn failed(fault: impl Into<String>) -> Self {
        Self { fault: Some(fault.into()), ..Self::default() }
    }
}

impl OwnTests {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::None => "It brings no test that was run.",
            Self::Proven => "Its own tests fail without the change and pass with it.",
            Self::Unproven => "Its own tests pass, but they add no failure without the change.",
            Self::Failing => "Its own tests fail with the change, so they were left out of its patch.",
        }
    }
}
