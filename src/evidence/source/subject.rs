//! What a claim says that one of its figures is, and where in a source those words are.

use super::index::{IndexEntry, Source};
use crate::evidence::figure::{after, before};
use crate::evidence::report::{Claim, ClaimFigure};
use crate::evidence::terms::{Postings, Terms, best_of, candidates, term_set, terms};
use crate::text::re;

/// How many sentences before and after a figure may hold the words that it is about.
const REACH: usize = 2;
/// The weight of a word in those sentences, against one in the figure's own.
const IN_A_NEIGHBOUR: f64 = 0.6;
/// The weight of a claim's words that are not next to the figure.
const FARTHER_WORDS: f64 = 0.5;
const BESIDE_BYTES: usize = 50;
const MAX_OTHER_FIGURES: usize = 20;
const BEST_SENTENCES: usize = 8;
const BEST_ROWS: usize = 6;
const BEST_COLUMNS: usize = 6;

/// Words that a sentence needs in order to state a figure, and that do not say which figure it is.
const FILLER: &str = "figure value amount number level came come stand stood reach record report saw see show say said \
    rose rise fell fall grew grow drop under over about around during between per each fiscal year percent \
    hatte betrug lag bei im war waren der die das von und de la le les en el était fue tuvo";

/// A claim's words for one figure.
#[derive(Clone)]
pub struct Subject {
    pub terms: Terms,
    /// Those in the figure's own part of the sentence.
    pub clause: Terms,
    /// Those of the claim's other figures, dates apart.
    pub other_figures: Terms,
    /// The terms of each stretch between punctuation, in order.
    phrases: Vec<Vec<String>>,
    beside: Terms,
}

pub fn is_year(term: &str) -> bool {
    re!(r"^(?:19|20)\d\d$").is_match(term)
}

pub fn is_filler(term: &str) -> bool {
    static STEMS: std::sync::LazyLock<Terms> = std::sync::LazyLock::new(|| term_set(FILLER));
    STEMS.contains(term)
}

impl Subject {
    pub fn new(claim: &Claim, stated: &ClaimFigure) -> Self {
        let about = claim.about_figure(stated);
        let span = &stated.figure.span;
        // A verb in the past tense stands next to a label without changing what it names.
        let phrases = re!(r"[|,;:()]|\b\p{Ll}{3,}ed\b").split(&about).map(terms).collect();
        let all = term_set(&about);
        if stated.heads.is_some() {
            return Self {
                clause: all.clone(),
                beside: all.clone(),
                terms: all,
                other_figures: Terms::new(),
                phrases,
            };
        }
        let words = |first: usize, last: usize| {
            term_set(&format!("{} {}", &claim.words[first..span.start], &claim.words[span.end..last]))
        };
        let (head, tail) =
            (before(&claim.words, span.start, BESIDE_BYTES), after(&claim.words, span.end, BESIDE_BYTES));
        let beside = words(span.start - head.len(), span.end + tail.len());
        let others =
            claim.figures.iter().filter(|other| other.figure.span != *span && !other.figure.is_date());
        let other_figures = others.take(MAX_OTHER_FIGURES).flat_map(|other| terms(&other.text)).collect();
        Self {
            terms: all,
            clause: words(stated.clause.start, stated.clause.end),
            other_figures,
            phrases,
            beside,
        }
    }

    /// The same subject, with only the words of the figure's own part of the sentence.
    pub fn narrowed(&self) -> Self {
        Self { terms: self.clause.clone(), ..self.clone() }
    }

    /// Whether a word next to `term` makes it mean something else, as "staff" does in "staff costs".
    pub fn qualifies(&self, term: &str, is_explained: impl Fn(&String) -> bool) -> bool {
        let is_open = |other: &String| {
            !is_explained(other) && !is_filler(other) && !other.starts_with(|c: char| c.is_ascii_digit())
        };
        let pairs = self.phrases.iter().flat_map(|phrase| phrase.windows(2));
        pairs
            .into_iter()
            .any(|pair| (pair[0] == term && is_open(&pair[1])) || (pair[1] == term && is_open(&pair[0])))
    }

    /// The share of its distinctive words that `holds` accepts.
    pub fn share(&self, holds: impl Fn(&String) -> bool) -> f64 {
        let telling = self.terms.iter().filter(|term| {
            !is_filler(term) && (holds(term) || term.contains(char::is_alphabetic) || is_year(term))
        });
        telling.clone().filter(|term| holds(term)).count() as f64 / telling.count().max(1) as f64
    }
}

/// A subject as one source knows it.
pub struct SubjectSearch<'s> {
    source: &'s Source,
    /// Each term that the source holds, and its weight.
    terms: Vec<(f64, Postings<'s>)>,
    /// The entries that hold its rarer terms, in order.
    entries: Vec<usize>,
}

impl<'s> SubjectSearch<'s> {
    pub fn new(source: &'s Source, subject: &Subject) -> Self {
        let with_weight = |term: &String| {
            let postings = source.index.postings(term)?;
            Some((
                postings.rarity * if subject.beside.contains(term) { 1.0 } else { FARTHER_WORDS },
                postings,
            ))
        };
        let terms: Vec<(f64, Postings)> = subject.terms.iter().filter_map(with_weight).collect();
        let entries = candidates(&terms.iter().map(|(_, postings)| *postings).collect::<Vec<_>>());
        Self { source, terms, entries }
    }

