//! Deciding the answer on one figure in one source.
//!
//! `matches` lists the places that hold the figure, `rivals` the other figures that the claim could be about, and
//! `standing` weighs one place against those.

mod matches;
mod rivals;
mod standing;

use rust_decimal::Decimal;

use super::Source;
use super::answer::{FigureMatch, Why};
use super::compare::Likeness;
use super::contrast::Contrast;
use super::place::{Place, PlaceKind};
use super::scope::{MAX_PINNED_SPOTS, Scope};
use super::subject::{Search, Subject};
use crate::evidence::figure::Unit;
use crate::evidence::report::{Claim, ClaimFigure};
use crate::evidence::typed::Origin;
use standing::Standing;

/// The share of the match around a rival figure that the words around the claim's figure must reach.
const BESIDE_A_RIVAL: f64 = 0.75;
/// A shorter line may be a byline or a label, which holds for the text around it.
const WHOLE_SENTENCE_TERMS: usize = 8;

struct Locator<'a> {
    source: &'a Source,
    claim: &'a Claim,
    stated: &'a ClaimFigure,
    subject: &'a Subject,
    search: Search<'a>,
    /// The figures of the sentences and cells that are most about the subject.
    about: Vec<Place>,
    /// The closeness of the best of those sentences and cells.
    best: f64,
}

impl Source {
    /// With a `scope`, the answer is about that part alone, and `Absent` if the figure is not in it.
    pub fn locate(&self, claim: &Claim, stated: &ClaimFigure, scope: Option<&Scope>) -> FigureMatch {
        let subject = Subject::new(claim, stated);
        let search = Search::new(self, &subject);
        let mut spots = search.best_cells(None);
        spots.extend(search.best_sentences().into_iter().map(|entry| (entry, 0)));
        let best = spots.iter().map(|(entry, column)| search.closeness(*entry, *column)).fold(0.0, f64::max);
        spots.extend(
            self.dateline
                .map(|entry| (entry, 0))
                .filter(|spot| stated.figure.is_date() && !spots.contains(spot)),
        );
        let about = spots.into_iter().flat_map(|(entry, column)| self.places(entry, column)).collect();
        let locator = Locator { source: self, claim, stated, subject: &subject, search, about, best };
        match scope {
            Some(scope) => locator.at_pin(scope),
            None => locator.anywhere(),
        }
    }
}

