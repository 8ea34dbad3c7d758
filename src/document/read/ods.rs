//! What the workbook library leaves out of an OpenDocument sheet: merged cells and percentages.

use std::collections::{BTreeMap, HashMap};

use calamine::Dimensions;
use roxmltree::Node;

use super::package::{Package, attribute, count, descendants, name};

/// A row and a column, counted from 0.
pub type Position = (u32, u32);

#[derive(Default)]
pub struct SheetFormats {
    pub merges: Vec<Dimensions>,
    /// Whether some formula has no stored result.
    pub lacks_results: bool,
    /// The file writes equal neighbours once. So this holds the first row of each run of rows, and in it the
    /// first column of each run of cells, with whether those are percentages.
    runs: BTreeMap<u32, Vec<(u32, bool)>>,
}

impl SheetFormats {
    pub fn is_percentage(&self, (row, column): Position) -> bool {
        let Some((_, cells)) = self.runs.range(..=row).next_back() else { return false };
        let after = cells.partition_point(|(first, _)| *first <= column);
        after > 0 && cells[after - 1].1
    }
}

/// The formats of each sheet, by its name.
pub fn formats(bytes: &[u8]) -> Result<HashMap<String, SheetFormats>, String> {
    let named = |sheet: Node| Some((attribute(sheet, "name")?.to_owned(), sheet_formats(sheet)));
    Package::open(bytes)?
        .read("content.xml", |_, root| descendants(root, "table").filter_map(named).collect())
}

fn sheet_formats(sheet: Node) -> SheetFormats {
    let times = |node: Node, name: &str| count(node, name).unwrap_or(1).clamp(1, u32::MAX as usize) as u32;
    let mut formats = SheetFormats::default();
    let mut row = 0_u32;
    for row_node in descendants(sheet, "table-row") {
        let mut column = 0_u32;
        let mut cells = Vec::new();
        for cell in row_node.children().filter(|cell| name(*cell).ends_with("table-cell")) {
            let kind = attribute(cell, "value-type");
            cells.push((column, kind == Some("percentage")));
            formats.lacks_results |=
                attribute(cell, "formula").is_some() && kind.is_none() && !cell.has_children();
            let bottom = row.saturating_add(times(cell, "number-rows-spanned") - 1);
            let right = column.saturating_add(times(cell, "number-columns-spanned") - 1);
            if (bottom, right) != (row, column) {
                formats.merges.push(Dimensions::new((row, column), (bottom, right)));
            }
            column = column.saturating_add(times(cell, "number-columns-repeated"));
        }
        formats.runs.insert(row, cells);
        row = row.saturating_add(times(row_node, "number-rows-repeated"));
    }
    formats
}
