//! The tournament: the judge compares anonymous diffs, and code rates them and blends in what was measured.

use anyhow::Result;
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::job::Job;
use super::patch;
use super::rating::{self, Match, WAVES};
use super::record::{Ranking, RunRecord, Submission};
use crate::agent::{Task, schema_for};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::{Agent, Role};
use crate::modes::Context;
use crate::prompt::{self, embed};
use crate::text::count;

/// The parts of a score: the judge's rating, tests, lint, time, size and the benchmark.
const WEIGHTS: [f64; 6] = [60.0, 10.0, 10.0, 5.0, 15.0, 30.0];
/// A smaller lead in score is noise.
const CLEAR_LEAD: f64 = 3.0;
/// Many matches run at once, and each sets aside the price of its whole output.
const JUDGE_TOKENS: u64 = 4_000;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PreferredEntry {
    First,
    Second,
    Tie,
}

#[derive(Deserialize, JsonSchema)]
struct Comparison {
    #[serde(rename = "reason")]
    #[schemars(length(max = 200))]
    _reason: String,
    correctness: PreferredEntry,
    cleanliness: PreferredEntry,
    speed: PreferredEntry,
    footprint: PreferredEntry,
}

impl Comparison {
    /// Above zero for the first. Correctness outweighs the other three together.
    fn lean(&self) -> i32 {
        let sign = |better| match better {
            PreferredEntry::First => 1,
            PreferredEntry::Second => -1,
            PreferredEntry::Tie => 0,
        };
        4 * sign(self.correctness) + sign(self.cleanliness) + sign(self.speed) + sign(self.footprint)
    }
}

/// The stable entries, each with those that made the same change. One that left the tests alone stands for them.
fn field(run: &RunRecord) -> Vec<(usize, Vec<usize>)> {
    let mut stable: Vec<usize> = (0..run.entries.len()).filter(|at| run.entries[*at].is_stable()).collect();
    stable.sort_by_key(|at| run.entries[*at].rewrote_tests);
    let mut field: Vec<(usize, Vec<usize>)> = Vec::new();
    for at in stable {
        match field.iter_mut().find(|(first, _)| run.entries[*first].solution == run.entries[at].solution) {
            Some((_, duplicates)) => duplicates.push(at),
            None => field.push((at, Vec::new())),
        }
    }
    field
}

fn anonymous(entry: &Submission) -> Value {
    let seconds = |what: &str, seconds: Option<f64>| {
        seconds.map(|seconds| format!(" {what} {seconds:.2} s.")).unwrap_or_default()
    };
    let measured = format!(
        "{} changed in {}. {}.{}{}",
        count(patch::size(&entry.patch), "line"),
        count(entry.solution.len(), "file"),
        count(entry.measures.lint, "new lint finding"),
        seconds("The tests pass, in", entry.measures.test_seconds),
        seconds("The benchmark takes", entry.bench_seconds),
    );
    json!({ "diff": entry.patch, "measured": measured })
}

/// Out of 100. Each measure is the field's best as a share of the entry's own, damped so that trifles count little.
fn score(entry: &Submission, rating: f64, field: &[&Submission], has_bench: bool) -> f64 {
    let share = |cost: &dyn Fn(&Submission) -> f64| {
        field.iter().map(|other| cost(other)).fold(f64::INFINITY, f64::min) / cost(entry)
    };
    let parts = [
        rating::chance(rating),
        share(&|entry| 1.0 / (entry.measures.tests.unwrap_or(0) + 1) as f64),
        share(&|entry| entry.measures.lint as f64 + 2.0),
        share(&|entry| entry.measures.test_seconds.unwrap_or(0.0) + 1.0),
        share(&|entry| patch::size(&entry.patch) as f64 + 10.0),
        entry
            .bench_seconds
            .map_or(0.0, |_| share(&|entry| entry.bench_seconds.unwrap_or(f64::INFINITY) + 0.01)),
    ];
    let weights = &WEIGHTS[..if has_bench { 6 } else { 5 }];
    (1000.0 * weights.iter().zip(parts).map(|(weight, part)| weight * part).sum::<f64>()
        / weights.iter().sum::<f64>())
    .round()
        / 10.0
}

