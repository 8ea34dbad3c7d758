//! The workbench: a project with all that is needed to run commands in copies of it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::languages;
use super::project::Project;
use super::protect::Guard;
use super::solution::Solution;
use crate::agent::command::missing_script;
use crate::agent::{Workspace, describe_exit};
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::lab::config::{self, Config};
use crate::sandbox::{ExitReason, Toolchains};
use crate::text::{self, re};

/// For the first run of the tests, which may have everything to build.
const FIRST_RUN: Duration = Duration::from_secs(600);
/// Enough to hold the summary of every test binary.
const OUTPUT_BYTES: usize = 1 << 20;

pub struct Testbed {
    pub job: Job,
    pub project: Project,
    pub guard: Guard,
    toolchains: Toolchains,
    sandbox: config::Sandbox,
    env: Env,
}

/// One run of a command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandRun {
    /// `None` if it was killed or ran out of time.
    pub code: Option<i32>,
    pub ending: String,
    pub seconds: f64,
    pub tests: Option<u64>,
    #[serde(skip)]
    pub output: String,
    pub tail: String,
    /// The new files and folders that the first run of the tests left, which are no part of any solution.
    #[serde(default, rename = "litter")]
    pub generated_files: Vec<String>,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.code == Some(0)
    }

    pub fn cannot_start(&self) -> bool {
        matches!(self.code, Some(126 | 127))
    }
}

impl Testbed {
    pub fn new(job: Job, project: Project, root: &Path, config: &Config, env: &Env) -> Result<Self> {
        let read_only_mounts: Vec<PathBuf> = project
            .read_only_mounts
            .values()
            .cloned()
            .chain(job.read.iter().map(|path| root.join(path)))
            .collect();
        if let Some(missing) = read_only_mounts.iter().find(|path| !path.exists()) {
            bail!(Error::usage(
                format!("{} does not exist, so it cannot be read", missing.display()),
                "correct the path"
            ));
        }
        let (guard, toolchains) = (Guard::new(&job, &project)?, Toolchains::find(env, &read_only_mounts));
        Ok(Self { job, project, guard, toolchains, sandbox: config.sandbox.clone(), env: env.clone() })
    }

    /// How long one command may take, given the first run of the tests. Workers share the processor.
    pub fn time_limit(&self, baseline: Option<&CommandRun>) -> Duration {
        let first = baseline
            .filter(|command_run| command_run.code.is_some())
            .map_or(0.0, |command_run| command_run.seconds);
        let scaled = (first * (2 * self.job.workers).max(5) as f64)
            .clamp(f64::from(self.sandbox.seconds.get()).min(1200.0), 1200.0);
        Duration::from_secs_f64(self.job.timeout_seconds.map_or(scaled, f64::from))
    }

    /// A new copy with a solution in it.
    pub fn copy(&self, solution: &Solution, time: Duration) -> Result<Workspace> {
        let mut workspace = Workspace::for_project(&self.sandbox, &self.toolchains)?;
        workspace.limits.time = time;
        self.project.lay_out(&workspace, solution)?;
        Ok(workspace)
    }

    pub async fn run(&self, workspace: &mut Workspace, command: &str) -> Result<CommandRun> {
        workspace.limits.output_bytes = OUTPUT_BYTES;
        let (started, ran) = (Instant::now(), workspace.run(command).await?);
        let output = self.env.scrub_secrets(&text::printable(&text::uncoloured(&ran.output)));
        let output = output.replace(&format!("{}/", workspace.root().display()), "");
        let tail = output.trim_end();
        Ok(CommandRun {
            code: if let ExitReason::Exited(code) = ran.end { Some(code) } else { None },
            ending: describe_exit(&ran),
            seconds: started.elapsed().as_secs_f64(),
            tests: languages::tests_run(&output),
            tail: tail[tail.ceil_char_boundary(tail.len().saturating_sub(3_000))..].to_owned(),
            output,
            generated_files: Vec::new(),
        })
    }

    /// The tests on the untouched project. It fails if they, or any command, cannot be started.
    pub async fn baseline(&self) -> Result<Option<CommandRun>> {
        let time = self.job.timeout_seconds.map_or(FIRST_RUN, |seconds| Duration::from_secs(seconds.into()));
        let command = self.job.test_cmd.as_deref().unwrap_or("true");
        let mut workspace = self.copy(&Solution::new(), time)?;
        let mut command_run = self.run(&mut workspace, command).await?;
        command_run.generated_files = self.project.generated_files(&workspace);
        // It may start the very program that is to be written.
        let is_there = |path: &str| {
            self.project.files.is_empty()
                || self.project.files.contains_key(path)
                || self.job.task.contains(path)
        };
        let is_to_come = self.project.files.is_empty() && re!(r"(?:^|\s)\./|^(?:ba)?sh ").is_match(command);
        let lacks_tools = command_run.tests.is_none()
            && languages::lacks_its_tools(command, &command_run.output, self.project.files.is_empty());
        if !command_run.passed()
            && ((command_run.cannot_start() && !is_to_come)
                || lacks_tools
                || missing_script(command, is_there).is_some())
        {
            bail!(Error::external(
                Cause::Check,
                format!(
                    "`{command}` cannot start in the sandbox ({}): {}",
                    command_run.ending,
                    text::clip(&text::one_line(&command_run.tail), 400)
                ),
                "correct it (it runs in `sh`, where `source` is `.`), or install its tools and dependencies first, since it has no network; `--read` opens a folder to it",
            ));
        }
        Ok(self.job.test_cmd.as_ref().map(|_| command_run))
    }
}
