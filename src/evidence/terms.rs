//! The words of a text that carry meaning, and an index that ranks texts against a query by BM25.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

use super::figure::dates::{month_name, month_number};
use crate::text::re;

const STOP_WORDS: &str = "a an and are as at be been by can could did do does for from had has have how i if in into is it \
    its of on or our s should so than that the their them then there these they this to was we were what when where \
    which who why will with would you your";
/// A search looks at the entries that hold its rarest terms, and stops adding terms at about this many. Its cost
/// then does not grow with the size of the index.
const CANDIDATES: usize = 1_500;

pub type Terms = BTreeSet<String>;

/// The stems of the words that carry meaning. Scripts without spaces count character by character.
pub fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    words(&normalised(text)).filter_map(|word| stem(&stemmer, &word)).collect()
}

pub fn term_set(text: &str) -> Terms {
    terms(text).into_iter().collect()
}

fn normalised(text: &str) -> String {
    with_plain_dates(&without_verb_mean(text))
}

/// Drops the verb "mean", which would otherwise match a table's average. This is a guess from the word before it: "means" is a
/// verb unless it follows a word such as "the", and "mean" is one only after a plural or a word such as "they" or "could".
fn without_verb_mean(text: &str) -> Cow<'_, str> {
    if !text.contains(" mean") {
        return text.into();
    }
    re!(r"(?i)([\w'’]+) (means?) \b").replace_all(text, |found: &regex::Captures| {
        let before = &found[1];
        let is_verb = if found[2].eq_ignore_ascii_case("means") {
            !re!(r"(?i)^(?:the|these|those|their|both|two|three|\w+['’]s)$").is_match(before)
        } else {
            re!(r"(?i)^(?:[a-z]{3,}s|they|these|those|which|not|may|might|can|could|will|would)$")
                .is_match(before)
        };
        if is_verb { format!("{before} ") } else { found[0].to_owned() }
    })
}

/// The text with each date in one spelling: `FY19` is 2019, and `2020-03-01` is 2020, March and 1.
fn with_plain_dates(text: &str) -> String {
    let dates = re!(
        r"(?-u)\b(?:([0-9]{4})-([0-9]{2})-0?([0-9]{1,2})\b|((?:19|20))([0-9]{2})[-/]([0-9]{2})\b|FY ?(?:20)?([0-9]{2})\b)"
    );
    let text = text.replace('–', "-").replace('%', " percent ");
    let text = dates.replace_all(&text, |found: &regex::Captures| {
        if let Some(year) = found.get(7) {
            format!("20{}", year.as_str())
        } else if found.get(1).is_some() {
            let month = found[2].parse().ok().and_then(month_name).unwrap_or_default();
            format!("{} {month} {}", &found[1], &found[3])
        } else if found[6] > found[5] {
            format!("{0}{1} {0}{2}", &found[4], &found[5], &found[6])
        } else {
            found[0].to_owned()
        }
    });
    // R&D is one name, and not two letters.
    re!(r"(?-u)\b([A-Z])&([A-Z])\b").replace_all(&text, "$1$2").into_owned()
}

/// The words in lower case, but for two names that would then be dropped as stop words.
fn words(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    text.unicode_words().flat_map(|word| word.split(['_', '\'', '’', ':'])).map(|word| {
        let is_lower_case = word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        if is_lower_case || matches!(word, "WHO" | "IT") { word.into() } else { word.to_lowercase().into() }
    })
}

fn stem(stemmer: &Stemmer, word: &str) -> Option<String> {
    static STOPS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    if word.is_empty() || STOPS.contains(word) {
        return None;
    }
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return Some(word.to_owned());
    }
    // A footnote's number is often run into the word before it.
    let bare = word.strip_suffix(|c: char| c.is_ascii_digit());
    let word = bare.filter(|bare| re!(r"^\pL{5,}$").is_match(bare)).unwrap_or(word);
    let word = match word {
        // A table's heads often have one of these words where prose has the other. "min" is not here, since it is also minutes.
        "pct" | "percentage" => "percent",
        "avg" | "mean" | "means" => "average",
        "max" => "maximum",
        _ => month_number(word).and_then(month_name).unwrap_or(word),
    };
    Some(stemmer.stem(word).into_owned())
}

#[derive(Default)]
pub struct Index {
    /// For each stem, the entries that hold it and how often.
    postings: Vec<Vec<(u32, u32)>>,
    stems: HashMap<String, usize>,
    /// Each word's stem, since stemming is the slow part.
    words: HashMap<String, Option<usize>>,
    lengths: Vec<u32>,
    words_in_all: usize,
}

/// One term of a query, as an index knows it.
#[derive(Clone, Copy)]
pub struct Postings<'i> {
    pub rarity: f64,
    entries: &'i [(u32, u32)],
}

