//! Finds a page's columns of text, so that each is read on its own and none is taken for a table's column.

use std::ops::Range;

use super::figures::{is_body_figure, is_missing_value};
use super::lines::{self, Phrase, TextLine};
use super::rules::Rules;
use super::words::{Extent, Word};

/// At how many places across the page a gutter is looked for.
const PLACES: u32 = 150;
/// How many lines of running text must stand beside a gutter.
const LEAST_PROSE_LINES: usize = 3;
/// A line of running text fills this share of its column.
const FULL_LINE: f64 = 0.8;
const MOST_HEAD_LINES: usize = 8;
/// In ems, from baseline to baseline.
const BLANK_LINE: f64 = 1.8;
/// Limits the time that a page of scattered text takes.
const MOST_NESTED_SPLITS: u32 = 6;

/// An empty strip between two columns.
struct Gutter {
    x: f64,
    lines: Range<usize>,
}

/// The lines of each part of the page, in reading order.
pub fn regions(words: Vec<Word>, rules: &Rules) -> Vec<Vec<TextLine>> {
    split(words, rules, MOST_NESTED_SPLITS)
}

fn split(words: Vec<Word>, rules: &Rules, splits_left: u32) -> Vec<Vec<TextLine>> {
    let lines = lines::from_words(words, rules);
    let gutter = if splits_left > 0 { longest_gutter(&lines) } else { None };
    let Some(gutter) = gutter else { return vec![lines] };
    let words_of = |lines: &[TextLine]| lines.iter().flat_map(TextLine::words).cloned().collect::<Vec<_>>();
    let (left, right) =
        words_of(&lines[gutter.lines.clone()]).into_iter().partition(|word| word.x.start < gutter.x);
    let parts = [words_of(&lines[..gutter.lines.start]), left, right, words_of(&lines[gutter.lines.end..])];
    parts.into_iter().flat_map(|words| split(words, rules, splits_left - 1)).collect()
}

fn longest_gutter(lines: &[TextLine]) -> Option<Gutter> {
    let page = lines.iter().map(|line| line.x).reduce(Extent::union)?;
    let mut longest: Option<Gutter> = None;
    for place in 1..PLACES {
        let x = page.start + page.length() * f64::from(place) / f64::from(PLACES);
        let mut start = 0;
        for run in lines.split(|line| crosses(line, x)) {
            let length = if start + run.len() < lines.len() { length_without_head(run) } else { run.len() };
            let is_longer = longest.as_ref().is_none_or(|gutter| length > gutter.lines.len());
            if is_longer && parts_columns(&run[..length], x) {
                longest = Some(Gutter { x, lines: start..start + length });
            }
            start += run.len() + 1;
        }
    }
    longest
}

/// The title and head of a wide table below the columns may leave the gutter free. They follow a blank line.
fn length_without_head(lines: &[TextLine]) -> usize {
    let may_be_head =
        |line: &&TextLine| !line.has_amount() && !line.phrases.iter().any(|phrase| is_running(line, phrase));
    let first = lines.len() - lines.iter().rev().take(MOST_HEAD_LINES).take_while(may_be_head).count();
    let follows_blank = |&index: &usize| lines[index].distance_from(&lines[index - 1]) > BLANK_LINE;
    (first.max(1)..lines.len()).find(follows_blank).unwrap_or(lines.len())
}

/// The phrases that start before `x`, and the others.
fn sides(line: &TextLine, x: f64) -> (&[Phrase], &[Phrase]) {
    line.phrases.split_at(line.phrases.partition_point(|phrase| phrase.x.start < x))
}

/// A table is nearly always drawn row by row, and a page column by column. So a line also crosses a gap if the
/// words on either side were drawn one after the other, unless both look like running text.
fn crosses(line: &TextLine, x: f64) -> bool {
    let (left, right) = sides(line, x);
    let Some(before) = left.last() else { return false };
    let Some(after) = right.first() else { return before.x.end > x };
    let drawn_across = before.words.last().is_some_and(|word| word.order + 1 == after.words[0].order);
    before.x.end > x || drawn_across && !(line.is_long(before) && line.is_long(after))
}

fn parts_columns(lines: &[TextLine], x: f64) -> bool {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for line in lines {
        let (before, after) = sides(line, x);
        left.extend(before.last().map(|phrase| (line, phrase)));
        right.extend(after.first().map(|phrase| (line, phrase)));
    }
    // Values just right of the gap belong to the labels on its left, however long those are.
    let values = right
        .iter()
        .filter(|(_, phrase)| is_body_figure(&phrase.text) || is_missing_value(&phrase.text))
        .count();
    !left.is_empty() && values * 2 < right.len() && (is_prose(&left) || is_prose(&right))
}

/// Whether the phrase is long and starts in the middle of a sentence.
fn is_running(line: &TextLine, phrase: &Phrase) -> bool {
    line.is_long(phrase) && phrase.text.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase())
}

fn is_prose(side: &[(&TextLine, &Phrase)]) -> bool {
    let widest = side.iter().map(|(_, phrase)| phrase.x.length()).fold(0.0, f64::max);
    let full = side.iter().filter(|(_, phrase)| phrase.x.length() > FULL_LINE * widest);
    full.filter(|(line, phrase)| is_running(line, phrase)).count() >= LEAST_PROSE_LINES
}
