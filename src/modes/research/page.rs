//! A research problem on the site: its milestones, their drafts and the report.

use anyhow::Result;
use serde_json::{Value, json};

use super::artifact_store::{ArtifactStore, RecordedVerdict, VERDICTS};
use super::form::finding;
use super::phases::{ANSWERS, CHANGES, REPORT, THREAD};
use super::published::PublishedReport;
use super::references::without_appendix;
use super::spec::Spec;
use super::stale::{STALE_PAGE, Stale};
use super::versions::{self, VERSIONS};
use crate::evidence::receipt::Receipt;
use crate::lab::files::{self, Files};
use crate::lab::problem::{ARTIFACTS, Problem, SPEC};
use crate::modes::PageWriter;
use crate::text::markdown;

pub fn write(files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
    // A spec that cannot be read blocks the problem, and the page says so above this part.
    let spec = Spec::find(files, problem).ok().flatten();
    let store = ArtifactStore::read(files, problem);
    let report = site.text(REPORT).map(|text| PublishedReport::beside(text, files, problem));
    let stale = report.as_ref().and_then(|report| report.stale.as_ref());
    let (mut milestones, mut done) = (Vec::new(), 0);
    for milestone in spec.iter().flat_map(|spec| &spec.milestones) {
        let (history, mut drafts) = (store.history(milestone.number), Vec::new());
        for name in store.drafts(milestone.number) {
            let judged = history.iter().rfind(|judged| judged.artifact.as_ref() == Some(&name));
            drafts.push(write_draft(&name, judged, stale, site)?);
        }
        done += usize::from(history.last().is_some_and(|last| last.is_pass));
        milestones.push(
            json!({ "label": milestone.label(), "task": markdown::plain(&milestone.task), "drafts": drafts }),
        );
    }

    let thread = site.text(THREAD).unwrap_or_default();
    let mut posts: Vec<&str> =
        thread.split("\n---\n").map(str::trim).filter(|post| !post.is_empty()).collect();
    let (mut report_page, mut warnings, mut versions, mut stale_page) = (None, Vec::new(), Vec::new(), None);
    if let Some(report) = &report {
        warnings = report.warnings(|path| site.audit_objection(path));
        // Nobody should post what is known to be wrong.
        if stale.is_some() || report.passed.iter().any(|it| site.audit_objection(&it.path()).is_some()) {
            posts.clear();
        }
        stale_page = write_plain(STALE_PAGE, site)?;
        write_plain(CHANGES, site)?;
        versions = write_versions(files, problem, &report.text, site)?;
        let vars = json!({ "posts": posts, "warnings": warnings, "stale_page": stale_page, "is_older": report.receipt.is_none(), "versions": versions });
        report_page = site.document(REPORT, &report.text, Some(&report.shown_receipt()), vars)?;
    }
    Ok(json!({
        "progress": if milestones.is_empty() { "No plan yet".into() } else { format!("{done} of {} milestones", milestones.len()) },
        "share": [done, milestones.len()],
        "report": report_page,
        "finding": report.as_ref().map(|report| finding(&report.text)),
        "posts": posts,
        "warnings": warnings,
        "stale_page": stale_page,
        "versions": versions,
        "answers": write_answers(files, problem, site)?,
        "milestones": milestones,
        "spec": site.text(SPEC).map(|spec| site.html(&spec, "", 2)),
    }))
}

fn write_plain(name: &str, site: &mut dyn PageWriter) -> Result<Option<String>> {
    let Some(text) = site.text(name) else { return Ok(None) };
    site.document(name, &text, None, json!({}))
}

/// The receipt beside a document. Without one that can be read, no claim of it is shown as checked.
fn receipt_of(name: &str, files: &dyn Files, problem: &Problem) -> Option<Receipt> {
    let path = problem.path(&format!("{}.json", name.trim_end_matches(".md")));
    files::read_json(files, &path).inspect_err(|error| tracing::warn!("{error}")).ok().flatten()
}

/// Writes a page for each earlier version, and one that compares it with the next. The newest comes first.
fn write_versions(
    files: &dyn Files,
    problem: &Problem,
    report: &str,
    site: &mut dyn PageWriter,
) -> Result<Vec<Value>> {
    let (mut newer, mut listed) = (report.to_owned(), Vec::new());
    for number in versions::earlier(files, problem).into_iter().rev() {
        let name = format!("{VERSIONS}/{number}/{REPORT}");
        let Some(text) = site.text(&name) else { continue };
        let warning = format!("This is version {number} of the report. It has been replaced.");
        let page = site.document(
            &name,
            &text,
            receipt_of(&name, files, problem).as_ref(),
            json!({ "warnings": [warning] }),
        )?;
        let title = format!("From version {number} to version {}", number + 1);
        let [old, new] = [&text, &newer].map(|report| without_appendix(report));
        let comparison = site.comparison(&format!("{VERSIONS}/{number}/changes.html"), &title, old, new)?;
        listed.push(json!({ "number": number, "page": page, "comparison": comparison }));
        newer = text;
    }
    Ok(listed)
}

fn write_answers(files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Vec<Value>> {
    let mut listed = Vec::new();
    for name in files.list(&problem.path(ANSWERS)).iter().rev().filter(|name| name.ends_with(".md")) {
        let name = format!("{ANSWERS}/{name}");
        let text = site.text(&name).unwrap_or_default();
        let page = site.document(&name, &text, receipt_of(&name, files, problem).as_ref(), json!({}))?;
        let question = text.lines().find_map(markdown::heading).map(|(_, title)| markdown::plain(title));
        listed.push(json!({ "question": question.unwrap_or(name), "gist": finding(&text), "page": page }));
    }
    Ok(listed)
}

/// Writes a draft's page, and gives its line on the problem's page.
fn write_draft(
    name: &str,
    judged: Option<&RecordedVerdict>,
    stale: Option<&Stale>,
    site: &mut dyn PageWriter,
) -> Result<Value> {
    let path = format!("{ARTIFACTS}/{name}");
    let text = site.text(&path).unwrap_or_default();
    let mut receipt =
        judged.and_then(|judged| judged.verdict.as_ref()).map(|verdict| verdict.receipt.clone());
    if let Some((stale, receipt)) = stale.zip(receipt.as_mut()) {
        stale.mark(&path, receipt);
    }
    let receipt = receipt.as_ref();
    let word = judged.map_or("unjudged", |judged| if judged.is_pass { "pass" } else { "fail" });
    let verdict = judged.map(|judged| {
        let without_title = judged.text.split_once('\n').map_or("", |(_, rest)| rest);
        site.html(without_title, VERDICTS, 1)
    });
    let wince = site.audit_objection(&path);
    let vars = json!({ "word": word, "verdict": verdict, "wince": wince });
    let page = site.document(&path, &text, receipt, vars)?;
    let word = if wince.is_some() { "wince" } else { word };
    Ok(json!({ "name": name, "page": page, "word": word, "counts": receipt.map(Receipt::counts) }))
}
