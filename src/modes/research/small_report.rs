//! A small model's report. The model gives the finding and the next steps, and code puts together the rest from the
//! artifacts, saying nothing twice.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::links::uncited;
use super::report_check::{Checked, ReportChecker};
use super::signature::unsigned;
use super::small::{LONGEST_ANSWER, is_whole, part};
use crate::agent::schema_for;
use crate::evidence::terms::terms;
use crate::prompt::embed;
use crate::text::markdown::{self, escape};
use crate::text::{self, re};

/// A sentence repeats an earlier one if that has all its figures, and this share of its words.
const ALIKE: f64 = 0.7;

#[derive(Deserialize, JsonSchema)]
struct Summary {
    #[schemars(length(min = 20, max = LONGEST_ANSWER))]
    finding: String,
    #[schemars(length(min = 1, max = 2), inner(length(min = 10, max = 300)))]
    next_steps: Vec<String>,
}

/// What a report has said so far.
#[derive(Default)]
struct Said(Vec<(BTreeSet<String>, BTreeSet<String>)>);

impl Said {
    /// Notes a sentence, and tells whether it is new.
    fn is_news(&mut self, sentence: &str) -> bool {
        let plain = markdown::plain(&uncited(sentence));
        let (words, figures) = (BTreeSet::from_iter(terms(&plain)), text::numbers(&plain));
        let is_repeat = self.0.iter().any(|(earlier_words, earlier_figures)| {
            figures.is_subset(earlier_figures)
                && words.intersection(earlier_words).count() as f64 >= ALIKE * words.len() as f64
        });
        self.0.push((words, figures));
        !is_repeat && !plain.is_empty()
    }
}

pub async fn report(checker: &ReportChecker<'_>) -> Result<Checked> {
    let gist = |text: &str| uncited(&format!("{}\n{}", part(text, "answer"), part(text, "evidence")));
    let gists: Vec<Value> =
        checker.passed.iter().map(|it| json!({ "name": it.name, "text": gist(&it.text) })).collect();
    let accept = async |summary: Summary, _| {
        is_whole(&summary.finding)?;
        checker
            .additions(&format!("{}\n\n{}", summary.finding, summary.next_steps.join("\n\n")))
            .map_or(Ok(summary), Err)
    };
    let vars = json!({ "brief": checker.problem.brief.text, "passed": gists });
    let summary = checker
        .context
        .task(None, embed!("research/report-small"), vars)
        .ask(schema_for::<Summary>(), accept)
        .await?;

    let checked = checker.check(&assemble(checker, &escape(&summary.finding), &summary.next_steps)).await?;
    if checked.faults.is_empty() {
        return Ok(checked);
    }
    // Asking again takes minutes and rarely helps, so the answers that passed stand in for the model's summary.
    let answers: Vec<String> = checker.passed.iter().map(|artifact| part(&artifact.text, "answer")).collect();
    checker.check(&assemble(checker, &answers.join(" "), &[])).await
}

fn assemble(checker: &ReportChecker, finding: &str, next_steps: &[String]) -> String {
    let sections = |names: &[&str]| -> Vec<String> {
        let texts = checker.passed.iter().map(|artifact| unsigned(&artifact.text));
        texts.filter_map(|text| markdown::section_text(text, |title| names.contains(&title))).collect()
    };
    // The sources' own words are the evidence. The artifacts' answers only restate them.
    let quoted: Vec<String> =
        checker.passed.iter().map(|artifact| part(&artifact.text, "evidence")).collect();
    let mut said = Said::default();
    let is_new = |line: &&str| !line.starts_with("- ") || said.is_news(line);
    let evidence = quoted
        .iter()
        .flat_map(|text| text.lines().chain((!text.starts_with("- ")).then_some("")))
        .filter(is_new);
    let evidence = evidence.collect::<Vec<_>>().join("\n");

    let mut said = Said::default();
    sentences(finding).for_each(|sentence| _ = said.is_news(sentence));
    let mut list = |texts: Vec<String>| -> String {
        let new = texts.iter().flat_map(|text| sentences(text)).filter(|sentence| said.is_news(sentence));
        new.map(|sentence| format!("- {}\n", markdown::inline(sentence.trim_start_matches("- ")))).collect()
    };
    let (limits, steps) = (
        list(sections(&["limits", "limitations"])),
        list(next_steps.iter().map(|step| escape(step)).collect()),
    );
    let parts = [("Finding", finding), ("Evidence", &evidence), ("Limits", &limits), ("Next steps", &steps)];
    let parts = parts
        .iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(name, text)| format!("\n## {name}\n\n{}\n", text.trim()));
    format!("# {}\n{}", escape(&checker.problem.brief.title), parts.collect::<String>())
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = re!(r"[a-z0-9)%][.!?] +\p{Lu}|\n").find_iter(text).map(|end| end.start() + end.len().min(2));
    ends.chain([text.len()]).map(move |end| text[std::mem::replace(&mut start, end)..end].trim())
}
