//! Tables in plain text whose cells are separated by bars, tabs, semicolons or commas.

use super::lines::{NumberedLine, is_rule};
use super::{cells, delimited};
use crate::document::{Origin, Table};
use crate::text::re;

const BARS: [char; 5] = ['|', '│', '┃', '║', '┆'];
/// The first rows decide whether lines form a table, so that a refusal takes constant time.
const SAMPLE_ROWS: usize = 3;
const MOST_WORDS_IN_HEAD: usize = 8;

/// The table that starts at the first line, and how many lines it takes.
pub fn table(lines: &[NumberedLine]) -> Option<(Table, usize)> {
    let first = lines.first()?.1;
    if first.contains(BARS) {
        return barred(lines);
    }
    if first.contains('\t') {
        return tabbed(lines);
    }
    let mut delimiters = b";,".iter().filter(|delimiter| first.as_bytes().contains(delimiter));
    delimiters.find_map(|&delimiter| punctuated(lines, delimiter))
}

/// The cells of each line up to the first that `split` refuses. Rules are passed over.
fn rows<'a, T>(
    lines: &[NumberedLine<'a>],
    split: impl Fn(&'a str) -> Option<T> + Clone,
) -> impl Iterator<Item = (u32, T)> + Clone {
    lines
        .iter()
        .filter(|(_, line)| !is_rule(line))
        .map_while(move |&(number, line)| Some((number, split(line)?)))
}

fn collect(
    lines: &[NumberedLine],
    rows: impl Iterator<Item = (u32, Vec<impl AsRef<str>>)>,
) -> Option<(Table, usize)> {
    let mut table = Table::new(Origin::Lines);
    for (number, row) in rows {
        table.push_row(number, cells::tidied(row.iter().map(AsRef::as_ref)));
    }
    let length = table.row_number(table.height().checked_sub(1)?) - lines[0].0 + 1;
    Some((table, length as usize))
}

fn barred(lines: &[NumberedLine]) -> Option<(Table, usize)> {
    let mut first_two = lines.iter().filter(|(_, line)| !is_rule(line)).take(2);
    let has_border = first_two.all(|(_, line)| line.trim_start().starts_with(BARS));
    let width = lines[0].1.split(BARS).count();
    let rows = rows(lines, |line| {
        if has_border {
            let inner = line.trim().strip_prefix(BARS)?;
            return Some(inner.strip_suffix(BARS).unwrap_or(inner).split(BARS).collect::<Vec<_>>());
        }
        Some(line.split(BARS).collect::<Vec<_>>()).filter(|row| row.len() == width)
    });
    let sample: Vec<_> = rows.clone().take(SAMPLE_ROWS).map(|(_, row)| row).collect();
    let has_rule = lines.get(1).is_some_and(|(_, line)| is_rule(line));
    // Shell commands and log lines hold bars too, but no cell that is only a number.
    let is_table = has_border || has_rule || sample.iter().flatten().any(|cell| cells::is_number(cell));
    if sample.len() < 2 || sample.iter().all(|row| row.len() < 2) || !is_table {
        return None;
    }
    collect(lines, rows)
}

fn tabbed(lines: &[NumberedLine]) -> Option<(Table, usize)> {
    // Tabs at the start alone are indentation, except over the labels of a table with one column of values.
    let is_lone_head = |line: &str| std::ptr::eq(line, lines[0].1) && line.matches('\t').count() == 1;
    let rows = rows(lines, |line| {
        (line.trim_start().contains('\t') || is_lone_head(line)).then(|| line.split('\t').collect::<Vec<_>>())
    });
    let sample: Vec<_> = rows.clone().take(SAMPLE_ROWS).map(|(_, row)| row).collect();
    let is_list_item = |row: &Vec<&str>| re!(r":$|^(?:[-*•]|\(?\w{1,2}[.)])$").is_match(row[0].trim());
    if sample.len() < 2 || sample.iter().all(is_list_item) {
        return None;
    }
    let filled = |row: &[&str]| row.iter().filter(|cell| !cell.is_empty()).count();
    let head = &sample[0];
    // Where tabs only line the columns up, a short label is followed by more of them than a long one.
    let is_padded = rows.clone().any(|(_, row)| row.len() != head.len())
        && rows.clone().all(|(_, row)| filled(&row) == filled(head));
    // R prints no head over the names of the rows.
    let lacks_corner = rows.clone().skip(1).all(|(_, row)| filled(&row) == head.len() + 1);
    let repaired = rows.map(|(number, mut row)| {
        if is_padded {
            row.retain(|cell| !cell.is_empty());
        } else if lacks_corner && number == lines[0].0 {
            row.insert(0, "");
        }
        (number, row)
    });
    collect(lines, repaired)
}

/// Sentences hold commas too, so these tables need a head of short names and a number in each first row.
fn punctuated(lines: &[NumberedLine], delimiter: u8) -> Option<(Table, usize)> {
    let first = lines[0].1;
    if re!(r"\S {2,}\S|[0-9],[0-9]{3}\b|[.:,;]\s*$|: |=").is_match(first) {
        return None;
    }
    let head = fields(first, delimiter);
    let is_short = |cell: &String| cell.split_whitespace().count() <= MOST_WORDS_IN_HEAD;
    if head.len() < 2 || !head.iter().all(is_short) || head.iter().any(|cell| cells::is_amount(cell)) {
        return None;
    }
    let rows = rows(lines, |line| Some(fields(line, delimiter)).filter(|row| row.len() == head.len()));
    let body: Vec<_> = rows.clone().take(SAMPLE_ROWS).skip(1).map(|(_, row)| row).collect();
    let with_numbers = body.iter().filter(|row| row.iter().any(|cell| cells::is_number(cell))).count();
    let is_spaced_like_prose = head[1].starts_with(' ');
    if with_numbers <= usize::from(is_spaced_like_prose) {
        return None;
    }
    collect(lines, rows)
}

fn fields(line: &str, delimiter: u8) -> Vec<String> {
    // Setting up the library's reader costs far more than splitting a line.
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(str::to_owned).collect();
    }
    let record = delimited::reader(line, delimiter).into_records().flatten().next().unwrap_or_default();
    record.iter().map(str::to_owned).collect()
}
