//! Reads the tables whose columns are parted by drawn rules.

use std::ops::Range;

use super::figures::is_body_figure;
use super::grid::{self, LineCells, PageTable};
use super::lines::{self, TextLine, append_wrapped};
use super::rules::{Rule, Rules};
use super::words::{Extent, Word};

/// Rules closer than this are a double rule, with no cell between them.
const NARROWEST_CELL: f64 = 4.0;
/// In ems. Text this far below a frame, or half as far above it, may be part of the table.
const NEARBY: f64 = 5.0;
const MOST_HEAD_ROWS: usize = 5;
/// In bytes.
const LONGEST_CELL: usize = 1500;

pub struct RuledTable {
    pub grid: PageTable,
    pub y: Extent,
}

/// Takes the tables out of the words, and leaves in place of each a word that points to it.
pub fn take_tables(words: &mut Vec<Word>, rules: &Rules) -> Vec<RuledTable> {
    let mut tables = Vec::new();
    for frame in rules.frames() {
        let Some((columns, bands)) = cells_of(&frame) else { continue };
        let (x, y) = (extent(&columns), extent(&bands));
        let is_inside = |word: &Word| x.contains(word.x.centre()) && y.contains(word.middle());
        let inside: Vec<Word> = words.iter().filter(|word| is_inside(word)).cloned().collect();
        let Some(first) = inside.first().cloned() else { continue };
        if inside.iter().any(|word| word.table.is_some()) {
            continue;
        }
        let Some(grid) = read(inside, &frame, columns, &bands) else { continue };
        if is_only_a_part(&grid, y, words) {
            continue;
        }
        words.retain(|word| !is_inside(word));
        words.push(Word { x, baseline: y.centre(), table: Some(tables.len()), ..first });
        tables.push(RuledTable { grid, y });
    }
    tables
}

fn extent(spans: &[Extent]) -> Extent {
    spans.iter().copied().reduce(Extent::union).unwrap_or_default()
}

/// The columns, and the bands between horizontal rules. A title or a note across the whole frame is left out.
fn cells_of(frame: &Rules) -> Option<(Vec<Extent>, Vec<Extent>)> {
    let columns = gaps(&frame.vertical, &frame.horizontal);
    let bands = gaps(&frame.horizontal, &frame.vertical);
    let interior = extent(&columns).widened(-NARROWEST_CELL);
    let is_divided = |band: &Extent| frame.has_vertical(interior, band.centre());
    let (first, last) = (bands.iter().position(is_divided)?, bands.iter().rposition(is_divided)?);
    Some((columns, bands[first..=last].to_vec()))
}

/// The gaps between parallel rules. A table may have no border, so the ends of the crossing rules count too.
fn gaps(rules: &[Rule], crossing: &[Rule]) -> Vec<Extent> {
    let ends = crossing.iter().map(|rule| rule.extent).reduce(Extent::union).unwrap_or_default();
    let mut edges: Vec<f64> = rules.iter().map(|rule| rule.at).chain([ends.start, ends.end]).collect();
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|next, kept| *next - *kept < NARROWEST_CELL);
    edges.windows(2).map(|pair| Extent { start: pair[0], end: pair[1] }).collect()
}

/// Whether the frame leaves out the table's head, its body or its labels. Such a table is read by its alignment.
fn is_only_a_part(grid: &PageTable, y: Extent, words: &[Word]) -> bool {
    let x = extent(&grid.columns);
    let lines_where = |is_wanted: &dyn Fn(&Word) -> bool| {
        lines::from_words(words.iter().filter(|word| is_wanted(word)).cloned().collect(), &Rules::default())
    };
    let is_near =
        |distance: f64, word: &Word| (0.0..NEARBY * word.size).contains(&distance) && x.overlaps(word.x);
    if !grid.rows.iter().any(|row| grid::has_amount(row)) {
        return lines_where(&|word| is_near(word.middle() - y.end, word)).iter().any(TextLine::has_amount);
    }
    let above = lines_where(&|word| is_near(2.0 * (y.start - word.middle()), word));
    let has_head_above =
        above.last().is_some_and(|line| line.phrases.len() >= (grid.columns.len() - 1).max(2));
    let body = &grid.rows[grid.head_rows..];
    let has_labels = body.iter().any(|row| !row[0].is_empty() && !is_body_figure(&row[0]));
    let beside = lines_where(&|word| word.x.end < x.start && y.contains(word.middle()));
    grid.head_rows == 0 && (has_head_above || !has_labels) || !has_labels && beside.len() >= body.len()
}

