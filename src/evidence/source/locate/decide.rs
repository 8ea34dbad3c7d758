//! Choosing the result from the places that hold a figure, and from the rivals of each.

use rust_decimal::Decimal;

use super::fit::PlaceFit;
use super::locator::{BESIDE_A_RIVAL, Locator};
use crate::evidence::figure::Unit;
use crate::evidence::report::{Claim, ClaimFigure};
use crate::evidence::source::compare::FigureSimilarity;
use crate::evidence::source::contrast::Contrast;
use crate::evidence::source::figure_match::{DoubtReason, FigureMatch};
use crate::evidence::source::index::Source;
use crate::evidence::source::place::{Place, PlaceKind};
use crate::evidence::source::scope::{MAX_PINNED_SPOTS, Scope};
use crate::evidence::source::subject::Subject;
use crate::evidence::typed::Origin;

/// A shorter line may be a byline or a label, which holds for the text around it.
const WHOLE_SENTENCE_TERMS: usize = 8;

impl Source {
    /// With a `scope`, the answer is about that part alone, and `Absent` if the figure is not in it.
    pub fn locate(&self, claim: &Claim, stated: &ClaimFigure, scope: Option<&Scope>) -> FigureMatch {
        let subject = Subject::new(claim, stated);
        let locator = Locator::new(self, claim, stated, &subject);
        match scope {
            Some(scope) => locator.at_pin(scope),
            None => locator.anywhere(),
        }
    }
}

