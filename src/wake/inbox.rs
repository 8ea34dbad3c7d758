//! Landing what a comment asked for together with the note that it was read, and sending the answers.
//!
//! A runner commits a request in its own checkout, and then pushes that commit and the inbox in one step. If another
//! runner was faster, or this one is killed, the commit is taken back and the comment is read again.

use std::fs::File;

use anyhow::{Result, anyhow};
use time::OffsetDateTime;

use super::control_ref::{BranchMove, ControlRef};
use super::lab::Lab;
use super::replay::Overlap;
use super::{delivery, sync};
use crate::chaos;
use crate::git::Upstream;
use crate::lab::control::Control;
use crate::lab::inbox::{Inbox, REQUEST_PREFIX};
use crate::lab::notice::{DeliveryLease, IssueState, OutboxEntry};
use crate::lab::record::REQUEST_ID;
use crate::notify::Issues;

/// Two days of hourly wakes.
const MAX_REFUSALS: u32 = 48;

/// One process of a checkout has it at a time.
pub struct OpenInbox<'l> {
    lab: &'l Lab,
    upstream: Option<Upstream>,
    pub issues: Issues,
    checkout: String,
    _lock: File,
}

impl Lab {
    /// As the control ref was last fetched.
    pub fn last_seen_inbox(&self) -> Result<Inbox> {
        let upstream = self.repo.upstream_of_own_branch();
        Ok(ControlRef::new(self, upstream.as_ref()).read()?.control.inbox)
    }
}

impl<'l> OpenInbox<'l> {
    /// `None` if the lab obeys no replies, or this runner cannot reach its issues.
    pub async fn open(lab: &'l Lab) -> Result<Option<Self>> {
        // The wake reports a config or a token that cannot be used.
        let configured = || {
            let config = lab.config_at(lab.head().ok()?).ok().filter(|config| config.replies)?;
            Issues::configured(&lab.env, &config).ok().flatten()
        };
        let Some(issues) = configured() else { return Ok(None) };
        let (_lock, checkout) = delivery::lock_with_name(lab, "inbox").await?;
        lab.repo.check_follows_own_name()?;
        let inbox = Self { lab, upstream: lab.repo.upstream()?, issues, checkout, _lock };
        inbox.take_back_unpushed().await?;
        sync::fetch_and_catch_up(lab, inbox.upstream.as_ref(), false).await?;
        Ok(configured().map(|_| inbox))
    }

