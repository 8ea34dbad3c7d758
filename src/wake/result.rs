//! What came of a wake.

use super::scheduler::Decision;
use crate::error::Error;
use crate::git::Oid;
use crate::lab::record::Record;
use crate::modes::job::JobResult;

pub struct WakeResult {
    pub decision: Decision,
    /// `None` if the wake was idle, or failed before it had spent anything.
    pub landed: Option<Landed>,
    /// What stopped the phase.
    pub error: Option<Error>,
    pub job_result: Option<JobResult>,
}

impl WakeResult {
    pub(super) fn new(decision: Decision, landed: Option<Landed>) -> Self {
        Self { decision, landed, error: None, job_result: None }
    }
}

pub struct Landed {
    pub commit: Oid,
    pub record: Record,
}
