//! Moving the branch, and the work tree after it, around whatever a person has not committed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use git2::{Oid, Status, StatusOptions};

use super::Repo;
use super::program::TIME_LIMIT;
use crate::cause::Cause;
use crate::chaos;
use crate::error::Error;
use crate::lab::files::Files;

/// Names the move that is under way, so that the next process can finish it.
const MOVING: &str = "moving";
const STAGED: Status = Status::INDEX_NEW
    .union(Status::INDEX_MODIFIED)
    .union(Status::INDEX_DELETED)
    .union(Status::INDEX_TYPECHANGE);

type Edits = BTreeMap<String, Status>;

impl Repo {
    /// The paths with uncommitted edits, new files included. An editor's scratch files do not count.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        self.uncommitted_in(&[])
    }

    /// Those at or below some paths, or all if none is given. A folder's path must end in `/`, or libgit2 walks
    /// `a/` and `a-b/` in the wrong order.
    pub fn uncommitted_in(&self, paths: &[String]) -> Result<Vec<String>> {
        let is_scratch = |path: &str| {
            path.rsplit('/').next().is_some_and(|name| name.starts_with(['.', '#']) || name.ends_with('~'))
        };
        let edits =
            self.edits(paths)?.into_iter().filter(|(path, status)| !(status.is_wt_new() && is_scratch(path)));
        Ok(edits.map(|(path, _)| path).collect())
    }

    /// Reads the index into libgit2's cache. If that fails, whatever needs the index reports it.
    pub fn load_index(&self) {
        _ = self.git.index();
    }

    pub fn names_on_disk(&self, folder: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn tracked(&self) -> Vec<PathBuf> {
        let (root, index) = (self.root.canonicalize().unwrap_or_default(), self.git.index());
        index
            .iter()
            .flat_map(|index| index.iter())
            .map(|entry| root.join(&*String::from_utf8_lossy(&entry.path)))
            .collect()
    }

    /// The edits to these paths, or to all if none is given.
    fn edits(&self, paths: &[String]) -> Result<Edits> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
        for path in paths {
            options.pathspec(path.as_str()).disable_pathspec_match(true);
        }
        let statuses = self.git.statuses(Some(&mut options)).context("cannot read the work tree")?;
        Ok(statuses
            .iter()
            .map(|entry| (String::from_utf8_lossy(entry.path_bytes()).into(), entry.status()))
            .collect())
    }

    /// Moves the branch from `from` to `to`, and with it this checkout's own control ref if one is given.
    /// A file with uncommitted edits stays as the person left it.
    pub async fn move_branch(&self, from: Option<Oid>, to: Oid, control: Option<Oid>) -> Result<()> {
        let changed = self.snapshot(from)?.diff(&self.snapshot(Some(to))?)?;
        let edits = self.with_ignored(self.edits(&changed)?, from, &changed)?;
        let (branch, note) = (self.branch()?, self.private_path(MOVING));
        let ids = [from, Some(to), control].map(|id| id.map(|id| id.to_string()).unwrap_or_default());
        let write =
            |mut file: fs::File| file.write_all(ids.join("\n").as_bytes()).and_then(|()| file.sync_data());
        fs::File::create(&note)
            .and_then(write)
            .with_context(|| format!("cannot write {}", note.display()))?;
        match from {
            Some(from) => self.git.reference_matching(&branch, to, true, from, "unstuck"),
            None => self.git.reference(&branch, to, false, "unstuck"),
        }
        .with_context(|| format!("cannot move {branch} to the new commit {to}"))?;
        chaos::point("branch-moved");
        if control.is_some() {
            self.set_control(None, control)?;
        }
        self.update_work_tree(to, changed, &edits).await?;
        chaos::point("tree-filled");
        Ok(fs::remove_file(note)?)
    }

    /// A file that git is told to ignore is still somebody's.
    fn with_ignored(&self, mut edits: Edits, from: Option<Oid>, changed: &[String]) -> Result<Edits> {
        let before = self.snapshot(from)?;
        let is_file =
            |path: &String| self.root.join(path).symlink_metadata().is_ok_and(|about| about.is_file());
        for path in changed.iter().filter(|path| !before.exists(path) && is_file(path)) {
            edits.entry(path.clone()).or_insert(Status::IGNORED);
        }
        Ok(edits)
    }

    /// Finishes a move that was cut short after the branch had moved.
    pub(super) async fn repair(&self) -> Result<()> {
        let Some(head) = self.head()? else { return Ok(()) };
        let note = fs::read_to_string(self.private_path(MOVING)).ok();
        let ids: Vec<Option<Oid>> = (note.iter().flat_map(|note| note.split('\n')))
            .map(|id| id.parse().ok().filter(|_| !id.is_empty()))
            .collect();
        let from = match ids[..] {
            [from, Some(to), control] if self.contains(head, to) => {
                if control.is_some() {
                    self.set_control(None, control)?;
                }
                (to == head).then_some(from)
            }
            _ => self.unfinished_move(head)?.map(Some),
        };
        if let Some(from) = from {
            let (before, after) = (self.snapshot(from)?, self.snapshot(Some(head))?);
            let (changed, index) = (before.diff(&after)?, self.index()?);
            let mut edits = self.with_ignored(self.edits(&changed)?, from, &changed)?;
            for (path, status) in &mut edits {
                let staged = index(path);
                if staged == before.id(path) || staged == after.id(path) {
                    status.remove(STAGED);
                }
                let wanted = after.bytes(path)?.unwrap_or_default();
                // Missing, whole or half written: each is how a killed `git restore` leaves a file.
                if fs::read(self.root.join(path)).map_or(true, |bytes| wanted.starts_with(&bytes)) {
                    *status &= STAGED;
                }
            }
            edits.retain(|_, status| !status.is_empty());
            let is_open = |path: &String| after.exists(path) || index(path).is_some();
            self.update_work_tree(head, changed.into_iter().filter(is_open).collect(), &edits).await?;
            tracing::info!("finished updating the work tree after a wake that was killed");
        }
        if note.is_some() {
            fs::remove_file(self.private_path(MOVING))?;
        }
        Ok(())
    }

    /// The id of what is staged at a path.
    fn index(&self) -> Result<impl Fn(&str) -> Option<String>> {
        let mut index = self.git.index()?;
        index.read(false)?;
        Ok(move |path: &str| index.get_path(Path::new(path), 0).map(|entry| entry.id.to_string()))
    }

    /// The parent of a wake's commit, if none of that commit has reached the index: a move that left no note.
    /// An index that was written after the branch moved is a person's doing, such as a staged revert.
    fn unfinished_move(&self, head: Oid) -> Result<Option<Oid>> {
        let is_wake = self.log(head)?.flatten().next().is_some_and(|commit| commit.record().is_some());
        let written =
            |path: &str| self.git.path().join(path).metadata().and_then(|about| about.modified()).ok();
        let moved = self.branch().ok().and_then(|branch| written(&branch));
        let parent = self
            .git
            .find_commit(head)?
            .parent_id(0)
            .ok()
            .filter(|_| is_wake && moved.is_some() && written("index") <= moved);
        let Some(before) = parent.and_then(|parent| self.snapshot(Some(parent)).ok()) else {
            return Ok(None);
        };
        let (changed, index) = (before.diff(&self.snapshot(Some(head))?)?, self.index()?);
        Ok(parent
            .filter(|_| !changed.is_empty() && changed.iter().all(|path| index(path) == before.id(path))))
    }

    async fn update_work_tree(&self, to: Oid, changed: Vec<String>, edits: &Edits) -> Result<()> {
        let (mut kept, clean): (Vec<String>, Vec<String>) =
            changed.into_iter().partition(|path| edits.contains_key(path));
        for path in &kept {
            tracing::warn!(
                "{path} has uncommitted edits and was left as it is; see `git diff` before you commit it, \
                 or you will undo the change that just landed"
            );
        }
        kept.retain(|path| edits.get(path).is_some_and(|status| !status.intersects(STAGED)));
        self.restore(to, &["--staged"], &kept).await?;
        self.restore(to, &["--staged", "--worktree"], &clean).await
    }

    async fn restore(&self, source: Oid, places: &[&str], paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let mut list = tempfile::NamedTempFile::new_in(self.git.path())?;
        list.write_all(paths.join("\0").as_bytes())?;
        let (source, list) =
            (format!("--source={source}"), format!("--pathspec-from-file={}", list.path().display()));
        let args =
            [&["--literal-pathspecs", "restore", &source, &list, "--pathspec-file-nul"], places].concat();
        if let Err(output) = self.run(&args, TIME_LIMIT).await? {
            bail!(Error::external(
                Cause::Worktree,
                format!("the commit landed, but the work tree could not be updated: {output}"),
                "fix that, and the next run finishes the update",
            ));
        }
        Ok(())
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
