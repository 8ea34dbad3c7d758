//! Research with a small model. The engine searches, offers sentences to quote and writes the Markdown; the
//! model chooses and concludes. What it makes is judged like any other work.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::links::uncited;
use super::signature::{sign, unsigned};
use super::spec::{Milestone, Spec};
use super::validate;
use crate::agent::{Excerpt, Objection, Task, Toolbox, Tries, schema_for};
use crate::document::sentences;
use crate::evidence::terms::terms;
use crate::lab::problem::Problem;
use crate::modes::Context;
use crate::prompt::embed;
use crate::text::markdown::{self, escape};
use crate::text::re;

/// About 1,500 tokens, which a small model on two cores reads in well under a minute.
const PASSAGE_BYTES: usize = 5_600;
const QUOTABLE_CHARS: std::ops::RangeInclusive<usize> = 25..=400;
pub const LONGEST_ANSWER: usize = 900;

#[derive(Deserialize, JsonSchema)]
struct Plan {
    #[schemars(length(min = 2, max = 2))]
    milestones: Vec<Question>,
}

#[derive(Deserialize, JsonSchema)]
struct Question {
    #[schemars(pattern(r"^[^?\n]{10,200}\?$"))]
    question: String,
    #[schemars(length(min = 3, max = 60))]
    title: String,
    #[schemars(pattern(r"^(Names|States|Explains) [^.\n]{5,160}\.$"))]
    criterion: String,
}

#[derive(Deserialize, JsonSchema)]
struct Wording {
    #[schemars(length(min = 4, max = 4), inner(length(min = 3, max = 24)))]
    synonyms: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(min = 1, max = 4))]
    quotes: Vec<String>,
    #[schemars(length(min = 20, max = LONGEST_ANSWER))]
    answer: String,
    #[schemars(length(min = 20, max = 400))]
    limits: String,
}

#[derive(Deserialize, JsonSchema)]
struct SearchQueries {
    #[schemars(length(min = 3, max = 3), inner(length(min = 8, max = 80)))]
    queries: Vec<String>,
}

/// What the engine reads for the scout. `ask_for_queries` is the scout's task in the form that asks where to look.
pub async fn scout_passages(ask_for_queries: &Task<'_>, tools: &Toolbox<'_>) -> Result<Vec<Excerpt>> {
    let accept = async |reply: SearchQueries, _| Ok(reply.queries);
    let queries = ask_for_queries.ask(schema_for::<SearchQueries>(), accept).await?;
    let mut passages = Vec::new();
    for query in queries.iter().take(3) {
        passages.extend(tools.search_and_read(query, query, PASSAGE_BYTES / 4).await);
    }
    Ok(passages)
}

pub async fn plan(problem: &Problem, tools: &Toolbox<'_>, context: &Context<'_>) -> Result<Spec> {
    let brief = &problem.brief;
    let vars = json!({ "brief": brief.text, "passages": tools.search_and_read(&brief.title, &brief.title, PASSAGE_BYTES / 3).await });
    let accept = async |plan: Plan, _| {
        let milestone = |(question, number): (Question, usize)| Milestone {
            number,
            title: question.title,
            task: question.question,
            skill: None,
            format: "A short answer, quotations with links, and limits.".into(),
            criteria: vec![question.criterion],
            commands: Vec::new(),
        };
        validate::plan(
            &brief.title,
            &brief.title,
            &plan.milestones.into_iter().zip(1..).map(milestone).collect::<Vec<_>>(),
        )
    };
    context.task(None, embed!("research/plan-small"), vars).ask(schema_for::<Plan>(), accept).await
}

/// What the engine reads for a milestone.
pub async fn passages(
    problem: &Problem,
    milestone: &Milestone,
    synonyms: &str,
    tools: &Toolbox<'_>,
) -> Vec<Excerpt> {
    // Every further word drowns out the one that matters, so the brief joins only a task that names no subject.
    let subject = if terms(&milestone.task).len() < 4 { problem.brief.title.as_str() } else { "" };
    let query = format!("{} {synonyms} {subject}", milestone.task);
    tools.search_and_read(&milestone.task, &query, PASSAGE_BYTES).await
}

