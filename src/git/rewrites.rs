//! Telling commits that were never pushed from those that a force-push took off the remote.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use git2::Oid;

use super::{Repo, Upstream};
use crate::text;

impl Repo {
    /// The commits of the lab's branch that the remote once had, and has no longer. They must never be pushed.
    pub fn removed_from_remote(&self, upstream: &Upstream) -> Result<Vec<Oid>> {
        let (Some(local), Some(remote)) = (self.head()?, self.remote_tip(upstream)) else {
            return Ok(Vec::new());
        };
        if local == remote {
            return Ok(Vec::new());
        }
        let only_here = self.reachable(local, &[remote])?;
        if only_here.is_empty() {
            return Ok(only_here);
        }
        let mut seen = self.seen_on_remote(upstream);
        seen.push(remote);
        let never_pushed = self.reachable(local, &seen)?;
        Ok(only_here.into_iter().filter(|commit| !never_pushed.contains(commit)).collect())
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
        if let Ok(log) = self.git.reflog(&upstream.tracking()) {
            seen.extend(log.iter().flat_map(|entry| [entry.id_old(), entry.id_new()]));
        }
        seen.dedup();
        seen
    }

    fn note_path(&self, upstream: &Upstream) -> PathBuf {
        self.private_path(&format!("seen-{:.12}", text::sha256(upstream.to_string().as_bytes())))
    }

    /// The commits of `tip` that none of `others` has.
    fn reachable(&self, tip: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        let mut walk = self.git.revwalk()?;
        walk.push(tip)?;
        for other in others {
            // One that git has since thrown away cannot be a part of `tip`.
            _ = walk.hide(*other);
        }
        Ok(walk.collect::<Result<_, _>>()?)
    }
}
