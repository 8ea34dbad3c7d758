//! Solve outside a lab: all its phases in a row, on a folder on disk.

mod command;
mod deliver;
mod result;

pub use command::{EstimateSolve, Solve};
pub use result::{SolveEntry, SolveEstimate, Solved};

pub use crate::modes::solve::{Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS};
