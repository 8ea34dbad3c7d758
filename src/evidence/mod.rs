//! Checking a report against its sources, with no model and no I/O.
//!
//! A check goes through these steps, which [`check_claims`] joins:
//! 1. `report` reads the claims of a report, each with its figures, quotations and links. `sums` redoes its sums.
//! 2. `claim_result` asks each [`Source`] of a claim where it has each figure and quotation.
//! 3. `inherit` accounts for figures that repeat one which was verified elsewhere in the work.
//! 4. `check_claims` gives each claim its status in the `receipt`, and `wording` and `findings` explain it.
//!
//! Later, [`changes()`] compares a receipt with its sources as they are then.

mod additions;
mod changes;
mod check_claims;
mod claim_result;
mod clauses;
mod excerpt;
mod figure;
pub mod findings;
mod inherit;
pub mod quotation;
pub mod receipt;
mod repeats;
pub mod report;
mod source;
mod sums;
pub mod terms;
#[cfg(test)]
mod tests;
pub mod typed;
mod verified;
mod wording;

pub use additions::additions;
pub use changes::{Change, changes};
pub use check_claims::check_claims;
pub use claim_result::Cited;
pub use excerpt::position_of;
pub use figure::{NumberStyle, UnitNote};
pub use source::Source;
pub use verified::VerifiedFigure;
