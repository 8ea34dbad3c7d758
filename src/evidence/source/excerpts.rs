//! The very place of a figure, as a reader is shown it.

use super::index::{IndexEntry, Source};
use super::place::ReportedPlace;
use crate::document::{Heads, Table};
use crate::document::{Location, address, fragment};
use crate::evidence::figure::{after, before};
use crate::evidence::receipt::Excerpt;
use crate::text::{self, re};

/// How many bytes of a sentence are kept on each side of the figure.
const AROUND: usize = 240;
/// A wider row is cut down to the cells that name it and the figure's own.
const MAX_CELLS: usize = 7;
const LONGEST_CELL: usize = 80;
/// How many sentences back the line that introduces one is looked for.
const LOOK_BACK: usize = 40;

/// A cell's column head, and its content.
pub(super) fn cell_as_shown(table: &Table, heads: &Heads, row: usize, column: usize) -> [String; 2] {
    [&heads.column(table, row, column), table.cell(row, column)].map(|words| text::clip(words, LONGEST_CELL))
}

impl Source {
    /// What a sentence stands under: a line that ends in a colon, a line of output without a number, or its heading.
    fn introduction(&self, entry: usize) -> Option<&str> {
        let IndexEntry::Sentence { heading, .. } = self.entries[entry] else { return None };
        let introduces = |line: &&str| {
            let is_title = self.origins.is_some() && re!(r"^\D*\p{L}\D*$").is_match(line);
            is_title || line.ends_with(':')
        };
        let above = (heading as usize..entry).rev().take(LOOK_BACK);
        let label = above.map(|at| self.text(at, 0).trim()).find(introduces);
        label.or_else(|| self.is_heading(heading as usize).then(|| self.text(heading as usize, 0)))
    }

    /// `None` for a place that holds no figure.
    pub fn excerpt(&self, link: &str, place: &ReportedPlace) -> Option<Excerpt> {
        let (column, span) = (place.column?, place.span.clone()?);
        let words = self.text(place.entry, column);
        // The sign is a part of the figure.
        let sign = re!("[-−–]$")
            .find(before(words, span.start, 3))
            .filter(|_| place.text.starts_with(['-', '−', '–']));
        let start = span.start - sign.map_or(0, |sign| sign.len());
        let spaced = |words: &str| re!(r"\s+").replace_all(words, " ").into_owned();
        let (lead, rest) = (before(words, start, AROUND), after(words, span.end, AROUND));
        let (pin, at) = match (&self.origins, &place.location) {
            (Some(_), location) => (String::new(), format!("{location} of its output")),
            (None, location @ Location::Line(_)) => (fragment(location, ""), location.to_string()),
            (None, location) => (fragment(location, words), location.to_string()),
        };
        let mut excerpt = Excerpt {
            link: format!("{}{pin}", address(link)),
            at,
            before: format!("{}{}", if lead.len() < start { "…" } else { "" }, spaced(lead)),
            figure: spaced(&words[start..span.end]),
            after: format!("{}{}", spaced(rest), if span.end + rest.len() < words.len() { "…" } else { "" }),
            under: text::clip(self.introduction(place.entry).unwrap_or_default(), LONGEST_CELL),
            ..Excerpt::default()
        };
        if let IndexEntry::Row { table, row } = self.entries[place.entry] {
            let ((indexed, table), row) = (self.table(table), row as usize);
            let heads = &indexed.heads;
            let is_shown =
                |other: &usize| table.width() <= MAX_CELLS || *other == column || heads.is_key[*other];
            let mut columns: Vec<usize> = (0..table.width()).filter(is_shown).collect();
            if columns.len() > MAX_CELLS {
                let last_key = columns[MAX_CELLS - 1];
                columns.retain(|other| *other < last_key || *other == column);
            }
            let section = heads.section(row).map_or("", |section| table.cell(section, 0));
            let above: Vec<&str> =
                [table.caption.as_str(), section].into_iter().filter(|it| !it.is_empty()).collect();
            excerpt.caption = text::clip(&above.join(" / "), 2 * LONGEST_CELL);
            excerpt.column = columns.iter().position(|other| *other == column)?;
            excerpt.row = columns.iter().map(|at| cell_as_shown(table, heads, row, *at)).collect();
        }
        Some(excerpt)
    }
}
