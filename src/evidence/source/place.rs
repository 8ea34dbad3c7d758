//! One figure where it stands in a source, with the unit and the labels that its surroundings give it.

use super::contrast::Labels;
use super::figures::figures_of;
use super::index::{IndexEntry, Source, caption_of};
use super::subject::{is_filler, is_year};
use crate::document::Location;
use crate::evidence::clauses::clause_of;
use crate::evidence::figure::{self, Figure, Unit, UnitNote};
use crate::evidence::terms::{Terms, term_set};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PlaceKind {
    Prose,
    /// A measurement in a table.
    Value,
    /// In a cell that names its row.
    Key,
    /// In the head of a column, or of a group of rows.
    Head,
}

/// One figure of a source.
#[derive(Debug, Clone)]
pub struct Place {
    pub entry: usize,
    pub column: usize,
    pub kind: PlaceKind,
    /// As it is printed.
    pub figure: Figure,
    /// With the unit and the scale of its table.
    pub readings: Vec<Figure>,
}

impl Place {
    pub fn is_percent(&self) -> bool {
        self.readings.iter().any(|reading| reading.unit == Unit::Percent)
    }
}

/// A place, in the words that a receipt uses.
#[derive(Debug, Clone, PartialEq)]
pub struct ReportedPlace {
    pub(super) entry: usize,
    pub(super) column: Option<usize>,
    /// Where the figure is in that sentence or cell.
    pub(super) span: Option<std::ops::Range<usize>>,
    pub location: Location,
    /// The figure as the source prints it. Empty for a place that holds none.
    pub text: String,
    /// The heads of a cell.
    pub heads: Option<String>,
}

impl std::fmt::Display for ReportedPlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.heads {
            Some(heads) => write!(f, "{} ({heads})", self.location),
            None => write!(f, "{}", self.location),
        }
    }
}

impl Source {
    /// The figures of a sentence, a caption or one cell.
    pub(super) fn places(&self, entry: usize, column: usize) -> Vec<Place> {
        let (kind, note) = match self.entries[entry] {
            IndexEntry::Sentence { .. } | IndexEntry::Caption { .. } => {
                (PlaceKind::Prose, UnitNote::default())
            }
            IndexEntry::Column { .. } => (PlaceKind::Head, UnitNote::default()),
            IndexEntry::Row { table, row } => self.cell_kind(table, row as usize, column),
        };
        let place = |mut figure: Figure| {
            // In a column of measurements, 1974 is a count.
            if kind == PlaceKind::Value && figure.unit == Unit::Year && figure.month.is_none() {
                figure.unit = Unit::Plain;
            }
            Place { entry, column, kind, readings: note.readings(&figure), figure }
        };
        figures_of(self.text(entry, column), self.style).into_iter().map(place).collect()
    }

    fn cell_kind(&self, number: u32, row: usize, column: usize) -> (PlaceKind, UnitNote) {
        let (indexed, table) = self.table(number);
        let heads = &indexed.heads;
        if heads.is_head(row) {
            return (PlaceKind::Head, UnitNote::default());
        }
        // A unit column is one of the row's keys, and a sign in a cell of its own stands right beside the figure.
        let neighbours = [column.wrapping_sub(1), column + 1].map(|beside| table.cell(row, beside));
        let mut around: Vec<&str> = neighbours.into_iter().filter(|cell| cell.chars().count() == 1).collect();
        around.extend(heads.keys(table, row));
        around.extend(heads.section(row).map(|section| table.cell(section, 0)));
        around.extend(heads.subhead(row).map(|subhead| table.cell(subhead, column)));
        let note =
            indexed.column_notes[column].or(UnitNote::read(&around.join("; "), self.style)).or(indexed.note);
        (if heads.is_key[column] { PlaceKind::Key } else { PlaceKind::Value }, note)
    }

    /// A cell's row head, the name of its group of rows, and its column head.
    fn heads(&self, place: &Place) -> Option<[String; 3]> {
        let IndexEntry::Row { table, row } = self.entries[place.entry] else { return None };
        let ((indexed, table), row) = (self.table(table), row as usize);
        let mut keys: Vec<&str> = indexed.heads.keys(table, row).collect();
        keys.dedup();
        let section = indexed.heads.section(row).map_or("", |section| table.cell(section, 0));
        Some([keys.join(", "), section.to_owned(), indexed.heads.column(table, row, place.column)])
    }

    /// The words that say what a figure is: its heads, or its sentence.
    pub(super) fn words_at(&self, place: &Place) -> String {
        self.heads(place)
            .map_or_else(|| self.text(place.entry, place.column).to_owned(), |heads| heads.join("; "))
    }

