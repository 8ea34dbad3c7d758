//! Execution: each worker changes its own copy, and each result goes through the gate.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Semaphore;

use super::measures::{Measures, OwnTests};
use super::parallel::survivors;
use super::record::{RunRecord, Submission};
use super::testbed::Testbed;
use super::{gate, manifest};
use crate::agent::{Ending, Task};
use crate::candidate::{Solution, patch};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::{Agent, ModelChoice, Role};
use crate::lab::config::Tier;
use crate::lab::files::Files;
use crate::lab::pool::{self, STRATEGIES};
use crate::meter::Journal;
use crate::model::Procedure;
use crate::modes::Context;
use crate::modes::small_worker;
use crate::prompt::{self, embed};
use crate::{progress, text};

/// After this, a worker is told to finish with what it has.
const TIMEBOX: Duration = Duration::from_secs(20 * 60);

#[derive(Default, Serialize, Deserialize)]
struct WorkerResult {
    solution: Solution,
    dropped: Vec<String>,
    fault: Option<String>,
}

pub fn worker(files: &dyn Files, is_cheap: bool) -> Result<Agent> {
    let agent = Agent::load(files, Role::Worker)?;
    Ok(if is_cheap { Agent { model: ModelChoice::Tier(Tier::Cheap), ..agent } } else { agent })
}

/// One for each worker, and no two alike: past the end of the pool, they come in pairs.
pub fn strategies(files: &dyn Files, workers: usize) -> Result<Vec<String>> {
    let pool = pool::load(files, STRATEGIES)?;
    let pairs = (1..pool.len()).flat_map(|gap| (0..pool.len()).map(move |at| (at, gap)));
    let pairs = pairs.map(|(at, gap)| (&pool[at], &pool[(at + gap) % pool.len()]));
    let pairs = pairs.map(|(first, second)| {
        format!(
            "{}, then {}: {first} Where that leaves a choice: {second}",
            pool::name(first),
            pool::name(second)
        )
    });
    let all: Vec<String> = pool.iter().cloned().chain(pairs).take(workers).collect();
    let fault = || {
        Error::usage(
            format!("{STRATEGIES} has too few strategies for {workers} workers"),
            "add some, or use fewer workers",
        )
    };
    Ok(Some(all).filter(|all| all.len() == workers).ok_or_else(fault)?)
}

/// Runs every worker that has no stable entry yet, and adds what they made to the run.
pub async fn attempt(
    testbed: &Testbed,
    manifest: &str,
    run: &mut RunRecord,
    context: &Context<'_>,
) -> Result<()> {
    let (agent, strategies) =
        (worker(context.files, testbed.job.is_cheap)?, strategies(context.files, testbed.job.workers)?);
    let is_done = |worker: usize| run.entries.iter().any(|entry| entry.worker == worker && entry.is_stable());
    let blank = |(strategy, worker): (String, usize)| Submission {
        worker,
        attempt: run.attempts + 1,
        strategy,
        ..Submission::default()
    };
    let blanks: Vec<Submission> =
        strategies.into_iter().zip(1..).filter(|(_, worker)| !is_done(*worker)).map(blank).collect();
    let (journal, earlier) = (&context.models.meter.journal, &*run);
    let make = async |entry: &Submission| {
        let key = Journal::key("solution", &(entry.worker, entry.attempt));
        journal
            .replay_or_run(
                &key,
                context.with_agent(&agent, async |agent_context| {
                    solve(testbed, manifest, earlier, entry, agent_context).await
                }),
            )
            .await
    };
    let made = survivors(join_all(blanks.iter().map(make)).await)?;

    let capped = made
        .iter()
        .filter_map(|made| made.as_ref().err())
        .find(|fault| fault.cause == Cause::PhaseCap)
        .cloned();
    let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
    let judge = async |(mut entry, made): (Submission, Result<WorkerResult, Error>)| {
        let WorkerResult { mut solution, dropped, fault } = made.unwrap_or_else(|fault| WorkerResult {
            fault: Some(format!("it failed: {fault}")),
            ..WorkerResult::default()
        });
        let parts = testbed.split(&solution);
        let _core = cores.acquire().await?;

        entry.measures = match fault {
            Some(fault) => Measures::failed(fault),
            // Saved, because the judge's prompts hold the times, and must be the same when they are replayed.
            None => {
                journal
                    .replay_or_run(
                        &Journal::key("measures", &solution),
                        gate::measure(testbed, &solution, &parts, earlier.baseline.as_ref()),
                    )
                    .await?
            }
        };
        entry.lines = Some(patch::size(&patch::render(&testbed.project, &parts.code)));
        if testbed.guard.has_tests() && !parts.is_freed_by_flag {
            entry.test_files = solution.keys().filter(|path| testbed.guard.is_test(path)).cloned().collect();
        }
        if entry.measures.own_tests == OwnTests::Failing {
            solution = parts.code;
        }
        (entry.restored, entry.allowed, entry.rewrote_tests) = (dropped, parts.allowed, parts.rewrites_tests);
        (entry.patch, entry.solution) = (patch::render(&testbed.project, &solution), solution);
        progress::step(format!("{}: {}", entry.name(), entry.measures.fault.as_deref().unwrap_or("stable")));
        anyhow::Ok(entry)
    };
    let mut entries = try_join_all(blanks.into_iter().zip(made).map(judge)).await?;
    // More money would let the journal go on, where a verdict of "no winner" would throw it away.
    if let Some(fault) =
        capped.filter(|_| earlier.stable() == 0 && !entries.iter().any(Submission::is_stable))
    {
        return Err(fault.into());
    }
    for entry in entries.iter_mut().filter(|entry| entry.is_stable()) {
        if let Some(command) = &testbed.job.bench_cmd {
            let time = async {
                let mut workspace = testbed.copy(&entry.solution, earlier.baseline.as_ref())?;
                testbed.copies.best_time(&mut workspace, command).await
            };
            entry.bench_seconds =
                journal.replay_or_run(&Journal::key("bench", &entry.solution), time).await?;
        }
    }
    run.entries.extend(entries);
    run.attempts += 1;
    Ok(())
}

