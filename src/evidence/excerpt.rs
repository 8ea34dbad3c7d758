//! Cutting a claim's passages down to the sentences that it rests on.

use super::passages::sentences;
use super::receipt::ClaimCheck;
use crate::text::{self, numbers};

const CHARS: usize = 400;
const PASSAGES: usize = 2;

/// Two short passages at most. A long one keeps the sentences with the claim's figures and its ruling's quotation.
pub fn excerpts(claim: &ClaimCheck) -> Vec<String> {
    let figures: Vec<String> = claim.figures.iter().flat_map(|figure| numbers(&figure.text)).collect();
    let quote = claim.quote.as_deref().map(text::one_line);
    let bears = |sentence: &String| {
        numbers(sentence).iter().any(|number| figures.contains(number))
            || quote.as_ref().is_some_and(|quote| sentence.contains(quote) || quote.contains(sentence))
    };
    let mut cut: Vec<(bool, String)> = Vec::new();
    for passage in &claim.passages {
        let all = sentences(passage);
        let runs = all.split(|sentence| !bears(sentence)).filter(|run| !run.is_empty());
        let kept = runs.map(|run| run.join(" ")).collect::<Vec<_>>().join(" … ");
        let is_whole = kept.is_empty() || passage.chars().count() <= CHARS;
        cut.push((kept.is_empty(), text::clip(if is_whole { passage } else { &kept }, CHARS)));
    }
    cut.sort_by_key(|(is_beside_the_point, _)| *is_beside_the_point);
    cut.into_iter().take(PASSAGES).map(|(_, passage)| passage).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_figure_late_in_a_long_passage_is_kept() {
        let filler = "Nothing of note was seen in the zone. ".repeat(12);
        let passages =
            ["First.", "Second.", &format!("{filler}Pipes lose 1,830 litres. {filler}Mains lose 330.")];
        let figures = ["1830", "330"].map(|text| json!({ "text": text, "kind": "sourced" }));
        let claim = json!({ "line": 1, "text": "", "sources": [], "status": "located", "missing": [], "passages": passages, "figures": figures });
        assert_eq!(
            excerpts(&serde_json::from_value(claim).unwrap()),
            ["Pipes lose 1,830 litres. … Mains lose 330.", "First."]
        );
    }
}
