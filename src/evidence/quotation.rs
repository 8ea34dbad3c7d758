//! Quotations, matched letter for letter but not by typography.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::figure::{after, before};
use super::terms::terms;
use crate::text::{self, re};

/// Shorter ones are names and scare quotes.
const FEWEST_WORDS: usize = 3;
/// The most that an ellipsis may stand for.
pub const LONGEST_GAP: usize = 800;
const MAX_TRIES: usize = 200;

/// Where the quotations of a text are, without their marks.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    let marked =
        re!(r#"“([^”]+)”|"([^"\s][^"]*)"|„([^“”"]+)[“”"]|«([^»]+)»|»([^«]+)«|”([^”\s][^”]*)”|‚([^‘’]+)[‘’]|‹([^›]+)›|「([^」]+)」|『([^』]+)』|‘((?:[^‘’]|’\pL)+)’"#).captures_iter(text);
    let inner = marked.filter_map(|found| found.iter().skip(1).flatten().next());
    inner
        .filter(|inner| is_quotable(inner.as_str()) && !is_title(inner.as_str()))
        .map(|inner| inner.range())
        .collect()
}

/// Words in title case name a work, and are nobody's statement.
fn is_title(words: &str) -> bool {
    let is_minor = |word: &str| {
        "a an and as at by de for from in of on or the to v vs with".split(' ').any(|minor| minor == word)
    };
    let mut words =
        words.split(|c: char| !c.is_alphanumeric() && !"'’".contains(c)).filter(|word| !word.is_empty());
    words
        .clone()
        .filter(|word| word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase))
        .count()
        > 1
        && words.all(|word| !word.starts_with(char::is_lowercase) || is_minor(word))
}

pub fn is_quotable(words: &str) -> bool {
    // In scripts without spaces each character counts as a word, and about two make a real one.
    let count = unicode_segmentation::UnicodeSegmentation::unicode_words(words).count();
    count >= if words.trim().contains(' ') { FEWEST_WORDS } else { 2 * FEWEST_WORDS - 1 }
}

/// The parts of a quotation between its ellipses. An editor's brackets stand for words that differ, as those do.
pub fn parts(quotation: &str) -> Vec<QuoteIndex> {
    let parts = re!(r"\[[^\]]*\]|…|\.\s?\.\s?\.").split(quotation).map(QuoteIndex::of);
    parts.filter(|part| !part.letters.is_empty()).collect()
}

pub fn is_in(text: &str, quotation: &str) -> bool {
    QuoteIndex::of(text).find(text, quotation, LONGEST_GAP).is_some()
}

/// Whether the text has the quotation's words in their order, apart from contractions, endings and words as small
/// as "the". A number or a "not" is never one of those.
pub fn is_nearly_in(text: &str, quotation: &str) -> bool {
    let stems = |text: &str| {
        let spelt_out = re!(r"(?i)\b(?:can['’]t|cannot|won['’]t|shan['’]t|ain['’]t)\b|n['’]t\b")
            .replace_all(text, " not");
        terms(&re!(r"(?i)['’](?:re|ve|ll|d|m)\b|\b(?:am|shall)\b").replace_all(&spelt_out, " "))
    };
    let (text, wanted) = (stems(text), stems(quotation));
    let is_negated = |start: usize| start > 0 && matches!(text[start - 1].as_str(), "not" | "no" | "never");
    wanted.len() > 1
        && text.windows(wanted.len()).enumerate().any(|(start, run)| run == wanted && !is_negated(start))
}

/// A text reduced to its letters, its numbers and the signs that change a number's meaning.
pub struct QuoteIndex {
    letters: String,
    /// For each byte of `letters`, where its character starts in the text.
    origins: Vec<u32>,
}

impl QuoteIndex {
    pub fn of(text: &str) -> Self {
        let (mut letters, mut origins) = (String::new(), Vec::new());
        let mut gap = None;
        for (at, c) in text.char_indices() {
            if !c.is_alphanumeric() && !"%$€£&".contains(c) {
                gap = Some(if gap.is_none() && matches!(c, '.' | ',') { c } else { ' ' });
                continue;
            }
            // 1.5 is not 15, though 1,500 is 1500.
            let between_digits = c.is_ascii_digit() && letters.ends_with(|last: char| last.is_ascii_digit());
            let is_thousands =
                |gap: &char| *gap == ',' && text[at..].bytes().take_while(u8::is_ascii_digit).count() == 3;
            letters.extend(gap.take().filter(|gap| between_digits && !is_thousands(gap)));
            match c {
                '&' => letters.push_str("and"),
                _ if c.is_ascii() => letters.push(c.to_ascii_lowercase()),
                _ => letters.extend(
                    c.nfkd()
                        .filter(|part| !unicode_normalization::char::is_combining_mark(*part))
                        .flat_map(char::to_lowercase),
                ),
            }
            origins.resize(letters.len(), at as u32);
        }
        Self { letters, origins }
    }

