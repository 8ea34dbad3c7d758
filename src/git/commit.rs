//! Building commits. Nothing here moves a ref.

use anyhow::Result;
use git2::{Oid, Signature, Time};
use time::OffsetDateTime;

use super::{Repo, Snapshot};
use crate::lab::changes::Changes;

#[derive(Clone, Copy)]
pub enum Author {
    Engine,
    /// Whoever git is configured for, or the engine where nobody is.
    Person,
}

impl Repo {
    pub fn commit(
        &self,
        files: &Snapshot,
        parent: Option<Oid>,
        message: &str,
        author: Author,
        time: OffsetDateTime,
    ) -> Result<Oid> {
        self.check_intact()?;
        let time = Time::new(time.unix_timestamp(), 0);
        let person = match author {
            Author::Person => self.git.author_from_env().ok(),
            Author::Engine => None,
        };
        let text = String::from_utf8_lossy;
        let signature = match &person {
            Some(who) => Signature::new(&text(who.name_bytes()), &text(who.email_bytes()), &time)?,
            None => Signature::new("unstuck", "unstuck@localhost", &time)?,
        };
        let parent = parent.map(|id| self.git.find_commit(id)).transpose()?;
        Ok(self.git.commit(None, &signature, &signature, message, &files.tree, &Vec::from_iter(&parent))?)
    }

    /// The files of `onto` with the change that `commit` made, leaving `ignored` out of the result.
    /// `Err` holds the paths that conflict.
    pub fn cherry_pick(
        &self,
        commit: Oid,
        onto: Oid,
        ignored: &str,
    ) -> Result<Result<Snapshot<'_>, Vec<String>>> {
        let parent = self.git.find_commit(commit)?.parent_id(0).ok();
        let mut removal = Changes::default();
        removal.delete(ignored);
        let side = |id| self.snapshot(id)?.with(&removal);
        let (base, ours, theirs) = (side(parent)?, side(Some(onto))?, side(Some(commit))?);
        let mut merged = self.git.merge_trees(&base.tree, &ours.tree, &theirs.tree, None)?;
        if merged.has_conflicts() {
            let entries =
                merged.conflicts()?.flatten().filter_map(|conflict| conflict.our.or(conflict.their));
            return Ok(Err(entries.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect()));
        }
        Ok(Ok(self.snapshot_of_tree(merged.write_tree_to(&self.git)?)?))
    }

    /// A copy of `commit`, with its author, time and message, on another parent.
    pub fn recommit(&self, commit: Oid, files: &Snapshot, parent: Oid) -> Result<Oid> {
        let (old, parent) = (self.git.find_commit(commit)?, self.git.find_commit(parent)?);
        let message = String::from_utf8_lossy(old.message_bytes());
        Ok(self.git.commit(None, &old.author(), &old.committer(), &message, &files.tree, &[&parent])?)
    }
}
