//! Finding a quotation in a source, in a time that does not grow with the source.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use super::{Entry, Scope, Sighting, Source};
use crate::document::render::named_row;
use crate::evidence::quotation::{self, LONGEST_GAP, QuoteIndex};
use crate::text::re;

/// The index holds the letters that start at every `STEP`th byte, `GRAM` bytes at a time.
const STEP: usize = 4;
const GRAM: usize = 8;
const MAX_TRIES: usize = 200;
/// How many of the sentences that share most words with a quotation are tried for a looser match.
const NEAREST: usize = 4;

pub enum QuoteMatch {
    Found(Vec<Sighting>),
    /// It differs from this place in small words or endings only.
    Doubtful(Sighting),
    Absent,
}

/// All letters of a source, without spaces and punctuation.
pub struct LetterIndex {
    letters: String,
    /// Where each entry starts in them.
    starts: Vec<u32>,
    /// Hashes with their places, in order.
    grams: Vec<(u32, u32)>,
}

fn hash(bytes: &[u8]) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes) as u32
}

impl LetterIndex {
    fn of(source: &Source) -> Self {
        let (mut letters, mut starts) = (String::new(), Vec::new());
        for entry in 0..source.entries.len() {
            starts.push(letters.len() as u32);
            letters.push_str(&QuoteIndex::of(&source.plain_text(entry)).for_search());
        }
        let grams = letters.as_bytes().windows(GRAM).enumerate().step_by(STEP);
        let mut grams: Vec<(u32, u32)> = grams.map(|(at, gram)| (hash(gram), at as u32)).collect();
        grams.sort_unstable();
        Self { letters, starts, grams }
    }

    /// Where `part` starts in the letters.
    fn find(&self, part: &str) -> Vec<usize> {
        if part.len() < GRAM + STEP {
            return self.letters.match_indices(part).map(|(at, _)| at).take(MAX_TRIES).collect();
        }
        let holders = |offset: usize| {
            let wanted = hash(&part.as_bytes()[offset..offset + GRAM]);
            (
                offset,
                &self.grams[self.grams.partition_point(|(gram, _)| *gram < wanted)
                    ..self.grams.partition_point(|(gram, _)| *gram <= wanted)],
            )
        };
        // Wherever the part starts, the grams of one of these series are in the index. The rarest of each is enough.
        let rarest = (0..STEP).filter_map(|first| {
            (first..=part.len() - GRAM).step_by(STEP).map(holders).min_by_key(|(_, places)| places.len())
        });
        let starts = rarest.flat_map(|(offset, places)| {
            places.iter().filter_map(move |(_, at)| (*at as usize).checked_sub(offset))
        });
        let mut found: Vec<usize> = starts
            .filter(|start| self.letters.as_bytes()[*start..].starts_with(part.as_bytes()))
            .take(MAX_TRIES)
            .collect();
        found.sort_unstable();
        found
    }

    fn entry_at(&self, at: usize) -> usize {
        self.starts.partition_point(|start| *start as usize <= at).saturating_sub(1)
    }
}

impl Source {
    /// An entry as a reader would copy it.
    fn plain_text(&self, entry: usize) -> String {
        match self.entries[entry] {
            Entry::Row { table, row } => {
                let mut cells: Vec<&str> = self.table(table).1.row(row as usize).collect();
                cells.dedup_by(|a, b| a == b && a.contains(char::is_alphabetic));
                cells.join(" | ")
            }
            Entry::Column { .. } => String::new(),
            Entry::Sentence { .. } | Entry::Caption { .. } => self.text(entry, 0).to_owned(),
        }
    }

    /// Each run of entries that holds some words, in which an ellipsis may stand for up to `longest_gap` letters.
    pub(super) fn find_words(&self, words: &str, longest_gap: usize) -> impl Iterator<Item = Range<usize>> {
        let index = self.letters.get_or_init(|| LetterIndex::of(self));
        let parts: Vec<String> = quotation::parts(words).iter().map(QuoteIndex::for_search).collect();
        let longest = parts.iter().max_by_key(|part| part.len()).cloned().unwrap_or_default();
        let starts = if longest.is_empty() { Vec::new() } else { index.find(&longest) };
        let reach: usize = parts.iter().map(String::len).sum::<usize>() - longest.len()
            + parts.len().saturating_sub(1) * longest_gap;
        starts.into_iter().filter_map(move |at| {
            let entries =
                index.entry_at(at.saturating_sub(reach))..=index.entry_at(at + longest.len() + reach - 1);
            let (mut text, mut ends) = (String::new(), Vec::new());
            for entry in entries.clone() {
                text.extend([&self.plain_text(entry), "\n"]);
                ends.push(text.len());
            }
            let span = QuoteIndex::of(&text).find(&text, words, longest_gap)?;
            let entry_at = |at: usize| entries.start() + ends.partition_point(|end| *end <= at);
            Some(entry_at(span.start)..entry_at(span.end - 1) + 1)
        })
    }

    /// A row may be quoted with the head of each cell, as `Town: Harbour; Homes: 12`.
    fn find_named_row(&self, words: &str) -> Option<Range<usize>> {
        let cells = re!(r"(?:^|; )[^:;]+: ").replace_all(words, " ");
        let entries = self.find_words(&cells, 0).next().filter(|_| cells != words)?;
        let Entry::Row { table, row } = self.entries[entries.start] else { return None };
        let (indexed, table) = self.table(table);
        quotation::is_in(&named_row(table, &indexed.heads, row as usize, |_| true), words).then_some(entries)
    }

    /// Of several places, one inside `scope` counts.
    pub fn find_quote(&self, words: &str, scope: Option<&Scope>) -> QuoteMatch {
        let places = || self.find_words(words, LONGEST_GAP);
        let pinned = scope.and_then(|scope| {
            places().find(|entries| entries.clone().any(|entry| scope.entries.contains(&entry)))
        });
        if let Some(entries) = pinned.or_else(|| places().next()).or_else(|| self.find_named_row(words)) {
            let shown = entries.filter(|entry| !matches!(self.entries[*entry], Entry::Column { .. }));
            return QuoteMatch::Found(shown.map(|entry| self.sighting_of_entry(entry)).collect());
        }
        let is_nearly_at = |entry: &usize| {
            let around = entry.saturating_sub(1)..self.entries.len().min(entry + 2);
            quotation::is_nearly_in(
                &around.map(|entry| self.plain_text(entry) + " ").collect::<String>(),
                words,
            )
        };
        let nearest = self.index.rank(words, NEAREST).into_iter().map(|(entry, _)| entry).find(is_nearly_at);
        nearest.map_or(QuoteMatch::Absent, |entry| QuoteMatch::Doubtful(self.sighting_of_entry(entry)))
    }
}
