//! Reads a PDF, which holds only placed glyphs and lines, into headings, paragraphs and tables.
//!
//! A page passes through [`draw`] (glyphs and rules), [`words`], [`ruled`] (tables with a drawn grid), [`flow`]
//! (the page's columns), [`aligned`] (other tables), [`prose`] and [`captions`]. [`layout`] joins those steps.
//! Lengths are in points, and y grows down the page. An em is the size of the font.

mod aligned;
mod captions;
mod draw;
mod figures;
mod flow;
mod garbage;
mod grid;
mod heads;
mod layout;
mod lines;
mod piece;
mod prose;
mod ruled;
mod rules;
#[cfg(test)]
mod tests;
mod words;

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use serde::{Deserialize, Serialize};

use crate::document::{Block, Document};
use draw::Drawing;
use grid::PageTable;

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    pub blocks: Vec<Block>,
    /// Why these may not be all of its blocks.
    pub defect: Option<PageDefect>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum PageDefect {
    Damaged,
    UnknownCharacters,
    OnlyPictures,
}

/// Also opens a file that is encrypted but needs no password.
pub fn open(bytes: Vec<u8>) -> Result<Pdf, String> {
    match Pdf::new(bytes) {
        Ok(file) if !file.pages().is_empty() => Ok(file),
        Err(LoadPdfError::Decryption(_)) => Err("the PDF is encrypted".into()),
        _ => Err("the PDF is damaged".into()),
    }
}

/// Reads a page at each step, after the first `skip` pages.
pub fn pages(file: &Pdf, skip: usize) -> impl Iterator<Item = Page> {
    let cache = InterpreterCache::new();
    let mut open_table = None;
    let numbered = file.pages().iter().zip(1..).skip(skip);
    numbered.map(move |(page, number)| read_page(draw::page(page, &cache), number, &mut open_table))
}

/// `open_table` is the table that ended the page before, and becomes the one that ends this page.
fn read_page(drawing: Drawing, number: u32, open_table: &mut Option<PageTable>) -> Page {
    let mut previous_table = open_table.take();
    let (mut pieces, mut text) = (Vec::new(), String::new());
    for layer in drawing.layers() {
        let words = words::from_glyphs(&layer.glyphs);
        text.extend(words.iter().flat_map(|word| [word.text.as_str(), " "]));
        let mut more = layout::pieces(words, &rules::Rules::new(&layer.strokes));
        if pieces.is_empty() {
            *open_table = layout::continue_tables(previous_table.take(), &mut more);
        }
        pieces.append(&mut more);
    }
    if drawing.unknown_share() > garbage::MOSTLY_UNKNOWN || garbage::is_scrambled_page(&text) {
        *open_table = None;
        return Page { blocks: Vec::new(), defect: Some(PageDefect::UnknownCharacters) };
    }
    let count = pieces.len();
    pieces.retain(|piece| !garbage::is_scrambled_paragraph(piece.text()));
    let defect = if drawing.damaged {
        Some(PageDefect::Damaged)
    } else if pieces.len() < count || drawing.unknown_share() > garbage::PARTLY_UNKNOWN {
        Some(PageDefect::UnknownCharacters)
    } else if pieces.is_empty() && drawing.has_pictures {
        Some(PageDefect::OnlyPictures)
    } else {
        None
    };
    Page { blocks: pieces.into_iter().map(|piece| piece.into_block(number)).collect(), defect }
}

/// `stopped` says why the reading ended before the last page, if it did.
pub fn assemble(pages: Vec<Page>, stopped: Option<String>) -> Result<Document, String> {
    let defects: Vec<PageDefect> = pages.iter().filter_map(|page| page.defect).collect();
    let blocks: Vec<Block> = pages.into_iter().flat_map(|page| page.blocks).collect();
    let (if_nothing_is_read, if_some_is_read) = if defects.contains(&PageDefect::UnknownCharacters) {
        (
            "the PDF's fonts do not say which characters they draw",
            "some of the PDF's fonts do not say which characters they draw",
        )
    } else if defects.contains(&PageDefect::Damaged) {
        ("no page of the PDF could be read", "some pages of the PDF cannot be read")
    } else {
        ("the PDF has no text; it may be a scan", "some pages of the PDF have no text and may be scans")
    };
    if blocks.is_empty() {
        return Err(stopped.unwrap_or_else(|| if_nothing_is_read.into()));
    }
    let partial = if defects.is_empty() { None } else { Some(if_some_is_read.into()) };
    Ok(Document { blocks, partial: stopped.or(partial), ..Document::default() })
}
