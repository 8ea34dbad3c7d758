//! Joins glyphs into words, in the order in which they are drawn.

use std::collections::HashSet;

use super::super::cells::mark_superscript;
use super::draw::Glyph;
use super::garbage::UNKNOWN;

/// In ems. TeX's thin space, as in `1,\,200`, is just below it.
pub const WORD_GAP: f64 = 0.18;
/// In ems. Tight lines have spaces this narrow, so between letters it parts words.
const NARROW_GAP: f64 = 0.12;
/// How far a glyph may start before the end of the one before it, in ems. Accents and kerning do.
const MOST_OVERLAP: f64 = 0.8;
/// A superscript or subscript is this far from the baseline, in ems.
pub const SCRIPT_SHIFT: std::ops::Range<f64> = 0.15..0.65;
/// A shorter row of dots or dashes is an ellipsis or marks a missing value.
const SHORTEST_LEADER: usize = 4;
/// In ems. A space may stand before a footnote mark.
pub const SUPERSCRIPT_GAP: f64 = 0.4;

/// An extent from left to right, or from top to bottom.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Extent {
    pub start: f64,
    pub end: f64,
}

impl Extent {
    pub fn length(self) -> f64 {
        self.end - self.start
    }

    pub fn centre(self) -> f64 {
        self.start.midpoint(self.end)
    }

    pub fn contains(self, at: f64) -> bool {
        self.start <= at && at <= self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn union(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The index of the span that it overlaps most, or else is closest to.
    pub fn nearest(self, spans: &[Extent]) -> usize {
        let gap = |index: usize| spans[index].start.max(self.start) - spans[index].end.min(self.end);
        (0..spans.len()).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(0)
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { start: self.start - margin, end: self.end + margin }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub text: String,
    pub x: Extent,
    pub baseline: f64,
    pub size: f64,
    /// Its place in the order of drawing.
    pub order: usize,
    /// If set, this is no word: it keeps the place of that ruled table among the words around it.
    pub table: Option<usize>,
}

impl Word {
    /// The height of the middle of its letters.
    pub fn middle(&self) -> f64 {
        self.baseline - self.size / 3.0
    }
}

pub fn from_glyphs(glyphs: &[Glyph]) -> Vec<Word> {
    let glyphs = without_leaders(without_overprints(glyphs));
    let mut rest = &glyphs[..];
    let mut words = Vec::new();
    while !rest.is_empty() {
        let (word, length) = first_word(rest);
        if word.text.chars().any(|c| c != UNKNOWN && c != ' ') {
            words.push(Word { order: words.len(), ..word });
        }
        rest = &rest[length..];
    }
    words
}

/// The word that the glyphs start with, and how many of them it takes. A superscript belongs to the word before it.
fn first_word(glyphs: &[&Glyph]) -> (Word, usize) {
    let first = glyphs[0];
    let (baseline, size) = (first.origin.y, first.size);
    let mut word = Word { text: first.text.clone(), x: extent(first), baseline, size, ..Word::default() };
    let mut superscript = String::new();
    let mut length = 1;
    if first.text == " " {
        return (word, length);
    }
    for (index, glyph) in glyphs.iter().enumerate().skip(1).filter(|(_, glyph)| glyph.text != " ") {
        if is_superscript(&word, glyph) {
            superscript.push_str(&glyph.text);
        } else if superscript.is_empty() && continues(&word, glyphs[length - 1], glyph, index > length) {
            word.text.push_str(&glyph.text);
        } else {
            break;
        }
        word.x = word.x.union(extent(glyph));
        length = index + 1;
    }
    if !superscript.is_empty() {
        let start = word.text.len();
        word.text.push_str(&superscript);
        // It is not yet known whether the word is in a table. If it may be, a raised digit is rarely a power.
        mark_superscript(&mut word.text, start, true);
    }
    (word, length)
}

fn extent(glyph: &Glyph) -> Extent {
    Extent { start: glyph.origin.x, end: glyph.origin.x + glyph.width }
}

fn is_superscript(word: &Word, glyph: &Glyph) -> bool {
    let gap = (glyph.origin.x - word.x.end) / word.size;
    let rise = (word.baseline - glyph.origin.y) / word.size;
    let widest_gap = if glyph.size < word.size { SUPERSCRIPT_GAP } else { NARROW_GAP };
    SCRIPT_SHIFT.contains(&rise) && glyph.size <= word.size && (-MOST_OVERLAP..widest_gap).contains(&gap)
}

/// `spaced` says whether a space was drawn before the glyph.
fn continues(word: &Word, previous: &Glyph, glyph: &Glyph, spaced: bool) -> bool {
    let em = word.size.max(glyph.size);
    let gap = (glyph.origin.x - word.x.end) / em;
    let shift = (glyph.origin.y - previous.origin.y).abs() / em;
    let after_number = word.text.trim_end_matches(['.', ',']).ends_with(|c: char| c.is_ascii_digit());
    let widest_gap = if spaced {
        // Some programs draw a space and then step back over it.
        NARROW_GAP / 3.0
    } else if after_number || word.text.ends_with('.') {
        WORD_GAP
    } else {
        NARROW_GAP
    };
    // A subscript is part of its word, as in `PM10`, but never one more digit of a figure.
    let starts_subscript = SCRIPT_SHIFT.contains(&shift) && glyph.size < word.size && !after_number;
    (shift < SCRIPT_SHIFT.start || starts_subscript) && (-MOST_OVERLAP..widest_gap).contains(&gap)
}

/// Some programs make bold text by drawing it again, slightly moved.
fn without_overprints(glyphs: &[Glyph]) -> Vec<&Glyph> {
    const STEPS_PER_EM: f64 = 16.0;
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for glyph in glyphs {
        let step = |at: f64| (at / glyph.size * STEPS_PER_EM) as i32 as i64;
        let (x, y) = (step(glyph.origin.x), step(glyph.origin.y));
        let shape = (glyph.text.as_str(), glyph.size.to_bits());
        let near = |x| (y - 1..=y + 1).any(|y| seen.contains(&(x, y, shape)));
        if !(x - 1..=x + 1).any(near) {
            seen.insert((x, y, shape));
            kept.push(glyph);
        }
    }
    kept
}

/// Drops the dots that lead from a label to its figure, and rules that are typed as dashes.
fn without_leaders(glyphs: Vec<&Glyph>) -> Vec<&Glyph> {
    let mut kept = Vec::new();
    let mut rest = &glyphs[..];
    while let Some(first) = rest.first() {
        let length = leader_length(rest);
        if length == 0 {
            kept.push(*first);
        }
        rest = &rest[length.max(1)..];
    }
    kept
}

/// How many of the first glyphs form a leader: one mark, repeated at an even pitch.
fn leader_length(glyphs: &[&Glyph]) -> usize {
    let first = glyphs[0];
    if ![".", "·", "…", "_", "-", "=", "\u{fffd}"].contains(&first.text.as_str()) {
        return 0;
    }
    let marks = glyphs.iter().enumerate().filter(|(_, glyph)| glyph.text != " ").skip(1);
    let (mut length, mut count, mut pitch) = (1, 1, first.size);
    for (index, glyph) in marks {
        let step = glyph.origin.distance(glyphs[length - 1].origin);
        // A longer step leads to another cell, or to the point of a figure such as `.5`.
        if glyph.text != first.text || step > pitch + first.size * NARROW_GAP {
            break;
        }
        length = index + 1;
        count += 1;
        pitch = step;
    }
    if count >= SHORTEST_LEADER { length } else { 0 }
}
