//! A report's earlier versions, and the note on what changed from each to the next.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use time::Date;

use super::phases::{CHANGES, CHARTS, RECEIPT, REPORT};
use super::published::PublishedReport;
use super::revision::Revision;
use super::{links, references, stale, validate};
use crate::agent::schema_for;
use crate::lab::agent::{Agent, Role};
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::modes::Context;
use crate::prompt::embed;
use crate::text::markdown::escape;
use crate::text::{self};

pub const VERSIONS: &str = "versions";

/// The judge's comparison of two versions. The note stands first so that the answer can follow from it.
#[derive(Deserialize, JsonSchema)]
pub struct Comparison {
    #[schemars(length(max = 600))]
    note: String,
    pub finding_stands: bool,
}

impl Comparison {
    pub fn in_words(&self) -> String {
        let verdict =
            if self.finding_stands { "The finding still stands." } else { "The finding has changed." };
        format!("{verdict} {}", text::clip(&text::one_line(&self.note), 700))
    }
}

/// The numbers of the versions that have been replaced, in order.
pub fn earlier(files: &dyn Files, problem: &Problem) -> Vec<usize> {
    let mut numbers: Vec<usize> = files
        .list(&problem.path(VERSIONS))
        .iter()
        .filter_map(|name| name.parse::<u16>().ok().map(usize::from))
        .collect();
    numbers.sort_unstable();
    numbers
}

/// The number of the version that `report.md` is.
pub fn current(files: &dyn Files, problem: &Problem) -> usize {
    earlier(files, problem).last().map_or(1, |last| last + 1)
}

/// Copies the published report with its receipt and charts to the folder of its version.
pub fn keep(report: &PublishedReport, files: &dyn Files, problem: &Problem) -> Result<Changes> {
    let (folder, mut changes) =
        (problem.path(&format!("{VERSIONS}/{}", current(files, problem))), Changes::default());
    let moved =
        |link: &str| if link == CHANGES { format!("../../{link}") } else { links::from_below(link, 2) };
    changes.write(format!("{folder}/{REPORT}"), links::rewritten(&report.text, moved));
    if let Some(mut receipt) = report.receipt.clone() {
        receipt.map_links(moved);
        changes.write(format!("{folder}/{RECEIPT}"), serde_json::to_string_pretty(&receipt)? + "\n");
    }
    for chart in files.walk(&problem.path(CHARTS)) {
        changes
            .write(format!("{folder}/{}", &chart[problem.path("").len()..]), files.existing_bytes(&chart)?);
    }
    Ok(changes)
}

pub async fn compare(old: &str, new: &str, revision: &Revision, context: &Context<'_>) -> Result<Comparison> {
    let [old, new] = [old, new].map(|report| links::uncited(references::without_appendix(report)));
    let ask = async |context: &Context<'_>| {
        let accept = async |comparison: Comparison, _| {
            validate::adds_nothing(&comparison.note, &format!("{old}\n\n{new}")).map(|()| comparison)
        };
        let task = context.task(
            None,
            embed!("research/compare"),
            json!({ "old": old, "new": new, "request": revision.request }),
        );
        task.ask(schema_for::<Comparison>(), accept).await
    };
    context.with_agent(&Agent::load(context.files, Role::Evaluator)?, ask).await
}

/// `CHANGES.md` with an entry at its top for the version `number`.
pub fn with_entry(file: &str, number: usize, today: Date, note: &str, revision: Option<&Revision>) -> String {
    let mut entry = format!("## Version {number}, {today}\n\n{}\n\n", escape(note));
    if let Some(request) = revision.and_then(|revision| revision.request.as_ref()) {
        entry += &format!("The owner asked: {}\n\n", escape(request));
    }
    let before = number - 1;
    entry += &format!("It replaces [version {before}]({VERSIONS}/{before}/{REPORT}).\n");
    let changes: Vec<_> = revision
        .iter()
        .flat_map(|it| &it.changes)
        .filter(|change| change.document == REPORT)
        .cloned()
        .collect();
    if !changes.is_empty() {
        entry +=
            &format!("\n### What no longer held in version {before}\n\n{}", stale::listed(&changes, escape));
    }
    match file.split_once("\n## ") {
        Some((head, older)) => format!("{head}\n{entry}\n## {older}"),
        None if file.trim().is_empty() => format!("# What changed\n\n{entry}"),
        None => format!("{}\n\n{entry}", file.trim_end()),
    }
}