/// Hands each draft to `review`. It writes none if no source has anything to quote.
pub async fn draft(
    problem: &Problem,
    milestone: &Milestone,
    mut vars: Value,
    tools: &Toolbox<'_>,
    context: &Context<'_>,
    review: impl AsyncFn(String, Tries) -> Result<(), Objection>,
) -> Result<()> {
    // Search goes by words, and a question about drawbacks is answered under "disadvantages".
    let task = context.task(None, embed!("research/synonyms"), json!({ "question": milestone.task }));
    let synonyms =
        task.ask(schema_for::<Wording>(), async |wording: Wording, _| Ok(wording.synonyms.join(" "))).await?;
    let passages = passages(problem, milestone, &synonyms, tools).await;
    let quotable: Vec<(String, &Excerpt)> = (passages.iter())
        .flat_map(|passage| sentences(&passage.text).into_iter().map(move |sentence| (sentence, passage)))
        .filter(|(sentence, _)| {
            QUOTABLE_CHARS.contains(&sentence.chars().count()) && !sentence.ends_with(':')
        })
        .collect();
    if quotable.is_empty() {
        return Ok(());
    }
    let mut schema = schema_for::<Draft>();
    schema["properties"]["quotes"]["items"]["enum"] =
        quotable.iter().map(|(sentence, _)| sentence.as_str()).collect::<BTreeSet<_>>().into_iter().collect();
    let gist = |text: &Value| uncited(&part(text.as_str().unwrap_or_default(), "answer"));
    vars["passed"] =
        vars["passed"].as_array().into_iter().flatten().map(|artifact| gist(&artifact["text"])).collect();
    if let Some(draft) = vars.pointer_mut("/failed/draft") {
        *draft = gist(draft).into();
    }
    vars["passages"] = json!(passages);
    let accept = async |draft: Draft, tries| {
        review(sign(draft.render(&milestone.title, &quotable)?, context), tries).await
    };
    context.task(None, embed!("research/generate-small"), vars).ask(schema, accept).await
}

impl Draft {
    fn render(&self, title: &str, quotable: &[(String, &Excerpt)]) -> Result<String, Objection> {
        is_whole(&self.answer)?;
        let mut quotes: Vec<&(String, &Excerpt)> = Vec::new();
        for quote in &self.quotes {
            let found = quotable
                .iter()
                .find(|(sentence, _)| sentence == quote)
                .ok_or(format!("this is not in the passages: {quote}"))?;
            if !quotes.iter().any(|known| known.0 == found.0) {
                quotes.push(found);
            }
        }
        let cite = |excerpt: &Excerpt| {
            format!("[{}]({})", escape(&excerpt.title), excerpt.link.replace('(', "%28").replace(')', "%29"))
        };
        // Each sentence of the answer points to the offered sentence nearest to it, among those that hold each of
        // its figures.
        let cited = |sentence: String| {
            let own = terms(&sentence);
            let nearest = |figure: &String| {
                let holders = quotable
                    .iter()
                    .rev()
                    .filter(|(offered, _)| crate::text::numbers(offered).contains(figure));
                holders.max_by_key(|(offered, _)| {
                    terms(offered).iter().filter(|term| own.contains(term)).count()
                })
            };
            let mut links: BTreeSet<String> = crate::text::numbers(&sentence)
                .iter()
                .filter_map(|figure| Some(cite(nearest(figure)?.1)))
                .collect();
            // A sentence without figures sums up, so it points to the passage that shares most of its words.
            let shared = |excerpt: &&Excerpt| {
                let theirs: BTreeSet<String> =
                    terms(&format!("{} {}", excerpt.heading, excerpt.text)).into_iter().collect();
                theirs.iter().filter(|term| own.contains(term)).count()
            };
            let passage = quotable.iter().rev().map(|(_, excerpt)| *excerpt).max_by_key(shared);
            links.extend(passage.filter(|_| links.is_empty()).map(cite));
            let link = format!(" ({})", Vec::from_iter(links).join(", "));
            format!("{}{link}.", escape(sentence.trim_end_matches('.')))
        };
        let answer: Vec<String> = sentences(&self.answer).into_iter().map(cited).collect();
        let evidence: String = quotes
            .iter()
            .map(|(quote, excerpt)| format!("- “{}” ({})\n", escape(quote), cite(excerpt)))
            .collect();
        Ok(format!(
            "# {}\n\n## Answer\n\n{}\n\n## Evidence\n\n{evidence}\n## Limits\n\n{}\n",
            markdown::inline(title),
            answer.join(" "),
            escape(&self.limits)
        ))
    }
}

/// The schema ends a string at its limit, wherever the model is in a sentence.
pub fn is_whole(answer: &str) -> Result<(), Objection> {
    match answer.chars().count() {
        LONGEST_ANSWER => Err("the answer was cut off, so keep it to three short sentences".into()),
        _ => Ok(()),
    }
}

/// A section of an artifact. One that a person or a large model wrote may lack it, and then counts whole.
pub fn part(artifact: &str, name: &str) -> String {
    let text = unsigned(artifact);
    markdown::section_text(text, |title| title == name)
        .unwrap_or_else(|| re!(r"(?m)^#+ ").replace_all(text.trim(), "#### ").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_cites_its_quotations_and_may_not_invent_one() {
        let excerpt = Excerpt {
            title: "Audit".into(),
            link: "../sources/a.md".into(),
            heading: String::new(),
            text: String::new(),
            pin: None,
        };
        let quotable = [("Leaks lose 1,200 litres.".to_owned(), &excerpt)];
        let render = |quote: &str, answer: &str| {
            Draft { quotes: vec![quote.into()], answer: answer.into(), limits: "None known.".into() }
                .render("T", &quotable)
        };
        let text = render("Leaks lose 1,200 litres.", "It is 1200 litres.").unwrap();
        assert!(text.contains("It is 1200 litres ([Audit](../sources/a.md))."), "{text}");
        assert!(render("Leaks lose nothing.", "Fine.").is_err());
    }
}
