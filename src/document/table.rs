//! A table: its cells, and where each stands in the file. All cells share one string, since a file may hold
//! millions of them.

use serde::{Deserialize, Serialize};

use super::location::{Grid, Location};

/// Where a table stands, which decides how its cells are named.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// Cells are named by row and column. `first_column` is the number of the table's first column, from 1.
    Grid {
        grid: Grid,
        first_column: u32,
    },
    /// In a text file, where each row's number is its line.
    Lines,
    Page(u32),
    Slide(u32),
}

/// Rows and columns are counted from 0 here. A head that spans several cells is repeated in each of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its title, with any note on units that stands directly above it.
    pub caption: String,
    pub origin: Origin,
    /// How many rows at the top the file itself marks as heads. [`super::Heads`] works out the rest.
    pub marked_head_rows: usize,
    text: String,
    /// Where each cell ends in `text`.
    cell_ends: Vec<u32>,
    /// Where each row ends in `cell_ends`. Rows may differ in length.
    row_ends: Vec<u32>,
    row_numbers: Vec<u32>,
    width: usize,
}

impl Table {
    pub fn new(origin: Origin) -> Self {
        Self {
            caption: String::new(),
            origin,
            marked_head_rows: 0,
            text: String::new(),
            cell_ends: Vec::new(),
            row_ends: Vec::new(),
            row_numbers: Vec::new(),
            width: 0,
        }
    }

    /// `number` is the row's number or line in the file, from 1, and rises from row to row. Each run of white
    /// space in a cell becomes one space.
    pub fn push_row(&mut self, number: u32, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let first = self.cell_ends.len();
        let mut filled = first;
        for cell in cells {
            for (index, word) in cell.as_ref().split_whitespace().enumerate() {
                if index > 0 {
                    self.text.push(' ');
                }
                self.text.push_str(word);
                filled = self.cell_ends.len() + 1;
            }
            self.cell_ends.push(self.text.len() as u32);
        }
        self.cell_ends.truncate(filled);
        self.row_ends.push(filled as u32);
        self.row_numbers.push(number);
        self.width = self.width.max(filled - first);
    }

    pub fn height(&self) -> usize {
        self.row_ends.len()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    fn cell_numbers(&self, row: usize) -> std::ops::Range<usize> {
        let start = if row == 0 { 0 } else { self.row_ends[row - 1] };
        start as usize..self.row_ends[row] as usize
    }

    fn text_of(&self, cell_number: usize) -> &str {
        let start = if cell_number == 0 { 0 } else { self.cell_ends[cell_number - 1] };
        &self.text[start as usize..self.cell_ends[cell_number] as usize]
    }

    /// The cells of a row, up to its last one that is not empty.
    pub fn row(&self, row: usize) -> impl Iterator<Item = &str> + Clone {
        self.cell_numbers(row).map(|number| self.text_of(number))
    }

    /// Empty beyond the end of the row.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        self.cell_numbers(row).nth(column).map_or("", |number| self.text_of(number))
    }

    /// The row's number or line in the file.
    pub fn row_number(&self, row: usize) -> u32 {
        self.row_numbers[row]
    }

    pub fn location(&self, row: usize, column: usize) -> Location {
        match &self.origin {
            Origin::Grid { grid, first_column } => Location::Cell {
                grid: grid.clone(),
                row: self.row_number(row),
                column: first_column + column as u32,
            },
            Origin::Lines => Location::Line(self.row_number(row)),
            Origin::Page(number) => Location::Page(*number),
            Origin::Slide(number) => Location::Slide(*number),
        }
    }
}
