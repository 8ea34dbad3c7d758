//! Telling the owner: webhooks, issues on GitHub, and the heartbeat.

mod github;
mod webhook;

use futures_util::future::OptionFuture;
use github::Issues;
use url::Url;
pub use webhook::Heartbeat;
use webhook::Hook;

use crate::env::Env;
use crate::error::Error;
use crate::lab::config::Config;
use crate::lab::notice::{Channels, IssueState, Notice, OutboxEntry};
use crate::progress;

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
                progress::warn(format!(
                    "the notice \"{}\" was not sent, and waits for a later wake: {why}",
                    notice.title
                ));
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
                    issues.withdraw(notice.issue_marker()).await.map(|()| IssueState::None)
                }
                (IssueState::Open(number), true) => issues.close(number).await.map(|()| IssueState::None),
                (issue, _) => Ok(issue),
            };
            *issue = done.map_err(|why| unsent(&mut issue_failures, why)).unwrap_or(*issue);
        }
    }

    /// Why each channel fails that does. The issues are only read, and the webhook is called only with a notice.
    pub async fn try_out(&self, notice: Option<&Notice>) -> Vec<String> {
        let hook =
            OptionFuture::from(self.hook.as_ref().zip(notice).map(|(hook, notice)| hook.send(notice))).await;
        let issues = OptionFuture::from(self.issues.as_ref().map(|issues| issues.find(""))).await;
        hook.and_then(Result::err).into_iter().chain(issues.and_then(Result::err)).collect()
    }

    /// Closes the issue with this mark, if one is open.
    pub async fn withdraw(&self, mark: &str) {
        if let Some(issues) = &self.issues
            && let Err(why) = issues.withdraw(mark).await
        {
            progress::warn(why);
        }
    }
}

/// The web address that a variable holds, if it is set.
fn address(name: &str, value: Option<&str>) -> Result<Option<Url>, Error> {
    let parse = |value| {
        let url = Url::parse(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            Error::usage(format!("{name} is not an http(s) address"), "set it to the full URL, or unset it")
        })
    };
    value.map(parse).transpose()
}
