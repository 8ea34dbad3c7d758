//! Checking a document against its sources, with no model and no I/O.

mod additions;
mod blocks;
mod citations;
pub mod claims;
mod excerpt;
mod figures;
mod kinds;
mod locate;
mod numerals;
pub mod passages;
mod quotes;
pub mod receipt;
mod sentences;
mod source;
mod sums;
mod tables;
pub mod weigh;

pub use additions::additions;
pub use quotes::is_quotable;
pub use source::Text;
