//! The publisher: the report, the thread and the README's row. It posts nothing.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::artifact_store::{Artifact, ArtifactStore};
use super::phases::{PUBLISHED, REPORT, working};
use super::spec::Spec;
use super::{links, posts, signature, small, validate};
use crate::agent::{Objection, Tries, schema_for};
use crate::model::Procedure;

use crate::evidence::receipt::Receipt;
use crate::lab::problem::{ARTIFACTS, Problem};
use crate::lab::readme::{self, Row, link_target};
use crate::lab::state::Status;
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::text::{self, markdown, re};

pub const THREAD: &str = "tweet.md";
const SECTIONS: [&str; 4] = ["finding", "evidence", "limit", "next step"];

#[derive(Deserialize, JsonSchema)]
struct PostsReply {
    #[schemars(length(min = 1, max = 2), inner(pattern(r"^[^ :,.;\n][^\n]{19,400}$")))]
    posts: Vec<String>,
}

pub async fn run(problem: &Problem, spec: &Spec, context: &Context<'_>) -> Result<Outcome> {
    let passed = ArtifactStore::read(context.files, problem).passed(spec, usize::MAX)?;
    let linked = |artifact: &Artifact| {
        format!("[.]({ARTIFACTS}/{})\n\n{}\n\n", link_target(&artifact.name), artifact.text)
    };
    let work: String =
        passed.iter().map(linked).chain([format!("{}\n\n{}", problem.brief.title, context.began)]).collect();
    let (report, gist) = match context.profile().procedure {
        Procedure::Autonomous => {
            let report = write_report(problem, &passed, &work, context).await?;
            (report.clone(), report)
        }
        Procedure::Guided => small::report(problem, &passed, &work, context).await?,
    };
    let finding = finding(&report);
    // The report is paid for, and is not thrown away for want of a thread.
    let (thread, fallback) = match thread(&gist, &work, context).await {
        Ok(thread) => (thread, ""),
        Err(error) => {
            tracing::warn!("no thread was written: {error}");
            (
                posts::fit(&finding, context.config.publish.post_limit),
                " The thread failed, so tweet.md holds the finding.",
            )
        }
    };
    let lacking = lacking(&report)
        .map(|sections| format!(" The report has no section on: {sections}."))
        .unwrap_or_default();
    let why = format!("{}{lacking}{fallback} See {}.", text::clip(&finding, 400), problem.path(REPORT));
    let report = links::rebased(&report, &passed) + &contents(spec, &passed);
    let by_small = signature::author(&passed, context);
    let row = Row {
        date: context.today,
        slug: problem.slug.clone(),
        title: problem.brief.title.clone(),
        finding: if by_small.is_some() { format!("(By a small model.) {finding}") } else { finding },
    };
    let mut outcome = Outcome::new(PUBLISHED, Some(&problem.slug), &problem.brief.title, why)
        .with_file(
            problem.path(REPORT),
            report + &by_small.as_deref().map(signature::signature).unwrap_or_default() + &account(&passed),
        )
        .with_file(problem.path(THREAD), posts::render(&thread))
        .with_state(
            working(Status::Published, problem.state.milestone, 0),
            context.today,
            format!("Read {REPORT}, and post {THREAD} if you stand by it."),
        );
    outcome.changes.edit(readme::PATH, move |file| readme::add(file, &row));
    Ok(outcome)
}

async fn write_report(
    problem: &Problem,
    passed: &[Artifact],
    work: &str,
    context: &Context<'_>,
) -> Result<String> {
    let vars = json!({ "brief": problem.brief.text, "passed": passed });
    let accept = async |report: String, tries| {
        validate::adds_nothing(&report, work)?;
        require_sections(report, tries)
    };
    context.task(None, embed!("research/report"), vars).write(accept).await
}

