//! Catching up with the remote, with any unpushed commits replayed on top.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::lab::Lab;
use super::tally_store::{tally_at, with_tally};
use crate::error::Error;
use crate::git::{Author, Oid, Upstream};
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::tally;

/// What to do when the remote has changed a file that has uncommitted edits here.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    Refuse,
    /// For when there is paid work to land: the file stays as the person left it.
    Keep,
}

/// Works from the last fetch. The caller holds the checkout's lock.
pub async fn catch_up(lab: &Lab, upstream: &Upstream, overlap: Overlap) -> Result<()> {
    lab.repo.branch()?;
    let (repo, local) = (&lab.repo, lab.head()?);
    let tip = caught_up_tip(lab, upstream, local).await?;
    if tip == local {
        return Ok(());
    }
    if overlap == Overlap::Refuse {
        let incoming = repo.snapshot(Some(local))?.diff(&repo.snapshot(Some(tip))?)?;
        if let Some(path) = repo.uncommitted_in(&incoming)?.iter().find(|path| incoming.contains(path)) {
            bail!(Error::usage(
                format!("{path} has uncommitted edits here, and {upstream} has changed it too"),
                "commit or stash your edits, then run again",
            ));
        }
    }
    repo.move_branch(Some(local), tip, None).await
}

/// Where the branch will be once it has caught up. This moves nothing.
pub async fn caught_up_tip(lab: &Lab, upstream: &Upstream, local: Oid) -> Result<Oid> {
    let Some(remote) = lab.repo.remote_tip(upstream).filter(|remote| *remote != local) else {
        return Ok(local);
    };
    // A walk that leaves out one side's commits can stop too early if their dates are out of order. It would then take
    // a commit that the remote has for an unpushed one.
    if lab.repo.contains(remote, local) {
        return Ok(remote);
    }
    check_not_rewritten(lab, upstream)?;
    if lab.repo.contains(local, remote) { Ok(local) } else { replay(lab, upstream, local, remote).await }
}

/// Fails if a person has rewritten the history on one side, so that catching up would undo what they did.
pub fn check_not_rewritten(lab: &Lab, upstream: &Upstream) -> Result<()> {
    let (repo, local) = (&lab.repo, lab.head()?);
    let Some(remote) = repo.remote_tip(upstream).filter(|remote| !repo.contains(*remote, local)) else {
        return Ok(());
    };
    if !repo.removed_from_remote(upstream)?.is_empty() {
        bail!(Error::usage(
            format!("{upstream} was rewritten: it no longer has commits that this checkout got from it"),
            format!("a push would put them back, so save what you need, then `git reset --hard {upstream}`"),
        ));
    }
    if repo.has_dropped_pushed_commits(local, remote)? {
        bail!(Error::usage(
            format!("this checkout has rewritten commits that {upstream} still has"),
            format!(
                "to keep your version, run `git push --force`; to drop it, run `git reset --hard {upstream}`"
            ),
        ));
    }
    Ok(())
}

/// The tally is never merged as text: each replayed wake is added to the remote's.
async fn replay(lab: &Lab, upstream: &Upstream, local: Oid, remote: Oid) -> Result<Oid> {
    let repo = &lab.repo;
    let mut tip = remote;
    let unpushed = repo.since(Some(remote), local)?;
    if unpushed.is_empty() {
        return Ok(remote);
    }
    let incoming = repo.since(Some(local), remote)?;
    let counted: HashSet<String> = incoming.iter().filter_map(|commit| Some(commit.record()?.wake)).collect();
    for commit in unpushed {
        // A merge may hold changes of its own, which a replay would drop.
        if commit.is_merge {
            bail!(Error::usage(
                format!("{upstream} has moved on, and an unpushed merge cannot be replayed on top of it"),
                "run `git pull --no-rebase`, and run again",
            ));
        }
        if repo.is_signed(commit.id) && !repo.signs_commits() {
            bail!(Error::usage(
                format!(
                    "{upstream} has moved on, and replaying the unpushed commit {:.7} would drop its signature",
                    commit.id.to_string()
                ),
                format!("run `git rebase --gpg-sign {upstream}`, or set `commit.gpgsign`, and run again"),
            ));
        }
        let files = repo.cherry_pick(commit.id, tip, tally::PATH)?.map_err(|paths| {
            Error::usage(
                format!("an unpushed commit conflicts with {upstream} in {}", paths.join(", ")),
                "run `git pull --rebase`, resolve the conflict, and run again",
            )
        })?;
        let before = repo.snapshot(Some(tip))?;
        let files = match commit.record().filter(|record| !counted.contains(&record.wake)) {
            Some(record) => with_tally(&files, &mut tally_at(repo, tip)?, &record, commit.time)?,
            None => {
                let mut keep_tally = Changes::default();
                if let Some(bytes) = before.bytes(tally::PATH)? {
                    keep_tally.write(tally::PATH, bytes);
                }
                files.with(&keep_tally)?
            }
        };
        // A change that the remote has already leaves nothing to replay.
        if !before.diff(&files)?.is_empty() || repo.is_empty_commit(commit.id)? {
            let author = if commit.record().is_some() { Author::Engine } else { Author::Person };
            tip = repo.signed(repo.recommit(commit.id, &files, tip)?, author).await?;
        }
    }
    Ok(tip)
}
