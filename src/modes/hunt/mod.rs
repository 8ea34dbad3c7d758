//! Hunt: rounds of ideas, tested by critics, until a person stops it.

mod charter;
mod dedup;
mod gates;
mod ideate;
mod index;
mod ledger;
mod memory;
mod mode;
mod page;
mod pages;
mod phases;
mod refute;
mod round;
mod score;
mod synthesize;
mod weigh;

pub use charter::{ASSUMED, HuntSettings, LIMITS};
pub use gates::{Gate, Gates, gates};
#[cfg(test)]
pub use ledger::Ledger;
pub use mode::Hunt;
pub use pages::STATUS;
pub use phases::FINAL_REPORT;
pub use score::dry_run_check;
