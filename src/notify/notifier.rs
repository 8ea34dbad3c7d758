//! Delivering notices over the channels that this runner has.

use super::github::Issues;
use super::webhook::Hook;

use crate::env::Env;
use crate::error::Error;
use crate::lab::config::Config;
use crate::lab::notice::{Channels, IssueState, Notice, OutboxEntry};

/// One notice that is refused holds up no other, but a channel that is down is left for a later wake.
const MAX_FAILURES: u32 = 3;

/// The channels that this runner has.
pub struct Notifier {
    hook: Option<Hook>,
    issues: Option<Issues>,
}

impl Notifier {
    pub fn configured(env: &Env, config: &Config) -> Result<Self, Error> {
        Ok(Self { hook: Hook::configured(env, config)?, issues: Issues::configured(env, config)? })
    }

    pub fn channels(&self) -> Channels {
        Channels { webhook: self.hook.is_some(), issues: self.issues.is_some() }
    }

    /// Does what each entry needs, and notes what was done.
    pub async fn deliver(&self, entries: &mut [OutboxEntry]) {
        let (mut hook_failures, mut issue_failures) = (0, 0);
        for OutboxEntry { notice, webhook_due, issue, is_over, .. } in entries {
            let unsent = |failures: &mut u32, why| {
                *failures += 1;
                tracing::warn!(
                    "the notice \"{}\" was not sent, and waits for a later wake: {why}",
                    notice.title
                );
            };
            if let Some(hook) = self.hook.as_ref().filter(|_| *webhook_due && hook_failures < MAX_FAILURES) {
                *webhook_due =
                    hook.send(notice).await.map_err(|why| unsent(&mut hook_failures, why)).is_err();
            }
            let Some(issues) = self.issues.as_ref().filter(|_| issue_failures < MAX_FAILURES) else {
                continue;
            };
            let done = match (*issue, *is_over) {
                (IssueState::Due, false) => issues.open(notice).await.map(IssueState::Open),
                // It may have been opened by a wake that died before it could say so.
                (IssueState::Due, true) => {
                    issues.withdraw(&[notice.issue_marker()]).await.map(|()| IssueState::None)
                }
                (IssueState::Open(number), true) => issues.close(number).await.map(|()| IssueState::None),
                (issue, _) => Ok(issue),
            };
            *issue = done.map_err(|why| unsent(&mut issue_failures, why)).unwrap_or(*issue);
        }
    }

    /// Why each channel fails that does. The issues are only read, and the webhook is called only with a notice.
    pub async fn try_out(&self, notice: Option<&Notice>) -> Vec<String> {
        let mut failures = Vec::new();
        if let (Some(hook), Some(notice)) = (&self.hook, notice) {
            failures.extend(hook.send(notice).await.err());
        }
        if let Some(issues) = &self.issues {
            failures.extend(issues.find(&[]).await.err());
        }
        failures
    }

    /// Closes the open issues that have one of these marks.
    pub async fn withdraw(&self, marks: &[String]) {
        if let Some(issues) = &self.issues
            && let Err(why) = issues.withdraw(marks).await
        {
            tracing::warn!("{why}");
        }
    }
}
