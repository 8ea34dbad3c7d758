//! A heading, a paragraph or a table of one page, with how far down the page it stands.

use super::grid::PageTable;
use super::words::Extent;
use crate::document::{Block, Location, Origin, Prose, Table};

pub struct PagePiece {
    pub content: PieceContent,
    pub y: Extent,
}

pub enum PieceContent {
    Heading(String),
    Paragraph(String),
    Table(PageTable),
}

impl PagePiece {
    /// Empty for a table.
    pub fn text(&self) -> &str {
        match &self.content {
            PieceContent::Heading(text) | PieceContent::Paragraph(text) => text,
            PieceContent::Table(_) => "",
        }
    }

    pub fn into_block(self, page: u32) -> Block {
        let location = Location::Page(page);
        match self.content {
            PieceContent::Heading(text) => Block::Heading(Prose { text, location }),
            PieceContent::Paragraph(text) => Block::Paragraph(Prose { text, location }),
            PieceContent::Table(grid) => {
                let mut table = Table::new(Origin::Page(page));
                table.caption = grid.caption;
                // Only the first row of a head is certain.
                table.marked_head_rows = grid.head_rows.min(1);
                grid.rows.iter().zip(1..).for_each(|(row, number)| table.push_row(number, row));
                Block::Table(Box::new(table))
            }
        }
    }
}
