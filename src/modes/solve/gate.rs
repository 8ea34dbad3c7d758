//! The gate: syntax, lint and the user's tests, on a clean copy with one solution's changes.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::languages::{LANGUAGES, new_lines};
use super::solution::Solution;
use super::testbed::{CommandRun, Testbed};
use crate::agent::Workspace;
use crate::text::{self, count, re};

/// What the gate found.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Measures {
    /// Why it is not stable, if it is not.
    pub fault: Option<String>,
    /// The output that shows the fault.
    pub detail: String,
    pub tests: Option<u64>,
    pub test_seconds: Option<f64>,
    /// The linters' findings that were not there before.
    pub lint: usize,
    pub skipped: Vec<String>,
}

impl Measures {
    pub fn failed(fault: impl Into<String>) -> Self {
        Self { fault: Some(fault.into()), ..Self::default() }
    }
}

fn quoted(path: &str) -> String {
    format!("'./{}'", path.replace('\'', r"'\''"))
}

struct Gate<'a> {
    testbed: &'a Testbed,
    time: Duration,
    after: Workspace,
    /// The untouched project, made when there is a fault that it may have had already.
    before: Option<Workspace>,
    measures: Measures,
}

impl Gate<'_> {
    async fn earlier(&mut self, command: &str) -> Result<CommandRun> {
        let workspace =
            self.before.take().map_or_else(|| self.testbed.copy(&Solution::new(), self.time), Ok)?;
        self.testbed.run(self.before.insert(workspace), command).await
    }

    /// `None` if the tool is not installed, which is noted.
    async fn tool(&mut self, name: String, command: &str) -> Result<Option<CommandRun>> {
        let command_run = Some(self.testbed.run(&mut self.after, command).await?)
            .filter(|command_run| !command_run.cannot_start());
        if command_run.is_none() && !self.measures.skipped.contains(&name) {
            self.measures.skipped.push(name);
        }
        Ok(command_run)
    }

    fn fail(&mut self, fault: String, detail: &str) {
        (self.measures.fault, self.measures.detail) = (Some(fault), text::clip(detail, 3_000));
    }

    async fn syntax(&mut self, changed: &[&str]) -> Result<()> {
        for (language, path) in LANGUAGES.iter().flat_map(|language| {
            changed.iter().filter(|path| language.owns(path)).map(move |path| (language, path))
        }) {
            let command = format!("f={}; {}", quoted(path), language.syntax);
            let Some(command_run) = self
                .tool(format!("{} syntax", language.name), &command)
                .await?
                .filter(|command_run| !command_run.passed())
            else {
                continue;
            };
            if !self.testbed.project.files.contains_key(*path) || self.earlier(&command).await?.passed() {
                self.fail(format!("{path} has a syntax error"), &command_run.tail);
                break;
            }
        }
        Ok(())
    }

    async fn tests(&mut self, command: &str, baseline: Option<&CommandRun>) -> Result<()> {
        let command_run = self.testbed.run(&mut self.after, command).await?;
        (self.measures.tests, self.measures.test_seconds) = (command_run.tests, Some(command_run.seconds));
        let guarded = self.testbed.project.files.iter().filter(|(path, _)| self.testbed.guard.covers(path));
        let touched = guarded
            .into_iter()
            .find(|(path, file)| self.after.get(path, u64::MAX).as_ref() != Some(&file.bytes));
        let (due, ran) =
            (baseline.and_then(|baseline| baseline.tests).unwrap_or(0), command_run.tests.unwrap_or(0));
        match touched.map(|(path, _)| path.clone()) {
            _ if !command_run.passed() => {
                self.fail(format!("the tests fail ({})", command_run.ending), &command_run.tail)
            }
            // Code under test can end the runner early, with any exit status that it likes.
            _ if ran < due => {
                self.fail(format!("only {ran} of the {} ran", count(due as usize, "test")), &command_run.tail)
            }
            Some(path) => {
                self.earlier(command).await?;
                let is_usual = |before: &Workspace| {
                    before.get(&path, u64::MAX).as_ref()
                        != self.testbed.project.files.get(&path).map(|file| &file.bytes)
                };
                if !self.before.as_ref().is_some_and(is_usual) {
                    self.fail(format!("{path} was changed while the tests ran"), "");
                }
            }
            None => {}
        }
        Ok(())
    }

    /// The usual linters lower a score. The user's own is part of the gate.
    async fn lint(&mut self, changed: &[&str]) -> Result<()> {
        if let Some(command) = &self.testbed.job.lint_cmd
            && let Some(command_run) =
                self.tool(format!("`{command}`"), command).await?.filter(|command_run| !command_run.passed())
        {
            let before = self.earlier(command).await?;
            let new = new_lines(if before.passed() { "" } else { &before.output }, &command_run.output);
            if before.passed() || !new.is_empty() {
                self.fail(
                    format!("the lint command finds new faults ({})", command_run.ending),
                    &new.join("\n"),
                );
            }
        }
        for language in &LANGUAGES {
            let own: Vec<&str> = changed.iter().copied().filter(|path| language.owns(path)).collect();
            let command = |paths: &mut dyn Iterator<Item = &&str>| {
                format!(
                    "set -- {}; {}",
                    paths.map(|path| quoted(path)).collect::<Vec<_>>().join(" "),
                    language.lint
                )
            };
            let is_finding = |line: &&str| re!(r":\d+:|\(\d+,\d+\)|^\s+\d+:\d+\s").is_match(line);
            if !own.is_empty()
                && let Some(command_run) =
                    self.tool(format!("{} lint", language.name), &command(&mut own.iter())).await?
                && command_run.output.lines().any(|line| is_finding(&line))
            {
                let before = self
                    .earlier(&command(
                        &mut own.iter().filter(|path| self.testbed.project.files.contains_key(**path)),
                    ))
                    .await?;
                self.measures.lint +=
                    new_lines(&before.output, &command_run.output).into_iter().filter(is_finding).count();
            }
        }
        Ok(())
    }
}

pub async fn measure(
    testbed: &Testbed,
    solution: &Solution,
    baseline: Option<&CommandRun>,
) -> Result<Measures> {
    if solution.is_empty() {
        return Ok(Measures::failed("it changes nothing"));
    }
    let time = testbed.time_limit(baseline);
    let after = match testbed.copy(solution, time) {
        Ok(after) => after,
        Err(error) => return Ok(Measures::failed(format!("it does not fit into the project: {error}"))),
    };
    let mut gate = Gate { testbed, time, after, before: None, measures: Measures::default() };
    let changed: Vec<&str> =
        solution.iter().filter(|(_, change)| change.text.is_some()).map(|(path, _)| path.as_str()).collect();
    gate.syntax(&changed).await?;
    if let Some(command) = testbed.job.test_cmd.as_ref().filter(|_| gate.measures.fault.is_none()) {
        gate.tests(command, baseline).await?;
    }
    if gate.measures.fault.is_none() {
        gate.lint(&changed).await?;
    }
    Ok(gate.measures)
}

/// The best of three runs, after one that builds. `None` if it fails.
pub async fn time(
    testbed: &Testbed,
    command: &str,
    solution: &Solution,
    baseline: Option<&CommandRun>,
) -> Result<Option<f64>> {
    let (mut workspace, mut best) = (testbed.copy(solution, testbed.time_limit(baseline))?, f64::INFINITY);
    for run in 0..4 {
        let command_run = testbed.run(&mut workspace, command).await?;
        if !command_run.passed() {
            return Ok(None);
        }
        best = if run == 0 { best } else { best.min(command_run.seconds) };
    }
    Ok(Some(best))
}