impl Locator<'_> {
    fn closeness(&self, place: &Place) -> f64 {
        self.search.closeness(place.entry, place.column)
    }

    fn likeness(&self, place: &Place) -> Option<Likeness> {
        self.source.compare(self.claim, self.stated, place)
    }

    /// The answer for a place that holds the figure, and that nothing in the source speaks against.
    fn accepted(&self, place: &Place, likeness: Likeness) -> FigureMatch {
        let at = self.source.sighting(place);
        let is_exempt = self.stated.figure.is_date() || self.stated.is_label;
        let origin =
            self.source.origins.as_ref().filter(|_| !is_exempt).map(|origins| origins.of(&place.figure));
        match (origin, likeness) {
            (Some(Origin::Typed), _) => FigureMatch::Typed(at),
            (_, Likeness::Perhaps(why)) => FigureMatch::Doubtful(at, why, None),
            (Some(Origin::Unknown), _) => FigureMatch::Doubtful(at, Why::InScript, None),
            (Some(Origin::Computed) | None, Likeness::Same) => FigureMatch::Found(at),
        }
    }

    /// The writer has said where, so nearness is not asked. A cell's heads still count.
    fn at_pin(&self, scope: &Scope) -> FigureMatch {
        let mut matches = self.matches(Some(scope));
        matches.sort_by_key(|(_, likeness)| *likeness != Likeness::Same);
        let mut objection = None;
        for (place, likeness) in &matches {
            let is_inside = |rival: &Place| scope.holds(rival.entry, rival.column);
            match self.strongest_rival(place, |rival| place.kind == PlaceKind::Value || is_inside(rival)) {
                Some((Contrast::Plain, rival)) => {
                    let (at, other) = (self.source.sighting(place), self.source.sighting(&rival));
                    let is_certain = is_inside(&rival) && *likeness == Likeness::Same;
                    objection.get_or_insert(if is_certain {
                        FigureMatch::Contradicted(other, Some(at))
                    } else {
                        FigureMatch::Doubtful(at, Why::Rival, Some(other))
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
                    .map(|place| self.source.sighting(&place)),
            )
        })
    }

    fn anywhere(&self) -> FigureMatch {
        let sighting = |place: &Place| self.source.sighting(place);
        // The closest place of each kind, in case none of them holds.
        let (mut perhaps, mut rivalled, mut beaten, mut unnamed, mut far) = (None, None, None, None, None);
        for (place, likeness) in self.matches(None) {
            match (self.standing(&place), likeness) {
                (Standing::Holds, Likeness::Same) => return self.accepted(&place, likeness),
                (Standing::Holds, Likeness::Perhaps(_))
                    if self.closeness(&place) >= self.best * BESIDE_A_RIVAL =>
                {
                    perhaps = perhaps.or(Some((place, likeness)));
                }
                (Standing::Unnamed, Likeness::Perhaps(Why::Scale)) => unnamed = unnamed.or(Some(place)),
                // A near miss counts only at the very place that the claim is about.
                (_, Likeness::Perhaps(why)) if why != Why::Sign => {}
                (Standing::Rivalled(rival), _) => rivalled = rivalled.or(Some((place, rival))),
                (Standing::Beaten(rival), _) => beaten = beaten.or(Some((place, rival))),
                (Standing::Unnamed, _) => unnamed = unnamed.or(Some(place)),
                (Standing::Far | Standing::Holds, _) => far = far.or(Some(place)),
            }
        }
        let rival = self.closest_rival();
        let is_plain = |rival: &&Place| {
            self.is_about_it(rival)
                && !self.is_taken(rival)
                && (self.stated.figure.unit != Unit::Percent || rival.is_percent())
                && !self.stated.is_comparison
                && !self.stated.is_operand
        };
        if let Some((place, likeness)) = perhaps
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
            return FigureMatch::Contradicted(sighting(rival), Some(sighting(place)));
        }
        if let (None, Some(place)) = (&rivalled, &unnamed) {
            return self.doubtful(place, Why::OtherCell, None);
        }
        match (rivalled, far, rival.filter(is_plain)) {
            (Some((place, rival)), ..) => self.doubtful(&place, Why::Rival, Some(&rival)),
            (None, Some(place), Some(rival))
                if rival.kind == PlaceKind::Value || self.is_quoted_closely(rival) =>
            {
                FigureMatch::Contradicted(sighting(rival), Some(sighting(&place)))
            }
            (None, Some(place), _) => match rival.filter(|rival| self.is_by_chance(&place, rival)) {
                Some(rival) => FigureMatch::Contradicted(sighting(rival), Some(sighting(&place))),
                None => self.doubtful(&place, Why::Far, rival),
            },
            (None, None, plain) => match (self.implied(rival), plain) {
                (Some(entry), _) => {
                    FigureMatch::Doubtful(self.source.sighting_of_entry(entry), Why::Implied, None)
                }
                (None, Some(rival)) => FigureMatch::Contradicted(sighting(rival), None),
                (None, None) => FigureMatch::Absent(rival.map(sighting)),
            },
        }
    }

    fn doubtful(&self, place: &Place, why: Why, rival: Option<&Place>) -> FigureMatch {
        match self.accepted(place, Likeness::Perhaps(why)) {
            FigureMatch::Doubtful(at, why, _) => {
                FigureMatch::Doubtful(at, why, rival.map(|rival| self.source.sighting(rival)))
            }
            typed => typed,
        }
    }

    /// Whether a year or a small number stands only in a whole sentence on another matter, while the sentence that
    /// is most about the claim has its own.
    fn is_by_chance(&self, place: &Place, rival: &Place) -> bool {
        let is_whole_sentence = self.source.index.length(place.entry) >= WHOLE_SENTENCE_TERMS;
        !self.stated.figure.is_telling()
            && !self.stated.figure.in_words
            && is_whole_sentence
            && self.closeness(rival) >= self.best * BESIDE_A_RIVAL
    }

    /// Whether a rival's sentence is the claim in nearly the same words.
    fn is_quoted_closely(&self, rival: &Place) -> bool {
        let labels = self.source.labels(rival, false);
        self.subject.share(|term| labels.holds(term)) >= BESIDE_A_RIVAL || self.counts_the_same(rival)
    }

    /// The sentence from which a reader might work out a figure that is not written in the source.
    fn implied(&self, rival: Option<&Place>) -> Option<usize> {
        let (figure, sentences) = (&self.stated.figure, self.search.best_sentences());
        let first = sentences.first().copied().or(self.about.first().map(|place| place.entry));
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
