//! The words of a sentence that go with one of its figures.

use std::ops::Range;

use super::figure::{Figure, after, before};
use super::terms::terms;
use crate::text::re;

/// The part of a sentence that is about `figure`, and not about the figures before and after it.
pub fn clause_of(sentence: &str, all: &[Figure], figure: &Figure) -> Range<usize> {
    if sentence.contains("respectively") {
        return 0..sentence.len();
    }
    let strong = re!(r"[;|；]|\b(?:while|whereas|but|versus|vs|against|compared|than)\b");
    let weak = re!(r"[,，、(]|\b(?:and|to|from|und|et|y)\b");
    let cut = |start: usize, end: usize| {
        let gap = sentence.get(start..end)?;
        Some(start + strong.find(gap).or_else(|| weak.find(gap))?.start())
    };
    let others = || all.iter().filter(|other| !other.is_date() && !other.goes_with(figure));
    let previous = others().rfind(|other| other.span.end <= figure.span.start).map(|other| other.span.end);
    let next = others().map(|other| other.span.start).find(|start| *start >= figure.span.end);
    let start = previous.map_or(0, |previous| cut(previous, figure.span.start).unwrap_or(previous));
    // In `a=1 b=2` nothing stands between the figures but the second one's label.
    let is_labelled = |next: usize| sentence[..next].trim_end_matches([' ', '-', '+']).ends_with([':', '=']);
    let end = next.map_or(sentence.len(), |next| {
        cut(figure.span.end, next).unwrap_or(if is_labelled(next) { figure.span.end } else { next })
    });
    start..end
}

/// The stems of the words right before and right after a figure, where those carry meaning.
pub fn neighbours(text: &str, span: &Range<usize>) -> [Option<String>; 2] {
    let previous = re!(r"[\pL\d]+[.,]?[ -]$").find(before(text, span.start, 30));
    let next = re!(r"^(?:st|nd|rd|th)?[ -]([\pL\d]+)")
        .captures(after(text, span.end, 30))
        .and_then(|found| found.get(1));
    [previous, next].map(|word| terms(word?.as_str()).pop())
}

/// The stem of the word that follows a figure at once, which is what it counts.
pub fn counted(text: &str, end: usize) -> Option<String> {
    let word = re!(r"^[ -]\pL{3,}").find(&text[end..])?.as_str();
    terms(word).pop().filter(|stem| !matches!(stem.as_str(), "under" | "over" | "dure" | "per"))
}
