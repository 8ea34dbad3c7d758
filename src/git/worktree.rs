//! Moving the branch, and the work tree after it, around whatever a person has not committed.

use std::fs;
use std::io::Write;

use anyhow::{Context, Result, bail};
use git2::Oid;

use super::Repo;
use super::program::TIME_LIMIT;
use super::status::{Edit, Edits};
use crate::cause::Cause;
use crate::chaos;
use crate::error::Error;
use crate::lab::files::Files;

/// Names the move that is under way, so that the next process can finish it.
const MOVING: &str = "moving";

impl Repo {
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
            edits.entry(path.clone()).or_insert(Edit { is_on_disk: true, ..Edit::default() });
        }
        Ok(edits)
    }

    /// Finishes a move that was cut short after the branch had moved.
    pub(super) async fn repair(&self) -> Result<()> {
        let Some(head) = self.head()?.filter(|_| !self.has_switched()) else { return Ok(()) };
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
            let (changed, index) = (before.diff(&after)?, self.staged_ids()?);
            let mut edits = self.with_ignored(self.edits(&changed)?, from, &changed)?;
            for (path, edit) in &mut edits {
                let staged = index.get(path).cloned();
                if staged == before.id(path) || staged == after.id(path) {
                    edit.is_staged = false;
                }
                let wanted = after.bytes(path)?.unwrap_or_default();
                // Missing, whole or half written: each is how a killed `git restore` leaves a file.
                if fs::read(self.root.join(path)).map_or(true, |bytes| wanted.starts_with(&bytes)) {
                    edit.is_on_disk = false;
                }
            }
            edits.retain(|_, edit| edit.is_staged || edit.is_on_disk);
            let is_open = |path: &String| after.exists(path) || index.contains_key(path);
            self.update_work_tree(head, changed.into_iter().filter(is_open).collect(), &edits).await?;
            tracing::info!("finished updating the work tree after a wake that was killed");
        }
        if note.is_some() {
            fs::remove_file(self.private_path(MOVING))?;
        }
        Ok(())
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
        let (changed, index) = (before.diff(&self.snapshot(Some(head))?)?, self.staged_ids()?);
        Ok(parent.filter(|_| {
            !changed.is_empty() && changed.iter().all(|path| index.get(path) == before.id(path).as_ref())
        }))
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
        kept.retain(|path| edits.get(path).is_some_and(|edit| !edit.is_staged));
        self.restore(to, &["--staged"], &kept).await?;
        self.restore(to, &["--staged", "--worktree"], &clean).await
    }

    async fn restore(&self, source: Oid, places: &[&str], paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let source = format!("--source={source}");
        // In a sparse checkout, git would otherwise refuse the paths that are left out of it.
        let mut args = vec!["--literal-pathspecs", "restore", &source, "--ignore-skip-worktree-bits"];
        args.extend(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        args.extend(places);
        if let Err(output) = self.invocation(&args, paths.join("\0").as_bytes())?.run(TIME_LIMIT).await? {
            bail!(Error::external(
                Cause::Worktree,
                format!("the commit landed, but the work tree could not be updated: {output}"),
                "fix that, and the next run finishes the update",
            ));
        }
        Ok(())
    }
}
