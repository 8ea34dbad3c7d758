//! Where something stands in a document: its page, line, slide, paragraph or cell.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place in a document. Everything is counted from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    Page(u32),
    Line(u32),
    Slide(u32),
    /// In a format that has neither lines nor fixed pages: a web page or a Word file.
    Paragraph(u32),
    Cell {
        grid: Grid,
        row: u32,
        column: u32,
    },
}

/// What the rows and columns of a cell are counted in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grid {
    /// The whole file, as in CSV.
    File,
    Sheet(String),
    /// The nth table of a web page, a Word file or a JSON file.
    Table(u32),
}

/// A column's name in a spreadsheet: 1 is `A`, and 27 is `AA`.
pub fn column_letters(column: u32) -> String {
    let mut letters = Vec::new();
    let mut rest = column;
    while rest > 0 {
        letters.push(char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    letters.into_iter().rev().collect()
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(number) => write!(f, "page {number}"),
            Self::Line(number) => write!(f, "line {number}"),
            Self::Slide(number) => write!(f, "slide {number}"),
            Self::Paragraph(number) => write!(f, "paragraph {number}"),
            Self::Cell { grid: Grid::File, row, column } => write!(f, "row {row}, column {column}"),
            Self::Cell { grid: Grid::Sheet(name), row, column } => {
                write!(f, "{name}!{}{row}", column_letters(*column))
            }
            Self::Cell { grid: Grid::Table(number), row, column } => {
                write!(f, "table {number}, row {row}, column {column}")
            }
        }
    }
}
