//! Cutting a claim's passages down to those that it rests on, so that a lab never holds a copy of a page.

use super::figure::{after, before};
use super::quotation;
use super::receipt::{ClaimCheck, Receipt};
use crate::document::sentences;
use crate::text;

const CHARS: usize = 400;
/// More passages than this are kept only for the figures that they hold.
const PASSAGES: usize = 2;

/// Where a figure stands in a passage as a whole number, and not as part of another.
pub fn position_of(printed: &str, passage: &str) -> Option<usize> {
    let printed = printed.trim_start_matches('-');
    let is_whole = |at: &usize| {
        !text::re!(r"[0-9][.,]?$").is_match(before(passage, *at, 2))
            && !text::re!(r"^[.,]?[0-9]").is_match(after(passage, at + printed.len(), 2))
    };
    passage.match_indices(printed).map(|(at, _)| at).find(is_whole)
}

/// A long passage keeps only what stands around the `wanted` words.
fn shortened(passage: &str, wanted: &[&str]) -> String {
    if passage.chars().count() <= CHARS || wanted.is_empty() {
        return text::clip(passage, CHARS);
    }
    let mut kept: Vec<String> = Vec::new();
    for sentence in sentences(passage) {
        let places: Vec<usize> = wanted.iter().filter_map(|words| position_of(words, &sentence)).collect();
        let is_quoted = wanted.iter().any(|words| {
            words.len() > 20 && (quotation::is_in(&sentence, words) || quotation::is_in(words, &sentence))
        });
        if let (Some(first), Some(last)) = (places.iter().min(), places.iter().max()) {
            // The start of a row names it, so that is kept too.
            let (head, tail) = (before(&sentence, *first, CHARS / 2), after(&sentence, *last, CHARS / 2));
            let start = if head.len() < *first {
                format!("{} … ", text::clip(&sentence, 80))
            } else {
                String::new()
            };
            kept.push(format!("{start}{head}{}{tail}", &sentence[*first..*last]));
        } else if is_quoted {
            kept.push(text::clip(&sentence, CHARS));
        }
    }
    if kept.is_empty() { text::clip(passage, CHARS) } else { kept.join(" … ") }
}

impl Receipt {
    /// Cuts the passages down for keeping, so that a lab never holds a copy of a page.
    pub fn abridge(&mut self) {
        for claim in &mut self.claims {
            claim.passages = excerpts(claim);
        }
    }
}

fn excerpts(claim: &ClaimCheck) -> Vec<String> {
    let printed = claim.figures.iter().filter_map(|figure| figure.printed.as_deref());
    let mut wanted: Vec<&str> = printed.chain(claim.quote.as_deref()).collect();
    let (mut bearing, mut others) = (Vec::new(), Vec::new());
    for passage in &claim.passages {
        let (held, left): (Vec<&str>, Vec<&str>) = wanted.iter().partition(|words| {
            position_of(words, passage).is_some() || (words.len() > 20 && quotation::is_in(passage, words))
        });
        // The passages of a finding come first, and hold the figure that speaks against the claim.
        let is_of_a_finding = bearing.is_empty() && (claim.cause.is_some() || claim.doubt.is_some());
        if held.is_empty() && !is_of_a_finding {
            others.push(passage);
        } else {
            bearing.push(shortened(passage, &held));
        }
        wanted = left;
    }
    let room = PASSAGES.saturating_sub(bearing.len());
    bearing.extend(others.into_iter().take(room).map(|passage| text::clip(passage, CHARS)));
    bearing
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_figure_keeps_its_passage_however_late_it_stands() {
        let filler = "Nothing of note was seen in the zone. ".repeat(12);
        let passages = [
            "First.",
            "Valves: 33",
            "Wells: 7",
            &format!("{filler}Pipes lose 1,830 litres. {filler}Mains lose 330."),
        ];
        let figures = ["1,830", "330", "33", "7"]
            .map(|printed| json!({ "text": "", "kind": "sourced", "printed": printed }));
        let claim = json!({ "line": 1, "text": "", "sources": [], "status": "located", "missing": [], "passages": passages, "figures": figures });
        assert_eq!(
            excerpts(&serde_json::from_value(claim).unwrap()),
            ["Valves: 33", "Wells: 7", "Pipes lose 1,830 litres. … Mains lose 330."]
        );
    }
}
