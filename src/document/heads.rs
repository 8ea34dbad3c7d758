//! Which cells of a table are its heads, and which heads stand over each of the others.
//!
//! Few files mark their heads, so this goes by where the numbers start.

use super::table::Table;
use crate::text::re;

const MOST_HEAD_ROWS: usize = 8;
/// How many rows are looked at to tell what a column holds.
const SAMPLE_ROWS: usize = 200;

pub struct Heads {
    /// How many rows at the top are heads.
    pub rows: usize,
    /// For each column, its heads from the top down.
    pub columns: Vec<String>,
    /// Whether a column names its row, as a country or a year does, and does not hold a measurement.
    pub is_key: Vec<bool>,
    /// Rows below the head that only name the group of rows after them.
    sections: Vec<usize>,
    /// Rows below the head that add to the columns' heads, such as the year of a second panel.
    subheads: Vec<usize>,
}

fn is_year(cell: &str) -> bool {
    cell.len() == 4 && cell.parse().is_ok_and(|year: u16| (1800..=2100).contains(&year))
}

/// `2020-2022` or `2020/21`.
fn is_span_of_years(cell: &str) -> bool {
    re!(r"^(?:19|20)\d\d ?(?:[-–/]|to) ?(?:19|20)?\d\d$").is_match(cell)
}

/// Whether a cell is a number with at most its unit, or a mark for a missing one.
fn is_number(cell: &str) -> bool {
    if cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return !cell.is_empty();
    }
    let number = re!(
        r"^[-−–+(<>~≈ ]*(?:[A-Z]{0,3}[$€£¥₹]|[A-Z]{3} )?[-−( ]*\.?\d[^\pL]*(?:(?:to|[mb]illion|thousand|\pL{1,3})[^\pL]*)?$|^[$€£ ]*(?:[-–—]+|\.\.|:|(?i:n/?a|nan|nil))[ %]*$"
    );
    // Dates, spans of years or ages, ordinals and `'000` look like numbers and are labels.
    let label = re!(
        r"^\d{4}[-/.]\d\d?[-/.]\d|^\d\d?[-/.]\d\d?[-/.]\d{2}|^\d+ ?(?:[-–/]|to) ?\d+\**$|^\d+(?:\+|st|nd|rd|th)$|^(?:19|20)\d\d(?: ?[(*\pL]|\s)|^[^1-9]*000\W*$"
    );
    number.is_match(cell) && !label.is_match(cell)
}

/// The one text that all filled cells of a row have, if they have only one.
fn only_text(table: &Table, row: usize) -> Option<&str> {
    let mut filled = table.row(row).filter(|cell| !cell.is_empty());
    let first = filled.next()?;
    filled.all(|cell| cell == first).then_some(first)
}

impl Heads {
    pub fn of(table: &Table) -> Self {
        let share = |rows: std::ops::Range<usize>, column: usize, test: fn(&str) -> bool| {
            let cells = rows.map(|row| table.cell(row, column)).filter(|cell| !cell.is_empty());
            cells.clone().filter(|cell| test(cell)).count() as f64 / cells.count().max(1) as f64
        };
        let sampled = table.height().min(SAMPLE_ROWS);
        // A year is a head, unless its column goes on with years.
        let holds_years: Vec<bool> =
            (0..table.width()).map(|column| share(1..sampled, column, is_year) > 0.6).collect();
        let has_values = |row: usize| {
            let is_value = |(column, cell): (usize, &str)| {
                is_number(cell) && (!is_year(cell) || (row > 0 && holds_years[column]))
            };
            table.row(row).enumerate().skip(usize::from(table.width() > 1)).any(is_value)
        };
        let first_values = (0..table.height().min(2 * MOST_HEAD_ROWS)).find(|row| has_values(*row));
        let rows = count_head_rows(table, first_values);
        let columns = column_heads(table, rows);

        let is_key = |column: usize| {
            let names_a_row = re!(
                r"(?i)^(?:iso.?)?(?:year|yr|week|month|quarter|day|age|id|no\.?|#|rank|notes?|jahr|année|año|年份?)$"
            );
            let holds_periods = share(rows..sampled, column, is_span_of_years) > 0.0
                && share(rows..sampled, column, |cell| is_year(cell) || is_span_of_years(cell)) > 0.6;
            share(rows..sampled, column, is_number) < 0.5
                || holds_periods
                || names_a_row.is_match(&columns[column])
                || (column == 0 && holds_years[0])
        };
        let mut is_key: Vec<bool> = (0..table.width()).map(is_key).collect();
        if table.width() > 1 && table.height() > rows + 1 && !is_key.contains(&true) {
            is_key[0] = true;
        }

        let mut heads = Self { rows, columns, is_key, sections: Vec::new(), subheads: Vec::new() };
        for row in (rows..table.height()).filter(|row| first_values.is_some() && !has_values(*row)) {
            let is_unit_or_date = |cell: &str| re!(r"(?:19|20)\d\d|^\(|[$€£%]|000").is_match(cell);
            let mut others = table.row(row).skip(1).filter(|cell| !cell.is_empty()).peekable();
            if !table.cell(row, 0).is_empty() && only_text(table, row).is_some() {
                heads.sections.push(row);
            } else if others.peek().is_some()
                && (table.cell(row, 0).is_empty() || others.all(is_unit_or_date))
            {
                heads.subheads.push(row);
            }
        }
        heads
    }

