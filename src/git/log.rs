//! Reading history.

use anyhow::Result;
use git2::{Oid, Sort};
use time::OffsetDateTime;

use super::Repo;
use crate::lab::record::Record;

pub struct Commit {
    pub id: Oid,
    pub time: OffsetDateTime,
    pub author: String,
    pub message: String,
    pub is_merge: bool,
}

impl Commit {
    /// `None` for a person's commit.
    pub fn record(&self) -> Option<Record> {
        Record::parse(&self.message)
    }
}

impl Repo {
    /// The history of `tip`, newest first, read only as far as it is asked for.
    pub fn log(&self, tip: Oid) -> Result<impl Iterator<Item = Result<Commit>>> {
        let mut walk = self.git.revwalk()?;
        walk.push(tip)?;
        Ok(walk.map(|id| self.read(id?)))
    }

    /// What `tip` has and `known` lacks, oldest first.
    pub fn since(&self, known: Option<Oid>, tip: Oid) -> Result<Vec<Commit>> {
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(tip)?;
        known.map(|known| walk.hide(known)).transpose()?;
        walk.map(|id| self.read(id?)).collect()
    }

    /// The commit that a name such as `HEAD~3` stands for.
    pub fn resolve(&self, name: &str) -> Option<Oid> {
        Some(self.git.revparse_single(name).ok()?.peel_to_commit().ok()?.id())
    }

    fn read(&self, id: Oid) -> Result<Commit> {
        let commit = self.git.find_commit(id)?;
        Ok(Commit {
            id,
            time: OffsetDateTime::from_unix_timestamp(commit.time().seconds())
                .unwrap_or(OffsetDateTime::UNIX_EPOCH),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into_owned(),
            message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
            is_merge: commit.parent_count() > 1,
        })
    }

    /// Whether a commit changed anything at or below `path`.
    pub fn touches(&self, commit: Oid, path: &str) -> Result<bool> {
        use crate::lab::files::Files;
        let parent = self.git.find_commit(commit)?.parent_id(0).ok();
        let before = parent.and_then(|parent| self.snapshot(Some(parent)).ok()?.id(path));
        Ok(self.snapshot(Some(commit))?.id(path) != before)
    }
}
