//! A report's tables as the checker reads them, for drawing a chart from the very figures that were checked.

use rust_decimal::prelude::ToPrimitive;

use super::blocks::{self, Block, TextSpan};
use super::statement::SOURCE_NOTE;
use super::{citations, kinds};
use crate::evidence::figure::{Figure, Unit};
use crate::text::{self, re};

pub struct PlainTable {
    /// The lines of its head and of its last row.
    pub lines: std::ops::RangeInclusive<usize>,
    pub heads: Vec<String>,
    pub rows: Vec<Vec<PlainCell>>,
    /// The line that names its source, or else the names of what it links to. It may be empty.
    pub source: String,
}

pub struct PlainCell {
    /// Without its links.
    pub text: String,
    /// Its figure, if it holds one plain figure. `<0.5`, `(310)` and `down 31%` are not plain.
    pub figure: Option<CellFigure>,
}

pub struct CellFigure {
    pub value: f64,
    pub printed: String,
    /// What the cell itself says of the unit. Figures that differ in it cannot share an axis.
    pub unit: String,
}

pub fn plain_tables(document: &str) -> Vec<PlainTable> {
    let mut blocks = blocks::read(document);
    citations::resolve(&mut blocks, &mut citations::CitationBudget::default());
    let paragraph = |at: usize| match blocks.get(at) {
        Some(Block::Paragraph(text_span)) => Some(text_span),
        _ => None,
    };
    let mut tables = Vec::new();
    for (at, block) in blocks.iter().enumerate() {
        let Block::Table(rows) = block else { continue };
        let [head, body @ ..] = &rows[..] else { continue };
        let notes = [paragraph(at + 1), paragraph(at.wrapping_sub(1))];
        let source = match notes.iter().flatten().find(|note| re!(SOURCE_NOTE).is_match(&note.text)) {
            Some(note) => text::one_line(&note.text),
            None => source_line(rows.iter().flatten().chain(notes.into_iter().flatten())),
        };
        let first_line = head.iter().map(|cell| cell.line(0)).max().unwrap_or(1);
        tables.push(PlainTable {
            lines: first_line..=first_line + rows.len(),
            heads: head.iter().map(words).collect(),
            rows: body.iter().map(|row| row.iter().map(cell).collect()).collect(),
            source,
        });
    }
    tables
}

/// A cell's text. A link's words go too, unless they are all that it has.
fn words(cell: &TextSpan) -> String {
    let mut text = cell.text.clone();
    for (span, _) in
        cell.citations.iter().filter(|(span, _)| cell.masked_text[span.clone()].trim().is_empty())
    {
        text.replace_range(span.clone(), &" ".repeat(span.len()));
    }
    let text = text::one_line(&re!(r"\([\s,;]*\)").replace_all(&text, ""));
    if text.is_empty() { text::one_line(&cell.text) } else { text }
}

fn cell(cell: &TextSpan) -> PlainCell {
    PlainCell {
        text: words(cell),
        figure: cell.figures().last().and_then(|figure| only_figure(cell, figure)),
    }
}

fn only_figure(cell: &TextSpan, figure: &Figure) -> Option<CellFigure> {
    let (before, after) = (&cell.masked_text[..figure.span.start], &cell.masked_text[figure.span.end..]);
    // In a sum, the result is what counts.
    let before = before.rsplit('=').next()?;
    let hedge = re!(r"(?i)\b(?:about|around|roughly|approx|est|estimated?|assumed)\b\.?");
    if !re!(r"^[\s~≈+−–-]*$").is_match(&hedge.replace_all(before, "")) {
        return None;
    }
    let after = hedge.replace_all(after, "");
    let unit_words: Vec<String> = text::words(&after).collect();
    // "1 day" and "2 days" have one unit, but "s" and "ms" do not.
    let unit_words = re!(r"(\w{3})s\b").replace_all(&unit_words.join(" "), "$1").into_owned();
    let unit = if figure.unit == Unit::Year { Unit::Plain } else { figure.unit };
    let size = figure.value.to_f64()?;
    Some(CellFigure {
        value: if figure.is_negative { -size } else { size },
        printed: format!("{}{}", kinds::sign_of(&cell.masked_text, figure), &cell.text[figure.span.clone()]),
        unit: format!("{unit:?} {unit_words}"),
    })
}

fn source_line<'t>(spans: impl Iterator<Item = &'t TextSpan>) -> String {
    let mut names: Vec<String> = Vec::new();
    for (_, target) in spans.flat_map(|span| &span.citations) {
        let address = crate::document::address(target);
        let name = match url::Url::parse(address) {
            Ok(url) => url.host_str().unwrap_or_default().to_owned(),
            Err(_) => address.rsplit('/').next().unwrap_or(address).to_owned(),
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.is_empty() { String::new() } else { format!("Source: {}", names.join(", ")) }
}
