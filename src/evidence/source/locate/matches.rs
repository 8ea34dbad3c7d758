//! The places in a source that hold a claim's figure, whatever they are about.

use super::locator::Locator;
use crate::evidence::figure::Figure;
use crate::evidence::source::compare::FigureSimilarity;
use crate::evidence::source::place::{Place, PlaceKind};
use crate::evidence::source::scope::{MAX_PINNED_SPOTS, Scope};
use crate::evidence::terms::best_of;

/// The most numbers of one size that are looked at, and the most of them that are weighed.
const MAX_NUMBERS: usize = 2_000;
const MAX_MATCHES: usize = 12;
/// What a number in a source may have to be multiplied by, as powers of ten.
const POWERS: [i32; 9] = [0, 3, 6, 9, 2, -2, -3, 4, 8];

impl Locator<'_> {
    /// The sentences and cells that hold a number of the figure's size times a power of ten.
    fn spots_of(&self, figure: &Figure, power: i32) -> Vec<(usize, usize)> {
        let ((low, high), numbers) = (figure.bounds(), &self.source.numbers);
        let [low, high] = [(low, 0.9999), (high, 1.0001)]
            .map(|(end, margin)| (end.as_f64() * margin / 10_f64.powi(power)) as f32);
        let within = numbers[numbers.partition_point(|number| number.value < low)..]
            .iter()
            .take_while(|number| number.value <= high);
        within.take(MAX_NUMBERS).map(|number| (number.entry as usize, number.column as usize)).collect()
    }

    /// The places that hold the figure or may do so, the closest to the subject first.
    pub(super) fn matches(&self, scope: Option<&Scope>) -> Vec<(Place, FigureSimilarity)> {
        let is_inside =
            |(entry, column): &(usize, usize)| scope.is_none_or(|scope| scope.holds(*entry, *column));
        let with_likeness = |place: Place| self.likeness(&place).map(|likeness| (place, likeness));
        let pinned = scope
            .iter()
            .flat_map(|scope| scope.spots(MAX_PINNED_SPOTS))
            .flat_map(|(entry, column)| self.source.places(entry, column));
        let near =
            self.nearby_figures.iter().filter(|place| is_inside(&(place.entry, place.column))).cloned();
        let mut found: Vec<(Place, FigureSimilarity)> =
            near.chain(pinned).filter_map(with_likeness).collect();
        let powers = if self.stated.figure.is_date() { &POWERS[..1] } else { &POWERS };
        for (index, reading) in self.stated.readings.iter().enumerate() {
            if self.stated.readings[..index].iter().any(|earlier| earlier.value == reading.value) {
                continue;
            }
            for power in powers {
                let spots: Vec<_> = self.spots_of(reading, *power).into_iter().filter(is_inside).collect();
                let scores = spots.iter().map(|(entry, column)| self.search.closeness(*entry, *column));
                // Only the figure as it is written is looked for to the end of the list.
                let ranked =
                    best_of(scores.enumerate(), if *power == 0 { MAX_NUMBERS } else { 2 * MAX_MATCHES });
                let places =
                    ranked.into_iter().flat_map(|(at, _)| self.source.places(spots[at].0, spots[at].1));
                found.extend(places.filter_map(with_likeness).take(MAX_MATCHES));
            }
        }
        found.retain(|(place, _)| self.has_its_other_half(place));
        found.sort_by_key(|(place, _)| (place.entry, place.column, place.figure.span.start));
        found.dedup_by(|a, b| {
            (a.0.entry, a.0.column, &a.0.figure.span, a.1) == (b.0.entry, b.0.column, &b.0.figure.span, b.1)
        });
        found.sort_by_cached_key(|(place, _)| {
            (
                std::cmp::Reverse((self.closeness(place) * 1e3) as u64),
                place.figure.value != self.stated.figure.value,
            )
        });
        found
    }

    /// The claim's other figures that the same sentence or cell holds right beside this place.
    pub(super) fn companions<'p>(
        &'p self,
        place: &'p Place,
        is_companion: impl Fn(&Figure) -> bool,
    ) -> impl Iterator<Item = bool> {
        let others = self
            .claim
            .figures
            .iter()
            .map(|other| &other.figure)
            .filter(move |other| other.span != self.stated.figure.span && is_companion(other));
        others.map(|other| {
            let beside = self.source.places(place.entry, place.column);
            beside.iter().any(|companion| {
                let distance = companion.figure.span.start.abs_diff(place.figure.span.start);
                other.restates(&companion.figure)
                    && distance > 0
                    && (companion.figure.goes_with(&place.figure) || distance <= 7)
            })
        })
    }

    /// The halves of 5–4 or 24/7 mean nothing apart.
    fn has_its_other_half(&self, place: &Place) -> bool {
        let end = self.stated.figure.span.end;
        let is_half = |other: &Figure| other.ends_pair && (end + 1..=end + 3).contains(&other.span.start);
        place.kind == PlaceKind::Value || self.companions(place, is_half).all(|is_there| is_there)
    }
}
