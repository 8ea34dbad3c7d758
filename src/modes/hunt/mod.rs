//! Hunt: rounds of ideas, tested by critics, until a person stops it.

mod check_command;
mod critic;
mod dedup;
mod evidence;
mod gates;
mod idea;
mod idea_round;
mod ideate;
mod ledger;
mod ledger_index;
mod mode;
mod numbers;
mod outcome;
mod page;
mod phases;
mod programs;
mod render;
mod round;
mod round_context;
mod round_result;
mod settings;
mod small;
mod stagnation;
mod state;
mod verdict;

mod trial_run;

pub use gates::{Gate, Gates, gates};
#[cfg(test)]
pub use ledger::Ledger;
pub use mode::Hunt;
pub use phases::{CANDIDATES, FINAL_REPORT};
pub use render::STATUS;
pub use settings::{ASSUMED, HuntSettings, LIMITS};
pub use trial_run::trial_run;
