//! Fetching from the remote, before a wake or a person's command.

use anyhow::{Result, bail};

use super::control_ref::ControlRef;
use super::lab::Lab;
use super::probe::BranchProbe;
use super::replay::{self, Overlap};
use super::tally_store;
use crate::cause::Cause;
use crate::error::Error;
use crate::git::{Oid, Upstream};

/// Brings the checkout up to the remote. If that took its whole history, it gives the lab opened again.
pub async fn fetch_and_catch_up(
    lab: &Lab,
    upstream: Option<&Upstream>,
    no_push: bool,
) -> Result<Option<Lab>> {
    let _lock = lab.repo.lock_checkout().await?;
    let Some(upstream) = upstream else {
        if lab.repo.has_remote() && !no_push {
            tracing::info!(
                "this branch follows no remote branch, so nothing is pushed; run `git push -u` once"
            );
        }
        lab.repo.collect_garbage().await;
        return Ok(None);
    };
    if let Err(error) = lab.repo.fetch(upstream).await {
        let error = Error::of(&error);
        if !no_push || error.cause != Cause::Remote {
            bail!(error);
        }
        tracing::warn!("{error}; going on without it");
        return Ok(None);
    }
    replay::catch_up(lab, upstream, Overlap::Refuse).await?;
    fetch_history_if_needed(lab, upstream, lab.head()?).await
}

/// The lab with its whole history, if it is shallow and the tally at `tip` has to be rebuilt from the log.
async fn fetch_history_if_needed(lab: &Lab, upstream: &Upstream, tip: Oid) -> Result<Option<Lab>> {
    if !lab.repo.is_shallow() {
        return Ok(None);
    }
    let last_landed = ControlRef::new(lab, Some(upstream)).read()?.control.landed;
    let tally = tally_store::stored_tally(&lab.repo, tip)?;
    if tally.is_some_and(|tally| last_landed.is_none_or(|wake| wake == tally.last_wake)) {
        return Ok(None);
    }
    let repo = lab.repo.with_full_history(upstream).await?;
    Ok(Some(Lab { repo, env: lab.env.clone(), request_trailers: lab.request_trailers.clone() }))
}

impl Lab {
    /// Brings the checkout up to the remote, for a command that is about to commit. Offline, it only warns.
    pub async fn catch_up(&self) -> Result<()> {
        fetch_and_catch_up(self, self.repo.upstream()?.as_ref(), true).await.map(drop)
    }

    /// The lab after a fetch, for a command that only looks. If the remote cannot be reached, it only warns.
    pub async fn fetched(self) -> Result<Self> {
        let Ok(Some(upstream)) = self.repo.upstream() else { return Ok(self) };
        // A checkout that cannot be written to, and so cannot be locked, can still be looked at.
        let _lock = self.repo.lock_checkout().await.ok();
        match self.repo.quick_fetch(&upstream).await {
            Ok(Some(tip)) => {
                return Ok(fetch_history_if_needed(&self, &upstream, tip).await?.unwrap_or(self));
            }
            Ok(None) => {}
            Err(error) => tracing::warn!("{}; this may be out of date", Error::of(&error)),
        }
        Ok(self)
    }

    /// Whether a person should be told to push a commit of theirs. If a push would undo a rewrite, it warns instead.
    pub fn needs_push(&self) -> Result<bool> {
        let Some(upstream) = self.repo.upstream()? else { return Ok(false) };
        Ok(!self.warn_if_rewritten(&upstream))
    }

    pub(super) fn warn_if_rewritten(&self, upstream: &Upstream) -> bool {
        let Err(error) = replay::check_not_rewritten(self, upstream) else { return false };
        let Error { message, hint, .. } = Error::of(&error);
        tracing::warn!("{message}, so wakes stop here; {hint}");
        true
    }

    /// Fails if the remote would refuse a wake's commit. It changes nothing there.
    pub async fn check_push_rights(&self) -> Result<()> {
        self.repo.check_follows_own_name()?;
        let Some(upstream) = self.repo.upstream()? else { return Ok(()) };
        let lock = self.repo.lock_checkout().await?;
        let tip = match self.repo.quick_fetch(&upstream).await? {
            Some(tip) => tip,
            None => self.head()?,
        };
        replay::caught_up_tip(self, &upstream, self.head()?).await?;
        drop(lock);
        if let Some(refusal) = self.repo.dry_run_push(&upstream, tip).await? {
            bail!(Error::external(
                Cause::Remote,
                format!("cannot push to {upstream}: {refusal}"),
                "give this checkout a token or a key that may write"
            ));
        }
        BranchProbe::new(self, Some(&upstream), tip).finish().await
    }
}
