//! Finding, in a source as it is now, the place that an earlier check took a figure from.
//!
//! A cell is known by its heads, and a sentence by its words. Neither is known by its figures, which may have changed.

use super::index::{IndexEntry, Source};
use super::place::{Place, ReportedPlace};
use crate::evidence::figure::Figure;
use crate::evidence::receipt::Excerpt;
use crate::text::re;

/// How many of the entries that share most words with the old place are compared with it.
const CANDIDATES: usize = 200;
/// How many characters on each side of the figure must be alike.
const CONTEXT_CHARS: usize = 120;
const FEWEST_LETTERS: usize = 12;

pub struct SamePlace {
    pub place: ReportedPlace,
    pub excerpt: Excerpt,
    /// The figure that stands there now, with the unit and the scale of its table.
    pub readings: Vec<Figure>,
}

/// Compared field by field, the most telling first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    has_same_caption: bool,
    has_same_introduction: bool,
    is_unchanged: bool,
    keeps_its_date: bool,
    /// Numbers at the start of a line tend to name it.
    leading_numbers: usize,
    ends_alike: bool,
    equal_numbers: usize,
}

const NUMBER: &str = r"[-−+]?[0-9]+(?:[.,][0-9]+)*";

/// With each number but a year as `#`, and without the spaces by which columns are aligned.
fn shape(text: &str) -> Vec<char> {
    let masked = re!(NUMBER).replace_all(text, |number: &regex::Captures| {
        let year = re!(r"^[-−]?((?:19|20)\d\d)$").captures(&number[0]);
        year.map_or("#".to_owned(), |year| year[1].to_owned())
    });
    masked.chars().filter(|c| !c.is_whitespace() && *c != '…').collect()
}

/// Words that were added at the end of a sentence do not make it another, if it has enough of its own.
fn has_same_words(old: &Excerpt, new: &Excerpt) -> bool {
    let before =
        |excerpt: &Excerpt| Vec::from_iter(shape(&excerpt.before).into_iter().rev().take(CONTEXT_CHARS));
    let rest = shape(old.after.trim_end_matches(['.', '。']));
    let letters = before(old).iter().chain(&rest).filter(|c| c.is_alphabetic()).count();
    let is_extended = letters >= FEWEST_LETTERS && shape(&new.after).starts_with(&rest);
    let is_introduced_alike = old.under.is_empty() || shape(&old.under) == shape(&new.under);
    is_introduced_alike && before(old) == before(new) && (ends_alike(old, new) || is_extended)
}

fn ends_alike(old: &Excerpt, new: &Excerpt) -> bool {
    let after = |excerpt: &Excerpt| Vec::from_iter(shape(&excerpt.after).into_iter().take(CONTEXT_CHARS));
    after(old) == after(new)
}

/// Whether each of the numbers by which the claim names its subject, as in "Zone 1", is where it was.
fn keeps_labels(old: &Excerpt, new: &Excerpt, labels: &[&str]) -> bool {
    let [old, new] = [old, new].map(|it| format!("{} {} {} {}", it.under, it.before, it.figure, it.after));
    let mut pairs = re!(NUMBER).find_iter(&old).zip(re!(NUMBER).find_iter(&new));
    pairs.all(|(old, new)| old.as_str() == new.as_str() || !labels.contains(&old.as_str()))
}

/// All that an excerpt shows but its figure.
fn surroundings(excerpt: &Excerpt) -> String {
    let cells = excerpt.row.iter().enumerate().filter(|(column, _)| *column != excerpt.column);
    let cells: String = cells.map(|(_, [_, cell])| format!("{cell} ")).collect();
    format!("{cells}{} {}", excerpt.before, excerpt.after)
}

fn likeness(old: &Excerpt, new: &Excerpt, is_date: bool) -> Likeness {
    let [old_words, new_words] = [old, new].map(surroundings);
    let pairs = re!(NUMBER).find_iter(&old_words).zip(re!(NUMBER).find_iter(&new_words));
    let are_equal: Vec<bool> = pairs.map(|(old, new)| old.as_str() == new.as_str()).collect();
    Likeness {
        has_same_caption: shape(&old.caption) == shape(&new.caption),
        has_same_introduction: old.under == new.under,
        is_unchanged: old.figure == new.figure && old_words == new_words,
        keeps_its_date: is_date && old.figure == new.figure,
        leading_numbers: are_equal
            .iter()
            .take(re!(NUMBER).find_iter(&old.before).count())
            .take_while(|it| **it)
            .count(),
        ends_alike: ends_alike(old, new),
        equal_numbers: are_equal.iter().filter(|it| **it).count(),
    }
}

impl Source {
    /// `None` if no place is like the old one, or two are equally so. A position says nothing, since lines move.
    pub fn same_place(&self, old: &Excerpt, is_date: bool, labels: &[&str]) -> Option<SamePlace> {
        let mut found = Vec::new();
        let words = format!("{} {}", surroundings(old), old.figure);
        for (entry, _) in self.index.rank(&words, CANDIDATES) {
            for place in self.places_like(old, entry) {
                let reported = self.reported_place(&place);
                if let Some(excerpt) = self
                    .excerpt(&old.link, &reported)
                    .filter(|new| has_same_words(old, new) && keeps_labels(old, new, labels))
                {
                    let likeness = likeness(old, &excerpt, is_date);
                    found.push((likeness, SamePlace { place: reported, excerpt, readings: place.readings }));
                }
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let (likeness, best) = found.pop()?;
        let is_tied = found
            .iter()
            .any(|(other, rival)| *other == likeness && rival.excerpt.figure != best.excerpt.figure);
        (!is_tied).then_some(best)
    }

    /// The figures of a sentence, or those of a row's cell that has the same heads as the old one.
    fn places_like(&self, old: &Excerpt, entry: usize) -> Vec<Place> {
        match (&self.entries[entry], old.row.get(old.column)) {
            (IndexEntry::Sentence { .. } | IndexEntry::Caption { .. }, None) => self.places(entry, 0),
            (IndexEntry::Row { table, row }, Some([old_head, _])) => {
                let ((indexed, table), row) = (self.table(*table), *row as usize);
                let shown = |column| super::excerpts::cell_as_shown(table, &indexed.heads, row, column);
                let keys = (0..table.width()).filter(|column| indexed.heads.is_key[*column]).map(shown);
                let is_another_row = |key: &[String; 2]| {
                    old.row.iter().any(|[head, _]| *head == key[0]) && !old.row.contains(key)
                };
                if keys.into_iter().any(|key| is_another_row(&key)) {
                    return Vec::new();
                }
                let columns = (0..table.width()).filter(|column| shown(*column)[0] == *old_head);
                columns.flat_map(|column| self.places(entry, column)).collect()
            }
            _ => Vec::new(),
        }
    }
}
