//! Moving the branch, and the work tree after it, around whatever a person has not committed.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, bail};
use git2::{Oid, Status, StatusOptions};

use super::Repo;
use crate::error::Fault;
use crate::lab::files::Files;
use crate::progress;

impl Repo {
    /// The paths with uncommitted edits, new files included. An editor's scratch files do not count.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let is_scratch = |path: &str| {
            path.rsplit('/').next().is_some_and(|name| name.starts_with(['.', '#']) || name.ends_with('~'))
        };
        let edits =
            self.edits()?.into_iter().filter(|(path, status)| !(status.is_wt_new() && is_scratch(path)));
        Ok(edits.map(|(path, _)| path).collect())
    }

    fn edits(&self) -> Result<BTreeMap<String, Status>> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
        let statuses = self.git.statuses(Some(&mut options)).context("cannot read the work tree")?;
        Ok(statuses
            .iter()
            .map(|entry| (String::from_utf8_lossy(entry.path_bytes()).into(), entry.status()))
            .collect())
    }

    /// Moves the branch from `from` to `to`. A file with uncommitted edits stays as the person left it.
    pub fn advance(&self, from: Option<Oid>, to: Oid) -> Result<()> {
        let (mut edits, before) = (self.edits()?, self.snapshot(from)?);
        let changed = before.diff(&self.snapshot(Some(to))?)?;
        // A file that git is told to ignore is still somebody's.
        let is_file =
            |path: &String| self.root.join(path).symlink_metadata().is_ok_and(|about| about.is_file());
        for path in changed.iter().filter(|path| !before.exists(path) && is_file(path)) {
            edits.entry(path.clone()).or_insert(Status::IGNORED);
        }
        let branch = self.branch()?;
        match from {
            Some(from) => self.git.reference_matching(&branch, to, true, from, "unstuck"),
            None => self.git.reference(&branch, to, false, "unstuck"),
        }
        .with_context(|| format!("cannot move {branch} to the new commit {to}"))?;

        let (mut kept, clean): (Vec<String>, Vec<String>) =
            changed.into_iter().partition(|path| edits.contains_key(path));
        for path in &kept {
            progress::warn(format!(
                "{path} has uncommitted edits and was left as it is; see `git diff` before you commit it, \
                 or you will undo the change that just landed"
            ));
        }
        let staged =
            Status::INDEX_NEW | Status::INDEX_MODIFIED | Status::INDEX_DELETED | Status::INDEX_TYPECHANGE;
        kept.retain(|path| edits.get(path).is_some_and(|status| !status.intersects(staged)));
        self.restore(to, &["--staged"], &kept)?;
        self.restore(to, &["--staged", "--worktree"], &clean)
    }

    fn restore(&self, source: Oid, places: &[&str], paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let mut list = tempfile::NamedTempFile::new_in(self.git.path())?;
        list.write_all(paths.join("\0").as_bytes())?;
        let (source, list) =
            (format!("--source={source}"), format!("--pathspec-from-file={}", list.path().display()));
        let args =
            [&["--literal-pathspecs", "restore", &source, &list, "--pathspec-file-nul"], places].concat();
        if let Err(said) = self.run(&args)? {
            bail!(Fault::outside(
                "worktree",
                format!("the commit landed, but the work tree could not be updated: {said}"),
                "fix that, then `git restore --staged --worktree --source=HEAD` the files that the commit changed",
            ));
        }
        Ok(())
    }
}