impl Locator<'_> {
    /// The answer for a place that holds the figure, and that nothing in the source speaks against.
    fn accepted(&self, place: &Place, likeness: FigureSimilarity) -> FigureMatch {
        let at = self.source.reported_place(place);
        let is_exempt = self.stated.figure.is_date() || self.stated.is_label;
        let origin =
            self.source.origins.as_ref().filter(|_| !is_exempt).map(|origins| origins.of(&place.figure));
        match (origin, likeness) {
            (Some(Origin::Typed), _) => FigureMatch::Typed(at),
            (_, FigureSimilarity::Perhaps(why)) => FigureMatch::Doubtful(at, why, None),
            (Some(Origin::Unknown), _) => FigureMatch::Doubtful(at, DoubtReason::InScript, None),
            (Some(Origin::Computed) | None, FigureSimilarity::Same) => FigureMatch::Found(at),
        }
    }

    /// The writer has said where, so nearness is not asked. A cell's heads still count.
    fn at_pin(&self, scope: &Scope) -> FigureMatch {
        let mut matches = self.matches(Some(scope));
        matches.sort_by_key(|(_, likeness)| *likeness != FigureSimilarity::Same);
        let mut objection = None;
        for (place, likeness) in &matches {
            let is_inside = |rival: &Place| scope.holds(rival.entry, rival.column);
            match self.strongest_rival(place, |rival| place.kind == PlaceKind::Value || is_inside(rival)) {
                Some((Contrast::Clear, rival)) => {
                    let (at, other) = (self.source.reported_place(place), self.source.reported_place(&rival));
                    let is_certain = is_inside(&rival) && *likeness == FigureSimilarity::Same;
                    objection.get_or_insert(if is_certain {
                        FigureMatch::Contradicted(other, Some(at))
                    } else {
                        FigureMatch::Doubtful(at, DoubtReason::Rival, Some(other))
                    });
                }
                _ => return self.accepted(place, *likeness),
            }
        }
        objection.unwrap_or_else(|| {
            let pinned = scope
                .spots(MAX_PINNED_SPOTS)
                .into_iter()
                .flat_map(|(entry, column)| self.source.places(entry, column));
            FigureMatch::Absent(
                pinned
                    .into_iter()
                    .find(|place| self.is_rival(place))
                    .map(|place| self.source.reported_place(&place)),
            )
        })
    }

    fn anywhere(&self) -> FigureMatch {
        let reported_place = |place: &Place| self.source.reported_place(place);
        // In case no place holds, keep the closest one for each way of falling short. `PlaceFit` explains them.
        let mut near_miss = None;
        let mut rivalled = None;
        let mut beaten = None;
        let mut unnamed = None;
        let mut far = None;
        for (place, likeness) in self.matches(None) {
            match (self.fit_of(&place), likeness) {
                (PlaceFit::Holds, FigureSimilarity::Same) => return self.accepted(&place, likeness),
                (PlaceFit::Holds, FigureSimilarity::Perhaps(_))
                    if self.closeness(&place) >= self.best_closeness * BESIDE_A_RIVAL =>
                {
                    near_miss = near_miss.or(Some((place, likeness)));
                }
                (PlaceFit::Unnamed, FigureSimilarity::Perhaps(DoubtReason::Scale)) => {
                    unnamed = unnamed.or(Some(place))
                }
                // A near miss counts only at the very place that the claim is about.
                (_, FigureSimilarity::Perhaps(why)) if why != DoubtReason::Sign => {}
                (PlaceFit::Rivalled(rival), _) => rivalled = rivalled.or(Some((place, rival))),
                (PlaceFit::Beaten(rival), _) => beaten = beaten.or(Some((place, rival))),
                (PlaceFit::Unnamed, _) => unnamed = unnamed.or(Some(place)),
                (PlaceFit::Far | PlaceFit::Holds, _) => far = far.or(Some(place)),
            }
        }
        let rival = self.closest_rival();
        let is_clear_rival = |rival: &&Place| {
            self.is_about_the_claim(rival)
                && !self.is_taken_by_another_figure(rival)
                && (self.stated.figure.unit != Unit::Percent || rival.is_percent())
                && !self.stated.is_comparison
                && !self.stated.is_operand
        };
        if let Some((place, likeness)) = near_miss
            && beaten.as_ref().is_none_or(|(_, rival)| self.closeness(rival) <= self.closeness(&place))
        {
            return self.accepted(&place, likeness);
        }
        // A weaker place of the figure does not make up for the best one being plainly about something else.
        if let Some((place, rival)) = &beaten
            && rivalled.as_ref().is_none_or(|(other, _)| {
                place.kind == PlaceKind::Value && self.closeness(other) < self.closeness(place)
            })
        {
            return FigureMatch::Contradicted(reported_place(rival), Some(reported_place(place)));
        }
        if let (None, Some(place)) = (&rivalled, &unnamed) {
            return self.doubtful(place, DoubtReason::OtherCell, None);
        }
        match (rivalled, far, rival.filter(is_clear_rival)) {
            (Some((place, rival)), ..) => self.doubtful(&place, DoubtReason::Rival, Some(&rival)),
            (None, Some(place), Some(rival))
                if rival.kind == PlaceKind::Value || self.is_quoted_closely(rival) =>
            {
                FigureMatch::Contradicted(reported_place(rival), Some(reported_place(&place)))
            }
            (None, Some(place), _) => match rival.filter(|rival| self.is_by_chance(&place, rival)) {
                Some(rival) => FigureMatch::Contradicted(reported_place(rival), Some(reported_place(&place))),
                None => self.doubtful(&place, DoubtReason::Far, rival),
            },
            (None, None, plain) => match (self.implying_entry(rival), plain) {
                (Some(entry), _) => {
                    FigureMatch::Doubtful(self.source.reported_entry(entry), DoubtReason::Implied, None)
                }
                (None, Some(rival)) => FigureMatch::Contradicted(reported_place(rival), None),
                (None, None) => FigureMatch::Absent(rival.map(reported_place)),
            },
        }
    }

    fn doubtful(&self, place: &Place, why: DoubtReason, rival: Option<&Place>) -> FigureMatch {
        match self.accepted(place, FigureSimilarity::Perhaps(why)) {
            FigureMatch::Doubtful(at, why, _) => {
                FigureMatch::Doubtful(at, why, rival.map(|rival| self.source.reported_place(rival)))
            }
            typed => typed,
        }
    }

    /// Whether a year or a small number stands only in a whole sentence on another matter, while the sentence that
    /// is most about the claim has its own.
    fn is_by_chance(&self, place: &Place, rival: &Place) -> bool {
        let is_whole_sentence = self.source.index.length(place.entry) >= WHOLE_SENTENCE_TERMS;
        !self.stated.figure.is_distinctive()
            && !self.stated.figure.in_words
            && is_whole_sentence
            && self.closeness(rival) >= self.best_closeness * BESIDE_A_RIVAL
    }

    /// Whether a rival's sentence is the claim in nearly the same words.
    fn is_quoted_closely(&self, rival: &Place) -> bool {
        let labels = self.source.labels(rival, false);
        self.subject.share(|term| labels.holds(term)) >= BESIDE_A_RIVAL || self.counts_the_same(rival)
    }

    /// The sentence from which a reader might work out a figure that is not written in the source.
    fn implying_entry(&self, rival: Option<&Place>) -> Option<usize> {
        let (figure, sentences) = (&self.stated.figure, self.search.best_sentences());
        let first = sentences.first().copied().or(self.nearby_figures.first().map(|place| place.entry));
        if figure.unit == Unit::Year && self.source.is_undated_table() {
            return first;
        } else if figure.is_date() {
            return sentences.into_iter().find(|entry| self.source.implies_date(*entry, figure));
        } else if rival.is_some_and(|rival| self.counts_the_same(rival)) {
            return None;
        }
        let is_small_count = figure.in_words && figure.unit == Unit::Plain && figure.value <= Decimal::TEN;
        first.filter(|_| is_small_count)
    }
}
