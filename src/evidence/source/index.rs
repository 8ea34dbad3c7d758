//! Cutting a document into entries (sentences, captions, column heads and rows), and indexing their words and numbers.

use std::cell::OnceCell;
use std::ops::Range;

use super::figures::figures_of;
use super::letters::LetterIndex;
use crate::document::{self, Block, Document, Heads, Location, Prose, Table};
use crate::evidence::figure::{NumberStyle, Unit, UnitNote};
use crate::evidence::quotation::{self, QuoteIndex};
use crate::evidence::terms::Index;
use crate::evidence::typed::Origins;
use crate::text::re;

/// How much of a source's text is looked at to tell how it writes numbers.
const STYLE_BYTES: usize = 100_000;
/// A paragraph beside a table that is no longer than this may be a note on it.
const NOTE_BYTES: usize = 400;

/// One entry of the index.
#[derive(Clone)]
pub(super) enum IndexEntry {
    /// `line` counts from the first line of its block, and `heading` is the entry of the heading above.
    Sentence {
        block: u32,
        span: Range<u32>,
        line: u32,
        heading: u32,
    },
    /// A table's caption, with the head of its first column.
    Caption {
        table: u32,
    },
    Column {
        table: u32,
        column: u32,
    },
    Row {
        table: u32,
        row: u32,
    },
}

/// A table with its heads. Its entries are its caption, then its columns, then its rows.
pub(super) struct IndexedTable {
    block: usize,
    pub(super) heads: Heads,
    pub(super) caption_entry: usize,
    /// The entry of the heading above it.
    pub(super) heading: usize,
    /// What the text around the table says of its units, and what the head of each column does.
    pub(super) note: UnitNote,
    pub(super) column_notes: Vec<UnitNote>,
}

impl IndexedTable {
    pub(super) fn column_entry(&self, column: usize) -> usize {
        self.caption_entry + 1 + column
    }

    pub(super) fn row_entry(&self, row: usize) -> usize {
        self.column_entry(self.heads.columns.len()) + row
    }
}

/// Where a number stands. The value is rough, to keep this small; the text is read again for the exact one.
pub(super) struct IndexedNumber {
    pub(super) value: f32,
    pub(super) entry: u32,
    pub(super) column: u32,
}

pub struct Source {
    blocks: Vec<Block>,
    pub(super) style: NumberStyle,
    pub(super) entries: Vec<IndexEntry>,
    pub(super) tables: Vec<IndexedTable>,
    pub(super) index: Index,
    /// These are sorted by value.
    pub(super) numbers: Vec<IndexedNumber>,
    pub(super) prose_bytes: usize,
    /// The first short line that holds a full date.
    pub(super) dateline: Option<usize>,
    /// The last note, such as "in thousands", that speaks for all tables after it.
    pub(super) scale_note: UnitNote,
    letters: OnceCell<LetterIndex>,
    /// For a script's output, which of its figures the script did not compute.
    pub(super) origins: Option<Origins>,
}

impl Source {
    pub fn new(document: Document) -> Self {
        let Document { title, mut blocks, .. } = document;
        let holds_title = |block: &Block| block.prose().is_some_and(|prose| prose.text.contains(&title));
        if !title.is_empty() && !blocks.iter().take(50).any(holds_title) {
            blocks.insert(0, Block::Heading(Prose { text: title, location: Location::Paragraph(1) }));
        }
        let mut source = Self {
            blocks: Vec::new(),
            style: style_of(&blocks),
            entries: Vec::new(),
            tables: Vec::new(),
            index: Index::default(),
            numbers: Vec::new(),
            prose_bytes: 0,
            dateline: None,
            scale_note: UnitNote::default(),
            letters: OnceCell::new(),
            origins: None,
        };
        let mut heading = 0;
        for (at, block) in blocks.iter().enumerate() {
            if let Block::Heading(_) = block {
                heading = source.entries.len();
            }
            match block {
                Block::Heading(prose) | Block::Paragraph(prose) => source.add_prose(at, prose, heading),
                Block::Table(table) => source.add_table(at, table, heading, &blocks),
            }
        }
        source.numbers.sort_unstable_by(|a, b| a.value.total_cmp(&b.value).then(a.entry.cmp(&b.entry)));
        Self { blocks, ..source }
    }

