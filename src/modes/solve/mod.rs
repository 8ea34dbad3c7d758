//! Solve: competing solutions, a gate and a tournament. A lab runs one phase a wake, and `unstuck solve` all three.

mod bench;
mod estimate;
mod gate;
mod intel;
mod job;
mod languages;
mod mode;
mod page;
mod patch;
mod phases;
mod project;
mod protect;
mod rating;
mod run;
pub mod ship;
mod survivors;
mod tournament;
mod work;

pub use bench::{CommandRun, Testbed};
pub use estimate::{Estimate, estimate};
pub use job::{Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS, bare_task};
pub use languages::usual_tests;
pub use phases::{PHASES, run_all};
pub use project::Project;
pub use run::{Run, Submission};
pub use work::strategies;
