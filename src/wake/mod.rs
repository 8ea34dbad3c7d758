//! A wake: catch up with the remote, decide on one phase, lease it, run it, land one commit, and tell the owner.
//!
//! Start reading at `cycle.rs`.

mod action_items;
mod control_ref;
mod cycle;
mod delivery;
mod free;
mod inbox;
mod interrupt;
mod lab;
mod land;
mod lease;
mod options;
mod overview;
mod paid;
mod person;
mod probe;
mod replay;
mod result;
mod runner;
pub mod scheduler;
mod snapshot;
mod steering;
mod sync;
mod tally_store;
mod watch;

pub use action_items::{ActionItem, ActionKind};
pub use inbox::OpenInbox;
pub use interrupt::Interrupt;
pub use lab::Lab;
pub use options::WakeOptions;
pub use overview::{LabOverview, ProblemOverview};
pub use result::{Landed, WakeResult};
pub use runner::PhaseRunner;
pub use snapshot::LabSnapshot;
