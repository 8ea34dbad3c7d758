//! The end of every wake: delivering the outbox, closing the issues whose cause is gone, and the heartbeat.

use std::cell::{Cell, OnceCell};
use std::io::{Read, Write};

use anyhow::Result;
use time::OffsetDateTime;

use super::control_ref::ControlRef;
use super::lab::Lab;
use super::options::WakeOptions;
use super::result::WakeResult;
use super::scheduler::{Action, Decision, FreeWork, Readiness};
use super::snapshot::LabSnapshot;
use crate::cause::Cause;
use crate::chaos;
use crate::env::Env;
use crate::error::{Error, ErrorKind};
use crate::lab::config::Config;
use crate::lab::control::Control;
use crate::lab::files::Files;
use crate::lab::notice::{Channels, Notice, Outbox, OutboxEntry};
use crate::lab::problem;
use crate::lab::state::Status;
use crate::lab::tag::NoticeKind;
use crate::lab::tag::Tag;
use crate::notify::{Heartbeat, Notifier};

const LOCK: &str = "post";

pub fn channels(env: &Env, config: &Config) -> Channels {
    Notifier::configured(env, config).map(|notifier| notifier.channels()).unwrap_or_default()
}

/// Finds a mistyped address before anything is spent.
pub fn validate_addresses(lab: &Lab) -> Result<()> {
    Notifier::configured(&lab.env, &lab.config_at(lab.head()?)?)?;
    Heartbeat::configured(&lab.env)?;
    Ok(())
}

/// Nothing that goes wrong here fails the wake: the notices stay in the outbox.
pub async fn finish(lab: &Lab, options: &WakeOptions, result: &Result<WakeResult>) {
    if let Err(error) = deliver(lab, options, result).await {
        tracing::warn!("notices were not sent, and wait for a later wake: {}", Error::of(&error));
    }
    if let Ok(Some(heartbeat)) = Heartbeat::configured(&lab.env)
        && let Err(why) = heartbeat.ping().await
    {
        tracing::warn!("{why}");
    }
}

async fn deliver(lab: &Lab, options: &WakeOptions, result: &Result<WakeResult>) -> Result<()> {
    // A broken config is one of the things that the owner must be told of.
    let config = lab.head().and_then(|head| lab.config_at(head)).unwrap_or_default();
    let Ok(notifier) = Notifier::configured(&lab.env, &config) else { return Ok(()) };
    if notifier.channels() == Channels::default() {
        return Ok(());
    }
    let (error, decision) = match result {
        Ok(result) => (result.error.clone(), Some(&result.decision)),
        Err(error) => (Some(Error::of(error)), None),
    };
    let (head, problem) = (lab.head()?.to_string(), decision.and_then(Decision::problem).map(str::to_owned));
    let unreported =
        error.as_ref().filter(|error| needs_own_notice(error, decision, options.is_unattended(&lab.env)));
    let error_notice = unreported.map(|error| Notice::of_error(error, problem, &lab.env, &head));
    let upstream = lab.repo.upstream_of_own_branch().filter(|_| !options.no_push);
    let control_ref = ControlRef::new(lab, upstream.as_ref());
    // Clearing up after a wake that could not land, or waiting for it, does not show that landing works.
    let can_land = match decision.map(|decision| &decision.action) {
        None | Some(Action::Free(FreeWork::CloseDeadLease(_))) => false,
        Some(Action::Idle | Action::StayPaused { .. }) => control_ref.read()?.control.leases.is_empty(),
        Some(Action::Free(_) | Action::Paid(_)) => true,
    };
    let is_new_checkout = !lab.repo.private_path(LOCK).exists();
    let pass = DeliveryPass {
        notifier: &notifier,
        lab,
        snapshot: OnceCell::new(),
        error_notice,
        wake_succeeded: can_land && error.is_none(),
        has_sent: Cell::new(false),
    };
    let result = match pass.run(&control_ref).await {
        // The checkout's own control ref then remembers what was sent, until the remote's can take it over.
        Err(_) if pass.error_notice.is_some() && upstream.is_some() => {
            pass.run(&ControlRef::new(lab, None)).await
        }
        // A runner that could not use the control ref may have opened an issue, of which nothing here knows.
        Ok(()) if can_land && is_new_checkout && upstream.is_some() => {
            notifier.withdraw(&[Cause::Remote.to_string(), Cause::Control.to_string()]).await;
            Ok(())
        }
        result => result,
    };
    if result.is_err() && !pass.has_sent.get() && pass.error_notice.is_some() {
        return pass.send_without_recording().await;
    }
    result
}

/// Takes a lock, and gives a name for this checkout. So a lease that a dead process of this checkout left behind can be
/// taken at once.
pub async fn lock_with_name(lab: &Lab, lock: &str) -> Result<(std::fs::File, String)> {
    let (mut lock, mut checkout) = (lab.repo.lock(lock).await?, String::new());
    if lock.read_to_string(&mut checkout)? == 0 {
        checkout = ulid::Ulid::generate().to_string();
        lock.write_all(checkout.as_bytes())?;
    }
    Ok((lock, checkout))
}

