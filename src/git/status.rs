//! What a person has not committed. The system `git` is asked, since libgit2 cannot read a split index, and takes
//! the files of a sparse checkout or of a filter such as LFS for edited ones.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Repo;

/// With more paths than this, it is quicker to ask about all and then choose.
const MAX_PATHS: usize = 200;

#[derive(Debug, Clone, Copy, Default)]
pub struct Edit {
    pub is_staged: bool,
    /// Whether the file on disk differs from the staged one.
    pub is_on_disk: bool,
    pub is_untracked: bool,
}

pub type Edits = BTreeMap<String, Edit>;

fn records(output: &[u8]) -> impl Iterator<Item = String> {
    output.split(|byte| *byte == 0).map(|record| String::from_utf8_lossy(record).into_owned())
}

impl Repo {
    /// The paths with uncommitted edits, new files included. An editor's scratch files do not count.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        self.uncommitted_in(&[])
    }

    /// Those at or below some paths, or all if none is given. A folder's path ends in `/`.
    pub fn uncommitted_in(&self, paths: &[String]) -> Result<Vec<String>> {
        let is_scratch = |path: &str| {
            path.rsplit('/').next().is_some_and(|name| name.starts_with(['.', '#']) || name.ends_with('~'))
        };
        let edits =
            self.edits(paths)?.into_iter().filter(|(path, edit)| !(edit.is_untracked && is_scratch(path)));
        Ok(edits.map(|(path, _)| path).collect())
    }

    pub fn names_on_disk(&self, folder: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn tracked(&self) -> Result<Vec<PathBuf>> {
        let root = self.root.canonicalize()?;
        Ok(self.staged_ids()?.keys().map(|path| root.join(path)).collect())
    }

    /// The id of what is staged at each path.
    pub(super) fn staged_ids(&self) -> Result<BTreeMap<String, String>> {
        let entry = |record: String| {
            let (about, path) = record.split_once('\t')?;
            Some((path.to_owned(), about.split(' ').nth(1)?.to_owned()))
        };
        Ok(records(&self.ask(&["ls-files", "--stage", "-z"], &[])?).filter_map(entry).collect())
    }

    /// The edits to these paths, or to all if none is given.
    pub(super) fn edits(&self, paths: &[String]) -> Result<Edits> {
        let mut args = vec!["--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "-z"];
        args.extend(["--no-renames", "--untracked-files=all", "--ignore-submodules", "--"]);
        if paths.len() <= MAX_PATHS {
            args.extend(paths.iter().map(String::as_str));
        }
        let asked: BTreeSet<&str> = paths.iter().map(String::as_str).collect();
        let is_asked = |path: &str| {
            let mut folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
            asked.is_empty() || asked.contains(path) || folders.any(|folder| asked.contains(folder))
        };
        let mut edits = Edits::new();
        for record in records(&self.ask(&args, &[]).context("cannot read the work tree")?) {
            let Some((&[in_index, on_disk, _], path)) =
                record.split_at_checked(3).map(|(code, path)| (code.as_bytes(), path))
            else {
                continue;
            };
            if is_asked(path) {
                let edit = edits.entry(path.to_owned()).or_default();
                edit.is_staged |= !matches!(in_index, b' ' | b'?');
                edit.is_on_disk |= on_disk != b' ';
                edit.is_untracked |= on_disk == b'?';
            }
        }
        Ok(edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::Env;
    use crate::git::Author;

    #[test]
    fn the_edits_in_some_paths_are_those_that_a_look_at_all_finds_there() {
        let names = ["a", "a-b", "a-c", "a.b", "a b", "a0", "Z", "ab", "a*", "я"];
        let paths: Vec<String> =
            names.iter().flat_map(|one| ["a", "a-b/a", "b"].map(|two| format!("p/{one}/{two}"))).collect();
        for seed in 0..40 {
            let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
            let repo = Repo::create(folder.path(), &Env::default()).unwrap();
            let mut files = crate::lab::changes::Changes::default();
            paths.iter().filter(|_| random.u8(..4) > 0).for_each(|path| files.write(path, ""));
            let files = repo.snapshot(None).unwrap().with(&files).unwrap();
            let commit =
                repo.commit(&files, None, "x", Author::Engine, time::OffsetDateTime::UNIX_EPOCH).unwrap();
            repo.git
                .reset(&repo.git.find_object(commit, None).unwrap(), git2::ResetType::Hard, None)
                .unwrap();
            for path in paths.iter().map(|path| repo.root.join(path)) {
                match random.u8(..12) {
                    0 => _ = fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, "x")),
                    1 => _ = fs::remove_file(path),
                    2 if seed % 2 == 0 => _ = fs::remove_dir_all(path.parent().unwrap()),
                    _ => {}
                }
            }
            for mut asked in [names.map(|name| format!("p/{name}/")).into(), paths.clone()] {
                asked.retain(|_| random.u8(..3) > 0);
                let mut wanted = repo.uncommitted().unwrap();
                wanted.retain(|path| {
                    asked.iter().any(|one| path == one || (one.ends_with('/') && path.starts_with(one)))
                });
                assert_eq!(repo.uncommitted_in(&asked).unwrap(), wanted, "seed {seed}: {asked:?}");
            }
        }
    }
}
