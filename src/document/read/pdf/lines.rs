//! Sorts words into lines, and parts each line into phrases at its wide gaps.

use super::super::cells::mark_superscript;
use super::figures::{closes_figure, is_body_figure, is_east_asian, is_figure, is_value, opens_figure};
use super::rules::Rules;
use super::words::{Extent, SCRIPT_SHIFT, SUPERSCRIPT_GAP, WORD_GAP, Word};

/// In ems. It is wider than a space of a typewriter font.
const PHRASE_GAP: f64 = 0.7;
/// In ems. It is wider than a space between thousands.
const FIGURE_GAP: f64 = 0.42;
/// In ems.
const TYPEWRITER_SPACE: std::ops::Range<f64> = 0.59..0.61;
/// The largest size of a footnote mark, as a share of the size of its line.
const SMALL_PRINT: f64 = 0.85;
/// How far the baselines of the words of one line may differ, in ems.
const BASELINE_SPREAD: f64 = 0.45;
/// In ems. A phrase this long may be a line of running text.
const LONG_PHRASE: f64 = 10.0;

/// Words that stand close together: the text of a cell, or a line of running text.
#[derive(Debug, Clone)]
pub struct Phrase {
    pub text: String,
    pub x: Extent,
    pub words: Vec<Word>,
}

#[derive(Debug, Clone)]
pub struct TextLine {
    /// From left to right, and never empty.
    pub phrases: Vec<Phrase>,
    pub x: Extent,
    pub baseline: f64,
    pub size: f64,
}

impl TextLine {
    pub fn text(&self) -> String {
        self.phrases.iter().map(|phrase| phrase.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn middle(&self) -> f64 {
        self.baseline - self.size / 3.0
    }

    /// From the baseline of the line above, in ems.
    pub fn distance_from(&self, above: &TextLine) -> f64 {
        (self.baseline - above.baseline) / self.size.max(above.size)
    }

    pub fn is_long(&self, phrase: &Phrase) -> bool {
        phrase.x.length() > LONG_PHRASE * self.size
    }

    /// Whether it looks like a row of a table's body.
    pub fn has_amount(&self) -> bool {
        self.phrases[1..].iter().any(|phrase| is_body_figure(&phrase.text))
    }

    /// Whether it has words where `row` has amounts, and few amounts itself. A head may hold one, such as `(1,000)`.
    pub fn is_head_over(&self, row: &TextLine) -> bool {
        let cells = &self.phrases[1..];
        let is_over_amount = |cell: &Phrase| {
            row.phrases.iter().any(|other| other.x.overlaps(cell.x) && is_body_figure(&other.text))
        };
        let words = cells.iter().filter(|cell| !is_value(&cell.text) && is_over_amount(cell)).count();
        words > 1 && words >= cells.iter().filter(|cell| is_body_figure(&cell.text)).count()
    }

    /// Parts the phrases that run over several columns only because the columns stand close together.
    pub fn split_at(&self, columns: &[Extent]) -> TextLine {
        let is_one_cell = |left: &Word, right: &Word| {
            let gap = (right.x.start - left.x.end) / self.size;
            gap < FIGURE_GAP
                || TYPEWRITER_SPACE.contains(&gap)
                || left.x.nearest(columns) == right.x.nearest(columns)
        };
        let mut phrases = Vec::new();
        for phrase in &self.phrases {
            if opens_figure(&phrase.words[0].text) || phrase.words.chunk_by(is_one_cell).count() == 1 {
                phrases.push(phrase.clone());
            } else {
                let parts = phrase.words.chunk_by(is_one_cell);
                phrases.extend(parts.flat_map(|words| line(words.to_vec(), &Rules::default()).phrases));
            }
        }
        TextLine { phrases, ..*self }
    }

    /// The ruled table whose place this line keeps.
    pub fn table(&self) -> Option<usize> {
        self.phrases[0].words[0].table
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.phrases.iter().flat_map(|phrase| &phrase.words)
    }
}

/// From top to bottom.
pub fn from_words(words: Vec<Word>, rules: &Rules) -> Vec<TextLine> {
    let (tables, mut words): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word.table.is_some());
    words.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut groups: Vec<Vec<Word>> = Vec::new();
    let (mut baseline, mut size) = (f64::NEG_INFINITY, 0.0);
    for word in words {
        // A large initial letter must not draw in the lines beside it.
        let em = word.size.max(size).min(2.0 * word.size.min(size));
        let same_line = word.baseline - baseline < BASELINE_SPREAD * em;
        if !same_line || word.size > size {
            baseline = word.baseline;
            size = word.size;
        }
        match groups.last_mut() {
            Some(group) if same_line => group.push(word),
            _ => groups.push(vec![word]),
        }
    }
    groups.extend(tables.into_iter().map(|table| vec![table]));
    let mut lines: Vec<TextLine> = groups.into_iter().map(|group| line(group, rules)).collect();
    lines.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    lines
}

fn line(mut words: Vec<Word>, rules: &Rules) -> TextLine {
    words.sort_by(|a, b| a.size.total_cmp(&b.size));
    let Word { baseline, size, mut x, .. } = words[words.len() / 2];
    words.sort_by(|a, b| a.x.start.total_cmp(&b.x.start));
    let mut phrases: Vec<Phrase> = Vec::new();
    let full_size: Vec<Extent> = words.iter().filter(|word| word.size >= size).map(|word| word.x).collect();
    for word in words {
        x = x.union(word.x);
        // A footnote mark that stands before its figure, or is drawn later, is a word of its own.
        let is_mark = word.size < SMALL_PRINT * size
            && SCRIPT_SHIFT.contains(&((baseline - word.baseline) / size))
            && full_size.iter().any(|x| x.widened(SUPERSCRIPT_GAP * size).overlaps(word.x));
        let mut text = word.text.clone();
        if is_mark {
            mark_superscript(&mut text, 0, true);
        }

        if let Some(phrase) = phrases.last_mut()
            && let Some(joint) = joint(phrase, &word, rules)
        {
            phrase.text.push_str(joint);
            phrase.text.push_str(&text);
            phrase.x = phrase.x.union(word.x);
            phrase.words.push(word);
        } else {
            phrases.push(Phrase { text, x: word.x, words: vec![word] });
        }
    }
    TextLine { phrases, x, baseline, size }
}

/// What goes between a phrase and the next word, or `None` if the word starts another phrase.
fn joint(phrase: &Phrase, word: &Word, rules: &Rules) -> Option<&'static str> {
    let last = phrase.words.last()?;
    let gap = (word.x.start - phrase.x.end) / word.size.max(last.size);
    let closes = closes_figure(&word.text) && is_value(&phrase.text) && gap < PHRASE_GAP;
    if closes || opens_figure(&phrase.text) && is_value(&word.text) {
        return Some("");
    }
    if rules.has_vertical(Extent { start: last.x.end, end: word.x.start }.widened(0.5), word.middle()) {
        return None;
    }

