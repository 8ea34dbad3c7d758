//! What a source is once it has been read: headings, paragraphs and tables, each with its place.

use serde::{Deserialize, Serialize};

use super::location::Location;
use super::table::Table;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// Empty if the document does not state one.
    pub title: String,
    /// Its author or its publisher, and the day or year of its publication, where its metadata gives them.
    #[serde(default)]
    pub author: Option<String>,
    #[serde(default)]
    pub date: Option<String>,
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

impl Block {
    pub fn prose(&self) -> Option<&Prose> {
        match self {
            Self::Heading(prose) | Self::Paragraph(prose) => Some(prose),
            Self::Table(_) => None,
        }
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
