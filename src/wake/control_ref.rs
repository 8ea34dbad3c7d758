//! `refs/unstuck/control` as a wake uses it: read it, then replace it, alone or together with the branch.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Deserialize;

use super::lab::Lab;
use super::replay::{self, Overlap};
use crate::cause::Cause;
use crate::chaos;
use crate::error::Error;
use crate::git::{Author, Oid, Upstream};
use crate::lab::changes::Changes;
use crate::lab::control::{self, Control};
use crate::lab::files::Files;
use crate::lab::tag::{NoticeKind, Tag};
use crate::meter::journal::JournalState;
use crate::modes::lab_phases::tag_named;

/// Each lost race is another runner's progress, so this is reached only on a remote that never rests.
const MAX_LOST_RACES: u32 = 60;
/// How often a push is tried that fails although nothing has moved.
const MAX_PUSHES: u32 = 3;

pub struct ControlRef<'l> {
    pub lab: &'l Lab,
    /// `None` where the control ref is this checkout's own.
    pub upstream: Option<&'l Upstream>,
    lost_races: Cell<u32>,
}

/// The control ref as it was at one time.
pub struct ControlVersion {
    commit: Option<Oid>,
    pub control: Control,
    /// Whether it includes what this checkout noted while it did not push. The next swap hands that over.
    includes_local: bool,
}

#[derive(Clone, Copy)]
pub struct BranchMove {
    pub from: Oid,
    pub to: Oid,
    /// False to move the remote's branch alone.
    pub moves_checkout: bool,
}

/// Marks the error of a push that reached the remote and was turned down, with what git said.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl BranchMove {
    /// Requires that the branch is still at `commit`, and pushes that if the remote lacks it.
    pub fn stay_at(commit: Oid) -> Self {
        Self { from: commit, to: commit, moves_checkout: true }
    }
}

impl<'l> ControlRef<'l> {
    pub fn new(lab: &'l Lab, upstream: Option<&'l Upstream>) -> Self {
        Self { lab, upstream, lost_races: Cell::new(0) }
    }

    /// As it was last fetched or written.
    pub fn read(&self) -> Result<ControlVersion> {
        let repo = &self.lab.repo;
        let commit = repo.control(self.upstream);
        let mut version =
            ControlVersion { commit, control: self.load(self.upstream)?, includes_local: false };
        if self.upstream.is_some() && repo.control(None).is_some() {
            let (local, journals) = (self.load(None)?, self.lab.journals());
            if !local.leases.iter().any(|lease| matches!(journals.find(&lease.id), JournalState::Running)) {
                version.control.merge(local);
                version.includes_local = true;
            }
        }
        Ok(version)
    }

