//! Waking the lab.

use anyhow::Result;

use super::replies;
use super::request::Command;
use super::session::Session;
use super::wake_report::WakeBatch;
use crate::wake::WakeOptions;

use super::wakes::wake_until_idle;

pub struct Run {
    /// The one problem to work on.
    pub problem: Option<String>,
    pub max_wakes: usize,
    pub no_push: bool,
    /// Whether the caller sends this again and again, with nobody watching.
    pub is_repeating: bool,
}

impl Command for Run {
    type Output = WakeBatch;

    async fn run(self, session: &Session<'_>) -> Result<WakeBatch> {
        let Self { problem, max_wakes, no_push, is_repeating } = self;
        let options = WakeOptions { problem, no_push, is_repeating, ..WakeOptions::default() };
        let lab = session.lab()?;
        if no_push {
            return wake_until_idle(&lab, options, max_wakes, session).await;
        }
        replies::poll(&lab, session).await;
        let batch = wake_until_idle(&lab, options, max_wakes, session).await;
        replies::answer_awaited(&lab).await;
        batch
    }
}
