//! Rivals: the other figures in a source that the claim's words could be about.

use rust_decimal::Decimal;

use super::locator::Locator;
use crate::evidence::clauses::{counted, neighbours};
use crate::evidence::figure::{Figure, Unit};
use crate::evidence::source::compare::FigureSimilarity;
use crate::evidence::source::contrast::{Contrast, Labels, contrast, contrast_of_captions};
use crate::evidence::source::place::{Place, PlaceKind};

/// The share of a claim's distinctive words that a place must pass to be the one that the claim is about.
const ABOUT_THE_CLAIM: f64 = 0.5;

impl Locator<'_> {
    /// Whether another figure of the claim is this one.
    pub(super) fn is_stated(&self, place: &Place) -> bool {
        let mut own = self
            .claim
            .figures
            .iter()
            .filter(|other| other.heads == self.stated.heads)
            .flat_map(|other| &other.readings);
        own.any(|own| place.readings.iter().any(|theirs| own.restates(theirs)))
    }

    /// Where the claim's words lead to another of its figures as well as to a rival, they say nothing of this one.
    pub(super) fn is_taken_by_another_figure(&self, rival: &Place) -> bool {
        self.nearby_figures.iter().any(|other| {
            other.kind == rival.kind
                && self.is_rival(other)
                && self.is_stated(other)
                && self.closeness(other) >= self.closeness(rival)
        })
    }

    /// Whether the writer could have taken this other figure for the claim's.
    pub(super) fn is_rival(&self, place: &Place) -> bool {
        let own = &self.stated.readings;
        if self.stated.is_label {
            return self.has_same_neighbour(place) && self.likeness(place).is_none();
        }
        let is_like = |own: &Figure, theirs: &Figure| match place.kind {
            // A table's heads say what a cell is, whatever its size.
            PlaceKind::Value => {
                !theirs.is_date()
                    && !own.is_date()
                    && (own.unit == Unit::Percent) == (theirs.unit == Unit::Percent)
            }
            _ => own.is_like(theirs),
        };
        // A cell with no sign may be a percentage, unless it is far too large for one.
        let is_too_large =
            self.stated.figure.unit == Unit::Percent && place.figure.value >= Decimal::ONE_THOUSAND;
        let is_bare = place.kind == PlaceKind::Value
            && (place.figure.unit == Unit::Plain || self.stated.figure.unit == Unit::Plain)
            && !self.stated.figure.is_date()
            && !is_too_large;
        place.figure.is_likely
            && place.kind != PlaceKind::Head
            && (is_bare || own.iter().any(|own| place.readings.iter().any(|theirs| is_like(own, theirs))))
            && self.likeness(place) != Some(FigureSimilarity::Same)
    }

    pub(super) fn closest_rival(&self) -> Option<&Place> {
        let rank = |place: &Place| (self.closeness(place), self.has_same_neighbour(place));
        self.rivals().rev().max_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal))
    }

    fn rivals(&self) -> impl DoubleEndedIterator<Item = &Place> {
        self.nearby_figures.iter().filter(|place| self.is_rival(place) && !self.is_stated(place))
    }

    /// Whether the word before or after a figure is the same as in the claim, as "April" and "homes" may be.
    pub(super) fn has_same_neighbour(&self, place: &Place) -> bool {
        let own = neighbours(&self.claim.words, &self.stated.figure.span);
        let theirs = neighbours(self.source.text(place.entry, place.column), &place.figure.span);
        own.iter().zip(&theirs).any(|(own, theirs)| own.is_some() && own == theirs)
    }

    /// Another figure, near the subject, that stands next to the same word as the claim's does.
    pub(super) fn rival_in_its_place(&self) -> Option<&Place> {
        let is_near = |rival: &&Place| {
            self.closeness(rival) >= self.best_closeness * ABOUT_THE_CLAIM
                || Some(rival.entry) == self.source.dateline
        };
        self.rivals().filter(is_near).find(|rival| {
            self.has_same_neighbour(rival) && rival.figure.in_words == self.stated.figure.in_words
        })
    }

    /// For a claim of "April 2013", a date near the subject such as "April 2010".
    pub(super) fn place_in_another_year(&self) -> Option<&Place> {
        let figure = &self.stated.figure;
        let month = figure.month.filter(|_| figure.unit == Unit::Year)?;
        let others = self.rivals().filter(|rival| {
            rival.figure.month == Some(month)
                && self.closeness(rival) >= self.best_closeness * ABOUT_THE_CLAIM
        });
        others.max_by(|a, b| self.closeness(a).total_cmp(&self.closeness(b)))
    }

    pub(super) fn counts_the_same(&self, place: &Place) -> bool {
        self.stated.counts.is_some()
            && self.stated.counts
                == counted(self.source.text(place.entry, place.column), place.figure.span.end)
    }

    /// Whether a place has most of the claim's distinctive words.
    pub(super) fn is_about_the_claim(&self, place: &Place) -> bool {
        let labels = self.source.labels(place, false);
        self.subject.share(|term| labels.holds(term)) > ABOUT_THE_CLAIM || labels.is_named_by(self.subject)
    }

    /// The strongest case that another figure is the one that the claim's words name.
    pub(super) fn strongest_rival(
        &self,
        place: &Place,
        is_allowed: impl Fn(&Place) -> bool,
    ) -> Option<(Contrast, Place)> {
        let table = self.source.table_of(place.entry);
        let spots = match table {
            Some(_) => self.search.best_cells(Some((place.entry, place.column))),
            None => vec![(place.entry, 0)],
        };
        let neighbours: Vec<Place> =
            spots.into_iter().flat_map(|(entry, column)| self.source.places(entry, column)).collect();
        let own = self.source.labels(place, false);
        let mut strongest: Option<(Contrast, (f64, f64), &Place)> = None;
        for rival in neighbours.iter().chain(&self.nearby_figures) {
            let is_same_cell = table.is_some() && (rival.entry, rival.column) == (place.entry, place.column);
            let is_share = self.stated.figure.unit == Unit::Percent && place.is_percent();
            let is_comparable = rival.kind == place.kind
                && (place.kind != PlaceKind::Key || rival.column == place.column)
                && (!is_share || rival.is_percent())
                && !(self.stated.is_comparison && self.is_taken_by_another_figure(rival));
            if is_same_cell || !is_comparable || !is_allowed(rival) || !self.is_rival(rival) {
                continue;
            }
            // Two tables may well have a row of the same name, and then only their captions tell them apart.
            let found = if self.source.table_of(rival.entry) != table && own.is_named_by(self.subject) {
                contrast_of_captions(
                    self.subject,
                    self.stated.heads.is_some(),
                    &own,
                    &self.source.labels(rival, false),
                )
            } else {
                self.contrast(place, &own, rival)
            };
            // A row that holds the claim's year makes all its cells equally close, so the column decides.
            let closeness = (self.closeness(rival), self.search.column_fit(rival.entry, rival.column));
            if found > Contrast::None
                && strongest.is_none_or(|(its_contrast, its_closeness, _)| {
                    (found, closeness) > (its_contrast, its_closeness)
                })
            {
                strongest = Some((found, closeness, rival));
            }
        }
        strongest.map(|(found, _, rival)| (found, rival.clone()))
    }

    fn contrast(&self, place: &Place, own: &Labels, rival: &Place) -> Contrast {
        let in_clause = place.kind == PlaceKind::Prose && rival.entry == place.entry;
        let mut own = if in_clause { self.source.labels(place, true) } else { own.clone() };
        let mut theirs = self.source.labels(rival, in_clause);
        for term in self.source.unnamed_keys(place, rival, &self.subject.terms) {
            own.parts[0].remove(&term);
            theirs.parts[0].remove(&term);
        }
        let own = &own;
        if self.is_stated(rival) {
            // The claim has both figures, so the most that can be wrong is that they have changed places.
            let names_own_place = own.parts.iter().flatten().any(|term| {
                !theirs.holds(term)
                    && self.subject.terms.contains(term)
                    && !self.subject.clause.contains(term)
            });
            let is_swapped =
                names_own_place && contrast(&self.subject.narrowed(), own, &theirs) == Contrast::Clear;
            return if is_swapped { Contrast::Unsure } else { Contrast::None };
        }
        let found = contrast(self.subject, own, &theirs);
        // In "up from 5" the claim's words are those of another figure, and a sentence can be built in any way.
        let is_uncertain = self.stated.is_comparison
            || place.kind == PlaceKind::Key
            || self.stated.figure.is_date()
            || (in_clause && self.stated.heads.is_none());
        if is_uncertain && found == Contrast::Clear { Contrast::Unsure } else { found }
    }
}
