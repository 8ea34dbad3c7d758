//! Finds the head of a table that has no grid, and which columns each of its phrases covers.

use std::ops::Range;

use super::captions::{is_any_title, is_unit_note};
use super::figures::is_figure;
use super::lines::{Phrase, TextLine, append_wrapped};
use super::rules::Rules;
use super::words::Extent;

const MOST_LINES: usize = 10;
const MOST_LABELS: u32 = 2;
/// In ems, from baseline to baseline.
const WIDEST_DISTANCE_TO_BODY: f64 = 3.6;
const WIDEST_DISTANCE_IN_HEAD: f64 = 2.4;
const LABEL_DISTANCE: f64 = 1.7;
/// How far below a baseline the rule that underlines a head may be, in ems.
const UNDERLINE_DEPTH: f64 = 1.1;
/// How far from the middle centred text may be, in ems.
const OFF_CENTRE: f64 = 1.5;

/// Of the lines above a body, those that form its head, and the labels between the head and the body.
pub fn find<'a>(
    above: &'a [TextLine],
    body: &TextLine,
    columns: &[Extent],
) -> (&'a [TextLine], &'a [TextLine]) {
    let mut head = above.len()..above.len();
    let mut below = body;
    for (index, line) in above.iter().enumerate().rev().take(MOST_LINES) {
        let widest = if head.is_empty() { WIDEST_DISTANCE_TO_BODY } else { WIDEST_DISTANCE_IN_HEAD };
        if is_any_title(&line.phrases[0].text) || below.distance_from(line) > widest {
            break;
        }
        if !has_label_only(line, columns) {
            if !is_head(line, columns) {
                break;
            }
            head = index..if head.is_empty() { index + 1 } else { head.end };
        }
        below = line;
    }
    let first_label =
        if head.is_empty() { above.len() - count_labels(above, body, columns) } else { head.end };
    (&above[head], &above[first_label..])
}

fn has_label_only(line: &TextLine, columns: &[Extent]) -> bool {
    let is_long_label =
        line.phrases.len() == 1 && line.x.start < columns[0].centre() && line.x.end < columns[1].centre();
    is_long_label || line.x.end < columns[1].start && line.x.nearest(columns) == 0
}

/// Whether a line of the head gives the unit of all the columns, and so belongs in the caption.
pub fn is_common_unit(line: &TextLine, columns: &[Extent]) -> bool {
    let values = columns[1].union(columns[columns.len() - 1]);
    let is_centred = (line.x.centre() - values.centre()).abs() < 2.0 * OFF_CENTRE * line.size;
    line.phrases.len() == 1 && is_centred && is_unit_note(&line.phrases[0].text)
}

/// How many of the last lines above a body without a head name its first section or start its first label.
fn count_labels(above: &[TextLine], body: &TextLine, columns: &[Extent]) -> usize {
    let is_label = |(line, count): &(&TextLine, u32)| {
        let text = line.text();
        has_label_only(line, columns)
            && line.size <= body.size
            && body.distance_from(line) < LABEL_DISTANCE * f64::from(*count)
            && text.starts_with(char::is_uppercase)
            && !(text.ends_with('.') || is_any_title(&text) || is_unit_note(&text))
    };
    above.iter().rev().zip(1..=MOST_LABELS).take_while(is_label).count()
}

fn is_head(line: &TextLine, columns: &[Extent]) -> bool {
    let table = columns[0].union(columns[columns.len() - 1]);
    let runs_from_labels =
        |phrase: &Phrase| phrase.x.start < columns[0].centre() && phrase.x.end > columns[1].centre();
    if line.phrases.iter().any(runs_from_labels) || line.x.start > table.end + line.size {
        return false;
    }
    let is_centred_title = (line.x.centre() - table.centre()).abs() < OFF_CENTRE * line.size
        && line.x.start < columns[1].start - line.size;
    line.phrases.len() > 1 || !is_centred_title
}

/// The column of each phrase, if the line has one phrase for each column. The alignment then does not matter:
/// a head may be flush left over figures that are flush right.
fn one_for_each(line: &TextLine, columns: &[Extent]) -> Option<Vec<Range<usize>>> {
    let first = columns.len().checked_sub(line.phrases.len()).filter(|&first| first <= 1)?;
    let is_in_place = |(phrase, column): (&Phrase, usize)| {
        let is_after_previous = column == 0 || phrase.x.start > columns[column - 1].end;
        is_after_previous && columns.get(column + 1).is_none_or(|next| phrase.x.end < next.start)
    };
    let places = (first..columns.len()).map(|column| column..column + 1);
    if line.phrases.iter().zip(first..).all(is_in_place) { Some(places.collect()) } else { None }
}

/// For each column, all the words of the head that stand over it.
pub fn row(lines: &[&TextLine], body_columns: &[Extent], rules: &Rules) -> Vec<String> {
    let mut columns = body_columns.to_vec();
    let mut row = vec![String::new(); columns.len()];
    // From the bottom, because the lower heads show how the columns are grouped.
    for line in lines.iter().rev() {
        let line = &line.split_at(&columns);
        let place_of = |phrase| {
            ruled_columns(phrase, line, &columns, rules)
                .unwrap_or_else(|| unruled_columns(phrase, line, &columns, &row))
        };
        let places = one_for_each(line, body_columns)
            .or_else(|| spanning_all(line, &columns, &row, rules))
            .unwrap_or_else(|| line.phrases.iter().map(place_of).collect());
        for (phrase, place) in line.phrases.iter().zip(places).rev() {
            if place.len() == 1 {
                columns[place.start] = columns[place.start].union(phrase.x);
            }
            for text in &mut row[place] {
                let below = std::mem::replace(text, phrase.text.clone());
                append_wrapped(text, &below);
            }
        }
    }
    row
}