    let between_figures = is_figure(&last.text) && !last.text.ends_with(',') && is_figure(&word.text);
    let starts_next_cell = is_value(&phrase.text) && opens_figure(&word.text);
    if starts_next_cell || gap > if between_figures { FIGURE_GAP } else { PHRASE_GAP } {
        return None;
    }
    // The parts of a word are not always drawn one after the other.
    let would_join_digits = last.text.ends_with(|c: char| c.is_ascii_digit()) && word.order == last.order + 1;
    let is_level = (word.baseline - last.baseline).abs() < WORD_GAP / 2.0 * word.size;
    let is_punctuation = word.text.chars().all(|c| ".,;:)".contains(c));
    let same_word = gap.abs() < WORD_GAP / 2.0
        && (is_punctuation || is_level && !would_join_digits && !last.text.ends_with(']'));
    let needs_no_space = last.text.ends_with(is_east_asian) && word.text.starts_with(is_east_asian);
    Some(if same_word || needs_no_space { "" } else { " " })
}

/// Adds the next line of wrapped text.
pub fn append_wrapped(text: &mut String, next: &str) {
    let stem = text.strip_suffix(['-', '‐']).unwrap_or_default();
    if stem.ends_with(char::is_alphabetic) && next.starts_with(char::is_lowercase) {
        text.pop();
    } else if !(text.is_empty()
        || next.is_empty()
        || stem.ends_with(char::is_alphanumeric)
        || text.ends_with(is_east_asian) && next.starts_with(is_east_asian))
    {
        text.push(' ');
    }
    text.push_str(next);
}
