//! The publish phase: the report with its receipt and charts, the thread and the README's row. It posts nothing.

use anyhow::Result;

use super::artifact_store::{Artifact, ArtifactStore};
use super::form::finding;
use super::phases::{CHANGES, CHARTS, PUBLISHED, RECEIPT, REPORT, REPORT_FAILED, THREAD, working};
use super::published::PublishedReport;
use super::references::{self, Appendix, cited_addresses};
use super::report_check::{Checked, ReportChecker};
use super::revision::{REJECTED, REVISION, Revision};
use super::spec::Spec;
use super::stale::Stale;
use super::versions::{self, Comparison};
use super::write_report::{self, Start};
use super::{links, posts, signature, small_report, write_posts};
use crate::check::{self, scripts};
use crate::evidence::receipt::hash_of_report;
use crate::lab::problem::{self, ARTIFACTS, Problem};
use crate::lab::readme::{self, Row, link_target};
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::model::Procedure;
use crate::modes::{Context, Outcome};
use crate::text::phrases::phrases_for;
use crate::text::{self, count, markdown};

/// All that the models write for one version of a report.
struct Written {
    report: Checked,
    /// `None` if the earlier version's thread still holds.
    thread: Option<Vec<String>>,
    comparison: Option<Comparison>,
    /// What the owner should know of it, as sentences.
    caveats: Vec<String>,
}

pub async fn run(problem: &Problem, spec: &Spec, context: &Context<'_>) -> Result<Outcome> {
    let store = ArtifactStore::read(context.files, problem);
    let passed = store.passed(spec, usize::MAX)?;
    let revision = Revision::find(context.files, problem)?;
    let earlier = context
        .files
        .text(&problem.path(REPORT))?
        .map(|text| PublishedReport::beside(text, context.files, problem));
    let revising = earlier.as_ref().zip(revision.as_ref());

    let mut checker = ReportChecker::new(problem, &passed, context)?;
    let mut start = Start { rejected: context.files.text(&problem.path(REJECTED))?, ..Start::default() };
    if let Some((earlier, revision)) = revising {
        earlier.receipt.iter().for_each(|receipt| checker.allow_links_of(receipt));
        start.previous =
            Some(with_present_links(references::without_appendix(&earlier.text), &passed, &store));
        (start.request, start.changes) = (revision.request.clone(), revision.changes_of(REPORT));
    }
    let Written { mut report, thread, comparison, mut caveats } = write(&checker, start, revising).await?;
    if !report.faults.is_empty() {
        return Ok(blocked(problem, spec, &report, context));
    }
    let left_out =
        spec.milestones.iter().filter(|milestone| passed.iter().all(|it| it.milestone != milestone.number));
    caveats.extend(
        left_out.map(|milestone| format!("It leaves out {}, of which nothing passed.", milestone.label())),
    );

    let finding = finding(&report.text);
    let version = versions::current(context.files, problem) + usize::from(earlier.is_some());
    let note =
        comparison.map_or("No model has compared it with the last version.".into(), |it| it.in_words());
    let (tag, opening, to_read) = match revising {
        Some(_) => {
            (Tag::REVISED, format!("{} {}", text::clip(&finding, 400), text::clip(&note, 800)), CHANGES)
        }
        None => (PUBLISHED, text::clip(&finding, 400), REPORT),
    };
    let why = [vec![opening], caveats, vec![format!("See {}.", problem.path(to_read))]].concat();
    let mut outcome = Outcome::new(tag, Some(&problem.slug), &problem.brief.title, why.join(" "));
    if let Some(earlier) = &earlier {
        outcome.changes = versions::keep(earlier, context.files, problem)?;
        let today = context.today;
        outcome.changes.edit(problem.path(CHANGES), move |file| {
            versions::with_entry(file, version, today, &note, revision.as_ref())
        });
    }
    Stale::remove(problem, &mut outcome.changes);
    for path in context
        .files
        .walk(&problem.path(CHARTS))
        .into_iter()
        .chain([REJECTED, REVISION].map(|name| problem.path(name)))
    {
        outcome.changes.delete(path);
    }

    let by_small = signature::author(&passed, context);
    let signature = by_small.as_deref().map(signature::signature).unwrap_or_default();
    let text = format!("{}{signature}{}", report.text, appendix(&report, &checker, version)?);
    report.receipt.report_sha256 = Some(hash_of_report(&text));
    report.charts.into_iter().for_each(|(path, bytes)| outcome.changes.write(path, bytes));
    if let Some(thread) = thread {
        outcome.changes.write(problem.path(THREAD), posts::render(&thread));
    }
    let row = Row {
        date: context.today,
        slug: problem.slug.clone(),
        title: problem.brief.title.clone(),
        finding: if by_small.is_some() { format!("(By a small model.) {finding}") } else { finding },
    };
    outcome.changes.edit(readme::PATH, move |file| readme::add(file, &row));
    let next = format!("Read {REPORT}, and post {THREAD} if you stand by it.");
    Ok(outcome
        .with_file(problem.path(REPORT), text)
        .with_file(problem.path(RECEIPT), serde_json::to_string_pretty(&report.receipt)? + "\n")
        .with_state(working(Status::Published, problem.state.milestone, 0), context.today, next))
}

