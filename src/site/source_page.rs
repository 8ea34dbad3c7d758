//! A cited file as a page, in which a link can point to a line or a cell.

use std::collections::BTreeSet;

use crate::document::{self, Block, Grid, Location, Pin, Table};
use crate::text::markup::escape;
use crate::text::{self, re};

/// Of a longer file, only these first lines or rows are shown, and those that are cited.
const MAX_ROWS: usize = 1_000;

/// A browser shows a PDF by itself, and opens it at a page.
pub fn is_shown_as_it_is(name: &str) -> bool {
    name.to_lowercase().ends_with(".pdf")
}

pub fn page_of(name: &str) -> String {
    if is_shown_as_it_is(name) { name.to_owned() } else { format!("{name}.html") }
}

fn row_id(sheet: &str, row: u32) -> String {
    let sheet = if sheet.is_empty() {
        String::new()
    } else {
        format!("{:.6}-", text::sha256(sheet.to_lowercase().as_bytes()))
    };
    format!("{sheet}L{row}")
}

/// The id at which a pin starts. `None` for a pin that the browser finds by itself.
pub fn anchor(pin: &Pin) -> Option<String> {
    match pin {
        Pin::Lines(lines) => Some(row_id("", *lines.start())),
        Pin::Cells { sheet, areas } => {
            let (rows, columns) = areas.first()?;
            let row = row_id(sheet.as_deref().unwrap_or_default(), *rows.start());
            Some(if columns.start() == columns.end() { format!("{row}C{}", columns.start()) } else { row })
        }
        Pin::Page(_) | Pin::Text(_) => None,
    }
}

fn left_out(rows: usize) -> String {
    if rows <= MAX_ROWS {
        return String::new();
    }
    format!(
        "<p class=\"aside\">Of {rows} lines, the first {MAX_ROWS} are shown, and those that are cited.</p>"
    )
}

/// `cited` are the ids that links point to.
pub fn render(name: &str, bytes: &[u8], cited: &BTreeSet<String>) -> String {
    let has_structure = re!(r"(?i)\.(?:[ct]sv|xls[xmb]?|ods|docx|pptx|x?html?)$").is_match(name);
    if let Some(plain) = text::decode(bytes, None).filter(|_| !has_structure) {
        let lines = plain.lines().zip(1..).map(|(line, number)| (row_id("", number), line, number as usize));
        let lines = lines.filter(|(id, _, number)| *number <= MAX_ROWS || cited.contains(id));
        let lines: String =
            lines.map(|(id, line, _)| format!("<span id=\"{id}\">{}\n</span>", escape(line))).collect();
        return format!(
            "{}<pre class=\"lines\" tabindex=\"0\">{lines}</pre>",
            left_out(plain.lines().count())
        );
    }
    let block = |block: &Block| match block {
        Block::Heading(prose) => format!("<h2>{}</h2>", escape(&prose.text)),
        Block::Paragraph(prose) => format!("<p>{}</p>", escape(&prose.text)),
        Block::Table(own) => table(own, cited),
    };
    match document::read(name, None, bytes) {
        Ok(document) => document.blocks.iter().map(block).collect(),
        Err(why) => format!("<p>This file cannot be shown: {}.</p>", escape(&why)),
    }
}

fn table(table: &Table, cited: &BTreeSet<String>) -> String {
    let heads = document::Heads::of(table);
    let mut rows = String::new();
    for row in 0..table.height() {
        let (id, first_column) = match table.location(row, 0) {
            Location::Cell { grid: Grid::File, row, column } => (row_id("", row), column),
            Location::Cell { grid: Grid::Sheet(name), row, column } => (row_id(&name, row), column),
            _ => (String::new(), 1),
        };
        let is_cited =
            !id.is_empty() && cited.iter().any(|it| *it == id || it.starts_with(&format!("{id}C")));
        if row >= MAX_ROWS && !is_cited {
            continue;
        }
        let with_id = |id: String| {
            if is_cited && cited.contains(&id) { format!(" id=\"{id}\"") } else { String::new() }
        };
        let tag = if heads.is_head(row) { "th" } else { "td" };
        let cells = table.row(row).zip(first_column..);
        let cells: String = cells
            .map(|(cell, at)| format!("<{tag}{}>{}</{tag}>", with_id(format!("{id}C{at}")), escape(cell)))
            .collect();
        rows += &format!(
            "<tr{}><td class=\"aside\">{}</td>{cells}</tr>\n",
            with_id(id.clone()),
            table.row_number(row)
        );
    }
    let (note, caption) = (left_out(table.height()), escape(&table.caption));
    format!(
        "{note}<div class=\"scroll sheet\" tabindex=\"0\"><table><caption>{caption}</caption>{rows}</table></div>"
    )
}
