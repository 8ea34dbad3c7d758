//! Telling new ideas from known ones: by code where the words are the same, and by a model where they are not.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::ledger::Row;
use super::round_context::Round;
use crate::model::nested_object;
use crate::modes::Context;
use crate::prompt::embed;
use crate::text;

/// What a new idea repeats.
#[derive(Debug, Clone, PartialEq)]
pub enum DuplicateOf {
    Known(String),
    /// An earlier one of the same round.
    New(usize),
}

#[derive(Deserialize)]
struct Answer {
    same_as: BTreeMap<String, Option<String>>,
}

/// A line without its case, punctuation, articles and plurals. Order, figures and negations still count.
pub fn canonical(line: &str) -> String {
    let tokens =
        text::re!(r"\d+(?:[.,]\d+)*|\pL+|[<>+=%]").find_iter(line).map(|word| word.as_str().to_lowercase());
    let words = tokens.filter(|word| !matches!(word.as_str(), "a" | "an" | "the"));
    words
        .map(|word| word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&word).replace('ё', "е"))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn by_code(known: &[Row], new: &[&str]) -> Vec<Option<DuplicateOf>> {
    let mut seen: HashMap<String, DuplicateOf> =
        known.iter().map(|row| (canonical(&row.line), DuplicateOf::Known(row.id.clone()))).collect();
    let duplicate_of = |(at, line): (usize, &&str)| {
        Some(seen.entry(canonical(line)).or_insert(DuplicateOf::New(at)).clone())
            .filter(|duplicate_of| *duplicate_of != DuplicateOf::New(at))
    };
    new.iter().enumerate().map(duplicate_of).collect()
}

impl Round<'_> {
    /// For each of the lines at `open`, what it repeats.
    pub async fn dedup(
        &self,
        agent_context: &Context<'_>,
        lines: &[&str],
        open: &[usize],
    ) -> Result<Vec<(usize, DuplicateOf)>> {
        let known = self
            .index
            .near(&open.iter().map(|at| lines[*at]).collect::<Vec<_>>(), agent_context.profile().index_lines);
        if open.is_empty() || known.len() + open.len() < 2 {
            return Ok(Vec::new());
        }
        let name = |at: usize| format!("new_{}", at + 1);
        let earlier = |at: usize| {
            let new = open
                .iter()
                .take_while(move |other| **other < at)
                .map(move |other| (name(*other), DuplicateOf::New(*other)));
            known.iter().map(|row| (row.id.clone(), DuplicateOf::Known(row.id.clone()))).chain(new)
        };
        let choice = |at: usize| {
            let mut choice = json!({ "type": "string" });
            if agent_context.profile().picks_from_lists {
                choice["enum"] =
                    std::iter::once("none".to_owned()).chain(earlier(at).map(|(id, _)| id)).collect();
            }
            choice
        };
        let schema = nested_object("same_as", open.iter().map(|at| (name(*at), choice(*at))));
        let vars = json!({
            "known": known.iter().map(|row| format!("{}: {}", row.id, text::clip(&row.line, 200))).collect::<Vec<_>>(),
            "new": open.iter().map(|at| format!("{}: {}", name(*at), lines[*at])).collect::<Vec<_>>(),
        });
        // An id that was not on offer drops nothing: a repeat costs less than a lost idea.
        let accept = async |answer: Answer, _| {
            let duplicate_of = |at: &usize| {
                let answer_text = answer.same_as.get(&name(*at))?.as_deref()?.trim();
                earlier(*at)
                    .find(|(id, _)| id.eq_ignore_ascii_case(answer_text))
                    .map(|(_, duplicate_of)| (*at, duplicate_of))
            };
            Ok(open.iter().filter_map(duplicate_of).collect())
        };
        agent_context.task(None, embed!("hunt/dedup"), vars).ask(schema, accept).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_catches_the_same_words_and_leaves_small_differences_that_matter() {
        let lines = [
            "Cache the builds.",
            "cache  build",
            "Ещё кеш!",
            "еще КЕШ",
            "Use 4 shards",
            "Use 8 shards",
            "Do not cache builds",
            "A before B",
            "B before A",
        ];
        let duplicates: Vec<_> = by_code(&[], &lines)
            .into_iter()
            .enumerate()
            .filter_map(|(at, duplicate_of)| Some((at, duplicate_of?)))
            .collect();
        assert_eq!(duplicates, [(1, DuplicateOf::New(0)), (3, DuplicateOf::New(2))]);
    }
}
