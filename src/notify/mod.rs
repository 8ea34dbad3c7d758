//! Telling the owner: webhooks, issues on GitHub, and the heartbeat.

mod github;
mod webhook;

use github::Issues;
use url::Url;
pub use webhook::Heartbeat;
use webhook::Hook;

use crate::env::Env;
use crate::error::Fault;
use crate::lab::config::Config;
use crate::lab::notice::{Channels, Entry, Issue};
use crate::progress;

/// The channels that this runner has.
pub struct Notifier {
    hook: Option<Hook>,
    issues: Option<Issues>,
}

impl Notifier {
    pub fn configured(env: &Env, config: &Config) -> Result<Self, Fault> {
        Ok(Self { hook: Hook::configured(env, config)?, issues: Issues::configured(env, config)? })
    }

    pub fn channels(&self) -> Channels {
        Channels { webhook: self.hook.is_some(), issues: self.issues.is_some() }
    }

    /// Does what each entry needs, and notes what was done. A channel that fails is not tried again in this wake.
    pub async fn deliver(&self, entries: &mut [Entry]) {
        let unsent = |entry: &Entry, why| {
            progress::warn(format!(
                "the notice \"{}\" was not sent, and waits for a later wake: {why}",
                entry.notice.title
            ));
        };
        for (hook, entry) in entries
            .iter_mut()
            .filter_map(|entry| Some((self.hook.as_ref().filter(|_| entry.webhook_due)?, entry)))
        {
            match hook.send(&entry.notice).await {
                Ok(()) => entry.webhook_due = false,
                Err(why) => {
                    unsent(entry, why);
                    break;
                }
            }
        }
        for (issues, entry) in entries.iter_mut().filter_map(|entry| Some((self.issues.as_ref()?, entry))) {
            let done = match (entry.issue, entry.is_over) {
                (Issue::Due, false) => issues.open(&entry.notice).await.map(Issue::Open),
                // It may have been opened by a wake that died before it could say so.
                (Issue::Due, true) => issues.withdraw(entry.notice.mark()).await.map(|()| Issue::None),
                (Issue::Open(number), true) => issues.close(number).await.map(|()| Issue::None),
                (issue, _) => Ok(issue),
            };
            match done {
                Ok(issue) => entry.issue = issue,
                Err(why) => return unsent(entry, why),
            }
        }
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
fn address(name: &str, value: Option<&str>) -> Result<Option<Url>, Fault> {
    let parse = |value| {
        let url = Url::parse(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            Fault::usage(format!("{name} is not an http(s) address"), "set it to the full URL, or unset it")
        })
    };
    value.map(parse).transpose()
}
