//! Research: scout, plan, then generate and evaluate each milestone, then publish.

mod accept;
mod artifact_store;
mod code_checks;
mod evaluate;
mod generate;
mod known_topics;
mod links;
mod mode;
mod page;
mod phases;
mod plan;
mod posts;
mod publish;
mod reviewer;
mod scout;
mod signature;
mod small;
mod spec;
mod validate;
mod verdict;

pub use accept::accept;
pub use artifact_store::{ArtifactStore, VERDICTS};
pub use code_checks::earlier_results;
pub use evaluate::{examine, judge};
pub use mode::Research;
pub use phases::REPORT;
#[cfg(test)]
pub use publish::finding;
pub use scout::run as scout;
pub use spec::{Milestone, Spec};
pub use verdict::CheckResult;