    /// The cells that name a row.
    pub fn keys<'t>(&self, table: &'t Table, row: usize) -> impl Iterator<Item = &'t str> {
        let keys = table.row(row).zip(&self.is_key).filter(|(cell, is_key)| **is_key && !cell.is_empty());
        keys.map(|(cell, _)| cell)
    }

    /// The row that names the group that `row` is in.
    pub fn section(&self, row: usize) -> Option<usize> {
        self.sections[..self.sections.partition_point(|section| *section < row)].last().copied()
    }

    /// The last row above `row` that adds to the columns' heads.
    pub fn subhead(&self, row: usize) -> Option<usize> {
        self.subheads[..self.subheads.partition_point(|subhead| *subhead < row)].last().copied()
    }

    /// Whether a row holds heads, and no data.
    pub fn is_head(&self, row: usize) -> bool {
        row < self.rows
            || self.sections.binary_search(&row).is_ok()
            || self.subheads.binary_search(&row).is_ok()
    }

    /// All that stands over one cell.
    pub fn column(&self, table: &Table, row: usize, column: usize) -> String {
        let top = &self.columns[column];
        let added = self.subhead(row).map_or("", |subhead| table.cell(subhead, column));
        let year = re!(r"\b(?:19|20)\d\d\b");
        if added.is_empty() || top.contains(added) {
            top.clone()
        } else if year.is_match(added) {
            // A second panel has a year of its own.
            format!("{} {added}", year.replace_all(top, "").trim()).trim().to_owned()
        } else {
            format!("{top} {added}").trim().to_owned()
        }
    }
}

/// `first_values` is the first row that holds a number.
fn count_head_rows(table: &Table, first_values: Option<usize>) -> usize {
    // A head of numbers, such as quarters or ages, has nothing in its corner.
    let has_empty_corner = table.height() > 1 && table.cell(0, 0).is_empty();
    let least = table.marked_head_rows.max(usize::from(has_empty_corner)).min(table.height());
    let Some(first_values) = first_values else { return least.max(usize::from(table.height() > 1)) };
    let mut rows = first_values.min(MOST_HEAD_ROWS);
    // A row that only has a label names the rows below it.
    while rows > least.max(1) && !table.cell(rows - 1, 0).is_empty() && only_text(table, rows - 1).is_some() {
        rows -= 1;
    }
    // Once every column has a head of its own, a row of words that has a label is data.
    let is_data = |row: &usize| {
        let mut above: Vec<&str> = table.row(row - 1).skip(1).filter(|cell| !cell.is_empty()).collect();
        above.sort_unstable();
        above.dedup();
        let is_unit_or_date = |cell: &str| re!(r"\d|^\(|[$€£%]").is_match(cell);
        above.len() + 1 == table.width()
            && !table.cell(row - 1, 0).is_empty()
            && !["", table.cell(row - 1, 0)].contains(&table.cell(*row, 0))
            && !table.row(*row).skip(1).any(is_unit_or_date)
    };
    (least.max(1)..rows).find(is_data).unwrap_or(rows).max(least)
}