/// The columns whose middles lie in this stretch.
fn within(columns: &[Extent], x: Extent) -> Range<usize> {
    let first = columns.partition_point(|column| column.centre() < x.start);
    first..columns.partition_point(|column| column.centre() <= x.end).max(first)
}

/// The columns that a rule under the phrase, or rules on both sides of it, mark as its own.
fn ruled_columns(
    phrase: &Phrase,
    line: &TextLine,
    columns: &[Extent],
    rules: &Rules,
) -> Option<Range<usize>> {
    let centre = phrase.x.centre();
    let below = Extent { start: line.baseline, end: line.baseline + UNDERLINE_DEPTH * line.size };
    let underline = rules.horizontal_at(centre, below).map(|rule| rule.extent);
    // A rule as long as the words only underlines them.
    let underline = underline.filter(|rule| rule.length() > phrase.x.length() + line.size);
    let is_own = |x: &Extent| line.phrases.iter().filter(|other| x.contains(other.x.centre())).count() == 1;
    let stretches = [underline, Some(rules.between_verticals(centre, line.middle()))];
    let places = stretches.into_iter().flatten().filter(is_own).map(|x| within(columns, x));
    places.filter(|place| !place.is_empty() && place.start > 0).min_by_key(Range::len)
}

/// `below` holds the heads of the lower lines.
fn unruled_columns(phrase: &Phrase, line: &TextLine, columns: &[Extent], below: &[String]) -> Range<usize> {
    let own = phrase.x.nearest(columns);
    if own == 0 && phrase.x.start < columns[0].centre() {
        return 0..1;
    }
    if let Some(group) = repeated_group(phrase, line, columns, below) {
        return group;
    }
    // A phrase over one column is that column's own, unless the head below is a year or the like.
    let least = touched_columns(phrase, columns);
    let is_over_one = least.len() == 1 && columns[own].overlaps(phrase.x);
    if below[least.start].is_empty() || is_over_one && !is_figure(&below[own]) {
        return least;
    }
    centred_columns(phrase, line, columns, below)
}

/// The columns of values that the phrase stands over, or else the nearest column.
fn touched_columns(phrase: &Phrase, columns: &[Extent]) -> Range<usize> {
    let mut touched = (1..columns.len()).filter(|&column| columns[column].overlaps(phrase.x));
    let first = touched.next().unwrap_or_else(|| phrase.x.nearest(columns));
    first..touched.next_back().unwrap_or(first) + 1
}

/// The most columns that the phrase is centred over.
fn centred_columns(phrase: &Phrase, line: &TextLine, columns: &[Extent], below: &[String]) -> Range<usize> {
    let least = touched_columns(phrase, columns);
    let is_free = |&column: &usize| {
        let is_taken =
            line.phrases.iter().any(|other| other.x != phrase.x && other.x.overlaps(columns[column]));
        !is_taken && !below[column].is_empty()
    };
    let first = least.start - (1..least.start).rev().take_while(is_free).count();
    let end = least.end + (least.end..columns.len()).take_while(is_free).count();
    let is_centred = |place: &Range<usize>| {
        let x = columns[place.start].union(columns[place.end - 1]);
        (x.centre() - phrase.x.centre()).abs() < OFF_CENTRE * line.size
    };
    let places = (first..=least.start).flat_map(|start| (least.end..=end).map(move |end| start..end));
    places.filter(is_centred).max_by_key(Range::len).unwrap_or(least)
}

/// The columns of each phrase, if the phrases are centred over groups that follow one another to the last column.
fn spanning_all(
    line: &TextLine,
    columns: &[Extent],
    below: &[String],
    rules: &Rules,
) -> Option<Vec<Range<usize>>> {
    let place_of = |phrase| {
        ruled_columns(phrase, line, columns, rules)
            .unwrap_or_else(|| centred_columns(phrase, line, columns, below))
    };
    let places: Vec<_> = line.phrases.iter().map(place_of).collect();
    let are_adjacent = places.windows(2).all(|pair| pair[0].end == pair[1].start);
    if places.len() > 1 && are_adjacent && places.last()?.end == columns.len() { Some(places) } else { None }
}

/// Where the lower heads repeat, as in `Men Women Men Women`, each phrase above them covers one repetition.
fn repeated_group(
    phrase: &Phrase,
    line: &TextLine,
    columns: &[Extent],
    below: &[String],
) -> Option<Range<usize>> {
    let first = (1..below.len()).find(|&at| !below[at].is_empty() && below[at + 1..].contains(&below[at]))?;
    let starts: Vec<usize> = (first..below.len()).filter(|&at| below[at] == below[first]).collect();
    let length = starts[1] - starts[0];
    let group_of = |phrase: &Phrase| {
        let column = phrase.x.nearest(columns);
        starts
            .iter()
            .map(|&start| start..below.len().min(start + length))
            .rfind(|group| group.contains(&column))
    };
    let group = group_of(phrase)?;
    let sharing = line.phrases.iter().filter(|other| group_of(other).as_ref() == Some(&group)).count();
    let over_groups = line.phrases.iter().filter_map(group_of).count();
    if length > 1 && sharing == 1 && over_groups == starts.len() { Some(group) } else { None }
}
