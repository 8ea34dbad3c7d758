//! What calls cost: prices, a phase's spend against its cap, the journal that keeps it from paying twice, and the
//! record of what it did.

pub mod journal;
mod prices;
mod recorder;
mod spend;

pub use journal::Journal;
pub use prices::{Rates, Usage};
pub use recorder::StepRecorder;
pub use spend::{Meter, Reservation};
