//! Solve: competing solutions, a gate and a tournament. A lab runs one phase a wake, and `unstuck solve` all three.

mod bench;
mod estimate;
mod gate;
mod intel;
mod job;
mod languages;
mod patch;
mod phases;
mod project;
mod protect;
mod rating;
mod run;
pub mod ship;
mod tournament;
mod work;

use anyhow::Result;
pub use bench::{CommandRun, Testbed};
pub use estimate::estimate;
pub use job::{Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS, bare_task};
pub use languages::usual_tests;
pub use phases::{next, run};
pub use project::Project;
pub use run::{Run, Submission};
pub use work::strategies;

use super::Context;
use crate::agent::UNUSABLE;
use crate::error::Error;
use crate::progress::{self, Event};

/// The results of agents that ran side by side. One that fails loses alone, but a fault that stops all is the phase's.
fn survivors<T>(results: Vec<Result<T>>) -> Result<Vec<Result<T, Error>>> {
    let results: Vec<Result<T, Error>> =
        results.into_iter().map(|result| result.map_err(|error| Error::of(&error))).collect();
    let fault =
        results.iter().filter_map(|result| result.as_ref().err()).find(|fault| fault.cause != UNUSABLE);
    match fault.filter(|_| results.iter().all(Result::is_err)) {
        Some(fault) => Err(fault.clone().into()),
        None => Ok(results),
    }
}

/// All phases in a row. `run` holds what is done so far, even if a later phase fails.
pub async fn run_all(
    bench: &Testbed,
    run: &mut Run,
    manifest: &mut String,
    context: &Context<'_>,
) -> Result<()> {
    let phase = |name: &str| {
        progress::emit(Event::End);
        progress::emit(Event::Begin(name.into()));
    };
    phase("intel");
    *manifest = intel::manifest(bench, run.baseline.as_ref(), context).await?;
    while run.attempts == 0 || run.needs_rerun(bench.job.workers, bench.job.reruns) {
        phase(if run.attempts == 0 { "work" } else { "work again" });
        work::attempt(bench, manifest, run, context).await?;
    }
    phase("tournament");
    tournament::play(&bench.job, manifest, run, context).await
}