    /// The terms that label a figure. `in_clause` keeps to its own part of a sentence.
    pub(super) fn labels(&self, place: &Place, in_clause: bool) -> Labels {
        if let (Some(heads), Some(number)) = (self.heads(place), self.table_of(place.entry)) {
            let (indexed, table) = self.table(number);
            let around = format!("{} {}", caption_of(table, &indexed.heads), self.text(indexed.heading, 0));
            return Labels {
                parts: heads.iter().map(|head| term_set(head)).collect(),
                around: term_set(&around),
            };
        }
        let sentence = self.text(place.entry, place.column);
        let figures = figure::stated(sentence, self.style);
        let span = if in_clause { clause_of(sentence, &figures, &place.figure) } else { 0..sentence.len() };
        let mut own = term_set(&sentence[span]);
        // Other measurements do not say what this one is, though a year does.
        own.retain(|term| !term.starts_with(|c: char| c.is_ascii_digit()) || is_year(term));
        own.remove(&sentence[place.figure.span.clone()]);
        let mut around = match self.entries[place.entry] {
            IndexEntry::Sentence { heading, .. } if heading > 0 => term_set(self.text(heading as usize, 0)),
            _ => Terms::new(),
        };
        // What stands before a colon holds for the whole line, and so does a year unless the clause has its own.
        let lead = sentence.split_once(": ").filter(|(lead, _)| lead.len() < place.figure.span.start);
        // In `a: 1, b: 2` each label is one figure's own.
        if let Some((lead, _)) = lead.filter(|(_, rest)| rest.starts_with(char::is_alphabetic)) {
            around.extend(term_set(lead));
        }
        if !own.iter().any(|term| is_year(term)) {
            around.extend(
                term_set(&sentence[..place.figure.span.start]).into_iter().filter(|term| is_year(term)),
            );
        }
        own.retain(|term| !in_clause || !around.contains(term));
        Labels { parts: vec![own], around }
    }

    /// For two rows of one table, the terms of the key columns that `named` says nothing about, such as a country's
    /// code beside its name. There are none if it tells the rows apart by no column.
    pub(super) fn unnamed_keys(&self, place: &Place, rival: &Place, named: &Terms) -> Terms {
        let Some(table) =
            self.table_of(place.entry).filter(|table| self.table_of(rival.entry) == Some(*table))
        else {
            return Terms::new();
        };
        let is_key = &self.table(table).0.heads.is_key;
        let (mut told, mut untold) = (Terms::new(), Terms::new());
        for column in (0..is_key.len()).filter(|column| is_key[*column] && place.kind == PlaceKind::Value) {
            let differing =
                &term_set(self.text(place.entry, column)) ^ &term_set(self.text(rival.entry, column));
            if differing.is_disjoint(named) { untold.extend(differing) } else { told.extend(differing) }
        }
        if told.is_empty() { Terms::new() } else { &untold - &told }
    }

    /// Whether any column of a cell's table has this term in its head.
    pub(super) fn heads_a_column(&self, term: &str, place: &Place) -> bool {
        let Some((table, postings)) = self.table_of(place.entry).zip(self.index.postings(term)) else {
            return false;
        };
        let indexed = self.table(table).0;
        postings.holds_between(indexed.column_entry(0), indexed.row_entry(0) - 1)
    }

    /// The words that set a cell's row apart from the first and the last row of its table.
    pub(super) fn row_name(&self, place: &Place) -> Terms {
        let Some(number) = self.table_of(place.entry) else { return Terms::new() };
        let (indexed, table) = self.table(number);
        let words = |entry: usize| {
            let heads = self.heads(&Place { entry, ..place.clone() }).unwrap_or_default();
            term_set(&heads[..2].join(" "))
        };
        let [first, last] = [indexed.heads.rows, table.height() - 1].map(|row| words(indexed.row_entry(row)));
        let mut name = &words(place.entry) - &(&first & &last);
        name.retain(|term| term.contains(char::is_alphabetic) && !is_filler(term));
        name
    }

    pub(super) fn reported_place(&self, place: &Place) -> ReportedPlace {
        let heads = self.heads(place).filter(|_| place.kind == PlaceKind::Value).map(|heads| {
            let named: Vec<String> =
                heads.iter().filter(|head| !head.is_empty()).map(|head| text::clip(head, 80)).collect();
            named.join("; ")
        });
        let (words, span) = (self.text(place.entry, place.column), place.figure.span.clone());
        let printed =
            if place.kind == PlaceKind::Value && words.len() < 40 { words } else { &words[span.clone()] };
        let sign =
            if place.figure.is_negative && printed.len() == span.len() && !printed.contains(['-', '−', '('])
            {
                "-"
            } else {
                ""
            };
        ReportedPlace {
            entry: place.entry,
            column: Some(place.column),
            span: Some(span.clone()),
            location: self.location(place.entry, place.column, span.start),
            text: format!("{sign}{}", text::one_line(printed)),
            heads: heads.filter(|heads| !heads.is_empty()),
        }
    }

    /// A whole sentence or row.
    pub(super) fn reported_entry(&self, entry: usize) -> ReportedPlace {
        ReportedPlace {
            entry,
            column: None,
            span: None,
            location: self.location(entry, 0, 0),
            text: String::new(),
            heads: None,
        }
    }
}
