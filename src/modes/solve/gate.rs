//! The gate: syntax, lint and the owner's tests and the worker's own, on clean copies with one solution's changes.

use anyhow::Result;

use super::languages::{LANGUAGES, new_lines};
use super::measures::{Measures, OwnTests};
use super::misfit;
use super::test_verdict::{adds_failure, shortfall};
use super::testbed::Testbed;
use crate::candidate::{CommandRun, Parts, Solution, patch};
use crate::sandbox::Workspace;
use crate::text::{self, re};

/// The ways to have a test skipped.
const SKIP: &str =
    r"SkipTest|Skipped|\.Skip|[.@]skip|importorskip|xfail|expectedFailure|\bskip\w*:|#\[ignore";

fn quoted(path: &str) -> String {
    format!("'./{}'", path.replace('\'', r"'\''"))
}

struct Gate<'a> {
    testbed: &'a Testbed,
    baseline: Option<&'a CommandRun>,
    after: Workspace,
    /// The untouched project, made when there is a fault that it may have had already.
    before: Option<Workspace>,
    measures: Measures,
}

impl Gate<'_> {
    async fn earlier(&mut self, command: &str) -> Result<CommandRun> {
        let workspace =
            self.before.take().map_or_else(|| self.testbed.copy(&Solution::new(), self.baseline), Ok)?;
        self.testbed.copies.run(self.before.insert(workspace), command).await
    }

    /// `None` if the tool is not installed, which is noted.
    async fn tool(&mut self, name: String, command: &str) -> Result<Option<CommandRun>> {
        let command_run = Some(self.testbed.copies.run(&mut self.after, command).await?)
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

    /// Runs the tests on a clean copy with this solution.
    async fn try_tests(&mut self, command: &str, solution: &Solution) -> Result<CommandRun> {
        self.testbed.copies.refill(&self.after, solution)?;
        self.testbed.copies.run(&mut self.after, command).await
    }

    /// The owner's tests, without the worker's unless those are to replace them. `None` if they do not pass.
    async fn owners_tests(
        &mut self,
        command: &str,
        parts: &Parts,
        baseline: &CommandRun,
    ) -> Result<Option<CommandRun>> {
        let Testbed { project, guard, copies, .. } = self.testbed;
        let gated = if parts.updates_tests || !guard.has_tests() {
            parts.tests.with_code(&parts.gated_code, project)
        } else {
            parts.gated_code.clone()
        };
        copies.refill(&self.after, &gated)?;
        let run = copies.run_timed(&mut self.after, command).await?;
        (self.measures.tests, self.measures.test_seconds) = (run.report.tests, Some(run.seconds));
        let adds_skip = patch::added_lines(project, &gated).iter().any(|line| re!(SKIP).is_match(line));
        if let Some(mut fault) = shortfall(&run, baseline, parts.may_remove_tests, adds_skip) {
            if let Some(path) = parts.code.keys().find(|path| !parts.gated_code.contains_key(*path)) {
                fault +=
                    &format!(" with {path} as it was; `--protect '!{path}'` lets the gate use the new one");
            } else if baseline.passed() && !run.passed() && !parts.updates_tests {
                fault += "; if the task makes some of them wrong, ask for them to be updated, or pass `--protect '!PATH'`";
            }
            self.fail(fault, &run.tail);
            return Ok(None);
        }

        let is_changed = |workspace: &Workspace, path: &String| {
            workspace.get(path, u64::MAX).as_ref() != project.files.get(path).map(|file| &file.bytes)
        };
        let mut guarded =
            project.files.keys().filter(|path| guard.covers(path) && !gated.contains_key(*path));
        if let Some(path) = guarded.find(|path| is_changed(&self.after, path)) {
            self.earlier(command).await?;
            if !self.before.as_ref().is_some_and(|before| is_changed(before, path)) {
                self.fail(format!("{path} was changed while the tests ran"), "");
                return Ok(None);
            }
        }
        self.measures.mends_tests = !baseline.passed() && !parts.updates_tests;
        Ok(Some(run))
    }

    /// Runs the solution as it would be shipped, and then its tests on the untouched code.
    async fn own_tests(
        &mut self,
        command: &str,
        solution: &Solution,
        parts: &Parts,
        [baseline, gated]: [&CommandRun; 2],
    ) -> Result<()> {
        let Testbed { project, guard, .. } = self.testbed;
        let has_ungated_code = parts.code != parts.gated_code;
        let were_tests_gated = parts.tests.is_empty() || parts.updates_tests || !guard.has_tests();
        self.measures.shipped_report = gated.report;
        if has_ungated_code || !were_tests_gated {
            let whole = self.try_tests(command, solution).await?;
            self.measures.shipped_report = whole.report;
            // A new test may be skipped on this machine, each by a mark of its own.
            let marks =
                patch::added_lines(project, solution).iter().filter(|line| re!(SKIP).is_match(line)).count();
            let skips_more = whole.report.skipped > gated.report.skipped + marks as u64;
            if !whole.passed() && has_ungated_code {
                self.fail(format!("the tests fail with its configuration ({})", whole.ending), &whole.tail);
                return Ok(());
            } else if !whole.passed() {
                // The test may be what is wrong. The code without it has passed the gate.
                (self.measures.own_tests, self.measures.detail) = (OwnTests::Failing, whole.tail);
                return Ok(());
            } else if whole.report.tests < gated.report.tests || skips_more {
                self.fail("its changes keep some of the owner's tests from running".into(), &whole.tail);
                return Ok(());
            }
        }
        if parts.tests.is_empty() {
            return Ok(());
        }
        let before = self.try_tests(command, &parts.tests.on_original_code(project)).await?;
        // A test that looks for the change in the source code would prove even a comment.
        let is_proven = adds_failure(&before, baseline) && !misfit::reads_source(parts, project);
        self.measures.own_tests = if is_proven { OwnTests::Proven } else { OwnTests::Unproven };
        if !before.passed() || parts.code.is_empty() || parts.is_freed_by_flag || parts.may_remove_tests {
            return Ok(());
        }
        if parts.updates_tests {
            let fault = "it weakens the tests: as it has rewritten them, they pass with and without its change; \
                `--protect '!PATH'` would allow that";
            self.fail(fault.into(), "");
        } else if !baseline.passed() && guard.has_tests() {
            self.fail(
                "it weakens the tests: with its additions, those that failed pass on the old code".into(),
                "",
            );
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
    parts: &Parts,
    baseline: Option<&CommandRun>,
) -> Result<Measures> {
    if solution.is_empty() {
        return Ok(Measures::failed("it changes nothing"));
    } else if !parts.refused.is_empty() {
        return Ok(Measures::failed(parts.refused[..parts.refused.len().min(3)].join(". Also, ")));
    } else if parts.code.is_empty() && !testbed.guard.accepts_tests_alone(parts) {
        return Ok(Measures::failed("it changes only tests"));
    }
    let after = match testbed.copy(solution, baseline) {
        Ok(after) => after,
        Err(error) => return Ok(Measures::failed(format!("it does not fit into the project: {error}"))),
    };
    let mut gate = Gate { testbed, baseline, after, before: None, measures: Measures::default() };
    gate.syntax(&written_paths(solution)).await?;
    if let Some((command, baseline)) = testbed.job.test_cmd.as_ref().zip(baseline)
        && gate.measures.fault.is_none()
        && let Some(gated) = gate.owners_tests(command, parts, baseline).await?
    {
        gate.own_tests(command, solution, parts, [baseline, &gated]).await?;
    }
    let shipped = if gate.measures.own_tests == OwnTests::Failing { &parts.code } else { solution };
    if shipped.is_empty() {
        gate.measures.fault = Some("its tests fail, and it changes nothing else".into());
    }
    if gate.measures.fault.is_none() {
        testbed.copies.refill(&gate.after, shipped)?;
        gate.lint(&written_paths(shipped)).await?;
    }
    Ok(gate.measures)
}

fn written_paths(solution: &Solution) -> Vec<&str> {
    solution.iter().filter(|(_, change)| change.text.is_some()).map(|(path, _)| path.as_str()).collect()
}