    fn control_ref(&self) -> ControlRef<'_> {
        ControlRef::new(self.lab, self.upstream.as_ref())
    }

    /// The inbox with the issues of the open notices, and the time from which comments are to be read. A lab that has
    /// never read a comment starts at its last wake.
    pub fn read(&self) -> Result<(Inbox, OffsetDateTime)> {
        let mut control = self.control_ref().read()?.control;
        control.inbox.note_notices(&control.outbox.entries);
        let since = match control.inbox.since {
            Some(since) => since,
            // A commit from a machine whose clock is ahead must not hide the replies until then.
            None => self.lab.snapshot()?.last_wake(&control).min(self.lab.env.now()?),
        };
        Ok((control.inbox, since))
    }

    /// A runner may have opened a notice's issue, and died before it recorded the number. A reply there counts too.
    pub async fn find_unrecorded_issues(&self) -> Result<()> {
        let entries = self.control_ref().read()?.control.outbox.entries;
        for OutboxEntry { notice, .. } in entries.iter().filter(|entry| entry.issue == IssueState::Due) {
            for issue in self.issues.find(&[notice.issue_marker()]).await.map_err(|why| anyhow!(why))? {
                self.update(|inbox| inbox.note_notice(issue, notice)).await?;
            }
        }
        Ok(())
    }

    /// Changes the inbox alone, if `change` makes a difference.
    pub async fn update(&self, change: impl Fn(&mut Inbox)) -> Result<()> {
        let update = |control: &mut Control| {
            let before = control.inbox.clone();
            change(&mut control.inbox);
            (control.inbox != before).then_some(())
        };
        self.control_ref().update(update).await.map(drop)
    }

    /// Pushes the checkout's commits with the change to the inbox, unless `is_done` says that another runner has done
    /// it all. False if the caller must look at the lab again and start over.
    pub async fn land(
        &self,
        is_done: impl Fn(&Inbox) -> bool,
        change: impl FnOnce(&mut Inbox),
    ) -> Result<bool> {
        let control_ref = self.control_ref();
        let lock = self.lab.repo.lock_checkout().await?;
        let version = control_ref.read()?;
        if !is_done(&version.control.inbox) {
            let mut control = version.control.clone();
            change(&mut control.inbox);
            chaos::point("comment-applied");
            if control_ref
                .compare_and_swap(&version, control, Some(BranchMove::stay_at(self.lab.head()?)))
                .await?
            {
                return Ok(true);
            }
        }
        drop(lock);
        self.take_back_unpushed().await?;
        let _lock = self.lab.repo.lock_checkout().await?;
        control_ref.catch_up(Overlap::Refuse).await?;
        Ok(false)
    }

    /// Undoes the last commits if comments asked for them and the remote does not have them.
    pub async fn take_back_unpushed(&self) -> Result<()> {
        let repo = &self.lab.repo;
        let Some(remote) = self.upstream.as_ref().and_then(|upstream| repo.remote_tip(upstream)) else {
            return Ok(());
        };
        let _lock = repo.lock_checkout().await?;
        let (head, trailer) = (self.lab.head()?, format!("\n{REQUEST_ID}: {REQUEST_PREFIX}"));
        for commit in repo.log(head)? {
            let commit = commit?;
            if commit.message.contains(&trailer) && !repo.contains(remote, commit.id) {
                continue;
            } else if commit.id != head {
                repo.move_branch(Some(head), commit.id, None).await?;
            }
            break;
        }
        Ok(())
    }

    /// Posts the answers that are owed, unless another runner is doing so.
    pub async fn send_answers(&self) -> Result<()> {
        let now = self.lab.env.now()?;
        let lease = |Control { inbox, .. }: &mut Control| {
            let is_ours =
                !inbox.unsent.is_empty() && DeliveryLease::take(&mut inbox.courier, &self.checkout, now);
            is_ours.then(|| (inbox.unsent.clone(), inbox.unsent_since.unwrap_or(now)))
        };
        let Some((answers, since)) = self.control_ref().update(lease).await? else { return Ok(()) };
        let (mut settled, mut refused, mut failure) = (Vec::new(), Vec::new(), None);
        match self.issues.comments_since(since).await {
            Ok(recent) => {
                // One issue that is locked must not hold up the answers on the others.
                for answer in &answers {
                    match self.issues.post(answer, &recent).await {
                        Ok(()) => settled.push(&answer.id),
                        Err(why) if answer.refusals >= MAX_REFUSALS => {
                            tracing::warn!("the answer on issue {} is given up: {why}", answer.issue);
                            settled.push(&answer.id);
                        }
                        Err(why) => {
                            refused.push(&answer.id);
                            failure =
                                Some(format!("the answer on issue {} was not posted: {why}", answer.issue));
                        }
                    }
                }
            }
            Err(why) => failure = Some(why),
        }
        chaos::point("answers-sent");
        self.update(|inbox| {
            inbox.unsent.retain(|answer| !settled.contains(&&answer.id));
            inbox
                .unsent
                .iter_mut()
                .filter(|answer| refused.contains(&&answer.id))
                .for_each(|answer| answer.refusals += 1);
            inbox.unsent_since.take_if(|_| inbox.unsent.is_empty());
            DeliveryLease::end(&mut inbox.courier, &self.checkout);
        })
        .await?;
        failure.map_or(Ok(()), |why| Err(anyhow!(why)))
    }
}