    fn weight_in(&self, entries: &[usize]) -> f64 {
        let held = self.terms.iter().filter(|(_, term)| entries.iter().any(|entry| term.holds(*entry)));
        held.map(|(weight, _)| weight).sum()
    }

    /// How much of the subject stands around a sentence, or over and beside a cell.
    pub fn closeness(&self, entry: usize, column: usize) -> f64 {
        let (own, around) = match self.source.entries[entry] {
            IndexEntry::Sentence { heading, .. } => {
                let heading = if heading > 0 { heading as usize } else { entry };
                (vec![entry, heading], (entry.saturating_sub(REACH), entry + REACH))
            }
            IndexEntry::Row { table, row } => {
                let indexed = self.source.table(table).0;
                let mut own = vec![entry, indexed.column_entry(column), indexed.caption_entry];
                own.extend(indexed.heads.section(row as usize).map(|section| indexed.row_entry(section)));
                (own, (indexed.caption_entry.saturating_sub(REACH), indexed.caption_entry))
            }
            IndexEntry::Caption { .. } | IndexEntry::Column { .. } => {
                (vec![entry], (entry.saturating_sub(REACH), entry))
            }
        };
        let weight = |(weight, term): &(f64, Postings)| {
            if own.iter().any(|entry| term.holds(*entry)) {
                *weight
            } else if term.holds_between(around.0, around.1) {
                weight * IN_A_NEIGHBOUR
            } else {
                0.0
            }
        };
        self.terms.iter().map(weight).sum()
    }

    /// Of two heads that hold the same words of the subject, the shorter is the better match.
    fn fit(&self, entry: usize, others: &[usize]) -> f64 {
        self.weight_in(&[&[entry], others].concat()) - 0.001 * self.source.index.length(entry) as f64
    }

    /// How well the head of a cell's column fits the subject. It is zero for a sentence.
    pub fn column_fit(&self, entry: usize, column: usize) -> f64 {
        match self.source.table_of(entry) {
            Some(table) => self.fit(self.source.table(table).0.column_entry(column), &[]),
            None => 0.0,
        }
    }

    /// The sentences that are most about the subject.
    pub fn best_sentences(&self) -> Vec<usize> {
        let sentences = self.entries.iter().filter(|entry| self.source.table_of(**entry).is_none());
        best_of(sentences.map(|entry| (*entry, self.fit(*entry, &[]))), BEST_SENTENCES)
            .into_iter()
            .map(|(entry, _)| entry)
            .collect()
    }

    fn best_columns(&self, table: u32) -> Vec<usize> {
        let indexed = self.source.table(table).0;
        let columns = (0..indexed.heads.columns.len()).filter(|column| !indexed.heads.is_key[*column]);
        let scored = columns.map(|column| (column, self.fit(indexed.column_entry(column), &[])));
        best_of(scored, BEST_COLUMNS).into_iter().map(|(column, _)| column).collect()
    }

    /// The rows that are most about the subject, in one table or in any.
    fn best_rows(&self, table: Option<u32>) -> Vec<usize> {
        let range = table.map(|table| self.source.table(table)).map_or(0..usize::MAX, |(indexed, table)| {
            indexed.row_entry(0)..indexed.row_entry(table.height())
        });
        let within = &self.entries[self.entries.partition_point(|entry| *entry < range.start)
            ..self.entries.partition_point(|entry| *entry < range.end)];
        let mut best_column = (u32::MAX, 0);
        let mut scored = Vec::new();
        for entry in within {
            let IndexEntry::Row { table, row } = self.source.entries[*entry] else { continue };
            let indexed = self.source.table(table).0;
            if best_column.0 != table {
                best_column = (table, self.best_columns(table).first().copied().unwrap_or(0));
            }
            let section =
                indexed.heads.section(row as usize).map_or(*entry, |section| indexed.row_entry(section));
            if !indexed.heads.is_head(row as usize) {
                scored.push((
                    *entry,
                    self.fit(*entry, &[section, indexed.column_entry(best_column.1), indexed.caption_entry]),
                ));
            }
        }
        best_of(scored, BEST_ROWS).into_iter().map(|(entry, _)| entry).collect()
    }

    /// The cells that are most about the subject. With `cell`, those of its table, its own row and column included.
    pub fn best_cells(&self, cell: Option<(usize, usize)>) -> Vec<(usize, usize)> {
        let mut rows = self.best_rows(cell.and_then(|(entry, _)| self.source.table_of(entry)));
        rows.extend(cell.map(|(entry, _)| entry));
        let mut cells = Vec::new();
        for entry in rows {
            let columns =
                self.source.table_of(entry).map(|table| self.best_columns(table)).unwrap_or_default();
            cells.extend(
                columns.into_iter().chain(cell.map(|(_, column)| column)).map(|column| (entry, column)),
            );
        }
        cells.sort_unstable();
        cells.dedup();
        cells
    }
}
