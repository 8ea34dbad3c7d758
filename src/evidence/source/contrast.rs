//! Whether a claim's words fit another figure better than the one that it states.
//!
//! This is the one test for a figure in the wrong place, be that a cell, a line or a sentence. It looks only at
//! the words in which the labels of the two places differ.

use super::subject::{Subject, is_filler, is_year};
use crate::evidence::terms::Terms;

/// The terms that say what a figure is.
#[derive(Debug, Clone)]
pub struct Labels {
    /// For a cell its row head, its group of rows and its column head. For prose, one part: the sentence.
    pub parts: Vec<Terms>,
    /// Those of the caption and the heading above.
    pub around: Terms,
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Contrast {
    /// The claim's words fit its own figure at least as well.
    None,
    Unsure,
    /// The claim names the other place.
    Clear,
}

impl Labels {
    pub fn holds(&self, term: &String) -> bool {
        self.around.contains(term) || self.parts.iter().any(|part| part.contains(term))
    }

    /// The terms of each part that `other` lacks. A caption that both stand under tells neither from the other.
    fn apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Vec<&'a String>> {
        let has = |term: &String| {
            other.parts.iter().any(|part| part.contains(term))
                || (other.around.contains(term) && !self.around.contains(term))
        };
        self.parts.iter().map(move |part| part.iter().filter(|term| !has(term)).collect())
    }

    /// Whether the subject has most words of the row head, and one of the column head.
    pub fn is_named_by(&self, subject: &Subject) -> bool {
        let named = |part: &Terms| part.intersection(&subject.terms).count();
        match &self.parts[..] {
            [row, _, column] => 2 * named(row) > row.len() && (named(column) > 0 || column.is_empty()),
            _ => false,
        }
    }
}

/// For cells of two tables that have the same heads, whether the claim names the other one's caption. A
/// sentence shares words with a caption by chance, so unless it `is_a_cell` only a year or the like counts.
pub fn contrast_of_captions(subject: &Subject, is_a_cell: bool, own: &Labels, rival: &Labels) -> Contrast {
    let named = |these: &Labels, those: &Labels| {
        let is_distinctive = |term: &&String| {
            !those.holds(term)
                && !is_filler(term)
                && (is_a_cell || term.contains(|c: char| c.is_ascii_digit()))
        };
        these.around.intersection(&subject.terms).filter(is_distinctive).count()
    };
    let fits_better = own.parts == rival.parts && named(rival, own) > 0 && named(own, rival) == 0;
    if fits_better { Contrast::Unsure } else { Contrast::None }
}

/// How the subject fits `rival`, against `own`, the place of the figure that the claim states.
pub fn contrast(subject: &Subject, own: &Labels, rival: &Labels) -> Contrast {
    let is_named = |term: &&String| subject.terms.contains(*term);
    let (only_rival, only_own): (Vec<_>, Vec<_>) =
        (rival.apart_from(own).collect(), own.apart_from(rival).collect());
    let telling = |parts: &[Vec<&'_ String>]| -> Vec<String> {
        parts.iter().flatten().copied().filter(is_named).filter(|term| !is_filler(term)).cloned().collect()
    };
    let (gained, lost) = (telling(&only_rival), telling(&only_own));
    let is_cell = own.parts.len() > 1 && rival.parts.len() > 1;
    let unnamed =
        |part: &Vec<&String>| part.iter().filter(|term| !is_named(term) && !is_filler(term)).count();

    if gained.is_empty() {
        // "Total assets" names that row, and not the one of "Total current assets".
        let is_narrower = |(own, rival): (&Terms, &Terms)| {
            !rival.is_empty()
                && rival.is_subset(&subject.terms)
                && own
                    .difference(rival)
                    .any(|term| is_year(term) || (term.contains(char::is_alphabetic) && !is_filler(term)))
        };
        let is_shadowed = is_cell
            && lost.is_empty()
            && only_rival.iter().all(Vec::is_empty)
            && own.parts.iter().zip(&rival.parts).any(is_narrower);
        // Words that say nothing in a sentence can be a whole head, as "As reported" is.
        let has_a_plain_head = is_cell
            && lost.is_empty()
            && rival.parts.iter().zip(&only_rival).any(|(head, differing)| {
                differing.iter().any(|term| *term != "percent") && head.is_subset(&subject.terms)
            });
        return if is_shadowed || has_a_plain_head { Contrast::Unsure } else { Contrast::None };
    }
    // A claim may name two places, and then either can be the one that it gives the figure of.
    let names_own_too = !lost.is_empty()
        && only_own.iter().filter(|part| part.iter().any(is_named)).all(|part| unnamed(part) == 0);
    if names_own_too || lost.len() > gained.len() {
        return Contrast::None;
    }
    let gaining = || only_rival.iter().filter(|part| part.iter().any(|term| gained.contains(term)));
    let is_fully_named = gaining().all(|part| unnamed(part) == 0);
    if lost.len() == gained.len() && !is_fully_named {
        return Contrast::None;
    }
    let has_other_year =
        gained.iter().any(|term| is_year(term)) && only_own.iter().flatten().any(|term| is_year(term));
    let is_mostly_named = gaining().any(|part| unnamed(part) < part.iter().copied().filter(is_named).count());
    let is_unqualified =
        gained.iter().any(|term| !subject.qualifies(term, |other| rival.holds(other) || own.holds(other)));
    // A row without a label is most often a total, and could be the total of anything.
    let has_a_label = only_own.iter().any(|part| !part.is_empty()) || (is_cell && !own.parts[0].is_empty());
    let is_clear = if lost.is_empty() && is_cell {
        has_other_year || (is_mostly_named && is_unqualified && has_a_label)
    } else {
        (lost.is_empty() || is_cell) && is_fully_named && is_unqualified && has_a_label
    };
    // In a sentence with several measurements, the words must be this one's. The 2 of "Scope 2" is no measurement.
    let is_only_measurement = subject.other_figures.iter().all(|term| own.holds(term) || rival.holds(term));
    if is_clear && (is_only_measurement || gained.iter().any(|term| subject.clause.contains(term))) {
        Contrast::Clear
    } else if is_cell || (lost.is_empty() && has_other_year) {
        Contrast::Unsure
    } else {
        Contrast::None
    }
}
