//! Reading a test runner's summary: Cargo, pytest, unittest, Jest, Vitest, Mocha, Node's own, any TAP one, or Go.

use serde::{Deserialize, Serialize};

use crate::text::re;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestReport {
    /// How many tests passed or failed, if the runner says. One that was skipped did neither.
    pub tests: Option<u64>,
    /// With the files of tests that could not be loaded.
    pub failed: u64,
    pub skipped: u64,
}

impl TestReport {
    pub fn read(output: &str) -> Self {
        let summary = re!(
            r"(?m)^(?:test result: .*|[= ]*\d+ (?:passed|failed|skipped|xfailed|errors?(?:,| in ))\b.*|[= ]*\d+ warnings?, \d+ errors? in .*|\s*Tests:? +\d.*|\s+\d+ (?:passing|failing|pending)\b.*|(?:#|ℹ) (?:pass|fail|skipped|skip|todo) +\d+$)"
        );
        let count = re!(r"\b(?<n>\d+) (?<word>[a-z]+)|^\S (?<name>[a-z]+) +(?<m>\d+)");
        let mut report = Self::default();
        for found in summary.find_iter(output).flat_map(|line| count.captures_iter(line.as_str())) {
            let either =
                |first, second| found.name(first).or(found.name(second)).map_or("", |it| it.as_str());
            let number = either("n", "m").parse().unwrap_or(0);
            match either("word", "name") {
                "passed" | "passing" | "pass" => report.add(number, 0, 0),
                "failed" | "failing" | "fail" => report.add(number, number, 0),
                "error" | "errors" => report.failed = report.failed.saturating_add(number),
                "skipped" | "skip" | "ignored" | "pending" | "todo" | "xfailed" => {
                    report.skipped = report.skipped.saturating_add(number);
                }
                _ => {}
            }
        }
        // unittest's total includes the tests that it skipped.
        for found in
            re!(r"(?m)^Ran (\d+) tests? in .*(?:\s+(?:OK|FAILED|NO TESTS RAN)(.*))?").captures_iter(output)
        {
            let details = found.get(2).map_or("", |details| details.as_str());
            let sum = |pattern: &regex::Regex| {
                let numbers = pattern.captures_iter(details).filter_map(|it| it[1].parse::<u64>().ok());
                numbers.fold(0, u64::saturating_add)
            };
            let skipped = sum(re!(r"(?:skipped|expected failures)=(\d+)"));
            let ran = found[1].parse().unwrap_or(0_u64).saturating_sub(skipped);
            report.add(ran, sum(re!(r"(?:\(|, )(?:failures|errors)=(\d+)")), skipped);
        }
        // Go has no summary, and names the tests that pass only with `-v`.
        let lines = |start: &str| output.lines().filter(|line| line.starts_with(start)).count() as u64;
        if lines("=== RUN") > 0 {
            report.add(lines("--- PASS") + lines("--- FAIL"), 0, lines("--- SKIP"));
        }
        report.failed = report.failed.saturating_add(lines("--- FAIL"));
        report
    }

    fn add(&mut self, ran: u64, failed: u64, skipped: u64) {
        self.tests = Some(self.tests.unwrap_or(0).saturating_add(ran));
        self.failed = self.failed.saturating_add(failed);
        self.skipped = self.skipped.saturating_add(skipped);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_summary_is_read() {
        let cases = [
            (
                "test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 2 failed;",
                (Some(6), 2, 1),
            ),
            ("1 failed, 4 passed, 2 skipped, 1 xfailed in 0.1s", (Some(5), 1, 3)),
            ("=== 2 errors in 0.1s ===", (None, 2, 0)),
            ("1 warning, 1 error in 0.1s", (None, 1, 0)),
            ("1 skipped in 0.1s", (None, 0, 1)),
            ("AssertionError: case 7 failed\nRan 2 tests in 0.0s\n\nOK", (Some(2), 0, 0)),
            ("Ran 2 tests in 0.0s\n\nOK (skipped=2)", (Some(0), 0, 2)),
            ("Ran 5 tests in 0.0s\n\nFAILED (failures=1, errors=1, expected failures=1)", (Some(4), 2, 1)),
            ("# tests 9\n# pass  8\n# fail  1\n# skipped 0", (Some(9), 1, 0)),
            ("  7 passing (2s)\n  1 pending\n  2 failing", (Some(9), 2, 1)),
            (" Test Files  1 failed (1)\n      Tests  1 failed | 3 passed | 1 skipped (5)", (Some(4), 1, 1)),
            ("--- FAIL: TestA (0.00s)\nFAIL", (None, 1, 0)),
            ("all tests passed", (None, 0, 0)),
        ];
        for (output, wanted) in cases {
            let TestReport { tests, failed, skipped } = TestReport::read(output);
            assert_eq!((tests, failed, skipped), wanted, "{output}");
        }
    }
}
