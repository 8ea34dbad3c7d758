//! Finds the tables that have no grid, by the figures that stand one below the other.

use std::cmp::Reverse;
use std::ops::Range;

use super::captions::is_any_title;
use super::figures::{is_body_figure, is_figure, is_missing_value, is_value};
use super::grid::{self, LineCells, PageTable};
use super::heads;
use super::lines::{Phrase, TextLine, append_wrapped};
use super::rules::Rules;
use super::words::Extent;

/// In ems, from baseline to baseline.
const WIDEST_ROW_DISTANCE: f64 = 3.6;

const WRAP_DISTANCE: f64 = 1.4;
/// Rows whose distances differ by less than this factor are evenly spaced.
const UNEVEN_SPACING: f64 = 1.1;
/// How many lines without amounts may stand between two rows with amounts.
const MOST_LINES_BETWEEN: usize = 6;
/// In ems. A centred dash may be this far from the right-aligned figures of its column.
const STRAY_GAP: f64 = 1.5;
/// In bytes. A single row with a shorter label is more likely part of a formula.
const SHORTEST_LABEL: usize = 4;
/// With a smaller share of its cells filled, it is more likely a formula or the labels of a chart.
const LEAST_FILLED: f64 = 0.45;
const LEAST_FILLED_WITHOUT_HEAD: f64 = 0.65;

/// The tables, each with the lines that it takes.
pub fn tables(lines: &[TextLine], rules: &Rules) -> Vec<(Range<usize>, PageTable)> {
    let mut tables = Vec::new();
    let (mut free, mut next) = (0, 0);
    while let Some(first) = (next..lines.len()).find(|&index| lines[index].has_amount()) {
        next = first + 1;
        let next_row = lines[next..].iter().take(MOST_LINES_BETWEEN).find(|line| line.has_amount());
        if next_row.is_some_and(|row| lines[first].is_head_over(row)) {
            continue;
        }
        next = first + body_length(&lines[first..]);
        if let Some((head_length, grid)) = read(&lines[free..first], &lines[first..next], rules) {
            tables.push((first - head_length..next, grid));
            free = next;
        }
    }
    tables
}

/// How many lines belong to the body that starts with the first of them.
fn body_length(lines: &[TextLine]) -> usize {
    let mut columns: Vec<Extent> = lines[0].phrases.iter().map(|phrase| phrase.x).collect();
    // The leftmost column of values.
    let mut values = first_value(&lines[0]).unwrap_or_default();
    let (mut length, mut row_distance) = (1, 0.0_f64);
    for (index, line) in lines.iter().enumerate().skip(1) {
        let distance = line.distance_from(&lines[index - 1]);
        let follows_row = index == length;
        if is_any_title(&line.phrases[0].text)
            || distance > WIDEST_ROW_DISTANCE
            || index > length + MOST_LINES_BETWEEN
        {
            break;
        }
        let follows_closely = follows_row && distance < row_distance.max(WRAP_DISTANCE) * UNEVEN_SPACING;
        if is_row(line, follows_closely, values) {
            if !fits(line, &columns) || !follows_closely && line.is_head_over(&lines[length - 1]) {
                break;
            }
            for phrase in &line.phrases {
                add_to_columns(&mut columns, phrase.x);
            }
            values = first_value(line).filter(|x| x.end < values.start).unwrap_or(values);
            length = index + 1;
            if follows_row {
                row_distance = distance;
            }
        } else if !is_label(line, &lines[length - 1], &columns, values) {
            break;
        } else if follows_row && distance < WRAP_DISTANCE && ends_row_above(line, distance, row_distance) {
            length = index + 1;
        }
    }
    length
}

fn first_value(line: &TextLine) -> Option<Extent> {
    line.phrases[1..].iter().find(|phrase| is_value(&phrase.text)).map(|phrase| phrase.x)
}

/// A line of words is a row only if it has a label and follows a row closely. Otherwise it is the head of another
/// table, as a line with several years always is.
fn is_row(line: &TextLine, follows_closely: bool, values: Extent) -> bool {
    let cells = &line.phrases[1..];
    let has_label = line.phrases[0].x.end < values.start;
    let has_cells = cells.last().is_some_and(|cell| cell.x.end > values.start);
    let are_missing = cells.iter().all(|cell| is_missing_value(&cell.text));
    let are_words = count_with_digits(cells) < 2 && !cells.iter().any(|cell| line.is_long(cell));
    line.has_amount() || has_label && has_cells && (are_missing || follows_closely && are_words)
}

fn count_with_digits(phrases: &[Phrase]) -> usize {
    phrases.iter().filter(|phrase| phrase.text.contains(|c: char| c.is_ascii_digit())).count()
}

/// Whether a line without amounts may stand within the body: a label, a section's name or wrapped words.
fn is_label(line: &TextLine, last_row: &TextLine, columns: &[Extent], values: Extent) -> bool {
    let reaching = &line.phrases[line.phrases.partition_point(|phrase| phrase.x.end <= values.start)..];
    match reaching {
        [] => true,
        [phrase] if phrase.x.start > columns[0].end => {
            !is_figure(&phrase.text) || is_body_figure(&phrase.text)
        }
        [phrase] => phrase.x.end < values.end,
        _ => {
            count_with_digits(reaching) == 0
                && !line.is_head_over(last_row)
                && line.distance_from(last_row) < 2.0 * WRAP_DISTANCE
        }
    }
}

fn ends_row_above(line: &TextLine, distance: f64, row_distance: f64) -> bool {
    distance < grid::tight_distance(row_distance)
        || line.phrases[0].text.starts_with(char::is_lowercase)
        || is_body_figure(&line.text())
}

