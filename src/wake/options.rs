//! What a wake is asked to do.

use super::scheduler::Watching;
use crate::env::Env;
use crate::modes::job::AdHocJob;

#[derive(Default, Clone)]
pub struct WakeOptions {
    /// The one problem to consider.
    pub problem: Option<String>,
    pub no_push: bool,
    /// Whether this is one wake of an endless series.
    pub is_repeating: bool,
    /// Whether a person is asking for the problem's next step, which it might otherwise wait for.
    pub is_manual: bool,
    /// Whether to start the phase again from nothing, whatever a journal holds.
    pub discard_journal: bool,
    /// What to do in place of the scheduler's choice.
    pub job: Option<AdHocJob>,
    pub watching: Watching,
}

impl WakeOptions {
    pub(super) fn is_unattended(&self, env: &Env) -> bool {
        self.is_repeating || env.is_on("CI")
    }
}