    /// What a script printed, with what is known of where its figures come from.
    pub fn computed(output: &str, origins: Origins) -> Self {
        Self { origins: Some(origins), ..Self::new(document::read_output(output)) }
    }

    fn add(&mut self, entry: IndexEntry, words: &str) {
        self.entries.push(entry);
        self.index.add(words);
    }

    /// Enters the numbers of a text under the latest entry.
    fn add_numbers(&mut self, text: &str, column: usize) {
        let (entry, column) = (self.entries.len() as u32 - 1, column as u32);
        // Most cells of a large table are plain numbers, which need none of the patterns.
        let is_plain = !self.style.decimal_comma
            && text.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte));
        if is_plain && let Ok(value) = text.parse::<f32>() {
            return self.numbers.push(IndexedNumber { value: value.abs(), entry, column });
        }
        for figure in figures_of(text, self.style) {
            if matches!(figure.unit, Unit::Day(_))
                && text.len() < 120
                && matches!(self.entries[entry as usize], IndexEntry::Sentence { .. })
            {
                self.dateline.get_or_insert(entry as usize);
            }
            self.numbers.push(IndexedNumber { value: figure.value.as_f64() as f32, entry, column });
        }
    }

    fn add_prose(&mut self, block: usize, prose: &Prose, heading: usize) {
        self.prose_bytes += prose.text.len();
        if let Some(note) =
            re!(r"(?i)(?:\bin |\(\$?)(?:thousands|millions|billions)\b[^.)]{0,30}").find(&prose.text)
        {
            self.scale_note =
                UnitNote { scale: UnitNote::read(note.as_str(), self.style).scale, ..UnitNote::default() };
        }
        let (mut line, mut counted) = (0, 0);
        for span in document::sentence_spans(&prose.text) {
            line += prose.text[counted..span.start].matches('\n').count() as u32;
            counted = span.start;
            let words = &prose.text[span.clone()];
            let span = span.start as u32..span.end as u32;
            self.add(
                IndexEntry::Sentence { block: block as u32, span, line, heading: heading as u32 },
                words,
            );
            self.add_numbers(words, 0);
        }
    }

    fn add_table(&mut self, block: usize, table: &Table, heading: usize, blocks: &[Block]) {
        let (number, heads, caption_entry) = (self.tables.len() as u32, Heads::of(table), self.entries.len());
        let caption = caption_of(table, &heads);
        let beside = [block.wrapping_sub(1), block.wrapping_sub(2), block + 1]
            .map(|at| blocks.get(at).and_then(Block::prose));
        let notes = beside
            .into_iter()
            .flatten()
            .filter(|prose| prose.text.len() <= NOTE_BYTES)
            .map(|prose| prose.text.as_str());
        let note = notes.fold(UnitNote::read(&caption, self.style), |note, text| {
            note.or(UnitNote::read(text, self.style))
        });
        self.add(IndexEntry::Caption { table: number }, &caption);
        self.add_numbers(&table.caption, 0);

        let mut column_notes = Vec::new();
        for (column, head) in heads.columns.iter().enumerate() {
            self.add(IndexEntry::Column { table: number, column: column as u32 }, head);
            // Accounts put the sign on a column's first figure only.
            let first = (heads.rows..table.height())
                .take(5)
                .map(|row| table.cell(row, column))
                .find(|cell| !cell.is_empty());
            let is_percent = first.is_some_and(|cell| cell.ends_with('%'));
            column_notes
                .push(UnitNote::read(head, self.style).or(UnitNote { is_percent, ..UnitNote::default() }));
        }
        for row in 0..table.height() {
            let keys: Vec<&str> =
                if row < heads.rows { Vec::new() } else { heads.keys(table, row).collect() };
            self.add(IndexEntry::Row { table: number, row: row as u32 }, &keys.join(" "));
            for (column, cell) in table.row(row).enumerate().filter(|(_, cell)| !cell.is_empty()) {
                self.add_numbers(cell, column);
            }
        }
        let note = note.or(self.scale_note);
        self.tables.push(IndexedTable { block, heads, caption_entry, heading, note, column_notes });
    }

    pub(super) fn table(&self, number: u32) -> (&IndexedTable, &Table) {
        let indexed = &self.tables[number as usize];
        let Block::Table(table) = &self.blocks[indexed.block] else {
            unreachable!("only tables are indexed as tables")
        };
        (indexed, table)
    }

    /// The text of a sentence, a caption, a column's head or one cell of a row.
    pub(super) fn text(&self, entry: usize, column: usize) -> &str {
        match &self.entries[entry] {
            IndexEntry::Sentence { block, span, .. } => self.blocks[*block as usize]
                .prose()
                .map_or("", |prose| &prose.text[span.start as usize..span.end as usize]),
            IndexEntry::Caption { table } => &self.table(*table).1.caption,
            IndexEntry::Column { table, column } => &self.table(*table).0.heads.columns[*column as usize],
            IndexEntry::Row { table, row } => self.table(*table).1.cell(*row as usize, column),
        }
    }

    pub(super) fn is_heading(&self, entry: usize) -> bool {
        let IndexEntry::Sentence { block, .. } = self.entries[entry] else { return false };
        matches!(self.blocks[block as usize], Block::Heading(_))
    }

    /// The number of the table that an entry is part of.
    pub(super) fn table_of(&self, entry: usize) -> Option<u32> {
        match self.entries[entry] {
            IndexEntry::Sentence { .. } => None,
            IndexEntry::Caption { table }
            | IndexEntry::Column { table, .. }
            | IndexEntry::Row { table, .. } => Some(table),
        }
    }

    /// An entry as a reader would copy it.
    pub(super) fn plain_text(&self, entry: usize) -> String {
        match self.entries[entry] {
            IndexEntry::Row { table, row } => {
                let mut cells: Vec<&str> = self.table(table).1.row(row as usize).collect();
                cells.dedup_by(|a, b| a == b && a.contains(char::is_alphabetic));
                cells.join(" | ")
            }
            IndexEntry::Column { .. } => String::new(),
            IndexEntry::Sentence { .. } | IndexEntry::Caption { .. } => self.text(entry, 0).to_owned(),
        }
    }

    /// Each run of entries that holds some words, in which an ellipsis may stand for up to `longest_gap` letters.
    pub(super) fn find_words(&self, words: &str, longest_gap: usize) -> impl Iterator<Item = Range<usize>> {
        let index = self
            .letters
            .get_or_init(|| LetterIndex::of((0..self.entries.len()).map(|entry| self.plain_text(entry))));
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

    /// The place of one byte of that text.
    pub(super) fn location(&self, entry: usize, column: usize, offset: usize) -> Location {
        match &self.entries[entry] {
            IndexEntry::Sentence { block, line, .. } => {
                match self.blocks[*block as usize].prose().map(|prose| &prose.location) {
                    Some(Location::Line(first)) => Location::Line(
                        first + line + self.text(entry, 0)[..offset].matches('\n').count() as u32,
                    ),
                    other => other.cloned().unwrap_or(Location::Paragraph(1)),
                }
            }
            IndexEntry::Caption { table } => self.table(*table).1.location(0, 0),
            IndexEntry::Column { table, column } => self.table(*table).1.location(0, *column as usize),
            IndexEntry::Row { table, row } => self.table(*table).1.location(*row as usize, column),
        }
    }
}

/// The corner of a table often holds what is true of all of it, such as its unit.
pub(super) fn caption_of(table: &Table, heads: &Heads) -> String {
    let corner = heads.columns.first().filter(|_| heads.is_key[0]).map_or("", String::as_str);
    format!("{} {corner}", table.caption)
}

fn style_of(blocks: &[Block]) -> NumberStyle {
    let mut sample = String::new();
    for block in blocks {
        match block {
            _ if sample.len() > STYLE_BYTES => break,
            Block::Heading(prose) | Block::Paragraph(prose) => sample.extend([&prose.text, "\n"]),
            Block::Table(table) => {
                let cells = (0..table.height()).flat_map(|row| table.row(row)).take(2_000);
                sample.extend(cells.flat_map(|cell| [cell, "; "]));
            }
        }
    }
    NumberStyle::of(&sample)
}
