//! A source, indexed once so that each claim can find its words, figures and quotations there.

mod answer;
mod compare;
mod contrast;
mod locate;
mod passages;
mod place;
mod quotes;
mod relative;
mod scope;
mod subject;

use std::cell::OnceCell;
use std::ops::Range;

pub use answer::{FigureMatch, Why};
pub use contrast::{Contrast, Labels, contrast};
pub use place::Sighting;
pub use quotes::QuoteMatch;
pub use scope::Scope;
pub use subject::Subject;

use super::figure::{Style, Unit, UnitNote};
use super::terms::Index;
use super::typed::Origins;
use crate::document::{self, Block, Document, Heads, Location, Prose, Table};
use crate::text::re;

/// How much of a source's text is looked at to tell how it writes numbers.
const STYLE_BYTES: usize = 100_000;
/// A paragraph beside a table that is no longer than this may be a note on it.
const NOTE_BYTES: usize = 400;

/// One entry of the index.
#[derive(Clone)]
enum Entry {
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
struct IndexedTable {
    block: usize,
    heads: Heads,
    caption_entry: usize,
    /// The entry of the heading above it.
    heading: usize,
    /// What the text around the table says of its units, and what the head of each column does.
    note: UnitNote,
    column_notes: Vec<UnitNote>,
}

impl IndexedTable {
    fn column_entry(&self, column: usize) -> usize {
        self.caption_entry + 1 + column
    }

    fn row_entry(&self, row: usize) -> usize {
        self.column_entry(self.heads.columns.len()) + row
    }
}

/// Where a number stands. The value is rough, to keep this small; the text is read again for the exact one.
struct Number {
    value: f32,
    entry: u32,
    column: u32,
}

pub struct Source {
    blocks: Vec<Block>,
    style: Style,
    entries: Vec<Entry>,
    tables: Vec<IndexedTable>,
    index: Index,
    /// By value.
    numbers: Vec<Number>,
    prose_bytes: usize,
    /// The first short line that holds a full date.
    dateline: Option<usize>,
    /// The last note, such as "in thousands", that speaks for all tables after it.
    scale_note: UnitNote,
    letters: OnceCell<quotes::LetterIndex>,
    /// For a script's output, which of its figures the script did not compute.
    origins: Option<Origins>,
}

impl Source {
    pub fn new(document: Document) -> Self {
        let Document { title, mut blocks, .. } = document;
        let holds_title = |block: &Block| prose_of(block).is_some_and(|prose| prose.text.contains(&title));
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

    fn add(&mut self, entry: Entry, words: &str) {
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
            return self.numbers.push(Number { value: value.abs(), entry, column });
        }
        for figure in place::figures_of(text, self.style) {
            if matches!(figure.unit, Unit::Day(_))
                && text.len() < 120
                && matches!(self.entries[entry as usize], Entry::Sentence { .. })
            {
                self.dateline.get_or_insert(entry as usize);
            }
            self.numbers.push(Number { value: figure.value.as_f64() as f32, entry, column });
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
            self.add(Entry::Sentence { block: block as u32, span, line, heading: heading as u32 }, words);
            self.add_numbers(words, 0);
        }
    }

    fn add_table(&mut self, block: usize, table: &Table, heading: usize, blocks: &[Block]) {
        let (number, heads, caption_entry) = (self.tables.len() as u32, Heads::of(table), self.entries.len());
        let caption = caption_of(table, &heads);
        let beside = [block.wrapping_sub(1), block.wrapping_sub(2), block + 1]
            .map(|at| blocks.get(at).and_then(prose_of));
        let notes = beside
            .into_iter()
            .flatten()
            .filter(|prose| prose.text.len() <= NOTE_BYTES)
            .map(|prose| prose.text.as_str());
        let note = notes.fold(UnitNote::read(&caption, self.style), |note, text| {
            note.or(UnitNote::read(text, self.style))
        });
        self.add(Entry::Caption { table: number }, &caption);
        self.add_numbers(&table.caption, 0);

        let mut column_notes = Vec::new();
        for (column, head) in heads.columns.iter().enumerate() {
            self.add(Entry::Column { table: number, column: column as u32 }, head);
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
            self.add(Entry::Row { table: number, row: row as u32 }, &keys.join(" "));
            for (column, cell) in table.row(row).enumerate().filter(|(_, cell)| !cell.is_empty()) {
                self.add_numbers(cell, column);
            }
        }
        let note = note.or(self.scale_note);
        self.tables.push(IndexedTable { block, heads, caption_entry, heading, note, column_notes });
    }

    fn table(&self, number: u32) -> (&IndexedTable, &Table) {
        let indexed = &self.tables[number as usize];
        let Block::Table(table) = &self.blocks[indexed.block] else {
            unreachable!("only tables are indexed as tables")
        };
        (indexed, table)
    }

    /// The text of a sentence, a caption, a column's head or one cell of a row.
    fn text(&self, entry: usize, column: usize) -> &str {
        match &self.entries[entry] {
            Entry::Sentence { block, span, .. } => prose_of(&self.blocks[*block as usize])
                .map_or("", |prose| &prose.text[span.start as usize..span.end as usize]),
            Entry::Caption { table } => &self.table(*table).1.caption,
            Entry::Column { table, column } => &self.table(*table).0.heads.columns[*column as usize],
            Entry::Row { table, row } => self.table(*table).1.cell(*row as usize, column),
        }
    }

    /// The place of one byte of that text.
    fn location(&self, entry: usize, column: usize, offset: usize) -> Location {
        match &self.entries[entry] {
            Entry::Sentence { block, line, .. } => {
                match prose_of(&self.blocks[*block as usize]).map(|prose| &prose.location) {
                    Some(Location::Line(first)) => Location::Line(
                        first + line + self.text(entry, 0)[..offset].matches('\n').count() as u32,
                    ),
                    other => other.cloned().unwrap_or(Location::Paragraph(1)),
                }
            }
            Entry::Caption { table } => self.table(*table).1.location(0, 0),
            Entry::Column { table, column } => self.table(*table).1.location(0, *column as usize),
            Entry::Row { table, row } => self.table(*table).1.location(*row as usize, column),
        }
    }
}

fn prose_of(block: &Block) -> Option<&Prose> {
    match block {
        Block::Heading(prose) | Block::Paragraph(prose) => Some(prose),
        Block::Table(_) => None,
    }
}

/// The corner of a table often holds what is true of all of it, such as its unit.
fn caption_of(table: &Table, heads: &Heads) -> String {
    let corner = heads.columns.first().filter(|_| heads.is_key[0]).map_or("", String::as_str);
    format!("{} {corner}", table.caption)
}

fn style_of(blocks: &[Block]) -> Style {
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
    Style::of(&sample)
}
