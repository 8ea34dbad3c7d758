//! A candidate is a change to some files. Here it is applied to a copy, guarded, run and timed.

mod asked;
pub mod baseline;
mod compare;
mod copies;
mod guard;
mod ignored;
mod manifests;
mod parts;
pub mod patch;
mod project;
mod rust_tests;
mod solution;
mod test_edits;
mod test_report;
mod walk;

pub use copies::{CommandRun, Copies};
pub use guard::{Guard, Rules};
pub use parts::Parts;
pub use project::Project;
pub use solution::Change;
pub use solution::Solution;
pub use test_report::TestReport;
