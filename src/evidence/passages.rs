//! Cutting documents into passages and ranking those against a query, by BM25.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{self, markdown, re};

const PASSAGE_BYTES: usize = 700;
const STOP_WORDS: &str = "a an and are as at be by can could did do does for from had has have how i if in into is it \
    its of on or our should so than that the their them then there these they this to was we were what when where \
    which who why will with would you your";

pub struct Passage {
    pub span: Range<usize>,
    /// The heading that it stands under.
    pub heading: String,
}

/// Whole paragraphs where they fit, else whole lines or sentences. A heading starts a new passage.
pub fn split(text: &str) -> Vec<Passage> {
    let mut passages: Vec<Passage> = Vec::new();
    let (mut heading, mut fresh, mut at) = (String::new(), true, 0);
    for piece in pieces(text) {
        let span = at..at + piece.len();
        at = span.end;
        if let Some((_, title)) = markdown::heading(piece.trim_end()) {
            (heading, fresh) = (text::clip(title, 120), true);
            continue;
        }
        match passages.last_mut() {
            _ if piece.trim().is_empty() => continue,
            Some(last) if !fresh && span.end - last.span.start <= PASSAGE_BYTES => last.span.end = span.end,
            _ => passages.push(Passage { span, heading: heading.clone() }),
        }
        fresh = false;
    }
    passages
}

/// Consecutive slices of `text`, none much longer than a passage.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    for paragraph in text.split_inclusive("\n\n") {
        let mut rest = paragraph;
        while let Some(line) =
            rest.split_inclusive('\n').next().filter(|line| line.starts_with('#') || *line == "\n")
        {
            pieces.push(line);
            rest = &rest[line.len()..];
        }
        while rest.len() > PASSAGE_BYTES {
            let head = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
            let after =
                |mark: &str| head.rfind(mark).map(|at| at + mark.len()).filter(|end| *end > head.len() / 4);
            let end = after(".\n").max(after(". ")).or(after("\n")).or(after(" ")).unwrap_or(head.len());
            pieces.push(&rest[..end]);
            rest = &rest[end..];
        }
        pieces.push(rest);
    }
    pieces
}

/// Where the sentences of a text are. A heading, a list item and a table row count as one each, a wrapped line
/// goes on, and nothing is much longer than a passage.
pub fn units(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let (mut open, mut at) = (false, 0);
    for line in text.split_inclusive('\n') {
        let is_row =
            line.contains(" | ") || (line.contains(": ") && line.contains("; ")) || line.starts_with('#');
        match blocks.last_mut() {
            Some(last) if open && !is_row && markdown::item(line.trim_end()).is_none() => {
                last.end += line.len()
            }
            _ => blocks.push(at..at + line.len()),
        }
        (open, at) = (!is_row && !line.trim().is_empty(), at + line.len());
    }
    let mut units = Vec::new();
    for block in blocks {
        let words = &text[block.clone()];
        let stops = re!(r#"(?:[\p{Ll}\d)%]{2}[.!?]["”’)]?\s+)(["“(]?\p{Lu})|[。！？]()"#)
            .captures_iter(words)
            .filter(|_| !words.contains(" | "));
        let mut start = block.start;
        for end in stops
            .filter_map(|stop| Some(block.start + stop.get(1).or(stop.get(2))?.start()))
            .chain([block.end])
        {
            for piece in pieces(&text[start..end]) {
                units.extend((!piece.trim().is_empty()).then(|| start..start + piece.trim_end().len()));
                start += piece.len();
            }
        }
    }
    units
}

pub fn sentences(passage: &str) -> Vec<String> {
    let sentence = |unit: Range<usize>| {
        let words = text::one_line(&passage[unit]);
        markdown::item(&words).map_or(words.clone(), |(_, item)| item.to_owned())
    };
    units(passage).into_iter().map(sentence).collect()
}

/// The stems of the words that carry meaning. Scripts without spaces count character by character.
pub fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    tokens(text).filter_map(|word| stem(&stemmer, &word)).collect()
}

/// The stem of the word that follows a figure at once, which is what it counts.
pub fn counted(text: &str, end: usize) -> Option<String> {
    terms(re!(r"^[ -]\pL{3,}").find(&text[end..])?.as_str()).pop()
}

