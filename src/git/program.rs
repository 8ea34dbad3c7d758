//! Running the system `git`.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracing::Instrument;

use super::Repo;
use super::open::LOCATING_VARIABLES;
use crate::error::Error;
use crate::text::{self, re};

/// Long enough for a first push, and short enough that a landing ends within its lease.
pub const TIME_LIMIT: Duration = Duration::from_secs(240);

/// What `git` printed, or else what it said when it failed.
pub type Answer = Result<Vec<u8>, String>;

/// One run of `git`. Its streams are files, since a program that it leaves running, such as SSH's shared
/// connection, would hold a pipe open.
pub struct Invocation<'r> {
    repo: &'r Repo,
    command: Command,
    stdout: File,
    stderr: File,
    span: tracing::Span,
}

fn not_installed(error: std::io::Error) -> Error {
    Error::usage(format!("cannot run `git`: {error}"), "install git 2.26 or newer, on the PATH")
}

fn read_back(mut file: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Repo {
    /// Lets git pack its loose objects if they are many, as it would after a fetch or a commit of its own.
    pub async fn collect_garbage(&self) {
        // It only saves space, and git reports a failure of its own the next time that a person runs it.
        _ = self.run(&["gc", "--auto", "--quiet"], TIME_LIMIT).await;
    }

    pub(super) async fn run(&self, args: &[&str], limit: Duration) -> Result<Answer> {
        self.invocation(args, &[])?.run(limit).await
    }

    /// What a command prints that only looks at this machine, and so ends at once.
    pub(super) fn ask(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let Invocation { mut command, stdout, stderr, span, .. } = self.invocation(args, input)?;
        let status = span.in_scope(|| command.status()).map_err(not_installed)?;
        match self.answer(status, &stdout, &stderr)? {
            Ok(output) => Ok(output),
            Err(why) => bail!("git failed in {}: {why}", self.root.display()),
        }
    }

    pub(super) fn invocation(&self, args: &[&str], input: &[u8]) -> Result<Invocation<'_>> {
        let scratch = || {
            let file = tempfile::tempfile_in(self.git.path()).or_else(|_| tempfile::tempfile());
            file.context("cannot make a temporary file")
        };
        let (mut stdin, stdout, stderr) = (scratch()?, scratch()?, scratch()?);
        stdin.write_all(input).context("cannot write a temporary file")?;
        stdin.rewind()?;
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.root).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        for name in self.env.withheld_from_git().iter().map(String::as_str).chain(LOCATING_VARIABLES) {
            command.env_remove(name);
        }
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let span = tracing::debug_span!("git", command = text::clip(&args.join(" "), 300));
        Ok(Invocation { repo: self, command, stdout, stderr, span })
    }

    fn answer(&self, status: ExitStatus, stdout: &File, stderr: &File) -> Result<Answer> {
        if status.success() {
            return Ok(Ok(read_back(stdout)?));
        }
        let output = read_back(stderr)?;
        if output.is_empty() {
            return Ok(Err(format!("git gave no reason ({status}), as happens when the disk is full")));
        }
        let output = String::from_utf8_lossy(&output);
        let is_noise =
            re!(r"^(?:hint:|To |error: failed to push|error: atomic push|error:$)|-> refs/unstuck/probe");
        let lines = output.lines().map(|line| line.trim_start_matches("remote:").trim());
        let lines: Vec<&str> = lines.filter(|line| !is_noise.is_match(line)).collect();
        let mut reason = text::one_line(&lines.join(" "));
        if reason.is_empty() {
            // A `pre-push` hook may give its reason on standard output.
            reason = text::one_line(&String::from_utf8_lossy(&read_back(stdout)?));
        }
        Ok(Err(self.env.scrub(&reason)))
    }
}

impl Invocation<'_> {
    pub fn with_variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.command.envs(variables);
        self
    }

    pub async fn run(self, limit: Duration) -> Result<Answer> {
        let Self { repo, command, stdout, stderr, span } = self;
        let run = async {
            let mut child = tokio::process::Command::from(command).spawn().map_err(not_installed)?;
            let Ok(status) = tokio::time::timeout(limit, child.wait()).await else {
                child.kill().await?;
                return Ok(Err(format!("fatal: no answer in {} s", limit.as_secs())));
            };
            repo.answer(status?, &stdout, &stderr)
        };
        run.instrument(span).await
    }
}
