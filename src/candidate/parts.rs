//! A solution taken apart into its code and its tests, so that each can be run with another's.

use std::collections::BTreeMap;

use super::project::Project;
use super::rust_tests;
use super::solution::{Change, Solution};

#[derive(Default)]
pub struct Parts {
    /// All changes but those to tests.
    pub code: Solution,
    /// The same without changes to the tests' configuration, which the gate does not obey.
    pub gated_code: Solution,
    pub tests: Tests,
    /// Whether it changes tests that were there, with leave to do so.
    pub updates_tests: bool,
    /// Whether that leave comes from `--protect`, and not from the task's words.
    pub is_freed_by_flag: bool,
    /// Whether the task asks for some of those tests to go.
    pub may_remove_tests: bool,
    /// The protected files that it changes with leave.
    pub allowed: Vec<String>,
    /// Each change that it had no leave for, in words. One is enough to make it unstable.
    pub refused: Vec<String>,
    /// Whether one of those rewrites a test.
    pub rewrites_tests: bool,
}

#[derive(Default, PartialEq)]
pub struct Tests {
    pub(super) files: Solution,
    /// Rust files whose tests differ from the project's, with their whole text.
    pub(super) inline: BTreeMap<String, String>,
}

impl Tests {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.inline.is_empty()
    }

    /// The solution that has only these tests.
    pub fn on_original_code(&self, project: &Project) -> Solution {
        self.with_code(&Solution::new(), project)
    }

    /// The solution that has this `code` and these tests.
    pub fn with_code(&self, code: &Solution, project: &Project) -> Solution {
        let mut solution = code.clone();
        solution.extend(self.files.clone());
        for (path, tested) in &self.inline {
            let untouched = project.files.get(path).map(|file| Change {
                text: file.text().map(str::to_owned),
                is_executable: file.is_executable,
            });
            // The tests of a file that this code does not have are left out.
            if let Some(Change { text: Some(text), is_executable }) = code.get(path).cloned().or(untouched) {
                let text = Some(rust_tests::with_tests_of(tested, &text));
                solution.insert(path.clone(), Change { text, is_executable });
            }
        }
        solution
    }
}
