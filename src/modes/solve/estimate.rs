//! What a run is likely to cost, before it has spent anything.

use anyhow::Result;
use serde::Serialize;

use super::testbed::Testbed;
use super::{manifest, rating, work};
use crate::lab::agent::{Agent, Role};
use crate::lab::files::Files;
use crate::lab::money::Usd;
use crate::meter::Usage;
use crate::model::{ModelConfig, Profile};

/// For an analyst, a worker, a review and a comparison: its calls, and the new tokens in and out of each. Guesses.
const TYPICAL: [(u64, u64, u64); 4] = [(3, 2_000, 500), (12, 1_500, 700), (3, 2_000, 500), (1, 1_500, 600)];

#[derive(Serialize)]
pub struct Estimate {
    pub calls: u64,
    pub usd: Usd,
}

/// For one try in which every worker gives a stable solution of its own.
pub fn estimate(testbed: &Testbed, files: &dyn Files, model_config: &ModelConfig) -> Result<Estimate> {
    let job = &testbed.job;
    let shown: usize = manifest::relevant(testbed, None, Profile::LARGE.worker_file_bytes)
        .iter()
        .map(|(_, text)| text.len())
        .sum();
    let prefix = 1_500 + (job.task.len() + manifest::listing(testbed).len() + shown) as u64 / 4;
    let agents = [
        (
            Agent::load(files, Role::Analyst)?,
            if testbed.project.files.is_empty() { 0 } else { job.analysts },
            prefix,
        ),
        (work::worker(files, job.is_cheap)?, job.workers, prefix),
        (Agent::load(files, Role::Judge)?, job.workers, 1_500),
        (Agent::load(files, Role::Judge)?, 2 * rating::most_matches(job.workers), 1_500),
    ];
    let mut total = Estimate { calls: 0, usd: Usd::ZERO };
    for ((agent, seats, prefix), (calls, input, output)) in agents.into_iter().zip(TYPICAL) {
        let rates = model_config.rates(&agent.model)?;
        for turn in (0..calls).cycle().take(calls as usize * seats) {
            let (new, cached) = if turn == 0 {
                (prefix + input, 0)
            } else {
                (input + output, prefix + turn * (input + output))
            };
            total.usd +=
                rates.cost(&Usage { cache_write: new, cache_read: cached, output, ..Usage::default() });
            total.calls += 1;
        }
    }
    Ok(total)
}