/// What the receipts say, for the end of the report.
fn account(passed: &[Artifact]) -> String {
    let mut all = Receipt::default();
    let estimates =
        passed.iter().filter_map(|artifact| artifact.receipt.as_ref()).flat_map(Receipt::estimates);
    let estimates: String =
        estimates.map(|estimate| format!("- {}\n", markdown::escape(&text::clip(estimate, 300)))).collect();
    passed.iter().filter_map(|artifact| artifact.receipt.clone()).for_each(|receipt| all.merge(receipt));
    let unchecked: Vec<String> = passed
        .iter()
        .filter(|artifact| artifact.receipt.is_none())
        .map(|artifact| markdown::escape(&artifact.label))
        .collect();
    format!(
        "\n## Estimates that the finding rests on\n\n{}\n## What was checked\n\nThe artifacts hold {}. \
         A located claim has its figures and quotations in its source; a supported one was also read against it by a model. \
         Doubtful, unreadable and uncited claims, unchecked sums, and statements with neither a figure nor a link were not checked.{}\n",
        if estimates.is_empty() { "The work marks no figure as an estimate.\n" } else { &estimates },
        all.counts(),
        if unchecked.is_empty() {
            String::new()
        } else {
            format!(" Nor was {}, which has no receipt.", unchecked.join(" or "))
        },
    )
}

/// Headings are asked for again once. After that the work is kept, and the commit says what it lacks.
fn require_sections(report: String, tries: Tries) -> Result<String, Objection> {
    match lacking(&report) {
        _ if !report.contains(char::is_alphanumeric) => Err("the report is empty".into()),
        Some(sections) if tries.is_first() => {
            Err(format!("it needs a `##` section, in the order given, for each of: {sections}"))
        }
        _ => Ok(report),
    }
}

/// The sections that are missing or out of order.
fn lacking(report: &str) -> Option<String> {
    // The title may use any of these words.
    let report = &re!(r"^# .*").replace(report, "");
    let starts =
        SECTIONS.map(|name| markdown::section(report, |title| title.contains(name)).map(|lines| lines.start));
    let misplaced = |at: &usize| {
        starts[*at].is_none() || (*at == 0 && starts.iter().flatten().min() != starts[0].as_ref())
    };
    let names: Vec<&str> = (0..SECTIONS.len()).filter(misplaced).map(|at| SECTIONS[at]).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// The first paragraph of the finding, without its citations.
pub fn finding(report: &str) -> String {
    let body = re!(r"^# .*").replace(report, "");
    let text = markdown::section_text(&body, |title| title.contains("finding")).unwrap_or(report.to_owned());
    let is_gap = |line: &&str| line.trim().is_empty() || markdown::heading(line).is_some();
    let lines: Vec<&str> = text.lines().skip_while(is_gap).take_while(|line| !is_gap(line)).collect();
    markdown::plain(&links::uncited(&lines.join("\n")))
}

fn contents(spec: &Spec, passed: &[Artifact]) -> String {
    let line = |milestone: &super::spec::Milestone| match passed
        .iter()
        .find(|artifact| artifact.label == milestone.label())
    {
        Some(artifact) => format!(
            "- [{}]({ARTIFACTS}/{})\n",
            markdown::escape(&artifact.label),
            link_target(&artifact.name)
        ),
        None => format!(
            "- {}: nothing passed review, so the report leaves it out\n",
            markdown::escape(&milestone.label())
        ),
    };
    format!("\n\n## The work behind this report\n\n{}", spec.milestones.iter().map(line).collect::<String>())
}

async fn thread(report: &str, work: &str, context: &Context<'_>) -> Result<Vec<String>> {
    let limit = context.config.publish.post_limit;
    let accept = async |thread: PostsReply, tries: Tries| {
        validate::adds_nothing(&thread.posts.join("\n\n"), work)?;
        let weights = thread.posts.iter().map(|post| posts::weight(&text::one_line(post))).zip(1..);
        let long: Vec<String> = weights
            .filter(|(weight, _)| *weight > limit)
            .map(|(weight, n)| format!("post {n} has {weight}"))
            .collect();
        // The model cuts better than code does, so it gets the first try.
        if !long.is_empty() && tries.is_first() {
            return Err(format!("the limit is {limit} characters, and {}", long.join(", ")));
        }
        let fitted: Vec<String> = thread
            .posts
            .iter()
            .flat_map(|post| {
                posts::fit(&markdown::escape_html_and_images(&re!("<br ?/?>").replace_all(post, " ")), limit)
            })
            .collect();
        if fitted.is_empty() { Err("there are no posts".to_owned()) } else { Ok(fitted) }
    };
    context
        .task(None, embed!("research/posts"), json!({ "report": report, "limit": limit }))
        .ask(schema_for::<PostsReply>(), accept)
        .await
}
