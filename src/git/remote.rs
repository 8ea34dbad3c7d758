//! Fetching and pushing, through the system `git`.

use std::time::Duration;

use anyhow::{Result, bail};
use git2::Oid;

use super::Repo;
use super::program::TIME_LIMIT;
use crate::cause::Cause;
use crate::error::Error;
use crate::text::re;

const CONTROL: &str = "refs/unstuck/control";
const PUSH: [&str; 4] = ["push", "--quiet", "--atomic", "--no-follow-tags"];

/// The remote branch that the current branch follows.
pub struct Upstream {
    remote: String,
    branch: String,
}

impl Upstream {
    pub fn remote(&self) -> &str {
        &self.remote
    }

    fn tracking(&self) -> String {
        format!("refs/remotes/{self}")
    }

    fn control(&self) -> String {
        format!("refs/unstuck-remotes/{}/control", self.remote)
    }
}

impl std::fmt::Display for Upstream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.remote, self.branch.trim_start_matches("refs/heads/"))
    }
}

impl Repo {
    /// The configured upstream, or else the branch of the same name if `origin` has one.
    pub fn upstream(&self) -> Result<Option<Upstream>> {
        let branch = self.branch()?;
        let config = self.git.config()?;
        let setting =
            |key| config.get_string(&format!("branch.{}.{key}", branch.trim_start_matches("refs/heads/")));
        if let (Ok(remote), Ok(branch)) = (setting("remote"), setting("merge")) {
            return Ok(self.git.find_remote(&remote).is_ok().then_some(Upstream { remote, branch }));
        }
        let origin = Upstream { remote: "origin".into(), branch };
        Ok(self.remote_tip(&origin).is_some().then_some(origin))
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

    /// Where the remote branch was seen before that, newest first.
    pub fn earlier_remote_tips(&self, upstream: &Upstream) -> Vec<Oid> {
        let log = self.git.reflog(&upstream.tracking());
        log.map(|log| log.iter().take(5).map(|entry| entry.id_old()).filter(|id| !id.is_zero()).collect())
            .unwrap_or_default()
    }

    /// Fetches the branch and the control ref. Gives the branch's tip, or `None` if it has not been pushed yet.
    pub async fn fetch(&self, upstream: &Upstream) -> Result<Option<Oid>> {
        self.fetch_with(upstream, &[], TIME_LIMIT).await
    }

    /// A fetch for a person who is waiting at a terminal.
    pub async fn quick_fetch(&self, upstream: &Upstream) -> Result<Option<Oid>> {
        self.fetch_with(upstream, &[], Duration::from_secs(10)).await
    }

    /// This repository with all its history. It is opened anew, since git2 reads where a shallow one ends only once.
    pub async fn with_full_history(&self, upstream: &Upstream) -> Result<Self> {
        self.fetch_with(upstream, &["--unshallow"], TIME_LIMIT).await?;
        Ok(Self::new(git2::Repository::open(&self.root)?, self.root.clone(), &self.env))
    }

    async fn fetch_with(
        &self,
        upstream: &Upstream,
        options: &[&str],
        limit: Duration,
    ) -> Result<Option<Oid>> {
        let branch = format!("+{}:{}", upstream.branch, upstream.tracking());
        // A pattern, so that it is no error if the remote has no control ref yet.
        let control = format!("+{CONTROL}*:{}*", upstream.control());
        let refs = ["--", &upstream.remote, &branch, &control];
        match self
            .run(&[&["fetch", "--quiet", "--no-tags", "--prune"], options, &refs].concat(), limit)
            .await?
        {
            Ok(()) => Ok(self.remote_tip(upstream)),
            Err(output)
                if output.contains("couldn't find remote ref") && self.remote_tip(upstream).is_none() =>
            {
                Ok(None)
            }
            Err(output) => bail!(Error::external(
                Cause::Remote,
                format!("cannot fetch {upstream}: {output}"),
                "check the remote's address and your access with `git fetch`",
            )),
        }
    }

    /// The control ref's commit: the remote's as it was last seen, or this checkout's own.
    pub fn control(&self, upstream: Option<&Upstream>) -> Option<Oid> {
        self.git.refname_to_id(&upstream.map_or(CONTROL.into(), Upstream::control)).ok()
    }

    pub fn set_control(&self, upstream: Option<&Upstream>, to: Option<Oid>) -> Result<()> {
        let name = upstream.map_or(CONTROL.into(), Upstream::control);
        match to {
            Some(to) => drop(self.git.reference(&name, to, true, "unstuck")?),
            None => self.git.find_reference(&name)?.delete()?,
        }
        Ok(())
    }

    /// Moves the control ref from `old` to `new` and the branch forward to `tip`: both, or neither.
    /// The inner error is what git said.
    pub async fn push(
        &self,
        upstream: &Upstream,
        old: Option<Oid>,
        new: Oid,
        tip: Option<Oid>,
    ) -> Result<Result<(), String>> {
        let lease =
            format!("--force-with-lease={CONTROL}:{}", old.map(|old| old.to_string()).unwrap_or_default());
        let (control, branch) =
            (format!("{new}:{CONTROL}"), tip.map(|tip| format!("{tip}:{}", upstream.branch)));
        let mut args = [&PUSH[..], &[&lease, "--", &upstream.remote, &control]].concat();
        args.extend(branch.as_deref());
        self.run(&args, TIME_LIMIT).await
    }

    /// What the remote has against `commit` as the branch's next one, found without moving the branch.
    ///
    /// A dry run would not reach the server's rules. So the commit is really pushed, but atomically with two refs
    /// that cannot both exist: the rules are asked first, and then the transaction fails whatever they said.
    pub async fn probe_branch_protection(&self, upstream: &Upstream, commit: Oid) -> Result<Option<String>> {
        let refs = [&upstream.branch, "refs/unstuck/probe", "refs/unstuck/probe/x"]
            .map(|to| format!("{commit}:{to}"));
        let args = [&PUSH[..], &["--", &upstream.remote], &refs.each_ref().map(String::as_str)].concat();
        let refusal =
            re!(r"(?i)declined|denied|protected|not allowed|prohibited|rule violation|checked out|forbidden");
        Ok(self.run(&args, TIME_LIMIT).await?.err().filter(|output| refusal.is_match(output)))
    }

    /// Why a push would not even be let in, if it would not.
    pub async fn dry_run_push(&self, upstream: &Upstream, commit: Oid) -> Result<Option<String>> {
        let refspec = format!("{commit}:refs/unstuck/probe");
        Ok(self
            .run(&[&PUSH[..], &["--dry-run", "--", &upstream.remote, &refspec]].concat(), TIME_LIMIT)
            .await?
            .err())
    }
}