/// If the owner adds a remark after the report was accepted, the publisher gets it back.
async fn write(
    checker: &ReportChecker<'_>,
    mut start: Start,
    revising: Option<(&PublishedReport, &Revision)>,
) -> Result<Written> {
    let context = checker.context;
    let remarks = || context.remarks.map_or(0, |remarks| remarks.found().len());
    loop {
        let is_autonomous = context.profile().procedure == Procedure::Autonomous;
        let (report, shortfall) = if is_autonomous {
            write_report::write(checker, &start).await?
        } else {
            (small_report::report(checker).await?, None)
        };
        let heard = remarks();
        let mut written = Written { report, thread: None, comparison: None, caveats: Vec::new() };
        if !written.report.faults.is_empty() {
            return Ok(written);
        }
        written.caveats.extend(shortfall.map(|it| {
            format!("The report misses the form that was asked for: {}.", it.trim_end_matches('.'))
        }));
        // The report is paid for, and is not thrown away for want of a note or a thread.
        if let Some((earlier, revision)) = revising.filter(|_| is_autonomous) {
            let compared = versions::compare(&earlier.text, &written.report.text, revision, context).await;
            written.comparison =
                compared.inspect_err(|error| tracing::warn!("the versions were not compared: {error}")).ok();
        }
        let finding_stands = written.comparison.as_ref().is_some_and(|it| it.finding_stands);
        if !(finding_stands && revising.is_some_and(|(_, revision)| keeps_its_thread(revision, checker))) {
            written.thread =
                Some(write_posts::thread(&written.report.text, checker).await.unwrap_or_else(|error| {
                    tracing::warn!("no thread was written: {error}");
                    written.caveats.push("The thread failed, so tweet.md holds the finding.".into());
                    posts::fit(&finding(&written.report.text), context.config.publish.post_limit)
                }));
        }
        if remarks() == heard {
            return Ok(written);
        }
        start = Start { previous: Some(written.report.text), ..Start::default() };
    }
}

/// Whether a refresh has touched none of the figures in the posts.
fn keeps_its_thread(revision: &Revision, checker: &ReportChecker) -> bool {
    let Ok(Some(thread)) = checker.context.files.text(&checker.problem.path(THREAD)) else { return false };
    let in_thread = text::numbers(&thread);
    let is_untouched =
        |figure: &str| !text::numbers(figure).is_empty() && text::numbers(figure).is_disjoint(&in_thread);
    revision.request.is_none()
        && revision.changes.iter().all(|change| is_untouched(&change.figure))
        && checker.additions(&thread).is_none()
}

/// A report with its links to replaced artifacts and their scripts leading to those that replace them.
fn with_present_links(report: &str, passed: &[Artifact], store: &ArtifactStore) -> String {
    let start_of = |name: &str| format!("{ARTIFACTS}/{}", link_target(name.trim_end_matches(".md")));
    let pairs = passed.iter().flat_map(|it| {
        store.drafts(it.milestone).into_iter().map(|old| (start_of(&old), start_of(&it.name)))
    });
    let pairs: Vec<(String, String)> = pairs.collect();
    links::rewritten(report, |link| {
        let moved = pairs.iter().find_map(|(old, new)| {
            let rest =
                link.strip_prefix(old).filter(|rest| rest.starts_with('/') || rest.starts_with(".md"))?;
            Some(format!("{new}{rest}"))
        });
        moved.unwrap_or(link.to_owned())
    })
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

fn appendix(report: &Checked, checker: &ReportChecker, version: usize) -> Result<String> {
    let ReportChecker { problem, passed, earlier, context, .. } = checker;
    let (folder, mut data) = (problem.path(""), Vec::new());
    for link in cited_addresses(&report.receipt) {
        let Some(path) = check::resolve(&folder, &link) else { continue };
        let as_link = |input: String| match (input.strip_prefix(&folder), input.strip_prefix(problem::FOLDER))
        {
            (Some(own), _) => link_target(own),
            (None, Some(of_another)) => format!("..{}", link_target(of_another)),
            (None, None) => input,
        };
        data.push((link, scripts::data_of(&path, context.files)?.into_iter().map(as_link).collect()));
    }
    let phrases = phrases_for(&report.text);
    Ok(Appendix {
        receipt: &report.receipt,
        earlier,
        passed,
        data: &data,
        phrases,
        today: context.today,
        version,
    }
    .render())
}
