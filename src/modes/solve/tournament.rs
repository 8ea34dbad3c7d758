//! The tournament: the entries meet each other's tests, the judge reviews and compares them, and code ranks them.

use anyhow::Result;
use futures_util::future::join_all;

use super::judge::Judging;
use super::rating::{self, Match, WAVES};
use super::record::{Judgement, Ranking, RunRecord};
use super::score::Field;
use super::testbed::Testbed;
use super::{explain, rivals};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::{Agent, Role};
use crate::modes::Context;

/// The stable entries, without those that made the same change as an earlier one.
fn distinct(run: &RunRecord) -> Vec<usize> {
    let mut stable: Vec<usize> = (0..run.entries.len()).filter(|at| run.entries[*at].is_stable()).collect();
    // In a run that an earlier release began, an entry that rewrote tests may be stable.
    if stable.iter().any(|at| !run.entries[*at].rewrote_tests) {
        stable.retain(|at| !run.entries[*at].rewrote_tests);
    }
    let mut distinct: Vec<usize> = Vec::new();
    for at in stable {
        if distinct.iter().all(|first| run.entries[*first].solution != run.entries[at].solution) {
            distinct.push(at);
        }
    }
    distinct
}

fn twins_of(run: &RunRecord, first: usize) -> Vec<usize> {
    let is_twin =
        |at: &usize| run.entries[*at].is_stable() && run.entries[*at].solution == run.entries[first].solution;
    (0..run.entries.len()).filter(|at| *at != first).filter(is_twin).collect()
}

/// What a later try can mend is worth waiting for, since the journal keeps the answers that were given.
fn check_enough(faults: &[Error], answers: usize) -> Result<(), Error> {
    let passing = faults.iter().find(|fault| !matches!(fault.cause, Cause::PhaseCap | Cause::UnusableReply));
    passing.filter(|_| faults.len() > answers).map_or(Ok(()), |fault| Err(fault.clone()))
}

pub async fn play(
    testbed: &Testbed,
    manifest: &str,
    run: &mut RunRecord,
    context: &Context<'_>,
) -> Result<()> {
    let (judge, mut players) = (Agent::load(context.files, Role::Judge)?, distinct(run));
    rivals::run_tests(testbed, &players, run, &context.models.meter.journal).await?;

    let review_faults = review(testbed, manifest, &players, run, &judge, context).await?;
    players.retain(|at| !run.entries[*at].is_rejected());
    let (played, match_faults) = play_matches(testbed, manifest, &players, run, &judge, context).await?;
    let mut remarks = Vec::new();
    for (faults, what) in
        [(&review_faults, "reviews could not be made"), (&match_faults, "matches could not be played")]
    {
        remarks.extend(faults.first().map(|fault| format!("{} of the {what}: {fault}.", faults.len())));
    }
    // No entry wins if neither a test nor the judge has spoken for it.
    if let Some(fault) = review_faults.first().filter(|_| played.is_empty()) {
        players.retain(|at| run.entries[*at].is_proven() || run.entries[*at].review.is_some());
        if players.is_empty() && fault.cause != Cause::UnusableReply {
            return Err(fault.clone().into());
        }
    }

    let field = Field { entries: &run.entries, players: &players, played: &played };
    let ratings = rating::fit(players.len(), &played);
    let points = field.points(&ratings, testbed.job.bench_cmd.is_some());
    let score = |player: usize| (10.0 * points[player].iter().sum::<f64>()).round() / 10.0;
    let mut ranked: Vec<usize> = (0..players.len()).collect();
    ranked.sort_by(|a, b| score(*b).total_cmp(&score(*a)));
    let place = |&player: &usize| {
        let results = field.results(player);
        let record = [1, 0, -1]
            .map(|sign| results.iter().filter(|(_, share)| share.total_cmp(&0.5) as i32 == sign).count());
        let entry = players[player];
        Ranking {
            entry,
            duplicates: twins_of(run, entry),
            rating: ratings[player],
            record,
            score: score(player),
        }
    };
    let places = ranked.iter().map(place).collect();
    remarks.extend(explain::noise(&field, &ranked, &points));
    remarks.extend(explain::failures(run, &field));
    let why = explain::why_it_won(run, &field, &ranked, &points);
    (run.places, run.remarks, run.why, run.is_judged) = (places, remarks, why, true);
    Ok(())
}

/// Gives the faults of the reviews that could not be made.
async fn review(
    testbed: &Testbed,
    manifest: &str,
    players: &[usize],
    run: &mut RunRecord,
    judge: &Agent,
    context: &Context<'_>,
) -> Result<Vec<Error>> {
    let judging = &Judging { testbed, manifest, run };
    let ask = |&at: &usize| {
        context.with_agent(judge, async move |agent_context| {
            judging.review(&judging.run.entries[at], agent_context).await
        })
    };
    let (reviews, mut faults) = (join_all(players.iter().map(ask)).await, Vec::new());
    for (&at, review) in players.iter().zip(reviews) {
        match review {
            Ok(review) => {
                for same in twins_of(run, at).into_iter().chain([at]) {
                    run.entries[same].review.clone_from(&review);
                }
            }
            Err(error) => faults.push(Error::of(&error)),
        }
    }
    check_enough(&faults, players.len() - faults.len())?;
    Ok(faults)
}

/// Gives the matches that were played, and the faults of the others.
async fn play_matches(
    testbed: &Testbed,
    manifest: &str,
    players: &[usize],
    run: &mut RunRecord,
    judge: &Agent,
    context: &Context<'_>,
) -> Result<(Vec<Match>, Vec<Error>)> {
    let judging = &Judging { testbed, manifest, run };
    let compare = async |a: usize, b: usize| {
        let (first, second) = (players[a], players[b]);
        let pair = [first, second].map(|at| &judging.run.entries[at]);
        let (lean, reason) = context
            .with_agent(judge, async |agent_context| judging.compare(pair, agent_context).await)
            .await?;
        let preferred = (lean != 0).then_some(if lean > 0 { first } else { second });
        anyhow::Ok((lean, Judgement { first, second, preferred, reason }))
    };
    let meet = async |(a, b): (usize, usize)| {
        let (forward, backward) = tokio::join!(compare(a, b), compare(b, a));
        let (forward, backward) = (forward?, backward?);
        anyhow::Ok((Match::of((a, b), [forward.0, backward.0]), [forward.1, backward.1]))
    };
    let (mut played, mut judgements, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for wave in 0..WAVES {
        for result in join_all(rating::pairs(players.len(), wave, &played).into_iter().map(meet)).await {
            match result {
                Ok((result, both_orders)) => {
                    played.push(result);
                    judgements.extend(both_orders);
                }
                Err(error) => faults.push(Error::of(&error)),
            }
        }
    }
    check_enough(&faults, played.len())?;
    run.judgements = judgements;
    Ok((played, faults))
}