impl Postings<'_> {
    /// Whether any entry from `first` to `last` holds the term.
    pub fn holds_between(&self, first: usize, last: usize) -> bool {
        let at = self.entries.partition_point(|(entry, _)| (*entry as usize) < first);
        self.entries.get(at).is_some_and(|(entry, _)| *entry as usize <= last)
    }

    pub fn holds(&self, entry: usize) -> bool {
        self.count(entry) > 0
    }

    fn count(&self, entry: usize) -> u32 {
        self.entries
            .binary_search_by_key(&entry, |(holder, _)| *holder as usize)
            .map_or(0, |at| self.entries[at].1)
    }
}

/// The entries that hold the rarest of these terms, in order.
pub fn candidates(terms: &[Postings]) -> Vec<usize> {
    let mut lists: Vec<_> = terms.iter().map(|term| term.entries).collect();
    lists.sort_by_key(|entries| entries.len());
    let mut found = Vec::new();
    for entries in lists {
        if found.len() >= CANDIDATES || (!found.is_empty() && entries.len() > 4 * CANDIDATES) {
            break;
        }
        found.extend(entries.iter().map(|(entry, _)| *entry as usize));
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// The `most` items with the highest scores, best first. Of two with one score, the earlier wins.
pub fn best_of(scored: impl IntoIterator<Item = (usize, f64)>, most: usize) -> Vec<(usize, f64)> {
    let mut scored: Vec<(usize, f64)> = scored.into_iter().collect();
    let better = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scored.len() > most {
        scored.select_nth_unstable_by(most, better);
        scored.truncate(most);
    }
    scored.sort_by(better);
    scored
}

impl Index {
    /// Adds an entry. Entries are numbered from 0 in the order of adding.
    pub fn add(&mut self, text: &str) {
        let (entry, stemmer) = (self.lengths.len() as u32, Stemmer::create(Algorithm::English));
        let mut length = 0;
        for word in words(&normalised(text)) {
            let id = self.words.get(&*word).copied().unwrap_or_else(|| self.enter_word(&word, &stemmer));
            let Some(id) = id else { continue };
            self.postings.resize_with(self.stems.len(), || Vec::with_capacity(1));
            match self.postings[id].last_mut() {
                Some((last, count)) if *last == entry => *count += 1,
                _ => self.postings[id].push((entry, 1)),
            }
            length += 1;
        }
        self.lengths.push(length);
        self.words_in_all += length as usize;
    }

    /// The number of the word's stem. `None` for a stop word.
    fn enter_word(&mut self, word: &str, stemmer: &Stemmer) -> Option<usize> {
        let next = self.stems.len();
        let id = stem(stemmer, word).map(|stem| *self.stems.entry(stem).or_insert(next));
        // Numbers are not stemmed, and a table may hold millions of different ones.
        if !word.starts_with(|c: char| c.is_ascii_digit()) {
            self.words.insert(word.to_owned(), id);
        }
        id
    }

    /// How many terms an entry has.
    pub fn length(&self, entry: usize) -> usize {
        self.lengths[entry] as usize
    }

    pub fn postings(&self, term: &str) -> Option<Postings<'_>> {
        let entries = &self.postings[*self.stems.get(term)?];
        let (total, count) = (self.lengths.len() as f64, entries.len() as f64);
        Some(Postings { rarity: (1.0 + (total - count + 0.5) / (count + 0.5)).ln(), entries })
    }

    /// The `most` entries that best match the query, with their scores, best first.
    pub fn rank(&self, query: &str, most: usize) -> Vec<(usize, f64)> {
        let mean = self.words_in_all as f64 / self.lengths.len() as f64;
        let known: Vec<Postings> = term_set(query).iter().filter_map(|term| self.postings(term)).collect();
        let score = |entry: usize| {
            let length = f64::from(self.lengths[entry]) / mean;
            let part = |term: &Postings| {
                let count = f64::from(term.count(entry));
                term.rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length))
            };
            (entry, known.iter().map(part).sum())
        };
        best_of(candidates(&known).into_iter().map(score), most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranking_goes_by_stems_and_rare_words_in_any_script() {
        let mut index = Index::default();
        for text in ["the water is in the pipes", "water meters were replaced", "水道管の漏水"] {
            index.add(text);
        }
        let order = |query| index.rank(query, 9).iter().map(|(entry, _)| *entry).collect::<Vec<_>>();
        assert_eq!(order("replacing the water meter"), [1, 0]);
        assert_eq!(order("漏水"), [2]);
        assert!(order("the").is_empty());
    }

    #[test]
    fn a_date_has_the_same_terms_in_any_spelling() {
        for (one, other) in [("2020-03-01", "1 Mar 2020"), ("FY19", "2019"), ("2020–22", "2020 to 2022")] {
            assert_eq!(term_set(one), term_set(other));
        }
    }
}
