//! Solve: competing solutions, a gate and a tournament. A lab runs one phase a wake, and `unstuck solve` all three.

mod estimate;
mod explain;
mod gate;
mod job;
mod judge;
mod languages;
pub mod leaderboard;
mod manifest;
mod measures;
mod misfit;
mod mode;
mod page;
mod parallel;
mod phases;
mod rating;
mod record;
mod rivals;
pub mod run_files;
mod score;
mod test_verdict;
mod testbed;
mod tournament;
mod work;

pub use estimate::{Estimate, estimate};
pub use job::{Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS, bare_task};
pub use languages::usual_tests;
pub use measures::OwnTests;
pub use phases::{PHASES, run_all};
pub use record::{RunRecord, Submission};
pub use testbed::{Place, Testbed};
pub use work::strategies;