fn read(words: Vec<Word>, frame: &Rules, mut columns: Vec<Extent>, bands: &[Extent]) -> Option<PageTable> {
    let mut banded = vec![Vec::new(); bands.len()];
    for word in words {
        banded[index_of(bands, word.middle())].push(word);
    }
    let banded: Vec<Vec<TextLine>> =
        banded.into_iter().map(|words| lines::from_words(words, frame)).collect();
    let centres: Vec<f64> =
        banded.iter().flatten().flat_map(|line| &line.phrases).map(|p| p.x.centre()).collect();
    columns.retain(|column| centres.iter().any(|&centre| column.contains(centre)));
    if columns.len() < 2 || has_unruled_columns(&banded, &columns) {
        return None;
    }
    let mut rows: Vec<Vec<String>> = Vec::new();
    // For each row, the height of its band, unless the band holds several rows.
    let mut heights = Vec::new();
    let head_bands = count_head_bands(&banded, bands, frame, &columns);
    for (index, lines) in banded.iter().enumerate().filter(|(_, lines)| !lines.is_empty()) {
        let more = rows_of_band(lines, frame, &columns, index < head_bands);
        heights.extend(vec![if more.len() == 1 { Some(bands[index]) } else { None }; more.len()]);
        rows.extend(more);
    }
    if !is_table(&rows) {
        return None;
    }
    let head_rows = banded[..head_bands].iter().filter(|lines| !lines.is_empty()).count().min(rows.len());
    let mut grid = PageTable { caption: String::new(), columns, head_rows, rows };
    fill_tall_cells(&mut grid, &heights, frame);
    if grid::is_chart(&grid.rows[head_rows..]) { None } else { Some(grid) }
}

/// A frame may also be that of a chart, a form, or a whole page with a rule between its columns.
fn is_table(rows: &[Vec<String>]) -> bool {
    let full_rows = rows.iter().filter(|row| row.iter().filter(|text| !text.is_empty()).count() > 1).count();
    full_rows >= 2
        && full_rows * 2 >= rows.len()
        && rows.iter().flatten().all(|text| text.len() <= LONGEST_CELL)
}

/// The last span that starts before `at`.
fn index_of(spans: &[Extent], at: f64) -> usize {
    spans.partition_point(|span| span.start <= at).saturating_sub(1)
}

/// Whether the rules part only groups of columns, so that figures stand side by side in one cell.
fn has_unruled_columns(banded: &[Vec<TextLine>], columns: &[Extent]) -> bool {
    let shares_a_cell = |line: &&TextLine| {
        line.phrases.windows(2).any(|pair| {
            let [left, right] = [0, 1].map(|side| index_of(columns, pair[side].x.centre()));
            left == right && is_body_figure(&pair[1].text) && (left == 0 || is_body_figure(&pair[0].text))
        })
    };
    let lines = banded.iter().flatten();
    lines.clone().filter(shares_a_cell).count() * 3 > lines.filter(|line| line.has_amount()).count()
}

