//! The brief's `check:` command, which the engine runs itself.

use anyhow::{Result, bail};

use super::numbers::last_number;
use super::settings::HuntSettings;
use crate::agent::command::{is_broken, missing_script};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::files::Files;
use crate::lab::problem::{Problem, SOURCES};
use crate::sandbox::{ExitReason, Sandbox, Workspace, describe_exit};
use crate::text::{self, re};

pub struct CheckRun {
    pub passed: bool,
    pub score: Option<f64>,
    /// How it ended, in words.
    pub ending: String,
    pub output: String,
    can_start: bool,
}

/// Runs the check in a new workspace, where all that an idea brings is the text of two files.
pub async fn run(
    command: &str,
    settings: &HuntSettings,
    (line, solution): (&str, &str),
    problem: &Problem,
    files: &dyn Files,
    sandbox: &Sandbox,
) -> Result<CheckRun> {
    let (workspace, sources) = (Workspace::new(sandbox)?, problem.path(SOURCES));
    workspace.copy(files, &sources, &format!("{SOURCES}/"))?;
    workspace.put("idea.txt", format!("{line}\n").as_bytes())?;
    workspace.put("solution.txt", format!("{}\n", solution.trim_end()).as_bytes())?;
    // The score may be a time.
    let ran = workspace.run_alone(command).await?;
    // A check may run the solution as a program, which could then rewrite the data that it is scored on.
    let mut changed = None;
    for path in files.walk(&sources) {
        let name = &path[sources.len()..];
        if !name.contains("/.")
            && workspace.get(&format!("{SOURCES}{name}"), u64::MAX) != files.bytes(&path)?
        {
            changed = Some(path);
            break;
        }
    }
    let has_crashed = ran.end != ExitReason::Exited(0)
        && (is_broken(&ran.output) || re!(r"(?m)^Traceback |^\w*Error\b|panicked at").is_match(&ran.output));
    let score = ran.output.trim_end().lines().last().and_then(last_number);
    let score =
        score.filter(|_| changed.is_none() && matches!(ran.end, ExitReason::Exited(..126)) && !has_crashed);
    let reaches = |target| {
        score.is_some_and(|score| if settings.lower_is_better { score <= target } else { score >= target })
    };
    Ok(CheckRun {
        passed: ran.end == ExitReason::Exited(0) && changed.is_none() && settings.target.is_none_or(reaches),
        score,
        ending: changed.map_or(describe_exit(&ran), |path| format!("void, since it changed {path}")),
        can_start: !matches!(ran.end, ExitReason::Exited(126 | 127)),
        output: ran.output,
    })
}

/// Finds out, before any money is spent, that commands can be confined and that the check starts.
pub async fn dry_run_check(
    settings: &HuntSettings,
    problem: &Problem,
    files: &dyn Files,
    sandbox: &Sandbox,
) -> Result<CheckRun> {
    let command = settings.check.as_deref().unwrap_or("true");
    let checked = run(command, settings, ("", ""), problem, files, sandbox).await?;
    if !checked.can_start
        || missing_script(command, |path| !path.starts_with(SOURCES) || files.exists(&problem.path(path)))
            .is_some()
    {
        bail!(Error::external(
            Cause::Check,
            format!(
                "`{command}` cannot start ({}): {}",
                checked.ending,
                text::clip(&text::one_line(&checked.output), 240)
            ),
            "install the program, put the script under sources/, or correct the command in the brief",
        ));
    }
    Ok(checked)
}
