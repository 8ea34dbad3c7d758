//! The commands of a hunt: starting one, running its rounds, and handing it to scheduled wakes.

mod gates;
mod intake;
mod rounds;
mod start;

pub use gates::{CheckGates, GatesChecked};
pub use intake::{EvidenceKind, HuntOptions};
pub use rounds::{RoundsRun, RunRounds};
pub use start::{HuntStarted, StartHunt};
