//! Tells a table of data from one that only arranges text on a page, for HTML and Word.
//!
//! A reader first writes the content of all cells as ordinary blocks and notes where each cell starts. Only a
//! table of data replaces its blocks, so tables within tables cost no more than their text.

use super::cells;
use super::spans::{self, LONGEST_LABEL};
use crate::document::{Block, Grid, Location, Origin, Prose};
use crate::text::re;

#[derive(Default)]
pub struct OpenTable {
    pub caption: String,
    /// Whether a table with some text stands in one of its cells.
    pub holds_table: bool,
    rows: Vec<spans::SpanningRow>,
    /// The index of the first block of each cell.
    cell_starts: Vec<usize>,
}

impl OpenTable {
    /// A row that starts as a head stays one until [`Self::mark_as_body`] is called.
    pub fn start_row(&mut self, is_head: bool) {
        self.rows.push(spans::SpanningRow { is_head, ..spans::SpanningRow::default() });
    }

    pub fn mark_as_body(&mut self) {
        if let Some(row) = self.rows.last_mut() {
            row.is_head = false;
        }
    }

    pub fn start_cell(&mut self, first_block: usize, columns: usize, rows: usize) {
        if self.rows.is_empty() {
            self.start_row(false);
        }
        if let Some(row) = self.rows.last_mut() {
            row.cells.push(spans::SpanningCell { text: String::new(), columns, rows });
            self.cell_starts.push(first_block);
        }
    }

    /// Replaces the blocks of its cells by a table, if it holds data. Returns whether it held any text.
    pub fn close(mut self, blocks: &mut Vec<Block>) -> bool {
        let Some(&first) = self.cell_starts.first().filter(|&&first| first < blocks.len()) else {
            return false;
        };
        if self.holds_table {
            return true;
        }
        self.cell_starts.push(blocks.len());
        let cells = self.rows.iter_mut().flat_map(|row| &mut row.cells);
        for (cell, ends) in cells.zip(self.cell_starts.windows(2)) {
            let texts: Vec<&str> =
                blocks[ends[0]..ends[1]].iter().filter_map(Block::prose).map(|own| &*own.text).collect();
            cell.text = texts.join(" ");
        }
        let origin = Origin::Grid { grid: Grid::Table(0), first_column: 1 };
        let table = if holds_data(&self.rows) { spans::table(&self.rows, origin) } else { None };
        if let Some(mut table) = table {
            table.caption = self.caption;
            blocks.truncate(first);
            blocks.push(Block::Table(Box::new(table)));
        } else {
            self.join_rows(blocks, first);
        }
        true
    }

    /// Keeps a bullet with its words and a label with its value, by making one paragraph of each simple row.
    fn join_rows(&self, blocks: &mut Vec<Block>, first: usize) {
        let mut old = blocks.split_off(first).into_iter();
        if let Some(Prose { location, .. }) = old.as_slice().first().and_then(Block::prose)
            && !self.caption.is_empty()
        {
            blocks.push(Block::Paragraph(Prose { text: self.caption.clone(), location: location.clone() }));
        }
        let mut cell = 0;
        for row in &self.rows {
            let count = self.cell_starts[cell + row.cells.len()] - self.cell_starts[cell];
            cell += row.cells.len();
            let mut own: Vec<Block> = old.by_ref().take(count).collect();
            let texts = filled(row);
            if let Some(Block::Paragraph(prose)) = own.first_mut()
                && texts.len() == count
            {
                prose.text = texts.join(if is_marker(texts[0]) { " " } else { " | " });
                own.truncate(1);
            }
            blocks.extend(own);
        }
    }
}

fn filled(row: &spans::SpanningRow) -> Vec<&str> {
    row.cells.iter().map(|cell| cell.text.trim()).filter(|text| !text.is_empty()).collect()
}

/// A bullet, or the mark of a footnote.
fn is_marker(text: &str) -> bool {
    re!(r"^(?:[^\w\s]{1,3}|[(\[]\w{1,3}[)\]]|\w{1,2}[.)])$").is_match(text)
}

fn holds_data(rows: &[spans::SpanningRow]) -> bool {
    let rows: Vec<Vec<&str>> = rows.iter().map(filled).filter(|row| !row.is_empty()).collect();
    let is_list_item = |row: &[&str]| row.len() == 2 && is_marker(row[0]) && !cells::is_number(row[1]);
    let has_columns = rows.iter().any(|row| row.len() > 1 && !is_list_item(row));
    let paragraphs = rows.iter().flatten().filter(|text| text.len() > LONGEST_LABEL).count();
    let numbers = rows.iter().flat_map(|row| &row[1..]).filter(|text| cells::is_number(text)).count();
    rows.len() > 1 && has_columns && numbers >= paragraphs
}

/// Numbers the paragraphs and the tables, which can only be done once the layout tables are known. Blocks that
/// are placed by their line keep it.
pub fn number_blocks(blocks: &mut [Block]) {
    let (mut paragraphs, mut tables) = (0, 0);
    for block in blocks {
        match block {
            Block::Heading(prose) | Block::Paragraph(prose) => {
                paragraphs += 1;
                if let Location::Paragraph(number) = &mut prose.location {
                    *number = paragraphs;
                }
            }
            Block::Table(table) => {
                tables += 1;
                if let Origin::Grid { grid: Grid::Table(number), .. } = &mut table.origin {
                    *number = tables;
                }
            }
        }
    }
}