fn column_heads(table: &Table, head_rows: usize) -> Vec<String> {
    let mut columns: Vec<Vec<&str>> = vec![Vec::new(); table.width()];
    let body = head_rows..table.height().min(SAMPLE_ROWS);
    let is_blank: Vec<bool> = (0..table.width())
        .map(|column| body.clone().all(|row| !table.cell(row, column).contains(char::is_alphanumeric)))
        .collect();
    for row in 0..head_rows {
        let mut cells: Vec<&str> = table.row(row).collect();
        cells.resize(table.width(), "");
        if let Some((_, over_values)) = cells.split_first_mut().filter(|_| head_rows > 1) {
            spread(over_values, row + 1 == head_rows);
        }
        // Accounts put a head over the column of currency signs, and the figures in the next.
        for column in (1..table.width()).filter(|column| is_blank[column - 1]) {
            if cells[column].is_empty() && column > 1 {
                cells[column] = cells[column - 1];
            }
        }
        for (column, cell) in columns.iter_mut().zip(cells) {
            if !cell.is_empty() && column.last() != Some(&cell) {
                column.push(cell);
            }
        }
    }
    columns.into_iter().map(|column| column.join(" ")).collect()
}

/// Repeats each head over the empty cells that it spans, in a format that cannot say so.
fn spread(cells: &mut [&str], is_last_head_row: bool) {
    let filled: Vec<usize> = (0..cells.len()).filter(|at| !cells[*at].is_empty()).collect();
    let has_real_spans =
        filled.windows(2).any(|pair| pair[1] == pair[0] + 1 && cells[pair[0]] == cells[pair[1]]);
    let is_note = filled.len() == 1 && cells[filled[0]].starts_with('(');
    if filled.is_empty() || has_real_spans || (is_last_head_row && !is_note) {
        return;
    }
    let group = cells.len() / filled.len();
    // A head may stand in the middle of its group.
    let are_even_groups = cells.len().is_multiple_of(filled.len())
        && filled.iter().enumerate().all(|(index, at)| at / group == index);
    for at in 0..cells.len() {
        if are_even_groups {
            cells[at] = cells[filled[at / group]];
        } else if cells[at].is_empty() && at > 0 {
            cells[at] = cells[at - 1];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Origin;

    /// The heads of the last cell, as `section / row / column`.
    fn heads_of_last_cell(rows: &str) -> String {
        let mut table = Table::new(Origin::Lines);
        rows.lines().zip(1..).for_each(|(row, number)| table.push_row(number, row.split('|')));
        let (heads, row) = (Heads::of(&table), table.height() - 1);
        let section = heads.section(row).map_or("", |section| table.cell(section, 0));
        let keys: Vec<&str> = heads.keys(&table, row).collect();
        format!("{section} / {} / {}", keys.join(" "), heads.column(&table, row, table.width() - 1))
    }

    #[test]
    fn each_cell_gets_the_heads_that_a_reader_would_give_it() {
        let cases = [
            ("town|loss\nA|5", " / A / loss"),
            ("country|year|week|deaths\nSweden|2020|1|1932\nSweden|2020|2|1974", " / Sweden 2020 2 / deaths"),
            ("|Assets||Debts|\n|2019|2018|2019|2018\nBank|1|2|3|4", " / Bank / Debts 2018"),
            ("||Sales|||Costs|\n|a|b|c|a|b|c\nBank|1|2|3|4|5|6", " / Bank / Costs c"),
            ("|2019|2018\n|($m)|\nCurrent:\nCash|1|2", "Current: / Cash / 2018 ($m)"),
            ("|2019\nCash|1\n|2018\nCash|2", " / Cash / 2018"),
            ("Item|Value\nName|Harbour\nHomes|12\nWells|3", " / Wells / Value"),
            ("|Year ended|||\n|2023||2022|\nSales|$|680|$|774", " / Sales $ $ / Year ended 2022"),
            ("|1|2\nNorth|5|6", " / North / 2"),
            ("Window|Model|Gap\n2020-22|a|7\n2020|a|5\n2021|b|6", " / 2021 b / Gap"),
        ];
        for (rows, expected) in cases {
            assert_eq!(heads_of_last_cell(rows), expected, "{rows}");
        }
    }
}
