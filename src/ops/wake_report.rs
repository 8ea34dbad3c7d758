//! Wakes as a front end sees them.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::Error;
use crate::lab::money::Usd;
use crate::lab::record::Record;
use crate::wake::Lab;
use crate::wake::WakeResult;

#[derive(Debug, Clone, Serialize)]
pub struct WakeReport {
    pub phase: &'static str,
    pub problem: Option<String>,
    pub reason: String,
    pub tag: Option<String>,
    pub commit: Option<String>,
    pub cost_usd: Usd,
    /// All that the commit says.
    #[serde(skip)]
    pub record: Option<Record>,
    /// Whether an error stopped the phase. The batch has that error.
    #[serde(skip)]
    pub has_failed: bool,
    #[serde(skip)]
    pub is_idle: bool,
}

impl WakeReport {
    pub(super) fn of(result: &WakeResult) -> Self {
        let (decision, record) = (&result.decision, result.landed.as_ref().map(|landed| &landed.record));
        Self {
            phase: decision.phase().name,
            problem: record.map_or(decision.problem(), |record| record.problem.as_deref()).map(str::to_owned),
            reason: decision.reason.clone(),
            tag: record.map(|record| record.tag.clone()),
            commit: result.landed.as_ref().map(|landed| landed.commit.to_string()),
            cost_usd: record.map(|record| record.spend.cost_usd).unwrap_or_default(),
            record: record.cloned(),
            is_idle: decision.is_idle(),
            has_failed: result.error.is_some(),
        }
    }
}

/// Some wakes in a row.
#[derive(Debug, Serialize)]
pub struct WakeBatch {
    /// The last wake again, at the top level, for scripts that run one wake at a time.
    #[serde(flatten)]
    pub last: Option<WakeReport>,
    pub wakes: Vec<WakeReport>,
    /// What ended the batch early. The wakes before it have landed all the same.
    pub error: Option<Error>,
    #[serde(skip)]
    pub lab: PathBuf,
}

impl WakeBatch {
    pub(super) fn empty(lab: &Lab) -> Self {
        Self { last: None, wakes: Vec::new(), error: None, lab: lab.repo.root().to_owned() }
    }

    /// The first error stands.
    pub(super) fn append(&mut self, later: Self) {
        self.wakes.extend(later.wakes);
        self.last = self.wakes.last().cloned();
        self.error = self.error.take().or(later.error);
    }
}
