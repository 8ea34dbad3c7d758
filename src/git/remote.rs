//! Fetching and pushing, through the system `git`.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use git2::Oid;
use wait_timeout::ChildExt;

use super::Repo;
use crate::error::Fault;
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Set inside git hooks, where they would point our `git` at another repository.
const LOCATING_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// The remote branch that the current branch follows.
pub struct Upstream {
    remote: String,
    branch: String,
}

impl Upstream {
    fn tracking(&self) -> String {
        format!("refs/remotes/{self}")
    }
}

impl std::fmt::Display for Upstream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.remote, self.branch.trim_start_matches("refs/heads/"))
    }
}

pub enum Pushed {
    Done,
    /// The remote branch has commits that the pushed one lacks.
    Behind,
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

    /// The remote branch's tip, or `None` if it has not been pushed yet.
    pub fn fetch(&self, upstream: &Upstream) -> Result<Option<Oid>> {
        self.fetch_with(upstream, &[])
    }

    /// This repository with all its history. It is opened anew, since git2 reads where a shallow one ends only once.
    pub fn deepened(&self, upstream: &Upstream) -> Result<Self> {
        self.fetch_with(upstream, &["--unshallow"])?;
        Ok(Self { git: git2::Repository::open(&self.root)?, root: self.root.clone() })
    }

    fn fetch_with(&self, upstream: &Upstream, options: &[&str]) -> Result<Option<Oid>> {
        let refspec = format!("+{}:{}", upstream.branch, upstream.tracking());
        match self.run(
            &[&["fetch", "--quiet", "--no-tags"], options, &["--", &upstream.remote, &refspec]].concat(),
        )? {
            Ok(()) => Ok(self.remote_tip(upstream)),
            Err(said) if said.contains("couldn't find remote ref") && self.remote_tip(upstream).is_none() => {
                Ok(None)
            }
            Err(said) => bail!(Fault::outside(
                "remote",
                format!("cannot fetch {upstream}: {said}"),
                "check the remote's address and your access with `git fetch`",
            )),
        }
    }

    pub fn push(&self, upstream: &Upstream, commit: Oid) -> Result<Pushed> {
        let refspec = format!("{commit}:{}", upstream.branch);
        let moved = ["fetch first", "non-fast-forward", "cannot lock ref", "incorrect old value"];
        match self.run(&["push", "--quiet", "--", &upstream.remote, &refspec])? {
            Ok(()) => Ok(Pushed::Done),
            Err(said) if moved.iter().any(|sign| said.contains(sign)) => Ok(Pushed::Behind),
            Err(said) => bail!(Fault::outside(
                "remote",
                format!("cannot push to {upstream}: {said}"),
                "the work is committed here, and the next run pushes it; check your right to push",
            )),
        }
    }

    /// Runs `git`. The inner error is what it said when it failed.
    pub(super) fn run(&self, args: &[&str]) -> Result<Result<(), String>> {
        // A file, not a pipe: nobody reads while we wait, and a full pipe would stall git.
        let mut stderr = tempfile::tempfile_in(self.git.path())?;
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.root).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?)
            .spawn()
            .map_err(|error| {
                Fault::usage(format!("cannot run `git`: {error}"), "install git 2.26 or newer, on the PATH")
            })?;
        let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
            child.kill()?;
            child.wait()?;
            return Ok(Err(format!("no answer in {} minutes", TIME_LIMIT.as_secs() / 60)));
        };
        let mut said = Vec::new();
        stderr.rewind()?;
        stderr.read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said);
        let lines: Vec<&str> = said.lines().filter(|line| !line.starts_with("hint:")).collect();
        Ok(if status.success() { Ok(()) } else { Err(text::one_line(&lines.join(" "))) })
    }
}
