//! Running the system `git`.

use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use tokio::process::Command;
use tracing::Instrument;

use super::Repo;
use crate::error::Error;
use crate::text::{self, re};

/// Long enough for a first push, and short enough that a landing ends within its lease.
pub const TIME_LIMIT: Duration = Duration::from_secs(240);
/// Set inside git hooks, where they would point our `git` at another repository.
const LOCATING_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

impl Repo {
    /// Lets git pack its loose objects if they are many, as it would after a fetch or a commit of its own.
    pub async fn collect_garbage(&self) {
        // It only saves space, and git reports a failure of its own the next time that a person runs it.
        _ = self.run(&["gc", "--auto", "--quiet"], TIME_LIMIT).await;
    }

    /// The inner error is what `git` said when it failed.
    pub(super) async fn run(&self, args: &[&str], limit: Duration) -> Result<Result<(), String>> {
        self.run_untraced(args, limit).instrument(tracing::debug_span!("git", command = args.join(" "))).await
    }

    async fn run_untraced(&self, args: &[&str], limit: Duration) -> Result<Result<(), String>> {
        // A file, not a pipe: nobody reads while we wait, and a full pipe would stall git.
        let mut stderr = tempfile::tempfile_in(self.git.path()).or_else(|_| tempfile::tempfile())?;
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.root).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        for name in self.env.withheld_from_git().iter().map(String::as_str).chain(LOCATING_VARIABLES) {
            command.env_remove(name);
        }
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?)
            .spawn()
            .map_err(|error| {
                Error::usage(format!("cannot run `git`: {error}"), "install git 2.26 or newer, on the PATH")
            })?;
        let Ok(status) = tokio::time::timeout(limit, child.wait()).await else {
            child.kill().await?;
            return Ok(Err(format!("no answer in {} s", limit.as_secs())));
        };
        let mut output = Vec::new();
        stderr.rewind()?;
        stderr.read_to_end(&mut output)?;
        let output = String::from_utf8_lossy(&output);
        let is_noise =
            re!(r"^(?:hint:|To |error: failed to push|error: atomic push|error:$)|-> refs/unstuck/probe");
        let lines = output.lines().map(|line| line.trim_start_matches("remote:").trim());
        let lines: Vec<&str> = lines.filter(|line| !is_noise.is_match(line)).collect();
        Ok(if status?.success() { Ok(()) } else { Err(self.env.scrub(&text::one_line(&lines.join(" ")))) })
    }
}
