//! The brief's `check:` command, which the engine runs itself.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::numbers::{last_number, numbers};
use super::settings::HuntSettings;
use crate::agent::ToolCall;
use crate::agent::command::{is_broken, missing_script};
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::lab::agent::Tool;
use crate::lab::files::Files;
use crate::lab::problem::{Problem, SOURCES};
use crate::meter::Journal;
use crate::sandbox::{ExitReason, Sandbox, Workspace, describe_exit};
use crate::text::{self, count, re};

/// A result is believed after this many runs that agree. A check that passes one time in eight gets that far once in
/// 4,096 times.
pub const THOROUGH_RUNS: usize = 4;
/// Scores that differ get this many runs, and their median counts.
const NOISY_RUNS: usize = 5;
const KEPT_OUTPUT_CHARS: usize = 4_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckRun {
    /// Whether it exited 0 and left `sources/` as it was.
    pub is_clean: bool,
    pub score: Option<f64>,
    /// How it ended, in words.
    pub ending: String,
    pub output: String,
    pub seconds: f64,
    can_start: bool,
}

impl CheckRun {
    pub fn last_line(&self) -> String {
        text::clip(self.output.trim_end().lines().last().unwrap_or_default(), 160)
    }

    /// `exit 0, score 1.5`
    pub fn describe(&self) -> String {
        self.score
            .map_or(format!("{}, no score", self.ending), |score| format!("{}, score {score}", self.ending))
    }

    /// As a call that a critic may quote.
    pub fn as_call(&self, command: &str) -> ToolCall {
        ToolCall { tool: Tool::Run, input: command.to_owned(), output: Some(self.output.clone()) }
    }
}

/// All runs of the check on one solution. There is at least one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<CheckRun>")]
pub struct Measured(Vec<CheckRun>);

impl TryFrom<Vec<CheckRun>> for Measured {
    type Error = &'static str;

    fn try_from(runs: Vec<CheckRun>) -> Result<Self, Self::Error> {
        if runs.is_empty() { Err("there is no run of the check") } else { Ok(Self(runs)) }
    }
}

impl Measured {
    pub fn of(first: CheckRun) -> Self {
        Self(vec![first])
    }

    pub fn first(&self) -> &CheckRun {
        &self.0[0]
    }

    pub fn runs(&self) -> usize {
        self.0.len()
    }

    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|run| run.seconds).sum()
    }

    fn scores(&self) -> Vec<f64> {
        let mut scores: Vec<f64> = self.0.iter().filter_map(|run| run.score).collect();
        scores.sort_by(f64::total_cmp);
        scores
    }

    /// The median.
    pub fn score(&self) -> Option<f64> {
        let scores = self.scores();
        scores.get(scores.len() / 2).copied()
    }

    /// Whether the runs differ in whether they pass, or in whether they give a score.
    pub fn is_flaky(&self) -> bool {
        self.0.iter().any(|run| {
            (run.is_clean, run.score.is_some()) != (self.first().is_clean, self.first().score.is_some())
        })
    }

    pub fn is_noisy(&self) -> bool {
        self.0.iter().any(|run| run.score != self.first().score)
    }

    /// Why these runs do not show the criterion to be met. `None` if they do.
    pub fn shortfall(&self, settings: &HuntSettings) -> Option<String> {
        match self.score() {
            _ if self.is_flaky() => Some(format!("the check gave another result in run {}", self.runs())),
            _ if !self.first().is_clean => Some(format!("the check ends with {}", self.first().ending)),
            Some(score) => settings
                .missed_bound(score)
                .map(|bound| format!("its score, {score}, falls short of {bound}")),
            None => settings.target.map(|_| "the check printed no score".into()),
        }
    }

    /// `the median of 5 runs, from 1.2 to 1.9`, for a score that is noisy.
    pub fn spread(&self) -> Option<String> {
        let scores = self.scores();
        let (low, high) = (scores.first()?, scores.last()?);
        (low != high).then(|| format!("the median of {}, from {low} to {high}", count(scores.len(), "run")))
    }
}

