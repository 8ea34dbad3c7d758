//! Research: scout, plan, then generate and evaluate each milestone, then publish.

mod accept;
mod evaluate;
mod examine;
mod generate;
mod mode;
mod page;
mod phases;
mod plan;
mod posts;
mod publish;
mod rejected;
mod reviewer;
mod scout;
mod shelf;
mod small;
mod spec;
mod verdict;

pub use accept::accept;
pub use evaluate::{examine, judge};
pub use examine::earlier_results;
pub use mode::Research;
pub use phases::REPORT;
#[cfg(test)]
pub use publish::finding;
pub use scout::run as scout;
pub use shelf::{ArtifactStore, VERDICTS};
pub use spec::{Milestone, Spec};
pub use verdict::Answered;
