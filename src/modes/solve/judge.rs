//! What the judge is asked: to review each entry with its tools, and to compare two at a time.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::manifest;
use super::record::{Review, RunRecord, Submission};
use super::testbed::Testbed;
use crate::agent::{Task, schema_for};
use crate::candidate::patch;
use crate::modes::Context;
use crate::prompt::{self, embed};
use crate::text::{self, count};

/// Many matches run at once, and each sets aside the price of its whole output.
const JUDGE_TOKENS: u64 = 4_000;
/// The most failures of rivals' tests that are shown with one entry.
const FAILURES_SHOWN: usize = 6;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Accept,
    Reject,
}

#[derive(Deserialize, JsonSchema)]
struct ReviewReply {
    #[schemars(length(max = 500))]
    reason: String,
    verdict: Verdict,
    /// The numbers of the failing test sets that demand something that the task does not.
    #[serde(default)]
    #[schemars(length(max = 6))]
    wrong_tests: Vec<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PreferredEntry {
    First,
    Second,
    Tie,
}

#[derive(Deserialize, JsonSchema)]
struct Comparison {
    #[schemars(length(max = 300))]
    reason: String,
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

pub struct Judging<'a> {
    pub testbed: &'a Testbed,
    pub manifest: &'a str,
    pub run: &'a RunRecord,
}

fn kept(reason: &str) -> String {
    text::clip(&text::one_line(reason), 800)
}

impl Judging<'_> {
    fn brief(&self, context: &Context) -> Result<String> {
        let manifest = manifest::for_model(self.manifest);
        let vars = json!({ "task": self.testbed.job.task, "manifest": manifest, "small": context.profile().short_prompts });
        prompt::render(embed!("solve/brief"), &vars)
    }

    /// An entry without its worker and its strategy. A set of tests is known by its author's place in the run.
    fn anonymous(&self, entry: &Submission) -> Value {
        let seconds = |what: &str, seconds: Option<f64>| {
            seconds.map(|seconds| format!(" {what} {seconds:.2} s.")).unwrap_or_default()
        };
        let passed = entry.passed_rival_tests().count();
        let mut measured = format!(
            "{} changed outside tests. {}.{}{} {}",
            count(entry.code_lines(), "line"),
            entry
                .measures
                .lint_findings()
                .map_or("No linter was run".into(), |found| count(found, "new lint finding")),
            seconds("The project's tests pass, in", entry.measures.test_seconds),
            seconds("The benchmark takes", entry.bench_seconds),
            entry.measures.own_tests.sentence(),
        );
        if !entry.rival_tests.is_empty() {
            measured += &format!(
                " It passes {passed} of the {} that came with other solutions.",
                count(entry.rival_tests.len(), "test set")
            );
        }
        let project = &self.testbed.project;
        let failures = entry.failed_rival_tests().take(FAILURES_SHOWN);
        let failures: Vec<Value> = failures
            .map(|failed| {
                let tests = self.testbed.split(&self.run.entries[failed.author].solution).tests;
                let diff = patch::render(project, &tests.on_original_code(project));
                json!({ "number": failed.author + 1, "diff": text::clip(&diff, 6_000), "output": failed.output })
            })
            .collect();
        let misfits = entry.rival_tests.len() - passed - entry.failed_rival_tests().count();
        json!({
            "diff": entry.patch,
            "measured": measured,
            "allowed": entry.allowed,
            "own_failure": entry.measures.detail,
            "failures": failures,
            "misfits": misfits,
            "review": entry.review.as_ref().map(|review| &review.reason),
        })
    }

    /// `None` if this judge is not asked about this entry.
    pub async fn review(&self, entry: &Submission, context: &Context<'_>) -> Result<Option<Review>> {
        if entry.measures.mends_tests && !context.profile().reviews_proven_solutions {
            return Ok(None);
        }
        let tools = context
            .toolbox(None)
            .with_workspace(self.testbed.copy(&entry.solution, self.run.baseline.as_ref())?);
        let vars = json!({ "entry": self.anonymous(entry), "is_proven": entry.is_proven() });
        let task = context.task(Some(&tools), embed!("solve/review"), vars);
        let task = Task { shared: Some(self.brief(context)?), max_tokens: Some(JUDGE_TOKENS), ..task };
        let accept = async |reply: ReviewReply, _| {
            let failed = entry.failed_rival_tests();
            Ok(Some(Review {
                is_rejected: matches!(reply.verdict, Verdict::Reject),
                reason: kept(&reply.reason),
                wrong_tests: failed
                    .map(|tests| tests.author)
                    .filter(|at| reply.wrong_tests.contains(&(at + 1)))
                    .collect(),
            }))
        };
        task.ask(schema_for::<ReviewReply>(), accept).await
    }

    /// The judge's lean towards the first, and its reason.
    pub async fn compare(&self, pair: [&Submission; 2], context: &Context<'_>) -> Result<(i32, String)> {
        let task = context.task(
            None,
            embed!("solve/judge"),
            json!({ "entries": pair.map(|it| self.anonymous(it)) }),
        );
        let task = Task { shared: Some(self.brief(context)?), max_tokens: Some(JUDGE_TOKENS), ..task };
        let accept = async |comparison: Comparison, _| Ok((comparison.lean(), kept(&comparison.reason)));
        task.ask(schema_for::<Comparison>(), accept).await
    }
}
