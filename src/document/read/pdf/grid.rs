//! A table while it is being built, and how its lines of text are joined into rows.

use super::figures::{is_body_figure, is_figure};
use super::lines::{TextLine, append_wrapped};
use super::words::Extent;

/// In ems. Lines closer than this are parts of one row whose cells are centred on it.
const INTERLEAVED: f64 = 0.85;
const TIGHTER_THAN_ROWS: f64 = 0.8;
/// In ems. Lines further apart are not one wrapped text.
const WIDEST_WRAP: f64 = 1.6;
/// In ems.
const INDENT: f64 = 0.3;
/// In words.
pub const LONGEST_SECTION_NAME: usize = 5;
const MOST_EMPTY_WITHOUT_LABELS: f64 = 0.15;
/// A label that ends in one of these goes on in the next line.
const UNFINISHED: [&str; 14] =
    [",", "-", " &", " and", " or", " of", " to", " for", " in", " on", " from", " the", " by", " with"];

#[derive(Debug, Clone, Default)]
pub struct PageTable {
    pub caption: String,
    pub columns: Vec<Extent>,
    pub head_rows: usize,
    /// Each has one cell for each column.
    pub rows: Vec<Vec<String>>,
}

/// One line of text, sorted into a table's columns.
pub struct LineCells<'a> {
    pub line: &'a TextLine,
    pub texts: Vec<String>,
    /// Whether a rule parts it from the line above.
    pub ruled_off: bool,
}

pub fn has_amount(row: &[String]) -> bool {
    row.iter().skip(1).any(|text| is_body_figure(text))
}

/// The numbers down a chart's axis, with a legend or data labels beside them, can line up like a sparse table.
pub fn is_chart(body: &[Vec<String>]) -> bool {
    let has_labels = body.iter().any(|row| !row[0].is_empty() && !is_body_figure(&row[0]));
    let cells = body.iter().flatten();
    let empty = cells.clone().filter(|text| text.is_empty()).count();
    !has_labels && empty as f64 > MOST_EMPTY_WITHOUT_LABELS * cells.count() as f64
}

pub fn append_row(row: &mut [String], next: &[String]) {
    row.iter_mut().zip(next).for_each(|(text, more)| append_wrapped(text, more));
}

/// The distance below which two lines are of one row, in a table whose rows are `row_distance` apart.
pub fn tight_distance(row_distance: f64) -> f64 {
    INTERLEAVED.max(TIGHTER_THAN_ROWS * row_distance)
}

/// Joins the lines of each row. `labels` is the extent of the first column.
pub fn join_wrapped(lines: &[LineCells], labels: Extent) -> Vec<Vec<String>> {
    let row_pairs = lines.windows(2).filter(|pair| pair.iter().all(|cells| has_amount(&cells.texts)));
    let row_distance = row_pairs.map(|pair| pair[1].line.distance_from(pair[0].line)).reduce(f64::min);
    let tight = tight_distance(row_distance.unwrap_or_default());
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (index, cells) in lines.iter().enumerate() {
        match rows.last_mut() {
            Some(row) if continues(row, &lines[index - 1..], labels, tight) => append_row(row, &cells.texts),
            _ => rows.push(cells.texts.clone()),
        }
    }
    rows
}

/// Whether the second line belongs to the row that ends with the first.
fn continues(row: &[String], lines: &[LineCells], labels: Extent, tight: f64) -> bool {
    let (above, next) = (lines[0].line, &lines[1]);
    let distance = next.line.distance_from(above);
    let (label, next_label) = (&row[0], &next.texts[0]);
    let clash = row.iter().zip(&next.texts).any(|(a, b)| is_figure(a) && is_figure(b));
    if clash || next.ruled_off || distance > WIDEST_WRAP || has_amount(row) && has_amount(&next.texts) {
        return false;
    }
    if label.ends_with(':') && distance > INTERLEAVED {
        return false;
    }
    let is_label_only = row[1..].iter().all(String::is_empty);
    distance < tight
        || next_label.is_empty()
        || next_label.trim_start_matches('(').starts_with(char::is_lowercase)
        || UNFINISHED.iter().any(|end| label.ends_with(end))
        || is_label_only
            && !next_label.ends_with(':')
            && (ran_out_of_room(above, next.line, labels) || hangs(lines))
}

/// Whether only the second line is indented. Under a section's name, more lines would be.
fn hangs(lines: &[LineCells]) -> bool {
    let [first, second, third, ..] = lines else { return false };
    let is_indented = |cells: &LineCells| cells.line.x.start > first.line.x.start + INDENT * first.line.size;
    is_indented(second) && !is_indented(third)
}

/// Whether a long label wraps because its next word did not fit.
fn ran_out_of_room(above: &TextLine, next: &TextLine, labels: Extent) -> bool {
    let next_word = next.phrases[0].words[0].x;
    above.is_long(&above.phrases[0])
        && next_word.start > above.x.start - INDENT * above.size
        && above.x.end + next_word.length() > labels.end
        && above.phrases[0].words.len() > LONGEST_SECTION_NAME
}
