//! What a source is once it has been read: headings, paragraphs and tables, each with its place.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::table::Table;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// Empty if the document does not state one.
    pub title: String,
    pub blocks: Vec<Block>,
    /// Each link's words and target.
    pub links: Vec<(String, String)>,
    /// Why this is not all of it, if it is not.
    pub partial: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Block {
    Heading(Prose),
    /// A list item counts as a paragraph.
    Paragraph(Prose),
    Table(Box<Table>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prose {
    /// Where the location is a line, the text keeps the file's line breaks, so that later lines can be counted.
    pub text: String,
    pub location: Location,
}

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

impl Document {
    /// Every heading, paragraph, caption and cell, in order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().flat_map(|block| {
            let (first, table) = match block {
                Block::Heading(prose) | Block::Paragraph(prose) => (&prose.text, None),
                Block::Table(table) => (&table.caption, Some(table)),
            };
            let cells =
                table.into_iter().flat_map(|table| (0..table.height()).flat_map(|row| table.row(row)));
            [first.as_str()].into_iter().chain(cells)
        })
    }
}

impl Prose {
    /// The place of one byte of the text.
    pub fn location_at(&self, offset: usize) -> Location {
        match self.location {
            Location::Line(first) => Location::Line(first + self.text[..offset].matches('\n').count() as u32),
            _ => self.location.clone(),
        }
    }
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
