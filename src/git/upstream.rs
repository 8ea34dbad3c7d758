//! Which branch of which remote the lab's branch is pushed to.

use anyhow::{Result, bail};
use git2::Oid;

use super::Repo;
use super::repo::short_name;
use crate::error::Error;

/// The remote branch that the lab's branch follows.
pub struct Upstream {
    pub(super) remote: String,
    /// The full name.
    pub(super) branch: String,
}

impl Upstream {
    pub fn remote(&self) -> &str {
        &self.remote
    }

    pub(super) fn tracking(&self) -> String {
        format!("refs/remotes/{self}")
    }

    pub(super) fn control(&self) -> String {
        format!("refs/unstuck-remotes/{}/control", self.remote)
    }
}

impl std::fmt::Display for Upstream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.remote, short_name(&self.branch))
    }
}

impl Repo {
    /// Where commits are pushed. It fails unless the lab's branch is checked out.
    pub fn upstream(&self) -> Result<Option<Upstream>> {
        self.branch()?;
        Ok(self.upstream_of_own_branch())
    }

    /// The same, whatever is checked out now.
    pub fn upstream_of_own_branch(&self) -> Option<Upstream> {
        self.followed().filter(|upstream| Some(&upstream.branch) == self.own_branch.as_ref())
    }

    /// Fails on a branch that follows one of another name, as `git switch -c private origin/main` makes. Its
    /// author has not put its commits on the lab's branch, so they must not be pushed there.
    pub fn check_follows_own_name(&self) -> Result<()> {
        let branch = self.branch()?;
        let Some(upstream) = self.followed().filter(|upstream| upstream.branch != branch) else {
            return Ok(());
        };
        let (own, theirs) = (short_name(&branch), short_name(&upstream.branch));
        bail!(Error::usage(
            format!("the branch `{own}` follows {upstream}, which has another name, so it is not pushed"),
            format!(
                "run `git switch {theirs}`, or `git branch -m {theirs}` if this is the lab's branch, \
                 or pass `--no-push` to keep the work here"
            ),
        ))
    }

    /// The configured upstream, or else the branch of the same name if `origin` has one.
    fn followed(&self) -> Option<Upstream> {
        let (branch, config) = (self.own_branch.clone()?, self.git.config().ok()?);
        let setting = |key| config.get_string(&format!("branch.{}.{key}", short_name(&branch)));
        if let (Ok(remote), Ok(branch)) = (setting("remote"), setting("merge")) {
            return self.git.find_remote(&remote).is_ok().then_some(Upstream { remote, branch });
        }
        let origin = Upstream { remote: "origin".into(), branch };
        self.remote_tip(&origin).is_some().then_some(origin)
    }

    pub fn address(&self, upstream: &Upstream) -> Option<String> {
        Some(String::from_utf8_lossy(self.git.find_remote(&upstream.remote).ok()?.url_bytes()).into_owned())
    }

    pub fn has_remote(&self) -> bool {
        self.git.remotes().is_ok_and(|remotes| !remotes.is_empty())
    }

    /// Where the remote branch was last seen.
    pub fn remote_tip(&self, upstream: &Upstream) -> Option<Oid> {
        self.git.refname_to_id(&upstream.tracking()).ok()
    }
}
