//! Solve: competing solutions, a gate and a tournament. A lab runs one phase a wake, and `unstuck solve` all three.

mod estimate;
mod gate;
mod job;
mod languages;
pub mod leaderboard;
mod manifest;
mod mode;
mod page;
mod parallel;
mod patch;
mod phases;
mod project;
mod protect;
mod rating;
mod record;
pub mod run_files;
mod small;
mod solution;
mod testbed;
mod tournament;
mod work;

pub use estimate::{Estimate, estimate};
pub use job::{Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS, bare_task};
pub use languages::usual_tests;
pub use phases::{PHASES, run_all};
pub use project::Project;
pub use record::{RunRecord, Submission};
pub use testbed::{CommandRun, Testbed};
pub use work::strategies;
