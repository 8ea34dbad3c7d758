//! A hunt with a starting program: workers change the best programs so far, and the engine scores what they leave.

mod archive;
mod choose;
mod hidden;
mod outcome;
mod pages;
mod review;
mod search;
mod start;
mod worker;

pub use hidden::hidden_sources;
pub use outcome::{outcome, report};
pub use search::search;
pub use start::Start;
