//! CSV and its relatives, with rows numbered as a spreadsheet shows them.

use super::grid::TableSplitter;
use crate::document::{Document, Grid};
use crate::text::re;

/// Of two that fit equally well the later wins, since commas also stand inside numbers and names.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLE_ROWS: usize = 50;

pub fn read(text: &str) -> Document {
    // A spreadsheet neither shows nor counts the line that names the delimiter.
    let (delimiter, text) = match re!(r#"(?i)^"?sep=([[:ascii:]])"?[,;\t]*\n"#).captures(text) {
        Some(line) => (line[1].as_bytes()[0], &text[line[0].len()..]),
        None => (DELIMITERS.into_iter().max_by_key(|&delimiter| fit(text, delimiter)).unwrap_or(b','), text),
    };
    let mut splitter = TableSplitter::new(Grid::File);
    let mut reader = reader(text, delimiter);
    let mut record = csv::StringRecord::new();
    let (mut number, mut start) = (0, 0);
    while reader.read_record(&mut record).unwrap_or(false) {
        // The library skips empty lines, which are rows all the same.
        number += 1 + text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count() as u32;
        start = reader.position().byte() as usize;
        splitter.push_row(number, &record);
    }
    Document { blocks: splitter.finish(), ..Document::default() }
}

pub fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// The most rows that the delimiter cuts into the same number of cells.
fn fit(text: &str, delimiter: u8) -> usize {
    let rows = reader(text, delimiter).into_records().flatten().take(SAMPLE_ROWS);
    let widths: Vec<usize> = rows.map(|row| row.len()).filter(|&width| width > 1).collect();
    widths.iter().map(|width| widths.iter().filter(|other| *other == width).count()).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    #[test]
    fn rows_are_numbered_as_in_a_spreadsheet() {
        let file = "sep=;\nLosses\n\ntown;loss\n\"Ash\nford\";1,5\n\n\nBirch;1.2E+06\n;\nSource: a survey\n";
        let expected = [
            "table \"Losses\", 0 marked",
            "row 3, column 1: town|loss",
            "row 4, column 1: Ash ford|1,5",
            "row 7, column 1: Birch|1200000",
            "row 9, column 1: Source: a survey",
        ];
        assert_eq!(outline(&read(file)), expected);
    }

    #[test]
    fn the_delimiter_is_the_one_that_fits() {
        for file in ["town,loss\nA,\"1,5\"", "town;loss\nA;1,5", "town\tloss\nA\t1,5", "town|loss\nA|1,5"] {
            assert_eq!(outline(&read(file))[2], "row 2, column 1: A|1,5");
        }
    }

    #[test]
    fn a_new_head_after_a_blank_row_starts_a_table() {
        let file = ",Year,\n,2019,2018\nNorth,,\nAsh,1,2\n\nElm,n/a,n/a\nOak,3,4\nA note\n\nCosts\n,item,cost\n,Pump,7";
        let expected = [
            "table \"\", 0 marked",
            "row 1, column 1: |Year",
            "row 2, column 1: |2019|2018",
            "row 3, column 1: North",
            "row 4, column 1: Ash|1|2",
            "row 6, column 1: Elm|n/a|n/a",
            "row 7, column 1: Oak|3|4",
            "row 8, column 1: A note",
            "table \"Costs\", 0 marked",
            "row 11, column 2: item|cost",
            "row 12, column 2: Pump|7",
        ];
        assert_eq!(outline(&read(file)), expected);
    }
}
