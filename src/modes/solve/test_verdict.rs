//! What the runs of the test command say about a solution. All of it is pure.

use crate::candidate::CommandRun;
use crate::text::count;

/// Why the owner's tests have not passed, if they have not. Code under test can end the runner early with any exit
/// status that it likes, or have a test skipped, so the counts must hold too.
pub fn shortfall(
    run: &CommandRun,
    baseline: &CommandRun,
    may_run_fewer: bool,
    adds_skip: bool,
) -> Option<String> {
    let (due, ran) = (baseline.report.tests.unwrap_or(0), run.report.tests.unwrap_or(0));
    let newly_skipped = run.report.skipped.saturating_sub(baseline.report.skipped);
    // Tests that could not even be loaded before may have skips of their own.
    let were_all_counted = baseline.passed() || (baseline.report.tests.is_some() && ran <= due);
    if !run.passed() {
        Some(format!("the tests fail ({})", run.ending))
    } else if newly_skipped > 0 && (were_all_counted || adds_skip) {
        Some(format!(
            "it has {} skipped, and a skipped test has not passed",
            count(newly_skipped as usize, "more test")
        ))
    } else if ran < due && !may_run_fewer {
        Some(format!("only {ran} of the {} ran", count(due as usize, "test")))
    } else {
        None
    }
}

/// Whether a worker's tests, run on the untouched code, fail in a way that the owner's alone did not.
pub fn adds_failure(with_tests: &CommandRun, baseline: &CommandRun) -> bool {
    let stops_loading = baseline.report.tests.is_some() && with_tests.report.tests.is_none();
    !with_tests.passed()
        && (baseline.passed() || with_tests.report.failed > baseline.report.failed || stops_loading)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(code: i32, tests: Option<u64>, failed: u64, skipped: u64) -> CommandRun {
        let mut run = CommandRun { code: Some(code), ..CommandRun::default() };
        (run.report.tests, run.report.failed, run.report.skipped) = (tests, failed, skipped);
        run
    }

    #[test]
    fn a_new_skip_is_no_pass_unless_the_test_could_not_be_counted_before() {
        let (failing, unloaded) = (run(1, Some(3), 1, 0), run(2, None, 1, 0));
        assert!(shortfall(&run(0, Some(2), 0, 1), &failing, false, false).unwrap().contains("skipped"));
        assert_eq!(shortfall(&run(0, Some(2), 0, 1), &unloaded, false, false), None);
        assert!(shortfall(&run(0, Some(2), 0, 1), &unloaded, false, true).is_some());
    }

    #[test]
    fn in_a_suite_that_failed_already_a_test_must_add_a_failure() {
        let failing = run(1, Some(3), 1, 0);
        assert!(!adds_failure(&run(1, Some(4), 1, 0), &failing));
        assert!(
            adds_failure(&run(1, Some(4), 2, 0), &failing) && adds_failure(&run(101, None, 0, 0), &failing)
        );
    }
}
