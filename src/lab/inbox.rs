//! How far the comments on the lab's issues have been read, and the answers that are still owed.
//!
//! It is kept on the control ref, so that one push records a comment as read and lands what it asked for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use time::serde::rfc3339;

use super::config::Config;
use super::notice::{DeliveryLease, IssueState, Notice, OutboxEntry, UnknownFields};

/// An issue with this label is a new problem.
pub const LABEL: &str = "unstuck";
/// How the id of a request starts that came from an issue.
pub const REQUEST_PREFIX: &str = "issue-";
const MAX_NOTICE_ISSUES: usize = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inbox {
    /// When the last comment that was read was written, and its id. Ids only rise.
    #[serde(with = "rfc3339::option")]
    pub since: Option<OffsetDateTime>,
    pub last_comment: u64,
    /// The issues of notices, each with its problem if it has one.
    notices: BTreeMap<u64, Option<String>>,
    /// The issues with the label, each with its problem if it became one.
    pub labelled: BTreeMap<u64, Option<String>>,
    pub awaited: Vec<Awaited>,
    pub unsent: Vec<IssueAnswer>,
    /// A time before any of those can have been posted.
    #[serde(with = "rfc3339::option")]
    pub unsent_since: Option<OffsetDateTime>,
    pub courier: Option<DeliveryLease>,
    /// Why the last try to read the issues failed.
    pub error: Option<String>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// A report, or the answer to a question, that is to be told on an issue once it is there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Awaited {
    pub issue: u64,
    pub slug: String,
    pub question: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IssueAnswer {
    /// By it, a try that got through is known again.
    pub id: String,
    pub issue: u64,
    pub text: String,
    pub commit: Option<String>,
    /// A path in the lab.
    pub file: Option<String>,
    /// The replies that fit, one on each line.
    pub replies: Option<String>,
    /// How often the forge has refused it, as it does on a locked issue.
    pub refusals: u32,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What is written while replies are turned off must not be obeyed when they are turned on again.
    pub fn follow(&mut self, config: &Config) {
        self.since.take_if(|_| !config.replies);
    }

    pub fn owe(&mut self, answer: IssueAnswer) {
        self.unsent_since = self.unsent_since.or(self.since);
        self.unsent.push(IssueAnswer { id: ulid::Ulid::generate().to_string(), ..answer });
    }

    /// The outbox forgets a notice when its issue is closed, and a reply may still come.
    pub fn note_notices(&mut self, entries: &[OutboxEntry]) {
        for entry in entries {
            if let IssueState::Open(number) = entry.issue {
                self.note_notice(number, &entry.notice);
            }
        }
        while self.notices.len() > MAX_NOTICE_ISSUES {
            self.notices.pop_first();
        }
    }

    pub fn note_notice(&mut self, issue: u64, notice: &Notice) {
        self.notices.insert(issue, notice.problem.clone());
    }

    /// `None` if the issue is not one of the lab's. Otherwise its problem, if it has one.
    pub fn problem_of(&self, issue: u64) -> Option<Option<&str>> {
        self.labelled.get(&issue).or(self.notices.get(&issue)).map(Option::as_deref)
    }
}
