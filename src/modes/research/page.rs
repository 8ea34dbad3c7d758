//! A research problem on the site: its milestones, their drafts and the report.

use anyhow::Result;
use serde_json::{Value, json};

use super::artifact_store::{ArtifactStore, RecordedVerdict, VERDICTS};
use super::form::finding;
use super::phases::{RECEIPT, REPORT};
use super::publish::THREAD;
use super::report_check::merged_receipts;
use super::spec::Spec;
use crate::evidence::receipt::{Receipt, hash_of_report};
use crate::lab::files::{self, Files};
use crate::lab::problem::{ARTIFACTS, Problem, SPEC};
use crate::modes::PageWriter;
use crate::text::markdown;

const EDITED: &str = "This report was edited after it was checked. Its charts and its count of checked claims are from before that.";

/// What stands behind a published report.
pub struct ReportEvidence {
    pub receipt: Receipt,
    /// Whether the report has no receipt of its own, so that this is the artifacts'. It then covers only what the
    /// report has word for word.
    pub is_older: bool,
    /// For the reader, if someone has changed the report since it was checked.
    pub edit_warning: Option<&'static str>,
    /// The paths of the artifacts that it rests on, in the problem's folder.
    pub artifacts: Vec<String>,
}

pub fn published_report(files: &dyn Files, problem: &Problem, report: &str) -> ReportEvidence {
    let spec = Spec::find(files, problem).ok().flatten();
    let passed = spec
        .and_then(|spec| ArtifactStore::read(files, problem).passed(&spec, usize::MAX).ok())
        .unwrap_or_default();
    let own = files::read_json::<Receipt>(files, &problem.path(RECEIPT))
        .inspect_err(|error| tracing::warn!("{error}"));
    let own = own.ok().flatten();
    let is_edited = own.iter().flat_map(|own| &own.report_sha256).any(|hash| *hash != hash_of_report(report));
    ReportEvidence {
        is_older: own.is_none(),
        edit_warning: is_edited.then_some(EDITED),
        receipt: own.unwrap_or_else(|| merged_receipts(&passed)),
        artifacts: passed.iter().map(|artifact| format!("{ARTIFACTS}/{}", artifact.name)).collect(),
    }
}

pub fn write(files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
    // A spec that cannot be read blocks the problem, and the page says so above this part.
    let spec = Spec::find(files, problem).ok().flatten();
    let store = ArtifactStore::read(files, problem);
    let (mut milestones, mut done) = (Vec::new(), 0);
    for milestone in spec.iter().flat_map(|spec| &spec.milestones) {
        let (history, mut drafts) = (store.history(milestone.number), Vec::new());
        for name in store.drafts(milestone.number) {
            let judged = history.iter().rfind(|judged| judged.artifact.as_ref() == Some(&name));
            drafts.push(write_draft(&name, judged, site)?);
        }
        done += usize::from(history.last().is_some_and(|last| last.is_pass));
        milestones.push(
            json!({ "label": milestone.label(), "task": markdown::plain(&milestone.task), "drafts": drafts }),
        );
    }

    let thread = site.text(THREAD).unwrap_or_default();
    let mut posts: Vec<&str> =
        thread.split("\n---\n").map(str::trim).filter(|post| !post.is_empty()).collect();
    let (report, mut report_page, mut winces) = (site.text(REPORT), None, Vec::new());
    if let Some(report) = &report {
        let evidence = published_report(files, problem, report);
        winces = evidence.artifacts.iter().filter_map(|path| site.audit_objection(path)).collect();
        if !winces.is_empty() {
            posts.clear();
        }
        let vars = json!({ "posts": posts, "winces": winces, "is_older": evidence.is_older, "edit_warning": evidence.edit_warning });
        report_page = site.document(REPORT, report, Some(&evidence.receipt), vars)?;
    }
    Ok(json!({
        "progress": if milestones.is_empty() { "No plan yet".into() } else { format!("{done} of {} milestones", milestones.len()) },
        "share": [done, milestones.len()],
        "report": report_page,
        "finding": report.map(|report| finding(&report)),
        "posts": posts,
        "winces": winces,
        "milestones": milestones,
        "spec": site.text(SPEC).map(|spec| site.html(&spec, "", 2)),
    }))
}

/// Writes a draft's page, and gives its line on the problem's page.
fn write_draft(name: &str, judged: Option<&RecordedVerdict>, site: &mut dyn PageWriter) -> Result<Value> {
    let path = format!("{ARTIFACTS}/{name}");
    let text = site.text(&path).unwrap_or_default();
    let receipt = judged.and_then(|judged| judged.verdict.as_ref()).map(|verdict| &verdict.receipt);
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
