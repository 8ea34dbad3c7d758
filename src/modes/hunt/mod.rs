//! Hunt: rounds of ideas, tested by critics, until a person stops it.

mod check_command;
mod critic;
mod dedup;
mod evidence;
mod gates;
mod idea;
mod ideate;
mod ledger;
mod ledger_index;
mod mode;
mod numbers;
mod outcome;
mod page;
mod phases;
mod render;
mod round;
mod round_context;
mod round_result;
mod settings;
mod small;
mod state;
mod verdict;

pub use check_command::dry_run_check;
pub use gates::{Gate, Gates, gates};
#[cfg(test)]
pub use ledger::Ledger;
pub use mode::Hunt;
pub use phases::FINAL_REPORT;
pub use render::STATUS;
pub use settings::{ASSUMED, HuntSettings, LIMITS};
