//! Notices, and the outbox that keeps each until it is delivered and its cause is gone.

use serde::{Deserialize, Serialize};
use time::serde::rfc3339;
use time::{Duration, OffsetDateTime};

use super::expiry::has_expired;
use super::record::{self, Record};
use super::tag::{NoticeKind, Tag};
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::text;

/// How long a delivery is tried, and the issue of a report is watched.
const GIVE_UP_AFTER: Duration = Duration::days(30);
const LEASE: Duration = Duration::minutes(10);

/// Fields that a later version wrote. They are written back as they were read.
pub type UnknownFields = serde_json::Map<String, serde_json::Value>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// The same on every try, so that a receiver can drop a repeat.
    pub id: String,
    pub tag: String,
    pub problem: Option<String>,
    pub cause: Option<Cause>,
    /// Version 1 of the control ref has none; `wake` works it out from the tag.
    #[serde(default)]
    pub kind: NoticeKind,
    /// `None` for a error that kept a wake from landing anything.
    pub commit: Option<String>,
    pub title: String,
    pub body: String,
    /// The replies that fit it, one on each line, in a lab that obeys them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replies: Option<String>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Notice {
    pub fn of(record: &Record, kind: NoticeKind, commit: String) -> Self {
        Self {
            id: record.wake.clone(),
            tag: record.tag.clone(),
            problem: record.problem.clone(),
            cause: record.cause.clone(),
            kind,
            unknown: UnknownFields::new(),
            replies: None,
            commit: Some(commit),
            title: record.subject(),
            body: text::clip(&record::sanitize_commit_text(&record.why), 1500),
        }
    }

    /// `head` is the commit that the lab is stuck at.
    pub fn of_error(error: &Error, problem: Option<String>, env: &Env, head: &str) -> Self {
        Self {
            id: format!("{}-{head:.12}", error.cause),
            tag: Tag::ERROR.to_string(),
            problem,
            cause: Some(error.cause.clone()),
            kind: NoticeKind::Error,
            unknown: UnknownFields::new(),
            replies: None,
            commit: None,
            title: format!("[{}] wakes cannot run ({})", Tag::ERROR, error.cause),
            body: text::clip(
                &record::sanitize_commit_text(&env.scrub(&format!("{}; {}.", error.message, error.hint))),
                1500,
            ),
        }
    }

    /// What `doctor --live` sends.
    pub fn test() -> Self {
        Self {
            id: ulid::Ulid::generate().to_string(),
            tag: Tag::DOCTOR.to_string(),
            problem: None,
            cause: None,
            kind: NoticeKind::News,
            commit: None,
            title: "[doctor] a test".into(),
            body: "Notices reach you here.".into(),
            replies: None,
            unknown: UnknownFields::new(),
        }
    }

    fn is_error(&self) -> bool {
        self.kind == NoticeKind::Error
    }

    /// What its issue is found by. Runners that cannot push share only the cause of their error, so that is used.
    pub fn issue_marker(&self) -> String {
        match &self.cause {
            Some(cause) if self.commit.is_none() => cause.to_string(),
            _ => self.id.clone(),
        }
    }

    fn is_same_error(&self, other: &Self) -> bool {
        self.is_error() && other.is_error() && self.cause == other.cause
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Channels {
    pub webhook: bool,
    pub issues: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IssueState {
    None,
    Due,
    Open(u64),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OutboxEntry {
    pub notice: Notice,
    #[serde(with = "rfc3339")]
    pub since: OffsetDateTime,
    /// The tally's count of wakes when it was added. A tally from before that cannot show its cause to be gone.
    pub wakes: u64,
    pub webhook_due: bool,
    pub issue: IssueState,
    /// Whether its cause is gone.
    pub is_over: bool,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl OutboxEntry {
    pub fn is_unsent(&self) -> bool {
        self.webhook_due || self.issue == IssueState::Due
    }

    /// Whether a runner with these channels has something to do for it.
    pub fn needs(&self, channels: Channels) -> bool {
        let issue = self.issue == IssueState::Due || (self.is_over && self.issue != IssueState::None);
        (channels.webhook && self.webhook_due) || (channels.issues && issue)
    }
}

/// The checkout that is delivering, so that runners that wake together do not all send the same notice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeliveryLease {
    checkout: String,
    #[serde(with = "rfc3339")]
    until: OffsetDateTime,
}

impl DeliveryLease {
    /// False if another checkout has it.
    pub fn take(lease: &mut Option<Self>, checkout: &str, now: OffsetDateTime) -> bool {
        let is_free = lease.as_ref().is_none_or(|it| it.checkout == checkout || has_expired(it.until, now));
        if is_free {
            *lease = Some(Self { checkout: checkout.to_owned(), until: now + LEASE });
        }
        is_free
    }

    pub fn end(lease: &mut Option<Self>, checkout: &str) {
        lease.take_if(|lease| lease.checkout == checkout);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    pub entries: Vec<OutboxEntry>,
    /// Those that any runner has had. One that lacks them leaves its notices for the others.
    channels: Channels,
    #[serde(rename = "courier")]
    delivery_lease: Option<DeliveryLease>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Outbox {
    pub fn add_channels(&mut self, channels: Channels) {
        self.channels.webhook |= channels.webhook;
        self.channels.issues |= channels.issues;
    }

    /// An error that has its notice gets no second one. Any other notice ends the last of its kind.
    pub fn add(&mut self, notice: Notice, wakes: u64, now: OffsetDateTime) {
        let Channels { webhook, issues } = self.channels;
        let is_digest = notice.kind == NoticeKind::Digest;
        let is_told = |entry: &OutboxEntry| !entry.is_over && entry.notice.is_same_error(&notice);
        if !(webhook || issues) || self.entries.iter().any(is_told) {
            return;
        }
        for entry in self.entries.iter_mut().filter(|_| !notice.is_error() && !is_digest) {
            entry.is_over |= (&entry.notice.tag, &entry.notice.problem) == (&notice.tag, &notice.problem);
        }
        let issue = if issues && !is_digest { IssueState::Due } else { IssueState::None };
        self.entries.push(OutboxEntry {
            notice,
            since: now,
            wakes,
            webhook_due: webhook,
            issue,
            is_over: false,
            unknown: UnknownFields::new(),
        });
    }

    /// Notes the causes that are gone, and forgets what needs no more. Gives the notices that it gave up on.
    pub fn review(
        &mut self,
        wakes: u64,
        is_over: impl Fn(&OutboxEntry) -> bool,
        now: OffsetDateTime,
    ) -> Vec<Notice> {
        let mut lost = Vec::new();
        self.entries.retain_mut(|entry| {
            entry.is_over = entry.is_over || (wakes >= entry.wakes && is_over(entry));
            let is_old = now - entry.since > GIVE_UP_AFTER;
            if is_old && entry.is_unsent() {
                lost.push(entry.notice.clone());
                entry.webhook_due = false;
                entry.issue = if entry.issue == IssueState::Due { IssueState::None } else { entry.issue };
            }
            let is_watched = match entry.issue {
                IssueState::None => entry.notice.is_error() && !entry.is_over,
                _ => !(is_old && entry.notice.kind == NoticeKind::Result),
            };
            entry.webhook_due || is_watched
        });
        lost
    }

    /// Takes the right to deliver, unless another checkout has it.
    pub fn lease(&mut self, checkout: &str, now: OffsetDateTime) -> bool {
        DeliveryLease::take(&mut self.delivery_lease, checkout, now)
    }

    /// Takes in what a delivery did, and ends its lease.
    pub fn delivered(&mut self, checkout: &str, done: &[OutboxEntry]) {
        DeliveryLease::end(&mut self.delivery_lease, checkout);
        for entry in &mut self.entries {
            if let Some(done) =
                done.iter().find(|done| (&done.notice, done.since) == (&entry.notice, entry.since))
            {
                (entry.webhook_due, entry.issue) = (entry.webhook_due && done.webhook_due, done.issue);
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.add_channels(other.channels);
        for entry in other.entries {
            if !self.entries.iter().any(|known| known.notice.id == entry.notice.id) {
                self.entries.push(entry);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use time::macros::datetime;

    use super::*;

    const NOW: OffsetDateTime = datetime!(2026-03-01 12:00 UTC);

    fn outbox(notices: &[(Tag, &str)]) -> Outbox {
        let mut outbox = Outbox::default();
        outbox.add_channels(Channels { webhook: true, issues: true });
        for (tag, slug) in notices {
            let record = Record { cause: Some(Cause::Key), ..Record::sample(*tag, Some(slug), 0.0) };
            let kind = (tag.notice)(record.cause.as_ref()).unwrap();
            outbox.add(Notice::of(&record, kind, "c".into()), 1, NOW);
        }
        outbox
    }

    #[test]
    fn a_fault_is_told_once_and_a_new_block_ends_the_old() {
        let outbox =
            outbox(&[(Tag::ERROR, "a"), (Tag::ERROR, "b"), (Tag::BLOCKED, "a"), (Tag::BLOCKED, "a")]);
        assert_eq!(
            outbox.entries.iter().map(|entry| entry.is_over).collect::<Vec<_>>(),
            [false, true, false]
        );
    }

    #[test]
    fn what_nobody_delivers_is_given_up_aloud_after_a_month() {
        let mut outbox = outbox(&[(Tag::BLOCKED, "a")]);
        assert!(outbox.review(1, |_| false, NOW + GIVE_UP_AFTER).is_empty());
        assert_eq!(outbox.review(1, |_| false, NOW + GIVE_UP_AFTER + Duration::HOUR).len(), 1);
        assert!(outbox.entries.is_empty());
    }

    #[test]
    fn one_checkout_delivers_at_a_time() {
        let mut outbox = Outbox::default();
        let tries = [("a", NOW), ("b", NOW), ("a", NOW), ("b", NOW + LEASE)];
        assert_eq!(tries.map(|(checkout, now)| outbox.lease(checkout, now)), [true, false, true, true]);
    }
}
