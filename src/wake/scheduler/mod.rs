//! The scheduler: from one commit's files, its tally, the leases and the time to the one thing that a wake does.
//!
//! Everything here is a pure function, so any clone decides the same. Start reading at `rules.rs`.

mod budget;
mod decision;
mod input;
#[cfg(test)]
mod manual;
mod readiness;
mod rules;
#[cfg(test)]
mod tests;
mod watching;

pub use decision::{Action, BlockCause, Decision, FreeWork, PaidWork, Task};
pub use input::{LeaseState, ObservedLease, Price, SchedulerInput, Watching};
pub use readiness::{Readiness, readiness};
pub use rules::{decide, decide_in_parallel};
