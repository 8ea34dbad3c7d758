//! Checking a document: getting its sources, running its scripts, and having a model rule on what code located.

pub mod bundle;
mod context;
mod fact_checker;
mod indexed;
mod links;
mod load;
pub mod pictures;
pub mod scripts;
mod verify;

pub use context::CheckContext;
pub use fact_checker::{Rulings, needs_ruling, rule};
pub use indexed::IndexedSources;
pub use links::resolve;
pub use verify::{Verification, read_sources, verify};
