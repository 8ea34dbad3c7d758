//! The publisher at work: a short report in one piece, or a long one section by section.

use std::cell::Cell;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::form::Form;
use super::report_check::{Checked, ReportChecker};
use super::reviewer::listed;
use super::signature::unsigned;
use super::verdict::CheckResult;
use crate::agent::{Ending, Task, Tries, schema_for};
use crate::prompt::embed;
use crate::text::{markdown, re};

const MAX_SECTIONS: usize = 16;
const FAITHFUL: [(&str, &str); 2] = [
    (
        "Same conclusion",
        "Each conclusion, in a title or a chart's title too, is one that the passed work reaches. Nothing is reversed, and no figure is given to another subject, period or method than in that work.",
    ),
    (
        "No stronger",
        "Nothing is put more strongly, more widely or more surely than in the passed work, and no caveat that would change the reader's mind is dropped.",
    ),
];
const FOLLOWS_BRIEF: (&str, &str) = (
    "Form",
    "It has the language, the form and the parts that the brief asks for, as far as the passed work allows. Code adds the references and counts the words. An image line stands for a chart that code draws from the table.",
);

#[derive(Deserialize, Serialize, JsonSchema)]
struct Outline {
    title: String,
    sections: Vec<Section>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Section {
    heading: String,
    covers: String,
    words: usize,
}

/// What the publisher starts from, besides the passed work.
#[derive(Default, Clone, Serialize)]
pub struct Start {
    /// An earlier report that was not published, with its faults.
    pub rejected: Option<String>,
    /// The report that this one replaces, with what a person asked for and what no longer holds in it.
    pub previous: Option<String>,
    pub request: Option<String>,
    pub changes: String,
}

/// The last version of the report, which has faults if the publisher could not mend them. With it comes what it
/// misses of the brief's form, which is asked for once and does not keep it from being published.
pub async fn write(checker: &ReportChecker<'_>, start: &Start) -> Result<(Checked, Option<String>)> {
    let mut form = Form::of(&checker.problem.brief.text);
    // A revision keeps the form that the report has, and the judge reads it against what was asked.
    form.is_open &= start.previous.is_none();
    if form.is_long() {
        let report = write_in_sections(checker, &form, start).await?;
        let mut shortfall = form.shortfall(&report.text);
        if report.faults.is_empty() && shortfall.is_none() {
            let objections = checker.judge("the report", &report.text, &[FOLLOWS_BRIEF]).await?;
            shortfall = objections.into_iter().next().map(|objection| objection.reason);
        }
        return Ok((report, shortfall));
    }
    let vars = json!({ "words": form.words.filter(|_| !form.is_minimum), "is_open": form.is_open, "start": start, "section": null });
    write_part(checker, "", vars, Some(&form)).await
}

async fn write_in_sections(checker: &ReportChecker<'_>, form: &Form, start: &Start) -> Result<Checked> {
    let context = checker.context;
    let task = context.task(
        None,
        embed!("research/outline"),
        json!({ "start": start, "words": form.words, "most": MAX_SECTIONS }),
    );
    let accept = async |outline: Outline, _| {
        let headings: Vec<&str> = outline.sections.iter().map(|section| section.heading.as_str()).collect();
        match checker.additions(&format!("# {}\n\n## {}", outline.title, headings.join("\n\n## "))) {
            Some(added) => Err(added),
            None if (1..=MAX_SECTIONS).contains(&headings.len()) => Ok(outline),
            None => Err(format!("it needs 1 to {MAX_SECTIONS} sections")),
        }
    };
    let outline =
        Task { shared: Some(checker.background()?), ..task }.ask(schema_for::<Outline>(), accept).await?;

    let mut report =
        Checked { text: format!("# {}\n", markdown::inline(&outline.title)), ..Checked::default() };
    let earlier_faults = start.rejected.as_ref().and_then(|text| text.split("\n---\n").next());
    let start = Start { rejected: earlier_faults.map(str::to_owned), ..start.clone() };
    for section in &outline.sections {
        // Near the cap, the rest is kept short, so that the report is still finished.
        let words = if context.models.meter.is_near_cap() { section.words.min(200) } else { section.words };
        let so_far = format!("{}\n## {}\n\n", report.text, markdown::inline(&section.heading));
        let vars = json!({
            "words": words,
            "is_open": false,
            "start": start,
            "section": section,
            "outline": outline,
            "so_far": report.text,
        });
        (report, _) = write_part(checker, &so_far, vars, None).await?;
        if !report.faults.is_empty() {
            break;
        }
    }
    Ok(report)
}

/// Has the text after `so_far` written, and sends it back until it passes or the tries are used up.
async fn write_part(
    checker: &ReportChecker<'_>,
    so_far: &str,
    vars: Value,
    form: Option<&Form>,
) -> Result<(Checked, Option<String>)> {
    // A reply can only be sent back or accepted, so an error of the checks is handed out as the accepted value.
    let has_asked_for_form = Cell::new(false);
    let accept = async |reply: String, tries: Tries| {
        let part = match form {
            Some(_) => kept_artifact(&reply, checker).unwrap_or(reply),
            None => re!(r"^#{1,2} .*\n+").replace(&reply, "").into_owned(),
        };
        if !part.contains(char::is_alphanumeric) {
            return Err("it is empty".to_owned());
        }
        let (checked, shortfall) =
            match review(checker, so_far, &part, form, has_asked_for_form.get() || tries.is_last()).await {
                Ok(reviewed) => reviewed,
                Err(error) => return Ok(Err(error)),
            };
        let mut faults = checked.faults.clone();
        if shortfall.is_some() && !has_asked_for_form.replace(true) {
            faults.extend(shortfall.clone());
        }
        if faults.is_empty() || tries.is_last() {
            return Ok(Ok((checked, shortfall)));
        }
        Err(format!("checking it found these faults.\n\n{}", listed(&faults)))
    };
    let task = checker.context.task(None, embed!("research/report"), vars);
    Task { shared: Some(checker.background()?), ending: Ending::IllustratedDocument, ..task }
        .write(accept)
        .await?
}

/// Unless the form `is_settled`, a text that misses it goes back before a judge is paid to read it.
async fn review(
    checker: &ReportChecker<'_>,
    so_far: &str,
    part: &str,
    form: Option<&Form>,
    is_settled: bool,
) -> Result<(Checked, Option<String>)> {
    let mut checked = checker.check(&format!("{so_far}{part}")).await?;
    let mut shortfall = form.and_then(|form| form.shortfall(&checked.text));
    if checked.faults.is_empty() && (shortfall.is_none() || is_settled) {
        let questions: Vec<_> =
            FAITHFUL.into_iter().chain(form.filter(|form| !form.is_open).map(|_| FOLLOWS_BRIEF)).collect();
        let headings: Vec<&str> = so_far.lines().filter(|line| line.starts_with('#')).collect();
        let (what, text) = match headings[..] {
            [title, .., heading] => ("one section of the report", format!("{title}\n\n{heading}\n\n{part}")),
            _ => ("the report", part.to_owned()),
        };
        let (of_form, of_content): (Vec<_>, Vec<_>) = checker
            .judge(what, &text, &questions)
            .await?
            .into_iter()
            .partition(|result| result.name == FOLLOWS_BRIEF.0);
        checked.faults = of_content.iter().filter_map(CheckResult::fault).collect();
        shortfall = shortfall.or(of_form.into_iter().next().map(|result| result.reason));
    }
    Ok((checked, shortfall))
}

/// The text of the artifact that a reply of `KEEP name` names.
fn kept_artifact(reply: &str, checker: &ReportChecker) -> Option<String> {
    let name = re!(r"^`?KEEP (?:artifacts/)?(.+?)`?$").captures(reply.trim())?;
    checker
        .passed
        .iter()
        .find(|artifact| artifact.name == name[1])
        .map(|artifact| unsigned(&artifact.text).to_owned())
}

/// The judge's objections to the posts.
pub async fn judge_posts(checker: &ReportChecker<'_>, posts: &[String]) -> Result<Vec<String>> {
    let results =
        checker.judge("a thread of short posts, taken together", &posts.join("\n\n"), &FAITHFUL).await?;
    Ok(results.iter().filter_map(CheckResult::fault).collect())
}
