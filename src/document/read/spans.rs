//! Tables that were laid out for the eye, as in HTML and Word: cells span rows and columns, and some rows and
//! columns only make space.

use std::borrow::Cow;

use super::cells;
use crate::document::{Origin, Table};

/// No cell spans more columns than this.
const WIDEST_SPAN: usize = 100;
/// Spans may make a table this many times larger than the file states it.
const MOST_GROWTH: usize = 30;
/// A longer text is a note and not a head, so it is not repeated.
pub const LONGEST_LABEL: usize = 300;

pub struct SpanningCell {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

#[derive(Default)]
pub struct SpanningRow {
    /// Without those that reach into it from above.
    pub cells: Vec<SpanningCell>,
    pub is_head: bool,
    /// The row's line, in a text file. Other rows are numbered as they are seen.
    pub line: Option<u32>,
}

/// A cell with text, and the row and column where it starts.
struct PlacedCell {
    text: String,
    row: usize,
    column: usize,
    is_amount: bool,
}

/// For each row, the index of the placed cell that covers this column.
type Column = Vec<Option<usize>>;

/// A column of the finished table, and the last column of the file that went into it.
struct JoinedColumn {
    slots: Column,
    last: usize,
}

/// `None` if it holds no text, or if its spans would make it far larger than the file.
pub fn table(rows: &[SpanningRow], origin: Origin) -> Option<Table> {
    let (mut placed, mut columns) = place(rows)?;
    join_symbols(&mut placed, &mut columns, rows.len());
    let columns = join_columns(&used_columns(&placed, &columns), columns);
    let mut table = Table::new(origin);
    for (index, row) in rows.iter().enumerate() {
        let texts = row_texts(&placed, &columns, index);
        if texts.iter().all(|text| text.is_empty()) {
            continue;
        }
        if row.is_head && table.marked_head_rows == table.height() {
            table.marked_head_rows += 1;
        }
        table.push_row(row.line.unwrap_or(table.height() as u32 + 1), texts);
    }
    (table.height() > 0).then_some(table)
}

fn place(rows: &[SpanningRow]) -> Option<(Vec<PlacedCell>, Vec<Column>)> {
    let stated: usize = rows.iter().map(|row| row.cells.len() + 1).sum();
    let most_slots = (stated + WIDEST_SPAN) * MOST_GROWTH;
    let (mut placed, mut columns) = (Vec::new(), Vec::<Column>::new());
    // For each column, the first row that no cell from above reaches.
    let mut free_from: Vec<usize> = Vec::new();
    for (row, SpanningRow { cells, is_head, .. }) in rows.iter().enumerate() {
        let mut column = 0;
        for cell in cells {
            while free_from.get(column).is_some_and(|&free| free > row) {
                column += 1;
            }
            let end = column + cell.columns.clamp(1, WIDEST_SPAN);
            if end * rows.len() > most_slots {
                return None;
            }
            if end > columns.len() {
                columns.resize(end, vec![None; rows.len()]);
                free_from.resize(end, 0);
            }
            let bottom = row + cell.rows.clamp(1, rows.len() - row);
            let text = cell.text.trim();
            for covered in column..end {
                let top = row.max(free_from[covered]).min(bottom);
                columns[covered][top..bottom].fill((!text.is_empty()).then_some(placed.len()));
                free_from[covered] = free_from[covered].max(bottom);
            }
            let is_amount = !is_head && cells::is_amount(text);
            placed.push(PlacedCell { text: text.to_owned(), row, column, is_amount });
            column = end;
        }
    }
    Some((placed, columns))
}

/// A number takes over the columns of its `$`, `)` and `%`, as if it spanned them.
fn join_symbols(placed: &mut [PlacedCell], columns: &mut [Column], height: usize) {
    for row in 0..height {
        let starting: Vec<Option<usize>> = (0..columns.len())
            .map(|column| {
                columns[column][row].filter(|&id| (placed[id].row, placed[id].column) == (row, column))
            })
            .collect();
        let take =
            |id: &Option<usize>| id.map_or("".into(), |id| std::mem::take(&mut placed[id].text).into());
        let mut texts: Vec<Cow<str>> = starting.iter().map(take).collect();
        for (symbol, number) in cells::join_symbols(&mut texts) {
            let covered = columns[symbol..].iter_mut().take_while(|column| column[row] == starting[symbol]);
            covered.for_each(|column| column[row] = starting[number]);
        }
        for (id, text) in starting.into_iter().zip(texts) {
            if let Some(id) = id {
                placed[id].text = text.into_owned();
            }
        }
    }
}

/// Which columns hold something in the body, or are the only place of some head.
fn used_columns(placed: &[PlacedCell], columns: &[Column]) -> Vec<bool> {
    let body = placed.iter().find(|cell| cell.is_amount).map_or(0, |cell| cell.row);
    let mut used = vec![false; columns.len()];
    let mut is_shown = vec![false; placed.len()];
    for (index, column) in columns.iter().enumerate() {
        used[index] =
            column[body..].iter().flatten().any(|&id| placed[id].is_amount || placed[id].column == index);
        if used[index] {
            column.iter().flatten().for_each(|&id| is_shown[id] = true);
        }
    }
    for (cell, is_shown) in placed.iter().zip(is_shown) {
        used[cell.column] |= !is_shown && !cell.text.is_empty();
    }
    used
}

/// Two neighbouring columns are one if some cell spans both and no row has a different cell in each.
fn join_columns(used: &[bool], columns: Vec<Column>) -> Vec<JoinedColumn> {
    let are_one = |left: &Column, right: &Column| {
        let mut pairs = left.iter().zip(right).filter(|(a, b)| a.is_some() && b.is_some()).peekable();
        pairs.peek().is_some() && pairs.all(|(a, b)| a == b)
    };
    let mut joined: Vec<JoinedColumn> = Vec::new();
    for (index, slots) in columns.into_iter().enumerate().filter(|(index, _)| used[*index]) {
        match joined.last_mut() {
            Some(left) if are_one(&left.slots, &slots) => {
                left.slots.iter_mut().zip(slots).for_each(|(own, other)| *own = own.or(other));
                left.last = index;
            }
            _ => joined.push(JoinedColumn { slots, last: index }),
        }
    }
    joined
}

/// A label is repeated wherever it reaches. A number stands once, in the place where it was written.
fn row_texts<'a>(placed: &'a [PlacedCell], columns: &[JoinedColumn], row: usize) -> Vec<&'a str> {
    let mut last_written = None;
    let text = |column: &JoinedColumn| {
        let Some(id) = column.slots[row] else { return "" };
        let cell = &placed[id];
        let is_repeated = !cell.is_amount && cell.text.len() <= LONGEST_LABEL;
        if is_repeated || (cell.row == row && cell.column <= column.last && last_written != Some(id)) {
            last_written = Some(id);
            return &cell.text;
        }
        ""
    };
    columns.iter().map(text).collect()
}
