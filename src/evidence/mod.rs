//! Checking a report against its sources, with no model and no I/O.
//!
//! `report` reads the claims, `source` answers where a figure or a quotation stands, `result` asks that of each
//! source of a claim, and `weigh` turns the answers into a receipt.

mod additions;
mod clauses;
mod excerpt;
mod figure;
pub mod findings;
mod inherit;
mod known;
pub mod quotation;
pub mod receipt;
pub mod report;
mod result;
mod source;
mod sums;
pub mod terms;
#[cfg(test)]
mod tests;
pub mod typed;
mod weigh;
mod wording;

pub use additions::additions;
pub use excerpt::position_of;
pub use known::VerifiedFigure;
pub use result::Cited;
pub use source::Source;
pub use weigh::check_claims;
