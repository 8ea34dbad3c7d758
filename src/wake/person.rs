//! Committing what a person asked for. Such a commit is not a wake's, and waits for the next run to be pushed.

use anyhow::{Result, bail};

use super::lab::Lab;
use super::tally_store::tally_at;
use crate::error::Error;
use crate::git::Author;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem;
use crate::lab::record::sanitize_commit_text;
use crate::lab::tally::{self, Tally};
use crate::text;

impl Lab {
    /// Commits these changes and no others.
    pub async fn commit(&self, changes: &Changes, subject: &str) -> Result<()> {
        self.commit_all(&[(changes, subject)]).await
    }

    /// Makes one commit for each of these changes and subjects. The branch gets all of them, or none.
    pub async fn commit_all(&self, commits: &[(&Changes, &str)]) -> Result<()> {
        self.repo.branch()?;
        let _lock = self.repo.lock_checkout().await?;
        let uncommitted = self.repo.uncommitted()?;
        let mut paths = commits.iter().flat_map(|(changes, _)| changes.paths());
        if let Some(path) = paths.find(|path| uncommitted.iter().any(|edited| edited == path)) {
            bail!(Error::usage(
                format!("{path} has uncommitted edits"),
                "commit or discard them, then try again"
            ));
        }
        let head = self.repo.head()?;
        let mut tip = head;
        for (changes, subject) in commits {
            let files = self.repo.snapshot(tip)?.with_converted(changes)?;
            let mut message =
                self.env.scrub(&format!("{}\n", text::clip(&sanitize_commit_text(subject), 140)));
            if !self.request_trailers.is_empty() {
                message += &format!("\n{}", self.request_trailers);
            }
            let commit = self.repo.commit(&files, tip, &message, Author::Person, self.env.now()?)?;
            tip = Some(self.repo.signed(commit, Author::Person).await?);
        }
        match tip {
            Some(tip) => self.repo.move_branch(head, tip, None).await,
            None => Ok(()),
        }
    }

    /// Adds the tally to the files that set a lab up. Blocks are carried over to those files, since new agents
    /// and a new config would otherwise resume every blocked problem.
    pub fn carry_tally(&self, changes: &mut Changes) -> Result<()> {
        let head = self.repo.head()?;
        let base = self.repo.snapshot(head)?;
        let mut tally = head.map_or(Ok(Tally::default()), |head| tally_at(&self.repo, head))?;
        let files = base.with(changes)?;
        for (slug, account) in &mut tally.problems {
            if let Some(block) = &mut account.block
                && (!base.exists(tally::PATH) || block.inputs == problem::inputs(&base, slug))
            {
                block.inputs = problem::inputs(&files, slug);
            }
        }
        if Tally::read(&base).ok().flatten().as_ref() != Some(&tally) {
            changes.write(tally::PATH, tally.render()?);
        }
        Ok(())
    }
}
