//! Research: scout, plan, then generate and evaluate each milestone, then publish. After that, watch, answer and revise.

mod accept;
mod answer;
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
mod published;
mod references;
mod report_check;
mod reviewer;
mod revise;
mod revision;
mod scout;
mod signature;
mod small;
mod small_report;
mod spec;
mod stale;
mod validate;
mod verdict;
mod versions;
mod watch;
mod write_posts;
mod write_report;

pub use accept::accept;
pub use artifact_store::{ArtifactStore, VERDICTS};
pub use code_checks::earlier_results;
pub use evaluate::{examine, judge};
#[cfg(test)]
pub use form::finding;
pub use mode::Research;
pub use phases::{ANSWERS, REPORT};
pub use published::{PublishedReport, evidence_in};
pub use revision::{REVISION, abandon, open_refresh};
pub use scout::run as scout;
pub use spec::{Milestone, Spec};
pub use verdict::CheckResult;
