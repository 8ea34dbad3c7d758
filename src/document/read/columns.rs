//! Cuts lines that are lined up with spaces into cells. Positions are counted in characters.

use std::ops::Range;

use super::cells;

/// A stretch of a line: where it is seen, and where its bytes are.
#[derive(Clone)]
struct CharRange {
    seen: Range<usize>,
    bytes: Range<usize>,
}

pub struct Words<'a> {
    line: &'a str,
    words: Vec<CharRange>,
}

type Row<'a> = Vec<&'a str>;

impl<'a> Words<'a> {
    pub fn new(line: &'a str) -> Self {
        let mut words: Vec<CharRange> = Vec::new();
        for (position, (byte, c)) in line.char_indices().enumerate().filter(|(_, (_, c))| !c.is_whitespace())
        {
            let piece = CharRange { seen: position..position + 1, bytes: byte..byte + c.len_utf8() };
            extend_or_push(&mut words, piece, 0);
        }
        Self { line, words }
    }

    /// The groups of words that have single spaces between them.
    fn fields(&self) -> Vec<CharRange> {
        let mut fields = Vec::new();
        for word in &self.words {
            extend_or_push(&mut fields, word.clone(), 1);
        }
        fields
    }

    /// The words that reach into a stretch of positions.
    fn within(&self, seen: &Range<usize>) -> &[CharRange] {
        let start = self.words.partition_point(|word| word.seen.end <= seen.start);
        let end = self.words.partition_point(|word| word.seen.start < seen.end);
        &self.words[start..end.max(start)]
    }

    fn text(&self, words: &[CharRange]) -> &'a str {
        match (words.first(), words.last()) {
            (Some(first), Some(last)) => &self.line[first.bytes.start..last.bytes.end],
            _ => "",
        }
    }

    fn cell(&self, seen: &Range<usize>) -> &'a str {
        self.text(self.within(seen))
    }
}

fn extend_or_push(pieces: &mut Vec<CharRange>, next: CharRange, widest_gap: usize) {
    match pieces.last_mut() {
        Some(last) if next.seen.start - last.seen.end <= widest_gap => {
            last.seen.end = next.seen.end;
            last.bytes.end = next.bytes.end;
        }
        _ => pieces.push(next),
    }
}

/// The cells of the heads and then of the body. `None` if the lines do not share their columns.
pub fn cut<'a>(heads: &[Words<'a>], body: &[Words<'a>]) -> Option<Vec<Row<'a>>> {
    let by_position = cut_by_position(heads, body);
    // A label that overflows its column pushes the rest of its line aside, but leaves the gaps in it.
    let Some(by_gaps) = cut_at_gaps(heads, body) else { return by_position };
    let is_full = |row: &Row| row.len() > by_gaps[0].len() && row.iter().all(|cell| !cell.is_empty());
    by_position.filter(|rows| rows[heads.len()..].iter().all(is_full)).or(Some(by_gaps))
}

/// Cuts at every gap of two spaces, if that gives each line the same number of cells.
fn cut_at_gaps<'a>(heads: &[Words<'a>], body: &[Words<'a>]) -> Option<Vec<Row<'a>>> {
    let labels_end = body.iter().filter_map(|line| Some(line.fields().first()?.seen.end)).max()?;
    let split = |line: &Words<'a>| {
        let fields = line.fields();
        let lacks_label = fields.first().is_some_and(|field| field.seen.start > labels_end);
        let cells = fields.into_iter().map(|field| &line.line[field.bytes]);
        lacks_label.then_some("").into_iter().chain(cells).collect::<Row>()
    };
    let rows: Vec<Row> = heads.iter().chain(body).map(split).collect();
    rows.iter().all(|row| row.len() > 1 && row.len() == rows[0].len()).then_some(rows)
}

fn cut_by_position<'a>(heads: &[Words<'a>], body: &[Words<'a>]) -> Option<Vec<Row<'a>>> {
    let mut columns: Vec<Range<usize>> = Vec::new();
    for stretch in written_stretches(body) {
        let is_first = columns.len() == 1;
        match columns.last_mut() {
            Some(left) if !are_apart(left, &stretch, is_first, heads, body) => left.end = stretch.end,
            _ => columns.push(stretch),
        }
    }
    let mut rows: Vec<Row> = heads.iter().map(|head| head_cells(head, &columns)).collect::<Option<_>>()?;
    rows.extend(body.iter().map(|line| columns.iter().map(|column| line.cell(column)).collect()));
    // A gap inside a cell means that two columns ran into each other.
    let has_gap = |cell: &&str| cell.contains("  ") && !cells::is_number(cell.trim_start_matches(['$', ' ']));
    let has_two_numbers = |cell: &&str| cell.split("  ").filter(|part| cells::is_number(part)).count() > 1;
    (!rows.iter().flatten().any(|cell| has_gap(cell) || has_two_numbers(cell))).then_some(rows)
}

/// The stretches of positions at which some line has a word.
fn written_stretches(lines: &[Words]) -> Vec<Range<usize>> {
    let mut is_written = Vec::new();
    for word in lines.iter().flat_map(|line| &line.words) {
        is_written.resize(is_written.len().max(word.seen.end), false);
        is_written[word.seen.clone()].fill(true);
    }
    let mut stretches = Vec::new();
    let mut start = 0;
    for run in is_written.chunk_by(|a, b| a == b) {
        if run[0] {
            stretches.push(start..start + run.len());
        }
        start += run.len();
    }
    stretches
}

/// Whether two stretches are columns of their own. A single space may also be the one inside `Site A`.
fn are_apart(
    left: &Range<usize>,
    right: &Range<usize>,
    is_first: bool,
    heads: &[Words],
    body: &[Words],
) -> bool {
    let gap =
        |line: &Words| Some(line.within(right).first()?.seen.start - line.within(left).last()?.seen.end);
    if body.iter().filter_map(gap).any(|gap| gap > 1) {
        return true;
    }
    if heads.is_empty() {
        return body
            .iter()
            .all(|line| cells::is_number(line.cell(left)) && cells::is_number(line.cell(right)));
    }
    let is_index = is_first && body.iter().all(|line| !line.within(left).is_empty());
    heads.iter().any(|head| match (head.within(left).last(), head.within(right).first()) {
        (Some(over_left), Some(over_right)) => over_left.seen.end < over_right.seen.start,
        (None, Some(_)) => is_index,
        _ => false,
    })
}

/// Puts each word of a head over a column. `None` if some words stand over none.
fn head_cells<'a>(head: &Words<'a>, columns: &[Range<usize>]) -> Option<Row<'a>> {
    let mut row = vec![""; columns.len()];
    for field in head.fields() {
        let first = columns.partition_point(|column| column.end <= field.seen.start);
        let end = columns.partition_point(|column| column.start < field.seen.end);
        let mut words = head.within(&field.seen);
        if end <= first + 1 {
            // A head that is aligned left may end before its numbers, which are aligned right, begin.
            let cell = row.get_mut(first).filter(|cell| cell.is_empty())?;
            *cell = head.text(words);
            continue;
        }
        for column in first..end {
            let own = if column + 1 == end { words.len() } else { own_words(words, &columns[column]) };
            if own == 0 {
                // One word reaches over two columns, so the whole field is a head of them all.
                row[first..end].fill(&head.line[field.bytes.clone()]);
                break;
            }
            row[column] = head.text(&words[..own]);
            words = &words[own..];
        }
    }
    Some(row)
}

/// How many of the words start before the column ends.
fn own_words(words: &[CharRange], column: &Range<usize>) -> usize {
    words.partition_point(|word| word.seen.start < column.end)
}
