//! Finding out, before anything is paid for, whether the remote would accept a wake's commit.

use anyhow::{Result, bail};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, ready};

use super::lab::Lab;
use crate::cause::Cause;
use crate::error::Error;
use crate::git::{Author, Oid, Upstream};

/// The check takes as long as a real push. So it can be started early, to run while the wake does other things.
pub struct BranchProbe<'a>(LocalBoxFuture<'a, Result<()>>);

impl<'a> BranchProbe<'a> {
    /// Nothing happens until it is started or finished. With no remote there is nothing to check.
    pub fn new(lab: &'a Lab, upstream: Option<&'a Upstream>, tip: Oid) -> Self {
        Self(match upstream {
            Some(upstream) => check_branch_is_unprotected(lab, upstream, tip).boxed_local(),
            None => ready(Ok(())).boxed_local(),
        })
    }

    /// Starts `git`, and does not wait for it.
    pub fn start(&mut self) {
        if let Some(result) = (&mut self.0).now_or_never() {
            self.0 = ready(result).boxed_local();
        }
    }

    pub async fn finish(self) -> Result<()> {
        self.0.await
    }
}

/// A token that may write the control ref may still be barred from the branch.
async fn check_branch_is_unprotected(lab: &Lab, upstream: &Upstream, tip: Oid) -> Result<()> {
    let files = lab.repo.snapshot(Some(tip))?;
    let probe =
        lab.repo.commit(&files, Some(tip), "Try the right to push\n", Author::Engine, lab.env.now()?)?;
    // A rule may ask for signed commits.
    let probe = lab.repo.signed(probe, Author::Engine).await?;
    if let Some(refusal) = lab.repo.probe_branch_protection(upstream, probe).await? {
        bail!(Error::external(
            Cause::Remote,
            format!("{upstream} refuses this runner's pushes, so nothing was spent: {refusal}"),
            "lift the branch's protection, or allow this token to bypass it",
        ));
    }
    Ok(())
}
