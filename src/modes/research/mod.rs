//! Research: scout, plan, then generate and evaluate each milestone, then publish.

mod accept;
mod artifact_store;
mod code_checks;
mod evaluate;
mod form;
mod generate;
mod known_topics;
mod links;
mod mode;
mod page;
mod phases;
mod plan;
mod posts;
mod publish;
mod references;
mod report_check;
mod reviewer;
mod scout;
mod signature;
mod small;
mod small_report;
mod spec;
mod validate;
mod verdict;
mod write_report;

pub use accept::accept;
pub use artifact_store::{ArtifactStore, VERDICTS};
pub use code_checks::earlier_results;
pub use evaluate::{examine, judge};
#[cfg(test)]
pub use form::finding;
pub use mode::Research;
pub use page::published_report;
pub use phases::REPORT;
pub use scout::run as scout;
pub use spec::{Milestone, Spec};
pub use verdict::CheckResult;
