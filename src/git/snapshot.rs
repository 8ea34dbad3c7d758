//! One tree's files, read straight from the object store.

use std::path::Path;

use anyhow::Result;
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, Tree, TreeEntry};

use super::Repo;
use crate::lab::files::Files;

#[derive(Clone)]
pub struct Snapshot<'r> {
    git: &'r Repository,
    pub(super) tree: Tree<'r>,
}

impl Repo {
    /// The files of a commit, or none at all.
    pub fn snapshot(&self, commit: Option<Oid>) -> Result<Snapshot<'_>> {
        match commit {
            Some(commit) => self.snapshot_of_tree(self.git.find_commit(commit)?.tree_id()),
            None => self.snapshot_of_tree(self.git.treebuilder(None)?.write()?),
        }
    }

    pub(super) fn snapshot_of_tree(&self, tree: Oid) -> Result<Snapshot<'_>> {
        Ok(Snapshot { git: &self.git, tree: self.git.find_tree(tree)? })
    }
}

fn is_plain(entry: &TreeEntry) -> bool {
    ![FileMode::Link, FileMode::Commit].map(i32::from).contains(&entry.filemode())
}

impl Snapshot<'_> {
    /// This tree with some files written.
    pub fn with(&self, files: &[(String, Vec<u8>)]) -> Result<Self> {
        let mut update = TreeUpdateBuilder::new();
        for (path, bytes) in files {
            update.upsert(path.as_str(), self.git.blob(bytes)?, FileMode::Blob);
        }
        self.updated(&mut update)
    }

    pub(super) fn without(&self, path: &str) -> Result<Self> {
        if self.exists(path) { self.updated(TreeUpdateBuilder::new().remove(path)) } else { Ok(self.clone()) }
    }

    fn updated(&self, update: &mut TreeUpdateBuilder) -> Result<Self> {
        let tree = self.git.find_tree(update.create_updated(self.git, &self.tree)?)?;
        Ok(Self { git: self.git, tree })
    }

    fn entry(&self, path: &str) -> Option<Oid> {
        self.tree.get_path(Path::new(path)).ok().filter(is_plain).map(|entry| entry.id())
    }

    /// The paths that differ in `other`.
    pub fn diff(&self, other: &Self) -> Result<Vec<String>> {
        let diff = self.git.diff_tree_to_tree(Some(&self.tree), Some(&other.tree), None)?;
        let paths = diff.deltas().filter_map(|delta| delta.new_file().path_bytes());
        Ok(paths.map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }
}

impl Files for Snapshot<'_> {
    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        Some(self.git.find_blob(self.entry(path)?).ok()?.content().to_vec())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let id = if folder.is_empty() { Some(self.tree.id()) } else { self.entry(folder) };
        let Some(tree) = id.and_then(|id| self.git.find_tree(id).ok()) else {
            return Vec::new();
        };
        let names = tree
            .iter()
            .filter(is_plain)
            .filter_map(|entry| String::from_utf8(entry.name_bytes().into()).ok());
        let mut names: Vec<String> = names.collect();
        names.sort();
        names
    }

    fn is_executable(&self, path: &str) -> bool {
        self.tree
            .get_path(Path::new(path))
            .is_ok_and(|entry| entry.filemode() == i32::from(FileMode::BlobExecutable))
    }

    fn id(&self, path: &str) -> Option<String> {
        self.entry(path).map(|id| id.to_string())
    }
}
