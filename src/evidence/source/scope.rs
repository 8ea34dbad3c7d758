//! The part of a source that a pin points to.

use super::index::{IndexEntry, Source};
use super::place::ReportedPlace;
use crate::document::Pin;
use crate::evidence::terms::{Postings, best_of, term_set};

/// The most letters between the two ends of a text fragment.
const LONGEST_RANGE: usize = 5_000;
/// The most sentences and cells of a pin that are read one by one.
pub const MAX_PINNED_SPOTS: usize = 300;
const SHOWN_WHOLE: usize = 8;
const BEST_SHOWN: usize = 3;

pub struct Scope<'s> {
    source: &'s Source,
    pin: &'s Pin,
    /// The sentences and rows that the pin touches, in order. None, if it no longer matches.
    pub(super) entries: Vec<usize>,
}

impl<'s> Scope<'s> {
    pub fn new(source: &'s Source, pin: &'s Pin) -> Self {
        let mut entries: Vec<usize> = match pin {
            Pin::Text(quotations) => quotations
                .iter()
                .filter_map(|words| source.find_words(words, LONGEST_RANGE).next())
                .flatten()
                .collect(),
            _ => (0..source.entries.len()).filter(|entry| touches(source, pin, *entry)).collect(),
        };
        entries.sort_unstable();
        entries.dedup();
        Self { source, pin, entries }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn touches(&self, place: &ReportedPlace) -> bool {
        place.column.map_or(self.entries.binary_search(&place.entry).is_ok(), |column| {
            self.holds(place.entry, column)
        })
    }

    pub(super) fn holds(&self, entry: usize, column: usize) -> bool {
        let is_touched = self.entries.binary_search(&entry).is_ok();
        match self.pin {
            Pin::Cells { .. } => is_touched && self.pin.covers(&self.source.location(entry, column, 0)),
            _ => is_touched,
        }
    }

    /// The first sentences and cells inside it.
    pub(super) fn spots(&self, most: usize) -> Vec<(usize, usize)> {
        let columns = |entry: usize| match self.source.entries[entry] {
            IndexEntry::Row { table, .. } => 0..self.source.table(table).1.width(),
            _ => 0..1,
        };
        let all = self.entries.iter().flat_map(|entry| columns(*entry).map(|column| (*entry, column)));
        all.filter(|(entry, column)| self.holds(*entry, *column)).take(most).collect()
    }

    /// The sentences and cells to show of it: all if they are few, and otherwise those that are most `about` a claim.
    pub fn places(&self, about: &str) -> Vec<ReportedPlace> {
        let mut spots = self.spots(MAX_PINNED_SPOTS);
        if spots.len() > SHOWN_WHOLE {
            let terms = term_set(about);
            let postings: Vec<Postings> =
                terms.iter().filter_map(|term| self.source.index.postings(term)).collect();
            let fit = |(entry, column): &(usize, usize)| {
                let table = self.source.table_of(*entry).map(|table| self.source.table(table).0);
                let head = table.map_or(*entry, |table| table.column_entry(*column));
                postings
                    .iter()
                    .filter(|term| term.holds(*entry) || term.holds(head))
                    .map(|term| term.rarity)
                    .sum()
            };
            let best = best_of(spots.iter().map(fit).enumerate(), BEST_SHOWN);
            spots = best.into_iter().map(|(at, _)| spots[at]).collect();
        }
        let reported_place = |(entry, column): (usize, usize)| ReportedPlace {
            span: None,
            location: self.source.location(entry, column, 0),
            column: Some(column),
            ..self.source.reported_entry(entry)
        };
        spots.into_iter().map(reported_place).collect()
    }
}

fn touches(source: &Source, pin: &Pin, entry: usize) -> bool {
    match source.entries[entry] {
        IndexEntry::Sentence { .. } => {
            let text = source.text(entry, 0);
            let mut line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
            line_starts.any(|offset| pin.covers(&source.location(entry, 0, offset)))
        }
        IndexEntry::Row { table, row } => {
            let table = source.table(table).1;
            let number = table.row_number(row as usize);
            match pin {
                Pin::Cells { areas, .. } => {
                    areas.iter().any(|(rows, _)| rows.contains(&number))
                        && (0..table.width()).any(|column| pin.covers(&table.location(row as usize, column)))
                }
                _ => pin.covers(&table.location(row as usize, 0)),
            }
        }
        IndexEntry::Caption { .. } => {
            matches!(pin, Pin::Page(_)) && pin.covers(&source.location(entry, 0, 0))
        }
        IndexEntry::Column { .. } => false,
    }
}
