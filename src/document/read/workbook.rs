//! Workbooks of Excel and OpenDocument: a heading for each sheet, then its tables and notes.

use std::io::Cursor;

use calamine::{Data, Dimensions, Range, Reader, SheetType, Sheets, Xls, XlsError, Xlsb, Xlsx};

use super::grid::TableSplitter;
use super::ods::{self, Position, SheetFormats};
use super::package::damaged;
use super::spans::LONGEST_LABEL;
use super::{cells, stored};
use crate::document::{Block, Document, Grid, Location, Prose};

const MOST_COLUMNS: u32 = 16_384;
const MOST_ROWS: u32 = 1_048_576;
/// A label that is merged across a whole row is repeated only this far.
const WIDEST_MERGE: u32 = 256;
/// How many cells of a sheet may be filled with repeated labels.
const MOST_REPEATS: usize = 1_000_000;

type Bytes<'a> = Cursor<&'a [u8]>;

/// Only the filled cells are kept, so a stray cell far away costs no more than any other.
#[derive(Default)]
struct Sheet {
    cells: Vec<(Position, Box<str>)>,
    merges: Vec<Dimensions>,
    lacks_results: bool,
}

pub fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| refusal(bytes))?;
    let ods_formats =
        if matches!(workbook, Sheets::Ods(_)) { ods::formats(bytes)? } else { Default::default() };
    let mut document = Document::default();
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let sheet = match &mut workbook {
            Sheets::Xlsx(workbook) => xlsx_sheet(workbook, &name),
            Sheets::Xlsb(workbook) => xlsb_sheet(workbook, &name),
            Sheets::Xls(workbook) => xls_sheet(workbook, &name),
            Sheets::Ods(workbook) => ods_sheet(workbook.worksheet_range(&name).ok(), ods_formats.get(&name)),
        };
        let Some(sheet) = sheet else {
            document.partial = Some(format!("its sheet {name} cannot be read"));
            continue;
        };
        if sheet.lacks_results {
            let why =
                "some of its formulas have no stored result; open it in a spreadsheet program and save it";
            document.partial.get_or_insert(why.into());
        }
        document.blocks.extend(blocks(sheet, &name));
    }
    if document.blocks.is_empty() {
        return Err(document.partial.unwrap_or("its sheets are empty".into()));
    }
    Ok(document)
}

fn refusal(bytes: &[u8]) -> String {
    let is_locked = matches!(Xls::new(Cursor::new(bytes)), Err(XlsError::Password))
        || matches!(calamine::Ods::new(Cursor::new(bytes)), Err(calamine::OdsError::Password));
    if is_locked {
        return "it is protected by a password; save a copy without one".into();
    }
    damaged("it cannot be opened as a workbook")
}

impl Sheet {
    fn push(&mut self, position: Position, value: &Data, is_percentage: bool) {
        let text = match value {
            Data::Float(number) if is_percentage => stored::percentage(*number),
            Data::Int(number) if is_percentage => stored::percentage(*number as f64),
            Data::Float(number) => stored::number(*number),
            Data::DateTime(date) => stored::date(date),
            Data::DateTimeIso(date) => date.trim_end_matches("T00:00:00").replace('T', " "),
            _ => value.to_string(),
        };
        if !text.trim().is_empty() && position.0 < MOST_ROWS && position.1 < MOST_COLUMNS {
            self.cells.push((position, text.into()));
        }
    }

    fn push_range(&mut self, range: &Range<Data>, is_percentage: impl Fn(Position) -> bool) {
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            let position = (top + row as u32, left + column as u32);
            self.push(position, value, is_percentage(position));
        }
    }

    /// Copies the label of each merged cell into the cells that it covers, and leaves all cells in order.
    fn repeat_labels(&mut self) {
        self.cells.sort_by_key(|(position, _)| *position);
        let mut repeats = Vec::new();
        for Dimensions { start, end } in &self.merges {
            let Ok(index) = self.cells.binary_search_by_key(start, |(position, _)| *position) else {
                continue;
            };
            let label = &self.cells[index].1;
            if cells::is_amount(label) || label.len() > LONGEST_LABEL {
                continue;
            }
            let columns = start.1..=end.1.min(start.1 + WIDEST_MERGE);
            let rows = start.0..=end.0.min(MOST_ROWS);
            let covered = rows.flat_map(|row| columns.clone().map(move |column| (row, column)));
            let room = MOST_REPEATS - repeats.len();
            repeats.extend(covered.take(room).map(|position| (position, label.clone())));
        }
        // The sort is stable, so a label comes before any value that the merge hides, and replaces it.
        self.cells.splice(0..0, repeats);
        self.cells.sort_by_key(|(position, _)| *position);
        self.cells.dedup_by_key(|(position, _)| *position);
    }
}

