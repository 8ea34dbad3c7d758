//! Tables in plain text whose columns are lined up with spaces, as pandas, R and format strings print them.

use std::ops::Range;

use super::cells;
use super::columns::{self, Words};
use super::lines::{NumberedLine, is_rule};
use crate::document::{Origin, Table};
use crate::text::re;

const MOST_HEAD_LINES: usize = 3;
/// Limits the number of columns, and with it the work for each row.
const LONGEST_LINE: usize = 2_000;
/// As in `12.5 ± 0.3`.
const MOST_WORDS_IN_VALUE: usize = 3;

/// The table that starts at the first line, and how many lines it takes. `Err` gives the number of lines at
/// which no such table starts.
pub fn table(lines: &[NumberedLine]) -> Result<(Table, usize), usize> {
    let (rows, heads) = run(lines).ok_or(1_usize)?;
    let length = rows.last().map_or(1, |(number, _)| (number - lines[0].0 + 1) as usize);
    // What was taken for a head may be a title, so the next line gets its own try.
    let tried = if heads > 0 && is_head(lines[0].1) { 1 } else { length };
    let words: Vec<Words> = rows.iter().map(|(_, line)| Words::new(line)).collect();
    let cut = columns::cut(&words[..heads], &words[heads..]).ok_or(tried)?;
    let mut table = Table::new(Origin::Lines);
    for ((number, _), row) in rows.iter().zip(cut) {
        table.push_row(*number, cells::tidied(row));
    }
    let has_gaps = rows.iter().any(|(_, line)| has_gap(line));
    if is_plausible(&table, heads..table.height(), has_gaps) { Ok((table, length)) } else { Err(tried) }
}

/// Two or more spaces between words, unless they are the two that some writers put after a sentence.
fn has_gap(line: &str) -> bool {
    re!(r"[^\s.?!] {2}\S|\S {3,}\S|\S {2}[^\s\p{Lu}]").is_match(line)
}

/// Whether the last words of two lines start or end at the same place.
fn end_alike(one: &str, other: &str) -> bool {
    let last_word = |line: &str| {
        let line = line.trim_end();
        (line.trim_end_matches(|c| c != ' ').chars().count(), line.chars().count())
    };
    let (one, other) = (last_word(one), last_word(other));
    one.0 > 0 && other.0 > 0 && (one.0 == other.0 || one.1 == other.1)
}

fn ends_before_last_word(line: &str, other: &str) -> bool {
    other.trim_end().rfind(' ').is_some_and(|last_space| line.trim_end().len() < last_space)
}

/// The lines that may be rows, without the rules, and how many of them are heads.
fn run<'a>(lines: &[NumberedLine<'a>]) -> Option<(Vec<NumberedLine<'a>>, usize)> {
    let mut rest = lines.iter().filter(|(_, line)| !is_rule(line)).peekable();
    let mut rows: Vec<NumberedLine> = Vec::new();
    let mut heads = 0;
    while let Some(&(number, line)) = rest.next() {
        let next = rest.peek().map_or("", |(_, line)| line);
        let in_body = rows.len() > heads;
        let neighbour = rows.last().filter(|_| in_body).map_or(next, |(_, line)| line);
        let is_indented_head = rows.is_empty() && line.starts_with("    ") && has_gap(next) && !is_head(next);
        let has_columns = has_gap(line) || end_alike(line, neighbour) || is_indented_head;
        let is_label =
            !rows.is_empty() && has_gap(next) && !is_head(next) && ends_before_last_word(line, next);
        if line.len() > LONGEST_LINE
            || !(has_columns || is_label)
            || (in_body && has_columns && is_head(line))
        {
            break;
        }
        let is_underlined = rows.is_empty() && lines.get(1).is_some_and(|(_, line)| is_rule(line));
        if !in_body && (is_underlined || !has_columns || is_head(line) || is_lone_head(line)) {
            heads += 1;
        }
        if heads > MOST_HEAD_LINES {
            return None;
        }
        rows.push((number, line));
    }
    (rows.len() > heads.max(1)).then_some((rows, heads))
}

/// A number among other words, as in `Week 1`, does not keep a line from being a head.
fn is_head(line: &str) -> bool {
    let fields: Vec<&str> = line.split("  ").map(str::trim).filter(|field| !field.is_empty()).collect();
    let starts_with_value = |field: &&str| {
        field.split(' ').next().is_some_and(|word| cells::is_amount(word) || cells::is_placeholder(word))
    };
    let corner = line.starts_with("  ").then_some("").into_iter();
    let has_fraction = re!(r"[0-9][.,][0-9]").is_match(line);
    let has_own_columns = fields.len() > 2 || (fields.len() == 2 && line.starts_with("  "));
    if has_own_columns && !has_fraction && !fields.iter().any(starts_with_value) {
        return cells::are_heads(corner.chain(fields));
    }
    cells::are_heads(corner.chain(line.split_whitespace()))
}

/// The head of the only column of values, with nothing over the labels.
fn is_lone_head(line: &str) -> bool {
    line.starts_with("  ") && line.split_whitespace().count() == 1
}

fn is_value(cell: &str) -> bool {
    let first = cell.split(' ').next().unwrap_or_default();
    cells::is_number(cell) || (cells::is_number(first) && cell.split(' ').count() <= MOST_WORDS_IN_VALUE)
}

/// A table has a column of numbers. Numbered lists and runs of `label: value` lines are not tables.
fn is_plausible(table: &Table, body: Range<usize>, has_gaps: bool) -> bool {
    let has_head = body.start > 0;
    let holds_values = |column: usize| {
        let cells = body.clone().map(|row| table.cell(row, column));
        let filled = cells.filter(|cell| !cell.is_empty() && !cells::is_placeholder(cell));
        filled.clone().filter(|cell| is_value(cell)).count() * 2 > filled.count()
    };
    let is_labelled =
        |row: usize| table.row(row).any(|cell| cell.ends_with([':', '=']) || cell.starts_with([':', '=']));
    let labelled_rows = (0..table.height()).filter(|&row| is_labelled(row)).count();
    let is_list = labelled_rows == table.height()
        || (labelled_rows * 2 >= body.len() && (!has_head || table.width() == 2));
    table.width() > 1
        && !is_list
        && (has_gaps || (has_head && body.len() > 1))
        && (usize::from(!has_head)..table.width()).any(holds_values)
}