/// Whether the owner would otherwise never hear of an error.
fn needs_own_notice(error: &Error, decision: Option<&Decision>, is_unattended: bool) -> bool {
    match error.kind {
        // An error in a phase has had its notice, and these three pass by themselves.
        ErrorKind::External => {
            decision.is_none() && !matches!(error.cause, Cause::LeaseLost | Cause::Race | Cause::Interrupted)
        }
        // A person at a terminal has just read the message.
        ErrorKind::Usage | ErrorKind::CheckFailed => is_unattended,
    }
}

struct DeliveryPass<'a> {
    notifier: &'a Notifier,
    lab: &'a Lab,
    snapshot: OnceCell<Option<LabSnapshot<'a>>>,
    /// For an error that kept this wake from landing anything.
    error_notice: Option<Notice>,
    wake_succeeded: bool,
    has_sent: Cell<bool>,
}

impl<'a> DeliveryPass<'a> {
    /// It is read only if there is a notice. If it cannot be read, no notice's cause counts as gone.
    fn snapshot(&self) -> Option<&LabSnapshot<'a>> {
        self.snapshot.get_or_init(|| self.lab.snapshot().ok()).as_ref()
    }

    fn wakes(&self) -> u64 {
        self.snapshot().map_or(0, |snapshot| snapshot.tally.wakes)
    }

    async fn run(&self, control_ref: &ControlRef<'_>) -> Result<()> {
        let (now, channels) = (self.lab.env.now()?, self.notifier.channels());
        let (_lock, checkout) = lock_with_name(self.lab, LOCK).await?;
        let take_due = |Control { outbox, .. }: &mut Control| {
            outbox.add_channels(channels);
            if self.error_notice.is_none() && outbox.entries.is_empty() {
                return None;
            }
            let before = outbox.clone();
            if let Some(notice) = &self.error_notice {
                outbox.add(notice.clone(), self.wakes(), now);
            }
            self.review(outbox, now);
            let due: Vec<_> = outbox.entries.iter().filter(|entry| entry.needs(channels)).cloned().collect();
            if !due.is_empty() && outbox.lease(&checkout, now) {
                return Some(due);
            }
            (*outbox != before).then(Vec::new)
        };
        let mut entries = control_ref.update(take_due).await?.unwrap_or_default();
        if entries.is_empty() {
            return Ok(());
        }
        chaos::point("notices-leased");
        self.notifier.deliver(&mut entries).await;
        self.has_sent.set(true);
        chaos::point("notices-sent");
        let note_delivery = |Control { outbox, inbox, .. }: &mut Control| {
            inbox.note_notices(&entries);
            outbox.delivered(&checkout, &entries);
            self.review(outbox, now);
            Some(())
        };
        control_ref.update(note_delivery).await.map(drop)
    }

    /// For when nothing can be written, as on a full disk. Each wake then sends the notice again, with the same id.
    async fn send_without_recording(&self) -> Result<()> {
        let mut outbox = Outbox::default();
        outbox.add_channels(self.notifier.channels());
        if let Some(notice) = &self.error_notice {
            outbox.add(notice.clone(), 0, self.lab.env.now()?);
        }
        self.notifier.deliver(&mut outbox.entries).await;
        Ok(())
    }

    fn review(&self, outbox: &mut Outbox, now: OffsetDateTime) {
        for lost in outbox.review(self.wakes(), |entry| self.is_cause_gone(entry), now) {
            tracing::warn!("the notice \"{}\" could not be sent for a month, and is given up", lost.title);
        }
    }

    fn is_cause_gone(&self, OutboxEntry { notice, wakes, .. }: &OutboxEntry) -> bool {
        let Some(snapshot) = self.snapshot() else { return false };
        let (files, tally) = (&snapshot.files, &snapshot.tally);
        if notice.commit.is_none() {
            // Other problems may be fine all along, if the error is in one phase's model or prompt.
            let has_moved_on = |slug: &String| {
                tally.account(slug).last_wake > *wakes || snapshot.readiness(slug).step().is_none()
            };
            return self.wake_succeeded && notice.problem.as_ref().is_none_or(has_moved_on);
        }
        let is_in = |slug: &str, statuses: &[Status]| matches!(snapshot.readiness(slug), Readiness::Inactive(status) if statuses.contains(&status));
        match (notice.kind, notice.problem.as_deref()) {
            (NoticeKind::Error, _) => {
                !tally.open_errors(files).any(|(_, error)| Some(&error.cause) == notice.cause.as_ref())
            }
            (NoticeKind::Audit, _) => {
                snapshot.audits().items.iter().all(|item| item.missing_answer().is_none())
            }
            (NoticeKind::Paused, None) => tally.paused != notice.cause,
            (NoticeKind::Paused, Some(slug)) => !is_in(slug, &[Status::Paused]),
            (NoticeKind::Blocked, Some(slug)) => {
                !problem::exists(files, slug) || snapshot.readiness(slug).why_blocked().is_none()
            }
            (NoticeKind::Result, Some(slug)) if notice.tag == Tag::STALE.name => {
                !files.exists(&problem::path(slug, problem::STALE))
            }
            (NoticeKind::Result, Some(slug)) => snapshot.status(slug) != Some(Status::Published),
            (NoticeKind::News | NoticeKind::Digest, Some(slug)) => {
                is_in(slug, &[Status::Stopped, Status::Dropped])
            }
            (NoticeKind::Blocked | NoticeKind::Result | NoticeKind::News | NoticeKind::Digest, None) => false,
        }
    }
}