async fn solve(
    testbed: &Testbed,
    manifest: &str,
    run: &RunRecord,
    entry: &Submission,
    agent_context: &Context<'_>,
) -> Result<WorkerResult> {
    let tools =
        agent_context.toolbox(None).with_workspace(testbed.copy(&Solution::new(), run.baseline.as_ref())?);
    let profile = agent_context.profile();
    let mut files = manifest::relevant(testbed, run.baseline.as_ref(), profile.worker_file_bytes);
    files.retain(|(path, _)| profile.shows_protected_files || !testbed.guard.covers(path));
    let vars = json!({ "task": testbed.job.task, "manifest": manifest::for_model(manifest), "listing": manifest::listing(testbed), "files": manifest::shown(&files), "small": profile.short_prompts, "room": 40_000 });
    let shared = prompt::render(embed!("solve/shared"), &vars)?;
    // A worker learns from its own last try only: it sees nothing of the others.
    let failed = run.entries.iter().rfind(|old| old.worker == entry.worker).map(|old| {
        json!({ "fault": old.measures.fault, "detail": old.measures.detail, "patch": old.patch, "restored": old.restored })
    });
    let vars = json!({
        "strategy": entry.strategy,
        "failed": failed,
        "path": null,
        "test_cmd": testbed.job.test_cmd,
        "frees_tests": testbed.project.files.keys().any(|path| testbed.guard.frees_tests(path)),
        "has_history": testbed.copies.has_history(),
    });
    let task = Task {
        shared: Some(shared),
        ending: Ending::Remark,
        until: Some(Instant::now() + TIMEBOX),
        temperature: Some(
            ((0.2 + 0.8 * (entry.worker - 1) as f64 / testbed.job.workers as f64) * 100.0).round() / 100.0,
        ),
        ..agent_context.task(Some(&tools), embed!("solve/work"), vars)
    };
    let ended = match profile.procedure {
        Procedure::Autonomous => task.write(async |_, _| Ok(())).await,
        Procedure::Guided => small_worker::rewrite_one_file(&task, &tools, &files).await,
    };
    // One that ran out of turns may have got it right all the same.
    let stop = match ended.map_err(|error| Error::of(&error)) {
        Err(fault) if fault.cause != Cause::UnusableReply => return Err(fault.into()),
        ended => ended.err(),
    };
    let generated_files = run.baseline.as_ref().map_or(&[][..], |command_run| &command_run.generated_files);
    let compared = tools
        .workspace_outputs()
        .map(|(workspace, written, _)| testbed.project.compare(workspace, generated_files, &written))
        .transpose();
    Ok(match (compared.map(Option::unwrap_or_default), stop) {
        (Ok((solution, _)), Some(stop)) if solution.is_empty() => return Err(stop.into()),
        (Ok((solution, dropped)), _) => {
            let added = patch::added_lines(&testbed.project, &solution).join("\n");
            let needed = dropped.iter().find(|path| added.contains(path.rsplit('/').next().unwrap_or(path)));
            let fault =
                needed.map(|path| format!("it needs its change to {path}, which a patch cannot carry"));
            WorkerResult { solution, dropped, fault }
        }
        (Err(error), _) => {
            WorkerResult { fault: Some(text::one_line(&error.to_string())), ..WorkerResult::default() }
        }
    })
}
