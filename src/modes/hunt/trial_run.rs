//! Trying a new hunt's commands before its brief is committed.

use anyhow::Result;

use super::check_command::Checker;
use super::programs::{self, Start};
use super::settings::HuntSettings;
use crate::env::Env;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::meter::Journal;
use crate::sandbox::Sandbox;

/// Fails if a command cannot start. Otherwise it gives what the owner should know of the result, as sentences.
pub async fn trial_run(
    settings: &HuntSettings,
    problem: &Problem,
    files: &dyn Files,
    sandbox: &Sandbox,
    env: &Env,
) -> Result<Vec<String>> {
    let journal = Journal::default();
    let checker = Checker::new(settings, problem, files, &journal, env);
    let Some(start) = &settings.start else {
        let run = checker.try_without_solution(sandbox).await?;
        let remark =
            format!("With an empty solution, the check ends with {}: {}", run.ending, run.last_line());
        return Ok(settings.check.iter().map(|_| remark.clone()).collect());
    };
    let hidden = programs::hidden_sources(files, problem, settings);
    let start = Start::load(&start.path, problem, settings, &hidden, files, sandbox, env).await?;
    let (run, _) = start.try_out(&checker).await?;
    let mut remarks =
        vec![format!("On the starting program, the check ends with {}: {}", run.describe(), run.last_line())];
    if run.score.is_none() {
        remarks.push("It printed no score. A score is the last number of the check's last line.".into());
    }
    if let Some((command, run)) =
        settings.final_check.as_ref().zip(start.final_check(&checker, &Default::default()).await?)
    {
        checker.ensure_started(command, &run)?;
        let names = Vec::from_iter(hidden.iter().map(String::as_str)).join(", ");
        let unseen = if names.is_empty() {
            "Workers can see every file in sources/.".into()
        } else {
            format!("Workers cannot see {names}.")
        };
        remarks.push(format!("The final check ends with {}. {unseen}", run.describe()));
    }
    Ok(remarks)
}