    /// Without the gaps between digits, which depend on where a text was cut.
    pub fn for_search(&self) -> String {
        self.letters.replace([' ', '.', ','], "")
    }

    /// Where `quotation` stands in `text`, which these are the letters of.
    pub fn find(&self, text: &str, quotation: &str, longest_gap: usize) -> Option<Range<usize>> {
        let parts: Vec<String> = parts(quotation).into_iter().map(|part| part.letters).collect();
        let (first, rest) = parts.split_first()?;
        let is_whole = !quotation.contains('[');
        self.places(text, first, 0..self.letters.len(), is_whole).take(MAX_TRIES).find_map(
            |(start, mut end)| {
                let mut span = start;
                for part in rest {
                    let (next, after) =
                        self.places(text, part, end..end + longest_gap + part.len(), is_whole).next()?;
                    let gap = &text[span.end..next.start];
                    // A pin names a stretch of text by its ends, and quotes nothing.
                    if longest_gap <= LONGEST_GAP
                        && text::words(gap).count() <= 8
                        && re!(r"(?i)\b(?:not|no|never|cannot|neither|nor|without)\b|n['’]t\b").is_match(gap)
                    {
                        return None;
                    }
                    span.end = next.end;
                    end = after;
                }
                Some(span)
            },
        )
    }

    /// Each place of `part` in the text, with where it ends in the letters.
    fn places<'a>(
        &'a self,
        text: &'a str,
        part: &'a str,
        within: Range<usize>,
        is_whole: bool,
    ) -> impl Iterator<Item = (Range<usize>, usize)> + 'a {
        let window = &self.letters[within.start..self.letters.floor_char_boundary(within.end)];
        window.match_indices(part).filter_map(move |(at, _)| {
            let (first, end) = (within.start + at, within.start + at + part.len());
            let (start, last) = (self.origins[first] as usize, self.origins[end - 1] as usize);
            let span = start..last + text[last..].chars().next()?.len_utf8();
            // "safe" is not in "unsafe", "can" not in "can't", and 5 not in 5.2.
            let (head, tail) = (before(text, span.start, 4), after(text, span.end, 6));
            let cuts_number = (re!(r"[0-9][.,]?$").is_match(head)
                && part.starts_with(|c: char| c.is_ascii_digit()))
                || (re!(r"^[.,]?[0-9]").is_match(tail) && part.ends_with(|c: char| c.is_ascii_digit()));
            let cuts_word = re!(r"[\p{Latin}\p{Cyrillic}\p{Greek}]$").is_match(head)
                || re!(r"^(?:[\p{Latin}\p{Cyrillic}\p{Greek}]|['’]t)").is_match(tail);
            (!(cuts_number || (cuts_word && is_whole))).then_some((span, end))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "The ﬁrst trial’s re-\nsults—at 1,500 sites—did not\nshow harm, in adults or children, above 2.5%. It is unsafe; we can't say more.";

    fn found(quotation: &str) -> bool {
        is_in(SOURCE, quotation)
    }

    #[test]
    fn typography_breaks_and_ellipses_do_not_matter() {
        for quotation in [
            "the first trial's results - at 1500 sites",
            "did not show harm ... above 2.5%.",
            "[T]he first trial’s results […] did not",
        ] {
            assert!(found(quotation), "{quotation}");
        }
    }

    #[test]
    fn a_contraction_is_a_near_match_and_a_lost_negation_is_none() {
        assert!(
            is_nearly_in(SOURCE, "we cannot say more") && is_nearly_in(SOURCE, "didn't show harm in adults")
        );
        assert!(!is_nearly_in(SOURCE, "we can say more") && !is_nearly_in(SOURCE, "did show harm in adults"));
    }

    #[test]
    fn a_changed_number_or_a_lost_negation_does() {
        for quotation in [
            "at 1,600 sites",
            "above 25%",
            "children, above 2",
            "did show harm",
            "sites did … show harm",
            "safe; we can't",
            "unsafe; we can",
            "above 2.5% … the first",
        ] {
            assert!(!found(quotation), "{quotation}");
        }
    }
}
