//! What calls cost: prices, a phase's spend against its cap, and the journal that keeps it from paying twice.

pub mod journal;
mod prices;
mod spend;

pub use journal::Journal;
pub use prices::{Rates, Usage};
pub use spend::{Meter, Reservation};