fn overlapped(columns: &[Extent], x: Extent) -> Range<usize> {
    let first = columns.partition_point(|column| column.end <= x.start);
    first..columns.partition_point(|column| column.start < x.end).max(first)
}

/// A row fits unless one of its figures lies across two columns, or two of them lie in one.
fn fits(line: &TextLine, columns: &[Extent]) -> bool {
    let figures = line.phrases[1..].iter().filter(|phrase| is_figure(&phrase.text));
    let places: Vec<_> =
        figures.map(|phrase| overlapped(columns, phrase.x)).filter(|place| !place.is_empty()).collect();
    places.iter().all(|place| place.len() == 1) && places.windows(2).all(|pair| pair[0] != pair[1])
}

fn add_to_columns(columns: &mut Vec<Extent>, x: Extent) {
    let place = overlapped(columns, x);
    match place.len() {
        0 => columns.insert(place.start, x),
        1 => columns[place.start] = columns[place.start].union(x),
        _ => {}
    }
}

fn columns_of(body: &[TextLine]) -> Vec<Extent> {
    // The fullest rows go first, since a row with fewer phrases may have one that spans columns.
    let mut rows: Vec<&TextLine> = body.iter().filter(|line| line.has_amount()).collect();
    rows.sort_by_key(|line| Reverse(line.phrases.len()));
    let mut columns = Vec::new();
    rows.iter().flat_map(|line| &line.phrases).for_each(|phrase| add_to_columns(&mut columns, phrase.x));
    let leftmost = columns[0].start;
    columns.dedup_by(|right, left| {
        let fills =
            |line: &TextLine, column: Extent| line.phrases.iter().any(|phrase| phrase.x.overlaps(column));
        let mut in_right =
            rows.iter().flat_map(|line| &line.phrases).filter(|phrase| phrase.x.overlaps(*right));
        let is_indented_label = left.start == leftmost && !in_right.any(|phrase| is_value(&phrase.text));
        let is_near = right.start - left.end < STRAY_GAP * body[0].size;
        let is_same =
            (is_near || is_indented_label) && !rows.iter().any(|row| fills(row, *left) && fills(row, *right));
        if is_same {
            *left = left.union(*right);
        }
        is_same
    });
    columns
}

fn sort_into_columns<'a>(line: &'a TextLine, columns: &[Extent], rules: &Rules) -> LineCells<'a> {
    let mut texts = vec![String::new(); columns.len()];
    for phrase in &line.split_at(columns).phrases {
        let place = overlapped(columns, phrase.x);
        let is_section_name = phrase.x == line.x
            && !is_value(&phrase.text)
            && (place.len() != 1 || !phrase.text.starts_with(char::is_lowercase));
        let column = if is_section_name {
            0
        } else if place.is_empty() {
            phrase.x.nearest(columns)
        } else {
            place.start
        };
        append_wrapped(&mut texts[column], &phrase.text);
    }
    let above = Extent { start: line.baseline - WRAP_DISTANCE * line.size * 0.75, end: line.middle() };
    let rule = rules.horizontal_at(columns[0].centre(), above);
    LineCells { line, texts, ruled_off: rule.is_some_and(|rule| rule.extent.end > columns[1].start) }
}

/// The table, and how many of the lines above the body it takes.
fn read(above: &[TextLine], body: &[TextLine], rules: &Rules) -> Option<(usize, PageTable)> {
    let columns = columns_of(body);
    if columns.len() < 2 {
        return None;
    }
    let (head_lines, labels) = heads::find(above, &body[0], &columns);
    let cells: Vec<LineCells> =
        labels.iter().chain(body).map(|line| sort_into_columns(line, &columns, rules)).collect();
    let mut rows = grid::join_wrapped(&cells, columns[0]);
    let (units, head): (Vec<&TextLine>, Vec<&TextLine>) =
        head_lines.iter().partition(|line| heads::is_common_unit(line, &columns));
    let has_head = !head.is_empty();
    if !is_table(&rows, has_head) || grid::is_chart(&rows) {
        return None;
    }
    if has_head {
        rows.insert(0, heads::row(&head, &columns, rules));
    }
    let caption = units.into_iter().map(TextLine::text).collect::<Vec<_>>().join(" ");
    let grid = PageTable { caption, columns, head_rows: usize::from(has_head), rows };
    Some((head_lines.len() + labels.len(), grid))
}

fn is_table(rows: &[Vec<String>], has_head: bool) -> bool {
    let rows: Vec<&Vec<String>> = rows.iter().filter(|row| grid::has_amount(row)).collect();
    let Some(width) = rows.first().map(|row| row.len()) else { return false };
    let filled = rows.iter().copied().flatten().filter(|text| !text.is_empty()).count();
    let values_in = |column: usize| rows.iter().filter(|row| is_value(&row[column])).count();
    let value_columns = (1..width).filter(|&column| values_in(column) * 2 > rows.len()).count();
    let has_labels = rows.iter().any(|row| !is_body_figure(&row[0]));
    let is_enough = match rows.len() {
        1 => {
            has_head
                && has_labels
                && rows[0][0].len() >= SHORTEST_LABEL
                && value_columns == width - 1
                && width > 2
        }
        2 => has_head || has_labels && value_columns > 1 && filled == 2 * width,
        _ => has_head || (has_labels || width > 2) && value_columns * 3 >= width,
    };
    let least_filled = if has_head { LEAST_FILLED } else { LEAST_FILLED_WITHOUT_HEAD };
    is_enough && value_columns > 0 && filled as f64 > least_filled * (rows.len() * width) as f64
}
