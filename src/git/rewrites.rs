//! Telling commits that were never pushed from those that a person has taken off the remote, or is about to.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use git2::Oid;

use super::{Repo, Upstream};
use crate::text;

impl Repo {
    /// The commits of the lab's branch that the remote once had and has no longer, and copies of such commits, as
    /// a rebase makes. They must never be pushed.
    pub fn removed_from_remote(&self, upstream: &Upstream) -> Result<Vec<Oid>> {
        let (Some(local), Some(remote)) = (self.head()?, self.remote_tip(upstream)) else {
            return Ok(Vec::new());
        };
        if local == remote {
            return Ok(Vec::new());
        }
        let only_here = self.reachable(&[local], &[remote])?;
        if only_here.is_empty() {
            return Ok(only_here);
        }
        let mut seen = self.seen_on_remote(upstream);
        seen.push(remote);
        let never_pushed: HashSet<Oid> = self.reachable(&[local], &seen)?.into_iter().collect();
        let lost = self.reachable(&seen, &[remote])?;
        let mut removed = Vec::new();
        for commit in only_here {
            if !never_pushed.contains(&commit) || self.is_copy_of_any(commit, &lost)? {
                removed.push(commit);
            }
        }
        Ok(removed)
    }

    /// Whether the lab's branch has dropped commits that the remote still has, as after `git commit --amend`.
    pub fn has_dropped_pushed_commits(&self, local: Oid, remote: Oid) -> Result<bool> {
        let mut held = self.past_tips(&self.branch()?);
        held.push(local);
        Ok(self.reachable(&[remote], &held)?.len() < self.reachable(&[remote], &[local])?.len())
    }

    /// A copy keeps the time at which it was written. That tells it from the same change, made again on purpose.
    fn is_copy_of_any(&self, commit: Oid, originals: &[Oid]) -> Result<bool> {
        let written = |id| self.git.find_commit(id).map(|commit| commit.author().when());
        for original in originals {
            // A partial clone may lack the original's files.
            if written(*original)? == written(commit)?
                && self.patch_id(*original).is_ok_and(|id| self.patch_id(commit).is_ok_and(|own| own == id))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn patch_id(&self, commit: Oid) -> Result<Oid> {
        let commit = self.git.find_commit(commit)?;
        let before = commit.parents().next().map(|parent| parent.tree()).transpose()?;
        Ok(self.git.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), None)?.patchid(None)?)
    }

    /// Notes what the remote has and what it has lost. The reflog tells the same, but it expires or is turned off.
    pub(super) fn remember_remote(&self, upstream: &Upstream) -> Result<()> {
        let commits = self.remote_tip(upstream).into_iter().chain(self.removed_from_remote(upstream)?);
        let (note, path) =
            (commits.map(|id| format!("{id}\n")).collect::<String>(), self.note_path(upstream));
        if fs::read_to_string(&path).is_ok_and(|old| old == note) {
            return Ok(());
        }
        let draft = path.with_extension("new");
        let written = fs::create_dir_all(self.private_path(""))
            .and_then(|()| fs::write(&draft, note))
            .and_then(|()| fs::rename(&draft, &path));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    fn seen_on_remote(&self, upstream: &Upstream) -> Vec<Oid> {
        let note = fs::read_to_string(self.note_path(upstream)).unwrap_or_default();
        let mut seen: Vec<Oid> = note.lines().filter_map(|line| line.parse().ok()).collect();
        // A person's own fetches and pushes are only in the reflog.
        seen.extend(self.past_tips(&upstream.tracking()));
        seen
    }

    fn past_tips(&self, reference: &str) -> Vec<Oid> {
        let Ok(log) = self.git.reflog(reference) else { return Vec::new() };
        let mut tips: Vec<Oid> = log.iter().flat_map(|entry| [entry.id_new(), entry.id_old()]).collect();
        tips.dedup();
        tips
    }

    fn note_path(&self, upstream: &Upstream) -> PathBuf {
        self.private_path(&format!("seen-{:.12}", text::sha256(upstream.to_string().as_bytes())))
    }

    /// The commits of `tips` that none of `others` has. Any that git has since thrown away are left out.
    fn reachable(&self, tips: &[Oid], others: &[Oid]) -> Result<Vec<Oid>> {
        let mut walk = self.git.revwalk()?;
        for tip in tips {
            _ = walk.push(*tip);
        }
        for other in others {
            _ = walk.hide(*other);
        }
        Ok(walk.collect::<Result<_, _>>()?)
    }
}
