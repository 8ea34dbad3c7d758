//! A research problem on the site: its milestones, their drafts and the report.

use anyhow::Result;
use serde_json::{Value, json};

use super::artifact_store::{ArtifactStore, RecordedVerdict, VERDICTS};
use super::phases::REPORT;
use super::publish::{THREAD, finding};
use super::spec::Spec;
use crate::evidence::receipt::Receipt;
use crate::lab::files::Files;
use crate::lab::problem::{ARTIFACTS, Problem, SPEC};
use crate::modes::{Marks, PageWriter};
use crate::text::markdown;

pub fn write(files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
    // A spec that cannot be read blocks the problem, and the page says so above this part.
    let spec = Spec::find(files, problem).ok().flatten();
    let store = ArtifactStore::read(files, problem);
    let (mut milestones, mut passed_work, mut done) = (Vec::new(), Receipt::default(), 0);
    for milestone in spec.iter().flat_map(|spec| &spec.milestones) {
        let (mut history, mut drafts) = (store.history(milestone.number), Vec::new());
        for name in store.drafts(milestone.number) {
            let judged = history.iter().rfind(|judged| judged.artifact.as_ref() == Some(&name));
            drafts.push(write_draft(&name, judged, site)?);
        }
        if let Some(last) = history.pop().filter(|last| last.is_pass) {
            done += 1;
            if let Some(verdict) = last.verdict {
                passed_work.merge(verdict.receipt);
            }
        }
        milestones.push(
            json!({ "label": milestone.label(), "task": markdown::plain(&milestone.task), "drafts": drafts }),
        );
    }

    let thread = site.text(THREAD).unwrap_or_default();
    let posts: Vec<&str> = thread.split("\n---\n").map(str::trim).filter(|post| !post.is_empty()).collect();
    let report = site.text(REPORT);
    let report_page = match &report {
        Some(report) => {
            site.document(REPORT, report, Marks::Derived(&passed_work), json!({ "posts": posts }))?
        }
        None => None,
    };
    Ok(json!({
        "progress": if milestones.is_empty() { "No plan yet".into() } else { format!("{done} of {} milestones", milestones.len()) },
        "share": [done, milestones.len()],
        "report": report_page,
        "finding": report.map(|report| finding(&report)),
        "posts": posts,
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
    let page = site.document(&path, &text, receipt.map_or(Marks::None, Marks::Checked), vars)?;
    let word = if wince.is_some() { "wince" } else { word };
    Ok(json!({ "name": name, "page": page, "word": word, "counts": receipt.map(Receipt::counts) }))
}
