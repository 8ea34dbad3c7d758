//! One tree's files, read straight from the object store.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use git2::build::TreeUpdateBuilder;
use git2::{Blob, ErrorClass, FileMode, ObjectType, Oid, Tree, TreeEntry};

use super::lfs::MAX_POINTER_BYTES;
use super::repo::Repo;
use crate::error::ReadError;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem;
use crate::text;

#[derive(Clone)]
pub struct Snapshot<'r> {
    repo: &'r Repo,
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
        Ok(Snapshot { repo: self, tree: self.git.find_tree(tree)? })
    }
}

fn unreadable(path: &str, error: &git2::Error) -> ReadError {
    ReadError::Unreadable { path: path.to_owned(), why: error.message().to_owned() }
}

fn is_plain(entry: &TreeEntry) -> bool {
    ![FileMode::Link, FileMode::Commit].map(i32::from).contains(&entry.filemode())
}

impl Snapshot<'_> {
    /// This tree with the changes made, byte for byte.
    pub fn with(&self, changes: &Changes) -> Result<Self> {
        self.updated(changes, |_, bytes| Ok(self.repo.git.blob(bytes)?))
    }

    /// This tree with the changes as `git add` would store them, for a commit on the lab's branch.
    pub fn with_converted(&self, changes: &Changes) -> Result<Self> {
        self.updated(changes, |path, bytes| {
            // Git leaves the line endings of a file alone once it is committed with CRLF.
            if text::has_crlf(bytes) && self.blob(path)?.is_some_and(|old| text::has_crlf(old.content())) {
                return Ok(self.repo.git.blob(bytes)?);
            }
            self.repo.store_converted(path, bytes)
        })
    }

    fn updated(&self, changes: &Changes, store: impl Fn(&str, &[u8]) -> Result<Oid>) -> Result<Self> {
        let (git, mut update) = (&self.repo.git, TreeUpdateBuilder::new());
        for (path, file) in changes.resolve(self)?.0 {
            match file {
                // A problem cannot go on without its own files, but the lab's README is only a convenience.
                Some(_)
                    if !path.starts_with(problem::FOLDER)
                        && !path.starts_with('.')
                        && self.is_link(&path) =>
                {
                    tracing::warn!("{path} is a symbolic link, and was left as it is");
                }
                Some(file) => {
                    let mode = if file.is_executable { FileMode::BlobExecutable } else { FileMode::Blob };
                    update.upsert(&path, store(&path, &file.bytes)?, mode);
                }
                None if self.entry(&path)?.is_some_and(|entry| entry.kind() == Some(ObjectType::Blob)) => {
                    update.remove(path);
                }
                None => {}
            }
        }
        self.repo.snapshot_of_tree(update.create_updated(git, &self.tree)?)
    }

    fn is_link(&self, path: &str) -> bool {
        self.tree.get_path(Path::new(path)).is_ok_and(|entry| entry.filemode() == i32::from(FileMode::Link))
    }

    fn blob_id(&self, path: &str) -> Result<Option<Oid>, ReadError> {
        Ok(self.entry(path)?.filter(|entry| entry.kind() == Some(ObjectType::Blob)).map(|entry| entry.id()))
    }

    fn blob(&self, path: &str) -> Result<Option<Blob<'_>>, ReadError> {
        let blob = self.blob_id(path)?.map(|id| self.repo.git.find_blob(id));
        blob.transpose().map_err(|error| unreadable(path, &error))
    }

    fn entry(&self, path: &str) -> Result<Option<TreeEntry<'static>>, ReadError> {
        match self.tree.get_path(Path::new(path)) {
            Ok(entry) => Ok(Some(entry).filter(is_plain)),
            // These classes mean that the tree has no such path. A missing or damaged object has another.
            Err(error)
                if matches!(error.class(), ErrorClass::Tree | ErrorClass::Invalid | ErrorClass::None) =>
            {
                Ok(None)
            }
            Err(error) => Err(unreadable(path, &error)),
        }
    }

    fn folder(&self, path: &str) -> Result<Option<Tree<'_>>, ReadError> {
        if path.is_empty() {
            return Ok(Some(self.tree.clone()));
        }
        let Some(entry) = self.entry(path)?.filter(|entry| entry.kind() == Some(ObjectType::Tree)) else {
            return Ok(None);
        };
        self.repo.git.find_tree(entry.id()).map(Some).map_err(|error| unreadable(path, &error))
    }

    /// For the lookups that cannot return an error. [`Repo::check_intact`] reports it before anything is
    /// decided or committed.
    fn or_remember<T>(&self, result: Result<Option<T>, ReadError>) -> Option<T> {
        result.unwrap_or_else(|error| {
            self.repo.damage.set(Some(error));
            None
        })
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
            for entry in folder.map(|id| self.repo.git.find_tree(id)).transpose()?.iter().flatten() {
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
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        let Some(blob) = self.blob(path)? else { return Ok(None) };
        let bytes = match self.repo.lfs_object(path, blob.content())? {
            Some(object) => std::fs::read(object)
                .map_err(|error| ReadError::Unreadable { path: path.to_owned(), why: error.to_string() })?,
            None => blob.content().to_vec(),
        };
        if bytes.len() as u64 > limit {
            return Err(ReadError::TooBig { path: path.to_owned(), limit });
        }
        Ok(Some(bytes))
    }

    fn check_available(&self, path: &str) -> Result<(), ReadError> {
        let Some(id) = self.blob_id(path)? else { return Ok(()) };
        let header = self.repo.git.odb().and_then(|objects| objects.read_header(id));
        let (size, _) = header.map_err(|error| unreadable(path, &error))?;
        if size <= MAX_POINTER_BYTES
            && let Some(blob) = self.blob(path)?
        {
            self.repo.lfs_object(path, blob.content())?;
        }
        Ok(())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let Some(tree) = self.or_remember(self.folder(folder)) else { return Vec::new() };
        let entries = tree.iter().filter(is_plain);
        let mut names: Vec<String> =
            entries.filter_map(|entry| String::from_utf8(entry.name_bytes().into()).ok()).collect();
        names.sort();
        names
    }

    fn is_executable(&self, path: &str) -> bool {
        let entry = self.or_remember(self.entry(path));
        entry.is_some_and(|entry| entry.filemode() == i32::from(FileMode::BlobExecutable))
    }

    fn id(&self, path: &str) -> Option<String> {
        self.or_remember(self.entry(path)).map(|entry| entry.id().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::Env;

    fn tree<'r>(repo: &'r Repo, files: &[(&str, &str)]) -> Snapshot<'r> {
        let mut changes = Changes::default();
        files.iter().for_each(|(path, text)| changes.write(*path, *text));
        repo.snapshot(None).unwrap().with(&changes).unwrap()
    }

    #[test]
    fn a_diff_names_each_file_even_where_a_folder_took_a_files_place() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repo::create(folder.path(), &Env::default()).unwrap();
        let before = tree(&repo, &[("a", "1"), ("b/same", "1"), ("b/c/edited", "1"), ("gone/x", "1")]);
        let after = tree(&repo, &[("a/new", "1"), ("b/same", "1"), ("b/c/edited", "2")]);
        for changed in [before.diff(&after), after.diff(&before)] {
            assert_eq!(changed.unwrap(), ["a", "a/new", "b/c/edited", "gone/x"]);
        }
    }

    #[test]
    fn a_change_can_delete_a_file_and_keeps_a_files_mode() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repo::create(folder.path(), &Env::default()).unwrap();
        let mut first = Changes::default();
        first.write_with_mode("edited.sh", "a", true);
        first.write_with_mode("written.sh", "a", true);
        let mut second = Changes::default();
        second.edit("edited.sh", |text| format!("{text}b"));
        second.write("written.sh", "b");
        second.delete("old/note");
        second.delete("never/there");
        let files =
            tree(&repo, &[("old/note", "1"), ("plain", "1")]).with(&first).unwrap().with(&second).unwrap();
        assert_eq!(files.walk(""), ["edited.sh", "plain", "written.sh"]);
        assert_eq!(
            ["edited.sh", "plain", "written.sh"].map(|path| files.is_executable(path)),
            [true, false, true]
        );
    }

    #[test]
    fn absent_unreadable_and_too_big_are_told_apart() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repo::create(folder.path(), &Env::default()).unwrap();
        let files = tree(&repo, &[("lost", "gone"), ("big", "12345"), ("damaged/x", "y")]);
        for id in ["lost", "damaged"].map(|path| files.id(path).unwrap()) {
            std::fs::remove_file(folder.path().join(format!(".git/objects/{}/{}", &id[..2], &id[2..])))
                .unwrap();
        }
        // Opened again, so that no cache holds the objects.
        let reopened = Repo::discover(folder.path(), &Env::default()).unwrap().unwrap();
        let files = reopened.snapshot_of_tree(files.tree.id()).unwrap();
        for absent in ["nothing", "big/below", "", "damaged"] {
            assert_eq!(files.bytes(absent), Ok(None), "{absent}");
        }
        assert!(matches!(files.bytes("lost"), Err(ReadError::Unreadable { .. })));
        assert!(matches!(files.read("big", 4), Err(ReadError::TooBig { .. })));
        assert!(reopened.check_intact().is_ok());
        assert!(files.list("damaged").is_empty());
        assert!(reopened.check_intact().is_err());
    }
}
