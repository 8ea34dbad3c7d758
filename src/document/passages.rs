//! Cutting prose into sentences and into passages of a size that can be shown.

use std::ops::Range;

use crate::text::{self, markdown, re};

pub const PASSAGE_BYTES: usize = 700;

/// Consecutive parts of `text` of at most `limit` bytes, which end at a sentence, a line or a word where they can.
pub fn pieces(text: &str, limit: usize) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    while text.len() - start > limit {
        let head = &text[start..text.floor_char_boundary(start + limit)];
        let after =
            |mark: &str| head.rfind(mark).map(|at| at + mark.len()).filter(|end| *end > head.len() / 4);
        let sentence = after(".\n").max(after(". ")).max(after("。"));
        let length = sentence.or(after("\n")).or(after(" ")).unwrap_or(head.len());
        pieces.push(start..start + length);
        start += length;
    }
    pieces.push(start..text.len());
    pieces
}

/// Whether the full stop between the two is that of `12. März`.
pub fn is_german_day(before: &str, after: &str) -> bool {
    re!(r"\b[0-9]{1,2}\.\s*$").is_match(before)
        && re!(r"^\s*(?:Januar|Februar|März|April|Mai|Ju[nl]i|August|September|Oktober|November|Dezember)\b")
            .is_match(after)
}

/// Where the sentences of a text are. A list item and a line such as `Deaths: 5` count as one each, a wrapped
/// line goes on, and nothing is longer than a passage.
pub fn sentence_spans(text: &str) -> Vec<Range<usize>> {
    let stops = re!(
        r#"[\p{Ll}\d)%]{2}[.!?]["”’)»]?\s+(["“(«„]?\p{Lu})|[。！？][」』”]?()|\n\s*([-*•] |\d+[.)] |#|[^\n:=]{1,80}[:=] ?\S)|[\d%]\n\s*(\p{Lu})|\n\n()"#
    );
    let mut ends = Vec::new();
    let mut from = 0;
    while let Some(next) = stops.captures_at(text, from).and_then(|stop| stop.iter().skip(1).flatten().next())
    {
        from = next.start();
        let (before, after) = (&text[text.ceil_char_boundary(from.saturating_sub(8))..from], &text[from..]);
        let is_wrapped =
            after.starts_with(char::is_lowercase) && before.trim_end().ends_with(char::is_alphabetic);
        let is_short_form = re!(r"\b(?:Mio|Mrd|Mrs?|Ms|Dr|St|Prof|Nr|bzw|ca|vs)\.\s+$").is_match(before);
        if !is_wrapped && !is_short_form && !is_german_day(before, after) {
            ends.push(from);
        }
    }
    let (mut spans, mut start) = (Vec::new(), 0);
    for end in ends.into_iter().chain([text.len()]) {
        for piece in pieces(&text[start..end], PASSAGE_BYTES) {
            let length = text[start + piece.start..start + piece.end].trim_end().len();
            if length > 0 {
                spans.push(start + piece.start..start + piece.start + length);
            }
        }
        start = end;
    }
    spans
}

/// The sentences of a text, each on one line and without a list's marker.
pub fn sentences(text: &str) -> Vec<String> {
    let sentence = |span: Range<usize>| {
        let words = text::one_line(&text[span]);
        markdown::item(&words).map_or(words.clone(), |(_, item)| item.to_owned())
    };
    sentence_spans(text).into_iter().map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sentences_join_wrapped_lines_and_keep_labelled_lines_apart() {
        let found =
            sentences("It lost 3.5% of\nits water in 2020. Why?\n\n- one\n- two\nA: 1; b: 2\na: 3; b: 4");
        assert_eq!(
            found,
            ["It lost 3.5% of its water in 2020.", "Why?", "one", "two", "A: 1; b: 2", "a: 3; b: 4"]
        );
        assert_eq!(sentences("Es sind 5 Mio. Euro. 漏水。多い。"), ["Es sind 5 Mio. Euro. 漏水。", "多い。"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn sentences_are_bounded_and_lose_no_word(text in r"([a-zЯ]{1,90}( |\. |: |\n|\n\n|。)?){0,60}") {
            let spans = sentence_spans(&text);
            prop_assert!(spans.iter().all(|span| span.len() <= PASSAGE_BYTES));
            let kept: String = spans.into_iter().map(|span| &text[span]).collect();
            prop_assert_eq!(kept.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}