/// A warning if a text has a number that is not finite. Every comparison with NaN is false, so it passes many checks.
pub fn not_finite(text: &str) -> Option<&'static str> {
    let has_one = re!(r"(?i)\b(?:nan|infinity|inf)\b").is_match(text)
        || text.lines().flat_map(numbers).any(|number| !number.is_finite());
    has_one.then_some("It holds NaN or infinity, which a check's comparisons may let through.")
}

/// Runs the brief's commands. Each run is journalled.
pub struct Checker<'a> {
    settings: &'a HuntSettings,
    problem: &'a Problem,
    files: &'a dyn Files,
    journal: &'a Journal,
    env: &'a Env,
    cores: Semaphore,
}

/// One command on one solution.
pub struct CheckJob<'j> {
    pub command: &'j str,
    /// Tells this solution from the others of the round.
    pub key: String,
    /// The sources that the workspace lacks, by their names in it.
    pub hidden: &'j BTreeSet<String>,
    pub workspace: &'j dyn Fn() -> Result<Workspace>,
}

impl<'a> Checker<'a> {
    pub fn new(
        settings: &'a HuntSettings,
        problem: &'a Problem,
        files: &'a dyn Files,
        journal: &'a Journal,
        env: &'a Env,
    ) -> Self {
        // It also bounds the workspaces that exist at once, each of which has a copy of the sources.
        let cores = if settings.checks_may_overlap {
            std::thread::available_parallelism().map_or(2, usize::from).max(2)
        } else {
            1
        };
        Self { settings, problem, files, journal, env, cores: Semaphore::new(cores) }
    }

    pub async fn run(&self, job: &CheckJob<'_>) -> Result<CheckRun> {
        self.run_number(job, 0).await
    }

    /// Runs it again until it has had `runs`, or more if its scores differ. A different ending settles it at once.
    pub async fn confirm(&self, job: &CheckJob<'_>, measured: &mut Measured, runs: usize) -> Result<()> {
        while !measured.is_flaky() && measured.runs() < if measured.is_noisy() { NOISY_RUNS } else { runs } {
            measured.0.push(self.run_number(job, measured.runs()).await?);
        }
        Ok(())
    }

    async fn run_number(&self, job: &CheckJob<'_>, number: usize) -> Result<CheckRun> {
        let run = async {
            let _core = self.cores.acquire().await?;
            self.run_in(&(job.workspace)()?, job).await
        };
        self.journal.replay_or_run(&Journal::key("check", &(job.command, &job.key, number)), run).await
    }

    async fn run_in(
        &self,
        workspace: &Workspace,
        CheckJob { command, hidden, .. }: &CheckJob<'_>,
    ) -> Result<CheckRun> {
        // The score may be a time.
        let ran = if self.settings.checks_may_overlap {
            workspace.run(command).await?
        } else {
            workspace.run_alone(command).await?
        };
        // A check may run the solution as a program, which could then rewrite the data that it is scored on.
        let (folder, mut changed) = (self.problem.path(""), None);
        for path in self.files.walk(&self.problem.path(SOURCES)) {
            let name = &path[folder.len()..];
            if !name.contains("/.")
                && !hidden.contains(name)
                && workspace.get(name, u64::MAX) != self.files.bytes(&path)?
            {
                changed = Some(path);
                break;
            }
        }
        let has_crashed = ran.end != ExitReason::Exited(0)
            && (is_broken(&ran.output)
                || re!(r"(?m)^Traceback |^\w*Error\b|panicked at").is_match(&ran.output));
        let score = ran.output.trim_end().lines().last().and_then(last_number);
        let output = ran.output.replace(&format!("{}/", workspace.root().display()), "");
        Ok(CheckRun {
            is_clean: ran.end == ExitReason::Exited(0) && changed.is_none(),
            score: score.filter(|_| {
                changed.is_none() && matches!(ran.end, ExitReason::Exited(..126)) && !has_crashed
            }),
            ending: changed.map_or(describe_exit(&ran), |path| format!("void, since it changed {path}")),
            output: text::both_ends(&self.env.scrub_secrets(&text::printable(&output)), KEPT_OUTPUT_CHARS),
            seconds: ran.seconds,
            can_start: !matches!(ran.end, ExitReason::Exited(126 | 127)),
        })
    }