fn tokens(text: &str) -> impl Iterator<Item = String> {
    text.unicode_words().flat_map(|word| word.split(['_', '\'', '’'])).map(str::to_lowercase)
}

fn stem(stemmer: &Stemmer, word: &str) -> Option<String> {
    (!word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == word))
        .then(|| stemmer.stem(word).into_owned())
}

#[derive(Default)]
pub struct Index {
    /// For each stem, the entries that hold it and how often.
    postings: Vec<Vec<(usize, u32)>>,
    stems: HashMap<String, usize>,
    /// Each word's stem, since stemming is the slow part.
    words: HashMap<String, Option<usize>>,
    lengths: Vec<usize>,
    words_in_all: usize,
}

impl Index {
    /// Adds an entry. Entries are numbered from 0 in the order of adding.
    pub fn add(&mut self, text: &str) {
        let (entry, stemmer) = (self.lengths.len(), Stemmer::create(Algorithm::English));
        let mut length = 0;
        for word in tokens(text) {
            let id = *self.words.entry(word).or_insert_with_key(|word| {
                let next = self.stems.len();
                Some(*self.stems.entry(stem(&stemmer, word)?).or_insert(next))
            });
            let Some(id) = id else { continue };
            self.postings.resize_with(self.stems.len(), Vec::new);
            match self.postings[id].last_mut() {
                Some((last, count)) if *last == entry => *count += 1,
                _ => self.postings[id].push((entry, 1)),
            }
            length += 1;
        }
        self.lengths.push(length);
        self.words_in_all += length;
    }

    /// How rare a term is, and the entries that hold it, in order.
    pub fn holders(&self, term: &str) -> Option<(f64, &[(usize, u32)])> {
        let holders = &self.postings[*self.stems.get(term)?];
        let (total, count) = (self.lengths.len() as f64, holders.len() as f64);
        Some(((1.0 + (total - count + 0.5) / (count + 0.5)).ln(), holders))
    }

    /// The `most` entries that best match the query, with their scores, best first.
    pub fn rank(&self, query: &str, most: usize) -> Vec<(usize, f64)> {
        let mean = self.words_in_all as f64 / self.lengths.len() as f64;
        let mut scores = vec![0.0; self.lengths.len()];
        for (rarity, holders) in
            terms(query).into_iter().collect::<BTreeSet<_>>().iter().filter_map(|term| self.holders(term))
        {
            for &(entry, count) in holders {
                let (count, length) = (f64::from(count), self.lengths[entry] as f64 / mean);
                scores[entry] += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length));
            }
        }
        let mut ranked: Vec<(usize, f64)> =
            scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0).collect();
        let better = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if ranked.len() > most {
            ranked.select_nth_unstable_by(most, better);
            ranked.truncate(most);
        }
        ranked.sort_by(better);
        ranked
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ranking_goes_by_stems_and_rare_words_in_any_script() {
        let mut index = Index::default();
        ["the water is in the pipes", "water meters were replaced", "水道管の漏水"]
            .iter()
            .for_each(|text| index.add(text));
        let order = |query| index.rank(query, 9).iter().map(|(entry, _)| *entry).collect::<Vec<_>>();
        assert_eq!(order("replacing the water meter"), [1, 0]);
        assert_eq!(order("漏水"), [2]);
        assert!(order("the").is_empty());
    }

    #[test]
    fn sentences_join_wrapped_lines_and_keep_rows_apart() {
        let found = sentences("It lost 3.5% of\nits water. Why?\n\n- one\n- two\na: 1; b: 2\na: 3; b: 4");
        assert_eq!(found, ["It lost 3.5% of its water.", "Why?", "one", "two", "a: 1; b: 2", "a: 3; b: 4"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn passages_are_bounded_and_lose_no_word(text in r"([a-zя]{1,90}( |\. |\n|\n\n)?){0,60}") {
            let passages = split(&text);
            prop_assert!(passages.iter().all(|passage| passage.span.len() <= PASSAGE_BYTES));
            let kept: String = passages.iter().map(|passage| &text[passage.span.clone()]).collect();
            prop_assert_eq!(kept.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}
