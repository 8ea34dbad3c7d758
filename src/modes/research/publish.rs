//! The publish phase: the report with its receipt and charts, the thread and the README's row. It posts nothing.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::artifact_store::ArtifactStore;
use super::form::finding;
use super::phases::{PUBLISHED, RECEIPT, REPORT, REPORT_FAILED, working};
use super::references::{Appendix, cited_addresses};
use super::report_check::{CHARTS, Checked, ReportChecker};
use super::spec::Spec;
use super::write_report::{self, Rejected};
use super::{posts, signature, small_report};
use crate::agent::{Tries, schema_for};
use crate::check::{self, scripts};
use crate::evidence::receipt::hash_of_report;
use crate::lab::problem::Problem;
use crate::lab::readme::{self, Row, link_target};
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::model::Procedure;
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::text::language::language_of;
use crate::text::{self, count, markdown, re};

pub const THREAD: &str = "tweet.md";
/// A report that did not pass its checks, below its faults.
const REJECTED: &str = "report-rejected.md";

#[derive(Deserialize, JsonSchema)]
struct PostsReply {
    posts: Vec<String>,
}

pub async fn run(problem: &Problem, spec: &Spec, context: &Context<'_>) -> Result<Outcome> {
    let passed = ArtifactStore::read(context.files, problem).passed(spec, usize::MAX)?;
    let checker = ReportChecker::new(problem, &passed, context)?;
    let rejected = context.files.text(&problem.path(REJECTED))?.map(Rejected);
    let (mut report, shortfall) = match context.profile().procedure {
        Procedure::Autonomous => write_report::write(&checker, rejected).await?,
        Procedure::Guided => (small_report::report(&checker).await?, None),
    };
    if !report.faults.is_empty() {
        return Ok(blocked(problem, spec, &report, context));
    }

    let finding = finding(&report.text);
    let mut why = vec![text::clip(&finding, 400)];
    why.extend(shortfall.map(|shortfall| {
        format!("The report misses the form that was asked for: {}.", shortfall.trim_end_matches('.'))
    }));
    let left_out =
        spec.milestones.iter().filter(|milestone| passed.iter().all(|it| it.label != milestone.label()));
    why.extend(
        left_out.map(|milestone| format!("It leaves out {}, of which nothing passed.", milestone.label())),
    );
    // The report is paid for, and is not thrown away for want of a thread.
    let thread = thread(&report.text, &checker).await.unwrap_or_else(|error| {
        tracing::warn!("no thread was written: {error}");
        why.push("The thread failed, so tweet.md holds the finding.".into());
        posts::fit(&finding, context.config.publish.post_limit)
    });
    why.push(format!("See {}.", problem.path(REPORT)));

    let by_small = signature::author(&passed, context);
    let signature = by_small.as_deref().map(signature::signature).unwrap_or_default();
    let text = format!("{}{signature}{}", report.text, appendix(&report, &checker)?);
    report.receipt.report_sha256 = Some(hash_of_report(&text));
    let next = format!("Read {REPORT}, and post {THREAD} if you stand by it.");
    let mut outcome = Outcome::new(PUBLISHED, Some(&problem.slug), &problem.brief.title, why.join(" "))
        .with_file(problem.path(REPORT), text)
        .with_file(problem.path(RECEIPT), serde_json::to_string_pretty(&report.receipt)? + "\n")
        .with_file(problem.path(THREAD), posts::render(&thread))
        .with_state(working(Status::Published, problem.state.milestone, 0), context.today, next);
    let outdated = context.files.walk(&problem.path(CHARTS)).into_iter().chain([problem.path(REJECTED)]);
    for path in outdated
        .filter(|path| context.files.exists(path) && report.charts.iter().all(|(chart, _)| chart != path))
    {
        outcome.changes.delete(path);
    }
    report.charts.into_iter().for_each(|(path, bytes)| outcome.changes.write(path, bytes));
    let row = Row {
        date: context.today,
        slug: problem.slug.clone(),
        title: problem.brief.title.clone(),
        finding: if by_small.is_some() { format!("(By a small model.) {finding}") } else { finding },
    };
    outcome.changes.edit(readme::PATH, move |file| readme::add(file, &row));
    Ok(outcome)
}

