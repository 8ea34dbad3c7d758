//! Running each entry's proven tests against the code of every other.

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::Semaphore;

use super::measures::OwnTests;
use super::misfit;
use super::record::{RivalTests, RunRecord, TestOutcome};
use super::testbed::Testbed;
use crate::candidate::{CommandRun, Parts};
use crate::meter::Journal;
use crate::{progress, text};

/// Fills in `rival_tests` for the entries in `field`.
pub async fn run_tests(
    testbed: &Testbed,
    field: &[usize],
    run: &mut RunRecord,
    journal: &Journal,
) -> Result<()> {
    let Some(command) = &testbed.job.test_cmd else { return Ok(()) };
    let parts: Vec<(usize, Parts)> =
        field.iter().map(|at| (*at, testbed.split(&run.entries[*at].solution))).collect();
    // Tests that two workers wrote alike count once.
    let mut proven: Vec<&(usize, Parts)> = Vec::new();
    for author in parts.iter().filter(|(at, _)| run.entries[*at].measures.own_tests == OwnTests::Proven) {
        if proven.iter().all(|(_, other)| other.tests != author.1.tests) {
            proven.push(author);
        }
    }
    let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
    let test = async |(own, rival): &(usize, Parts)| {
        let _core = cores.acquire().await?;
        let (mut workspace, mut results) = (None, Vec::new());
        for (author, tested) in proven.iter().filter(|(author, _)| author != own) {
            let solution = tested.tests.with_code(&rival.code, &testbed.project);
            let try_tests = async {
                let workspace = match &mut workspace {
                    Some(used) => testbed.copies.refill(used, &solution).map(|()| used)?,
                    none => none.insert(testbed.copy(&solution, run.baseline.as_ref())?),
                };
                progress::step(format!(
                    "worker {}'s tests on worker {}",
                    run.entries[*author].worker, run.entries[*own].worker
                ));
                testbed.copies.run(workspace, command).await
            };
            let ran: Result<CommandRun> =
                journal.replay_or_run(&Journal::key("rival", &solution), try_tests).await;
            let (passed, output) = match ran {
                Ok(ran) => {
                    let skips_more =
                        ran.report.skipped > run.entries[*author].measures.shipped_report.skipped;
                    let stops_early = ran.report.tests.is_none()
                        && run.entries[*author].measures.shipped_report.tests.is_some();
                    (ran.passed() && !skips_more && !stops_early, ran.tail)
                }
                // One solution's file may be where the other has a folder.
                Err(error) if error.downcast_ref::<crate::error::Error>().is_none() => {
                    tracing::warn!("one solution's tests could not be put on another's code: {error:#}");
                    continue;
                }
                Err(error) => return Err(error),
            };
            let outcome = if passed {
                TestOutcome::Passed
            } else {
                let reliance = misfit::reliance(tested, rival, &output, &testbed.job.task, &testbed.project);
                reliance.map_or(TestOutcome::Failed, |relies_on| TestOutcome::DoesNotFit { relies_on })
            };
            let output = if passed { String::new() } else { text::tail(&output, 2_000).to_owned() };
            results.push(RivalTests { author: *author, outcome, output });
        }
        anyhow::Ok(results)
    };
    let results = try_join_all(parts.iter().map(test)).await?;
    for (at, results) in field.iter().zip(results) {
        run.entries[*at].rival_tests = results;
    }
    Ok(())
}