    /// Runs the check on an idea, which brings only the text of two files. With `earlier` runs, it confirms those.
    pub async fn measure_idea(
        &self,
        (line, solution): (&str, &str),
        earlier: Option<Measured>,
        sandbox: &Sandbox,
    ) -> Result<Measured> {
        let workspace = || {
            let workspace = Workspace::new(sandbox)?;
            workspace.copy(self.files, &self.problem.path(SOURCES), &format!("{SOURCES}/"))?;
            workspace.put("idea.txt", format!("{line}\n").as_bytes())?;
            workspace.put("solution.txt", format!("{}\n", solution.trim_end()).as_bytes())?;
            Ok(workspace)
        };
        // With no check, a trial run still shows that commands can be confined.
        let command = self.settings.check.as_deref().unwrap_or("true");
        let job = CheckJob {
            command,
            key: format!("{line}\n{solution}"),
            hidden: &BTreeSet::new(),
            workspace: &workspace,
        };
        let Some(mut measured) = earlier else { return Ok(Measured::of(self.run(&job).await?)) };
        self.confirm(&job, &mut measured, THOROUGH_RUNS).await?;
        Ok(measured)
    }

    /// Fails if a run shows that the command cannot work here, whatever the solution.
    pub fn ensure_started(&self, command: &str, run: &CheckRun) -> Result<()> {
        // A script outside `sources/` may be made by the command, so it counts as missing only if the output says
        // that it cannot be opened.
        let cannot_open = re!(r"(?i)can(?:no|')t open|no such file|cannot find module");
        let is_reported_missing =
            |path: &str| run.output.lines().any(|line| line.contains(path) && cannot_open.is_match(line));
        let is_there = |path: &str| match path.starts_with(SOURCES) {
            true => self.files.exists(&self.problem.path(path)),
            false => run.is_clean || path.contains("solution") || !is_reported_missing(path),
        };
        let lacks = re!(
            r#"(?m)^(?:ModuleNotFoundError: No module named|Error(?: \[\w+\])?: Cannot find (?:module|package)) '([^']*)'|^\S+: (?:line )?\d+: (\S+): (?:command )?not found"#
        );
        // A check may import the solution, which a trial run does not have.
        let lacks_something = lacks.captures_iter(&run.output).any(|found| !found[0].contains("solution"));
        let has_syntax_error =
            re!(r#"(?m)^  File "sources/[^"]*", line \d+\n(?:    .*\n)*(?:Syntax|Indentation)Error"#)
                .is_match(&run.output);
        if run.can_start
            && missing_script(command, is_there).is_none()
            && (run.is_clean || !(lacks_something || has_syntax_error))
        {
            return Ok(());
        }
        bail!(Error::external(
            Cause::Check,
            format!(
                "`{command}` cannot start ({}): {}",
                run.ending,
                text::one_line(text::tail(&run.output, 240))
            ),
            "install what it needs, as with `setup` under [sandbox]; put its script under sources/; or correct the command in the brief",
        ))
    }

    /// Finds out, before any money is spent, that commands can be confined and that the check starts.
    pub async fn try_without_solution(&self, sandbox: &Sandbox) -> Result<CheckRun> {
        let run = self.measure_idea(("", ""), None, sandbox).await?.first().clone();
        self.ensure_started(self.settings.check.as_deref().unwrap_or("true"), &run)?;
        Ok(run)
    }
}
