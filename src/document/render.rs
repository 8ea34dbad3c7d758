//! A table as text for a model or a person to read.

use super::heads::Heads;
use super::location::{Grid, column_letters};
use super::table::{Origin, Table};
use crate::text;

const LONGEST_HEAD: usize = 160;
const LONGEST_CELL: usize = 2_000;

fn pipe_row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}

/// What the rows are numbered by, where a pin can use that number.
fn numbering(table: &Table) -> Option<&'static str> {
    match &table.origin {
        Origin::Grid { grid: Grid::File | Grid::Sheet(_), .. } => Some("row"),
        Origin::Lines => Some("line"),
        Origin::Grid { grid: Grid::Table(_), .. } | Origin::Page(_) | Origin::Slide(_) => None,
    }
}

/// The caption and the head of a Markdown table, with each column's number or letter where a pin can use it.
pub fn table_head(table: &Table, heads: &Heads, columns: &[usize]) -> String {
    let name = |column: &usize| {
        let head = text::clip(&heads.columns[*column], LONGEST_HEAD);
        match &table.origin {
            Origin::Grid { grid: Grid::File, first_column } => {
                format!("{}: {head}", first_column + *column as u32)
            }
            Origin::Grid { grid: Grid::Sheet(_), first_column } => {
                format!("{}: {head}", column_letters(first_column + *column as u32))
            }
            _ => head,
        }
    };
    let names: Vec<String> =
        numbering(table).map(str::to_owned).into_iter().chain(columns.iter().map(name)).collect();
    let caption = if table.caption.is_empty() { String::new() } else { format!("{}\n", table.caption) };
    format!("{caption}{}|{}\n", pipe_row(names.iter().cloned()), "-|".repeat(names.len()))
}

pub fn table_row(table: &Table, row: usize, columns: &[usize]) -> String {
    let number = numbering(table).map(|_| table.row_number(row).to_string());
    pipe_row(
        number
            .into_iter()
            .chain(columns.iter().map(|column| text::clip(table.cell(row, *column), LONGEST_CELL))),
    )
}

/// A row that can be read by itself, as `Town: Harbour; Homes: 12`. It has the key columns and the wanted ones.
pub fn named_row(table: &Table, heads: &Heads, row: usize, is_wanted: impl Fn(usize) -> bool) -> String {
    let mut parts = Vec::new();
    for (column, cell) in table.row(row).enumerate() {
        if cell.is_empty() || !(heads.is_key[column] || is_wanted(column)) {
            continue;
        }
        let head = if heads.is_head(row) { String::new() } else { heads.column(table, row, column) };
        parts.push(if head.is_empty() {
            cell.to_owned()
        } else {
            format!("{}: {cell}", text::clip(&head, LONGEST_HEAD))
        });
    }
    parts.dedup();
    parts.join("; ")
}