    /// A ref that cannot be read is not taken as empty: it may hold leases, and costs that no commit has yet.
    fn load(&self, upstream: Option<&Upstream>) -> Result<Control> {
        let Some(commit) = self.lab.repo.control(upstream) else { return Ok(Control::default()) };
        let unreadable = |why: String| {
            let delete = match upstream {
                Some(upstream) => format!("git push {} :refs/unstuck/control", upstream.remote()),
                None => "git update-ref -d refs/unstuck/control".to_owned(),
            };
            Error::external(
                Cause::Control,
                format!("refs/unstuck/control cannot be read: {why}"),
                format!(
                    "when no wake is running, delete it with `{delete}`; its leases and unsent notices are then lost"
                ),
            )
        };
        // The ref itself is sound then, and to delete it would lose what it holds.
        let not_here = |why: String| {
            Error::external(
                Cause::Control,
                format!("this clone is damaged or partial, and cannot read refs/unstuck/control: {why}"),
                "run `git fsck`, or clone the lab again",
            )
        };
        let files = self.lab.repo.snapshot(Some(commit)).map_err(|error| not_here(error.to_string()))?;
        let bytes = files.bytes(control::FILE).map_err(|error| not_here(error.to_string()))?;
        let bytes = bytes.ok_or_else(|| unreadable(format!("it has no {}", control::FILE)))?;

        #[derive(Deserialize)]
        struct Header {
            #[serde(default)]
            version: u32,
        }
        let Header { version } =
            serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))?;
        if version > control::VERSION {
            bail!(Error::usage(
                format!(
                    "refs/unstuck/control has version {version}, and this program reads up to {}",
                    control::VERSION
                ),
                "upgrade unstuck",
            ));
        }
        let mut control = serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))?;
        if version < 2 {
            add_notice_kinds(&mut control);
        }
        Ok(control)
    }

    /// Brings the branch up to the remote's, as that was last fetched.
    pub async fn catch_up(&self, overlap: Overlap) -> Result<()> {
        match self.upstream {
            Some(upstream) => replay::catch_up(self.lab, upstream, overlap).await,
            None => self.lab.repo.branch().map(drop),
        }
    }

    /// Changes the control ref and nothing else. `change` may decline with `None`, and is called again after a
    /// lost race.
    pub async fn update<T>(&self, mut change: impl FnMut(&mut Control) -> Option<T>) -> Result<Option<T>> {
        let _lock = self.lab.repo.lock_checkout().await?;
        loop {
            let version = self.read()?;
            let mut control = version.control.clone();
            let Some(result) = change(&mut control) else { return Ok(None) };
            if self.compare_and_swap(&version, control, None).await? {
                return Ok(Some(result));
            }
        }
    }

    /// Replaces `old` by `new`, and moves the branch in the same step: both happen, or neither.
    ///
    /// False if either ref has moved meanwhile; both have then been fetched again. The caller holds the
    /// checkout's lock.
    pub async fn compare_and_swap(
        &self,
        old: &ControlVersion,
        mut new: Control,
        branch: Option<BranchMove>,
    ) -> Result<bool> {
        let Lab { repo, env, .. } = self.lab;
        let has_branch_moved =
            branch.is_some_and(|branch| branch.moves_checkout && self.lab.head().ok() != Some(branch.from));
        if has_branch_moved || repo.control(self.upstream) != old.commit {
            return self.count_lost_race();
        }
        let stamp = ulid::Ulid::generate().to_string();
        new.stamp(&stamp, env.now()?);
        let mut changes = Changes::default();
        changes.write(control::FILE, serde_json::to_string_pretty(&new)?);
        let files = repo.snapshot(None)?.with(&changes)?;
        // No parent: only the last version matters, and a history would grow with every wake.
        let commit = repo.commit(&files, None, "Leases and notices\n", Author::Engine, env.now()?)?;

        let real_move = branch.filter(|branch| branch.moves_checkout && branch.from != branch.to);
        match (self.upstream, real_move) {
            (None, None) => repo.set_control(None, Some(commit))?,
            (None, Some(BranchMove { from, to, .. })) => {
                repo.move_branch(Some(from), to, Some(commit)).await?
            }
            (Some(upstream), _) => {
                if !self.push(upstream, old, commit, &stamp, branch.map(|branch| branch.to)).await? {
                    return self.count_lost_race();
                }
                if old.includes_local {
                    repo.set_control(None, None)?;
                }
                if let Some(BranchMove { from, to, .. }) = real_move {
                    if repo.branch().is_ok() && self.lab.head()? == from {
                        repo.move_branch(Some(from), to, None).await?;
                    } else {
                        tracing::warn!(
                            "this checkout changed during the push, so the commit is only on {upstream}"
                        );
                    }
                }
            }
        }
        self.lost_races.set(0);
        Ok(true)
    }

    pub fn has_lost_a_race(&self) -> bool {
        self.lost_races.get() > 0
    }

    fn count_lost_race(&self) -> Result<bool> {
        if self.lost_races.get() == MAX_LOST_RACES {
            bail!(Error::external(
                Cause::Race,
                "could not push, because other runners kept pushing first",
                "the next run tries again"
            ));
        }
        self.lost_races.set(self.lost_races.get() + 1);
        Ok(false)
    }

    /// Servers word a failed push in many ways, so a fetch tells what happened: the push arrived after all, it
    /// lost a race, or it was refused.
    async fn push(
        &self,
        upstream: &Upstream,
        old: &ControlVersion,
        commit: Oid,
        stamp: &str,
        tip: Option<Oid>,
    ) -> Result<bool> {
        let repo = &self.lab.repo;
        let before = (old.commit, repo.remote_tip(upstream));
        let mut tries = 1;
        loop {
            let started = Instant::now();
            let Err(refusal) = repo.push(upstream, old.commit, commit, tip).await? else {
                chaos::point("pushed");
                repo.set_control(Some(upstream), Some(commit))?;
                return Ok(true);
            };
            tokio::time::sleep(self.backoff(started.elapsed(), tries)).await;
            if let Ok(remote_tip) = repo.fetch(upstream).await {
                let is_behind =
                    tip.zip(remote_tip).is_some_and(|(tip, remote_tip)| !repo.contains(tip, remote_tip));
                if is_behind || (repo.control(Some(upstream)), remote_tip) != before {
                    return Ok(self.load(Some(upstream))?.has_stamp(stamp));
                }
            }
            // Another runner holds the ref's lock on the server, and has not finished.
            if refusal.contains(".lock': File exists") && self.lost_races.get() < MAX_LOST_RACES / 4 {
                return Ok(false);
            }
            if tries == MAX_PUSHES {
                let error = anyhow::Error::new(Error::external(
                    Cause::Remote,
                    format!("cannot push to {upstream}: {refusal}"),
                    "check the right to push to the branch and to refs/unstuck/control; \
                     any work that was paid for is kept, and the next run lands it",
                ));
                // Git calls it fatal when the connection fails, but a server's hook may use that word too.
                let is_refused = refusal.contains("[remote rejected]") || !refusal.contains("fatal:");
                return Err(if is_refused { error.context(Refusal(refusal)) } else { error });
            }
            tries += 1;
        }
    }

    /// A random wait. It is measured in pushes, so that runners spread out on a fast remote and on a slow one.
    fn backoff(&self, push_time: Duration, tries: u32) -> Duration {
        let most_pushes = f64::from((2 * self.lost_races.get() + 4).min(8));
        let random = push_time.mul_f64(most_pushes * fastrand::f64()).min(Duration::from_secs(15));
        random + Duration::from_millis(250) * (tries - 1)
    }
}

/// The migration from version 1, in which a notice's kind followed from its tag.
fn add_notice_kinds(control: &mut Control) {
    for entry in &mut control.outbox.entries {
        let notice = &mut entry.notice;
        notice.kind = match tag_named(&notice.tag) {
            Some(tag) if tag == Tag::ERROR => NoticeKind::Error,
            tag => tag.and_then(|tag| (tag.notice)(notice.cause.as_ref())).unwrap_or_default(),
        };
    }
}