pub async fn play(job: &Job, manifest: &str, run: &mut RunRecord, context: &Context<'_>) -> Result<()> {
    let (judge, field) = (Agent::load(context.files, Role::Judge)?, field(run));
    let entries: Vec<&Submission> = field.iter().map(|(at, _)| &run.entries[*at]).collect();
    let compare = async |agent_context: &Context<'_>, a: usize, b: usize| {
        let shared = prompt::render(
            embed!("solve/brief"),
            &json!({ "task": job.task, "manifest": manifest, "small": agent_context.profile().short_prompts }),
        )?;
        let task = agent_context.task(
            None,
            embed!("solve/judge"),
            json!({ "entries": [anonymous(entries[a]), anonymous(entries[b])] }),
        );
        let task = Task { shared: Some(shared), max_tokens: Some(JUDGE_TOKENS), ..task };
        task.ask(schema_for::<Comparison>(), async |comparison: Comparison, _| Ok(comparison.lean())).await
    };
    let meet = async |(a, b): (usize, usize)| {
        let lean =
            |a, b| context.with_agent(&judge, async move |agent_context| compare(agent_context, a, b).await);
        let (forward, backward) = tokio::join!(lean(a, b), lean(b, a));
        anyhow::Ok(Match::of((a, b), [forward?, backward?]))
    };
    let (mut played, mut faults) = (Vec::new(), Vec::new());
    for wave in 0..WAVES {
        for result in join_all(rating::pairs(entries.len(), wave, &played).into_iter().map(meet)).await {
            result.map_or_else(|error| faults.push(Error::of(&error)), |result| played.push(result));
        }
    }
    // What a later try can mend is worth waiting for, since the journal keeps the matches that were played.
    if let Some(fault) = faults
        .iter()
        .find(|fault| !matches!(fault.cause, Cause::PhaseCap | Cause::UnusableReply))
        .filter(|_| faults.len() > played.len())
    {
        return Err(fault.clone().into());
    }

    let ratings = rating::fit(entries.len(), &played);
    let shares = |own: usize| {
        played.iter().filter_map(move |Match { pair: (a, b), share }| {
            [(*a, *b, *share), (*b, *a, 1.0 - share)].into_iter().find(|side| side.0 == own)
        })
    };
    let place = |(own, (entry, duplicates)): (usize, &(usize, Vec<usize>))| {
        let record = [1, 0, -1]
            .map(|sign| shares(own).filter(|(.., share)| share.total_cmp(&0.5) as i32 == sign).count());
        let score = score(entries[own], ratings[own], &entries, job.bench_cmd.is_some());
        (own, Ranking { entry: *entry, duplicates: duplicates.clone(), rating: ratings[own], record, score })
    };
    let mut places: Vec<(usize, Ranking)> = field.iter().enumerate().map(place).collect();
    places.sort_by(|(a, first), (b, second)| {
        entries[*a].rewrote_tests.cmp(&entries[*b].rewrote_tests).then(second.score.total_cmp(&first.score))
    });
    let mut remarks = Vec::from_iter(
        faults.first().map(|fault| format!("{} of the matches could not be played: {fault}.", faults.len())),
    );
    match &places[..] {
        [(a, first), (b, second), ..] if entries[*a].rewrote_tests == entries[*b].rewrote_tests => {
            let has_won = shares(*a).any(|(_, other, share)| other == *b && share == 1.0);
            let why = if has_won {
                "the scores are less than 3 apart"
            } else {
                "the judge did not prefer it to the runner-up in both orders"
            };
            remarks.extend(
                (!has_won || first.score - second.score < CLEAR_LEAD)
                    .then(|| format!("The lead is within the noise: {why}.")),
            );
        }
        [_] => remarks.push("Only one solution was left, so no judge was needed.".into()),
        _ => {}
    }
    (run.places, run.remarks) = (places.into_iter().map(|(_, place)| place).collect(), remarks);
    Ok(())
}
