//! A document as lines that a test can compare: each block or row after its place in the file.

use crate::document::{Block, Document};

pub fn outline(document: &Document) -> Vec<String> {
    let mut lines = Vec::new();
    for block in &document.blocks {
        match block {
            Block::Heading(prose) => lines.push(format!("{}: # {}", prose.location, prose.text)),
            Block::Paragraph(prose) => lines.push(format!("{}: {}", prose.location, prose.text)),
            Block::Table(table) => {
                lines.push(format!("table {:?}, {} marked", table.caption, table.marked_head_rows));
                for row in 0..table.height() {
                    let cells: Vec<&str> = table.row(row).collect();
                    lines.push(format!("{}: {}", table.location(row, 0), cells.join("|")));
                }
            }
        }
    }
    lines
}
