//! One tree's files, read straight from the object store.

use std::collections::BTreeMap;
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
        let mut paths = Vec::new();
        self.compare("", [Some(self.tree.id()), Some(other.tree.id())], &mut paths)?;
        Ok(paths)
    }

    /// libgit2's own diff would also read every folder that is the same on both sides.
    fn compare(&self, prefix: &str, folders: [Option<Oid>; 2], paths: &mut Vec<String>) -> Result<()> {
        let mut entries: BTreeMap<Vec<u8>, [Option<(Oid, i32)>; 2]> = BTreeMap::new();
        for (side, folder) in folders.into_iter().enumerate() {
            for entry in folder.map(|id| self.git.find_tree(id)).transpose()?.iter().flatten() {
                entries.entry(entry.name_bytes().into()).or_default()[side] =
                    Some((entry.id(), entry.filemode()));
            }
        }
        let is_folder = |(_, mode): &(Oid, i32)| *mode == i32::from(FileMode::Tree);
        for (name, sides) in entries.into_iter().filter(|(_, [ours, theirs])| ours != theirs) {
            let path = format!("{prefix}{}", String::from_utf8_lossy(&name));
            paths.extend(sides.iter().flatten().any(|side| !is_folder(side)).then(|| path.clone()));
            self.compare(&format!("{path}/"), sides.map(|side| Some(side.filter(is_folder)?.0)), paths)?;
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::Env;

    #[test]
    fn a_diff_names_each_file_even_where_a_folder_took_a_files_place() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repo::create(folder.path(), &Env::default()).unwrap();
        let tree = |files: &[(&str, &str)]| {
            let files: Vec<_> =
                files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().into())).collect();
            repo.snapshot(None).unwrap().with(&files).unwrap()
        };
        let before = tree(&[("a", "1"), ("b/same", "1"), ("b/c/edited", "1"), ("gone/x", "1")]);
        let after = tree(&[("a/new", "1"), ("b/same", "1"), ("b/c/edited", "2")]);
        for changed in [before.diff(&after), after.diff(&before)] {
            assert_eq!(changed.unwrap(), ["a", "a/new", "b/c/edited", "gone/x"]);
        }
    }
}