fn xlsx_sheet(workbook: &mut Xlsx<Bytes>, name: &str) -> Option<Sheet> {
    let mut sheet = Sheet { merges: workbook.merge_cells_by_sheet_name(name).ok()?, ..Sheet::default() };
    let mut reader = workbook.worksheet_cells_reader(name).ok()?;
    let formats = reader.styles().iter().map(|style| style.number_format.as_ref());
    let is_percentage: Vec<bool> = formats
        .map(|format| format.is_some_and(|format| stored::is_percent_format(&format.format_code)))
        .collect();
    let mut has_empty_cells = false;
    while let Some((cell, style)) = reader.next_cell_with_style_id().ok()? {
        let value = Data::from(cell.get_value().clone());
        has_empty_cells |= value == Data::Empty;
        sheet.push(cell.get_position(), &value, is_percentage.get(style) == Some(&true));
    }
    drop(reader);
    sheet.lacks_results = has_empty_cells && lacks_results(workbook, name)?;
    Some(sheet)
}

/// The library gives a cell's style or its formula, but not both, so this takes a second pass.
fn lacks_results(workbook: &mut Xlsx<Bytes>, name: &str) -> Option<bool> {
    let mut reader = workbook.worksheet_cells_reader(name).ok()?;
    while let Some(cell) = reader.next_cell_with_formula_metadata().ok()? {
        if cell.formula.is_some() && cell.value == calamine::DataRef::Empty {
            return Some(true);
        }
    }
    Some(false)
}

fn xlsb_sheet(workbook: &mut Xlsb<Bytes>, name: &str) -> Option<Sheet> {
    let mut sheet = Sheet { merges: workbook.merge_cells_by_sheet_name(name).ok()?, ..Sheet::default() };
    let mut reader = workbook.worksheet_cells_reader(name).ok()?;
    while let Some(cell) = reader.next_cell().ok()? {
        sheet.push(cell.get_position(), &cell.get_value().clone().into(), false);
    }
    Some(sheet)
}

fn xls_sheet(workbook: &mut Xls<Bytes>, name: &str) -> Option<Sheet> {
    let mut sheet = Sheet { merges: workbook.merge_cells_by_sheet_name(name).ok()?, ..Sheet::default() };
    sheet.push_range(&workbook.worksheet_range(name).ok()?, |_| false);
    Some(sheet)
}

fn ods_sheet(range: Option<Range<Data>>, formats: Option<&SheetFormats>) -> Option<Sheet> {
    let formats = formats?;
    let mut sheet =
        Sheet { cells: Vec::new(), merges: formats.merges.clone(), lacks_results: formats.lacks_results };
    sheet.push_range(&range?, |position| formats.is_percentage(position));
    Some(sheet)
}

fn blocks(mut sheet: Sheet, name: &str) -> Vec<Block> {
    if sheet.cells.is_empty() {
        return Vec::new();
    }
    sheet.repeat_labels();
    let grid = Grid::Sheet(name.to_owned());
    let mut splitter = TableSplitter::new(grid.clone());
    for filled in sheet.cells.chunk_by(|(one, _), (other, _)| one.0 == other.0) {
        let mut row = Vec::new();
        for ((_, column), text) in filled {
            row.resize(*column as usize, "");
            row.push(text);
        }
        let ((index, _), _) = filled[0];
        splitter.push_row(index + 1, row);
    }
    let heading = Prose { text: name.to_owned(), location: Location::Cell { grid, row: 1, column: 1 } };
    std::iter::once(Block::Heading(heading)).chain(splitter.finish()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    const XLSX: &[u8] = include_bytes!("../../../tests/fixtures/documents/wells.xlsx");
    const ODS: &[u8] = include_bytes!("../../../tests/fixtures/documents/wells.ods");
    const XLS: &[u8] = include_bytes!("../../../tests/fixtures/documents/wells.xls");

    #[test]
    fn every_kind_of_workbook_gives_the_same_cells() {
        for (bytes, shares) in [(XLSX, ["27%", "30%"]), (ODS, ["27%", "30%"]), (XLS, ["0.27", "0.3"])] {
            assert!(super::super::signatures::is_workbook(bytes));
            let expected = [
                "Wells!A1: # Wells",
                "table \"Wells tested by town\", 0 marked",
                "Wells!A3: Town|Wells tested|Wells tested|Share unsafe|Last visit",
                "Wells!A4: Town|2023|2024",
                &format!("Wells!A5: Ashford|120|135|{}|2024-03-05", shares[0]),
                &format!("Wells!A6: Birchley|80|64|{}|2024-04-01", shares[1]),
                "Wells!A8: Source: an invented survey of 399 wells.",
                "Costs!A1: # Costs",
                "table \"\", 0 marked",
                "Costs!B2: Item|Cost",
                "Costs!B3: Pump|1250.5",
            ];
            assert_eq!(outline(&read(bytes).unwrap()), expected);
        }
    }

    #[test]
    fn a_cut_file_is_refused() {
        assert_eq!(read(&XLSX[..2000]).unwrap_err(), "it is damaged (it cannot be opened as a workbook)");
    }
}