/// The state points past the last milestone, so that an unblocked problem is published again and not drafted again.
fn blocked(problem: &Problem, spec: &Spec, report: &Checked, context: &Context) -> Outcome {
    let path = problem.path(REJECTED);
    let fix = format!(
        "Read {path}. `unstuck say` tells the publisher what to do, and `unstuck unblock` tries again."
    );
    let why = format!(
        "The report still has {}. {} {fix}",
        count(report.faults.len(), "fault"),
        text::clip(&report.faults.join(" "), 320)
    );
    let faults: String =
        report.faults.iter().map(|fault| format!("- {}\n", markdown::escape(fault))).collect();
    let past_the_last = spec.milestones.last().map_or(0, |milestone| milestone.number) + 1;
    Outcome::new(Tag::BLOCKED, Some(&problem.slug), "the report did not pass", why)
        .with_cause(REPORT_FAILED)
        .with_file(
            path,
            format!("This report was not published, for these faults:\n\n{faults}\n---\n\n{}", report.text),
        )
        .with_state(working(Status::Blocked, past_the_last, 0), context.today, fix)
}

fn appendix(report: &Checked, checker: &ReportChecker) -> Result<String> {
    let ReportChecker { problem, passed, earlier, context, .. } = checker;
    let (folder, mut data) = (problem.path(""), Vec::new());
    for link in cited_addresses(&report.receipt) {
        let Some(path) = check::resolve(&folder, &link) else { continue };
        let as_link = |input: String| input.strip_prefix(&folder).map(link_target).unwrap_or(input);
        data.push((link, scripts::data_of(&path, context.files)?.into_iter().map(as_link).collect()));
    }
    let language = language_of(&report.text);
    Ok(Appendix { receipt: &report.receipt, earlier, passed, data: &data, language, today: context.today }
        .render())
}

async fn thread(report: &str, checker: &ReportChecker<'_>) -> Result<Vec<String>> {
    let (context, limit) = (checker.context, checker.context.config.publish.post_limit);
    // A small model's posts rarely pass the checks, and no judge would read those that do.
    if context.profile().procedure == Procedure::Guided {
        return Ok(posts::fit(&finding(report), limit));
    }
    let accept = async |thread: PostsReply, tries: Tries| {
        checker.additions(&thread.posts.join("\n\n")).map_or(Ok(()), Err)?;
        let weights = thread.posts.iter().map(|post| posts::weight(&text::one_line(post))).zip(1..);
        let long: Vec<String> = weights
            .filter(|(weight, _)| *weight > limit)
            .map(|(weight, n)| format!("post {n} has {weight}"))
            .collect();
        // The model cuts better than code does, so it gets the first try.
        if !long.is_empty() && tries.is_first() {
            return Err(format!("the limit is {limit} characters, and {}", long.join(", ")));
        }
        let as_text =
            |post: &String| markdown::escape_html_and_images(&re!("<br ?/?>").replace_all(post, " "));
        let fitted: Vec<String> =
            thread.posts.iter().flat_map(|post| posts::fit(&as_text(post), limit)).collect();
        if fitted.is_empty() {
            return Err("there are no posts".to_owned());
        }
        match write_report::judge_posts(checker, &fitted).await {
            Ok(faults) if !faults.is_empty() => Err(faults.join(" ")),
            judged => Ok(judged.map(|_| fitted)),
        }
    };
    let task = context.task(None, embed!("research/posts"), json!({ "report": report, "limit": limit }));
    task.ask(schema_for::<PostsReply>(), accept).await?
}
