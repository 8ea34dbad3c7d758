//! Committing a person's word. Such a commit has no trailers, and waits for the next run to be pushed.

use anyhow::{Result, bail};

use super::Lab;
use super::books::tally_at;
use crate::error::Error;
use crate::git::{Author, Oid};
use crate::lab::files::{Changes, Files};
use crate::lab::problem;
use crate::lab::record::sanitize_commit_text;
use crate::lab::tally::{self, Tally};
use crate::text;

impl Lab {
    /// Commits these changes and no others.
    pub fn commit(&self, changes: &Changes, subject: &str) -> Result<Oid> {
        self.repo.branch()?;
        let _turn = self.repo.lock_checkout()?;
        let uncommitted = self.repo.uncommitted()?;
        if let Some(path) = changes.paths().find(|path| uncommitted.iter().any(|edited| edited == path)) {
            bail!(Error::usage(
                format!("{path} has uncommitted edits"),
                "commit or discard them, then try again"
            ));
        }
        let head = self.repo.head()?;
        let base = self.repo.snapshot(head)?;
        let files = base.with(&changes.resolve(&base)?)?;
        let message = self.env.scrub(&format!("{}\n", text::clip(&sanitize_commit_text(subject), 140)));
        let commit = self.repo.commit(&files, head, &message, Author::Person, self.env.now()?)?;
        self.repo.move_branch(head, commit, None)?;
        Ok(commit)
    }

    /// Adds the tally to the files that set a lab up. Blocks are carried over to those files, since new agents
    /// and a new config would otherwise resume every blocked problem.
    pub fn carry_tally(&self, changes: &mut Changes) -> Result<()> {
        let head = self.repo.head()?;
        let base = self.repo.snapshot(head)?;
        let mut tally = head.map_or(Ok(Tally::default()), |head| tally_at(&self.repo, head))?;
        let files = base.with(&changes.resolve(&base)?)?;
        for (slug, account) in &mut tally.problems {
            let standing = account
                .block
                .as_mut()
                .filter(|block| !base.exists(tally::PATH) || block.inputs == problem::inputs(&base, slug));
            standing.into_iter().for_each(|block| block.inputs = problem::inputs(&files, slug));
        }
        if Tally::read(&base).as_ref() != Some(&tally) {
            changes.write(tally::PATH, tally.render()?);
        }
        Ok(())
    }
}