/// The head ends at the first amounts, or at a second label in the first column.
fn count_head_bands(banded: &[Vec<TextLine>], bands: &[Extent], frame: &Rules, columns: &[Extent]) -> usize {
    let mut has_label = false;
    for (index, lines) in banded.iter().enumerate().take(MOST_HEAD_ROWS + 1) {
        let rows = rows_of_band(lines, frame, columns, false);
        let top = Extent { start: bands[index].start, end: bands[index].start }.widened(NARROWEST_CELL);
        let is_labelled = rows.iter().any(|row| !row[0].is_empty());
        let is_second_label =
            has_label && is_labelled && frame.horizontal_at(columns[0].centre(), top).is_some();
        if is_second_label || rows.iter().any(|row| grid::has_amount(row)) {
            return index;
        }
        has_label |= is_labelled;
    }
    1
}

/// A band is one row, unless amounts stand one above the other in it.
fn rows_of_band(lines: &[TextLine], frame: &Rules, columns: &[Extent], is_head: bool) -> Vec<Vec<String>> {
    let cells: Vec<LineCells> =
        lines.iter().map(|line| sort_into_columns(line, frame, columns, is_head)).collect();
    let stacked = |column: usize| cells.iter().filter(|line| is_body_figure(&line.texts[column])).count() > 1;
    if !is_head && (1..columns.len()).any(stacked) {
        return grid::join_wrapped(&cells, columns[0]);
    }
    let mut row = vec![String::new(); columns.len()];
    for line in &cells {
        grid::append_row(&mut row, &line.texts);
    }
    vec![row]
}

fn sort_into_columns<'a>(
    line: &'a TextLine,
    frame: &Rules,
    columns: &[Extent],
    is_head: bool,
) -> LineCells<'a> {
    let mut texts = vec![String::new(); columns.len()];
    for phrase in &line.phrases {
        let cell = frame.between_verticals(phrase.x.centre(), line.middle());
        let own = index_of(columns, phrase.x.centre());
        let first = columns.partition_point(|column| column.centre() < cell.start).min(own);
        let end = columns.partition_point(|column| column.centre() < cell.end).max(own + 1);
        let is_alone = line.phrases.iter().filter(|other| cell.contains(other.x.centre())).count() == 1;
        let is_section_label = line.phrases.len() == 1 && first == 0 && phrase.x.start < columns[0].centre();
        let covered: Range<usize> = if !is_alone || !is_head && is_body_figure(&phrase.text) {
            own..own + 1
        } else if is_head && !is_section_label {
            first..end
        } else {
            first..first + 1
        };
        texts[covered].iter_mut().for_each(|text| append_wrapped(text, &phrase.text));
    }
    LineCells { line, texts, ruled_off: false }
}

/// Repeats the text of a cell that spans several rows in each of them.
fn fill_tall_cells(grid: &mut PageTable, heights: &[Option<Extent>], frame: &Rules) {
    let numbers: Vec<usize> = (0..grid.rows.len()).collect();
    for (column, x) in grid.columns.iter().enumerate() {
        let is_one_cell = |&upper: &usize, &lower: &usize| {
            let (Some(above), Some(below)) = (heights[upper], heights[lower]) else { return false };
            let between = Extent { start: above.centre(), end: below.centre() };
            lower != grid.head_rows && frame.horizontal_at(x.centre(), between).is_none()
        };
        for rows in numbers.chunk_by(is_one_cell).filter(|rows| rows.len() > 1) {
            let parts: Vec<&String> = rows.iter().map(|&row| &grid.rows[row][column]).collect();
            // A column without rules still has a text of its own in each row.
            let starts =
                parts.iter().filter(|part| !part.is_empty() && !part.starts_with(char::is_lowercase));
            let is_one_text = starts.count() == 1 && !parts.iter().any(|part| is_body_figure(part));
            if rows[0] < grid.head_rows || is_one_text {
                let mut text = String::new();
                for part in &parts {
                    append_wrapped(&mut text, part);
                }
                for &row in rows {
                    grid.rows[row][column].clone_from(&text);
                }
            }
        }
    }
}
