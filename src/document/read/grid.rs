//! Splits the rows of a CSV file or a sheet into tables, their titles and the notes around them.

use std::ops::Range;

use super::cells;
use crate::document::{Block, Grid, Origin, Prose, Table};

const MOST_CAPTION_ROWS: usize = 3;
/// A longer line above a table is a paragraph and not its title.
pub const LONGEST_CAPTION: usize = 200;

/// Takes the rows one at a time, so that a large file is never held twice.
pub struct TableSplitter {
    grid: Grid,
    blocks: Vec<Block>,
    /// The table that is being read. It has no rows before the first one starts.
    table: Table,
    /// The rows with a single text since the table's last row. What follows them decides whether they are
    /// titles, notes or labels inside the table.
    waiting: Table,
}

fn empty_table(grid: &Grid) -> Table {
    Table::new(Origin::Grid { grid: grid.clone(), first_column: 1 })
}

/// The column and the text of the first cell that is not empty.
fn first_filled(table: &Table, row: usize) -> (usize, &str) {
    table.row(row).enumerate().find(|(_, cell)| !cell.is_empty()).unwrap_or_default()
}

fn copy_rows(from: &Table, rows: Range<usize>, to: &mut Table) {
    rows.for_each(|row| to.push_row(from.row_number(row), from.row(row)));
}

impl TableSplitter {
    pub fn new(grid: Grid) -> Self {
        Self { blocks: Vec::new(), table: empty_table(&grid), waiting: empty_table(&grid), grid }
    }

    /// `number` counts from 1, and the cells start in the first column. Blank rows may be left out.
    pub fn push_row<'a>(&mut self, number: u32, cells: impl IntoIterator<Item = &'a str>) {
        let tidied = cells::tidied(cells);
        let row: Vec<&str> = tidied.iter().map(|cell| &**cell).collect();
        let mut filled = row.iter().filter(|cell| !cell.is_empty());
        let Some(first) = filled.next() else { return };
        // A merged title is repeated in each of its cells, and is still a single text.
        if filled.all(|cell| cell == first) && !cells::is_amount(first) {
            self.waiting.push_row(number, row);
            return;
        }
        if self.table.height() == 0 || self.starts_table(number, &row) {
            self.start_table(number, &row);
        } else if self.waiting.height() > 0 {
            let labels = std::mem::replace(&mut self.waiting, empty_table(&self.grid));
            copy_rows(&labels, 0..labels.height(), &mut self.table);
        }
        self.table.push_row(number, row);
    }

    pub fn finish(mut self) -> Vec<Block> {
        self.end_table();
        self.push_paragraphs(0..self.waiting.height());
        self.blocks
    }

    /// A blank row alone does not end a table. The row after it must also look like a new head.
    fn starts_table(&self, number: u32, row: &[&str]) -> bool {
        let last = self.table.height() - 1;
        let blank_rows = (number - self.table.row_number(last)) as usize - 1 - self.waiting.height();
        if blank_rows == 0 || !cells::are_heads(row.iter().copied()) {
            return false;
        }
        let is_wider = row.iter().skip(self.table.width()).any(|cell| !cell.is_empty());
        let has_title = self.waiting.height() > 0 && last > 0;
        let mut pairs = self.table.row(last).zip(row);
        let has_word_under_number = pairs
            .any(|(above, cell)| cells::is_amount(above) && !cell.is_empty() && !cells::is_placeholder(cell));
        is_wider || has_title || has_word_under_number
    }

    /// Shares out the waiting rows: notes first, then the caption, then heads that span several columns.
    fn start_table(&mut self, number: u32, row: &[&str]) {
        let heads = self.first_waiting_head(number, row);
        let caption = self.first_caption_row(heads);
        self.end_table();
        self.push_paragraphs(0..caption);
        let mut lines: Vec<&str> = (caption..heads).map(|row| first_filled(&self.waiting, row).1).collect();
        lines.dedup();
        self.table.caption = lines.join(" ");
        copy_rows(&self.waiting, heads..self.waiting.height(), &mut self.table);
        self.waiting = empty_table(&self.grid);
    }

    /// A text directly above the table is a head if it stands over the values and not over the labels.
    fn first_waiting_head(&self, number: u32, row: &[&str]) -> usize {
        let left = row.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
        let is_one_column = row.iter().skip(left + 1).all(|cell| cell.is_empty());
        let height = self.waiting.height();
        let is_head = |&index: &usize| {
            let distance = height - index;
            let is_adjacent = self.waiting.row_number(index) as usize + distance == number as usize;
            let column = first_filled(&self.waiting, index).0;
            is_adjacent && (column > 0 || (is_one_column && distance == 1))
        };
        (0..height).rev().take_while(is_head).last().unwrap_or(height)
    }

    /// The caption is the last group of short rows before `end`, unless that group hangs on the table before.
    fn first_caption_row(&self, end: usize) -> usize {
        let number = |index: usize| self.waiting.row_number(index) as usize;
        let table_end = self.table.height().checked_sub(1).map(|last| self.table.row_number(last) as usize);
        let is_caption = |&index: &usize| {
            number(index) + (end - 1 - index) == number(end - 1)
                && table_end.is_none_or(|last| number(index) > last + index + 1)
                && first_filled(&self.waiting, index).1.len() <= LONGEST_CAPTION
        };
        (0..end).rev().take(MOST_CAPTION_ROWS).take_while(is_caption).last().unwrap_or(end)
    }

    fn push_paragraphs(&mut self, rows: Range<usize>) {
        for row in rows {
            let (column, text) = first_filled(&self.waiting, row);
            let location = self.waiting.location(row, column);
            self.blocks.push(Block::Paragraph(Prose { text: text.to_owned(), location }));
        }
    }

    fn end_table(&mut self) {
        let table = std::mem::replace(&mut self.table, empty_table(&self.grid));
        let Some(margin) = (0..table.height()).map(|row| first_filled(&table, row).0).min() else { return };
        let table = if margin == 0 { table } else { without_margin(&table, margin, &self.grid) };
        self.blocks.push(Block::Table(Box::new(table)));
    }
}

/// The table without the empty columns on its left.
fn without_margin(table: &Table, margin: usize, grid: &Grid) -> Table {
    let mut narrow = Table::new(Origin::Grid { grid: grid.clone(), first_column: margin as u32 + 1 });
    narrow.caption.clone_from(&table.caption);
    (0..table.height()).for_each(|row| narrow.push_row(table.row_number(row), table.row(row).skip(margin)));
    narrow
}
