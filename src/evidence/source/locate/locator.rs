//! What is known while one figure is looked for in one source.

use crate::evidence::report::{Claim, ClaimFigure};
use crate::evidence::source::compare::FigureSimilarity;
use crate::evidence::source::index::Source;
use crate::evidence::source::place::Place;
use crate::evidence::source::subject::{Subject, SubjectSearch};

/// The share of the match around a rival figure that the words around the claim's figure must reach.
pub const BESIDE_A_RIVAL: f64 = 0.75;

pub struct Locator<'a> {
    pub source: &'a Source,
    pub claim: &'a Claim,
    pub stated: &'a ClaimFigure,
    pub subject: &'a Subject,
    pub search: SubjectSearch<'a>,
    /// The figures of the sentences and cells that are most about the subject.
    pub nearby_figures: Vec<Place>,
    /// The closeness of the best of those sentences and cells.
    pub best_closeness: f64,
}

impl<'a> Locator<'a> {
    pub fn new(source: &'a Source, claim: &'a Claim, stated: &'a ClaimFigure, subject: &'a Subject) -> Self {
        let search = SubjectSearch::new(source, subject);
        let mut spots = search.best_cells(None);
        spots.extend(search.best_sentences().into_iter().map(|entry| (entry, 0)));
        let best_closeness =
            spots.iter().map(|(entry, column)| search.closeness(*entry, *column)).fold(0.0, f64::max);
        spots.extend(
            source
                .dateline
                .map(|entry| (entry, 0))
                .filter(|spot| stated.figure.is_date() && !spots.contains(spot)),
        );
        let nearby_figures =
            spots.into_iter().flat_map(|(entry, column)| source.places(entry, column)).collect();
        Self { source, claim, stated, subject, search, nearby_figures, best_closeness }
    }

    /// How much of the claim's words stands around a place.
    pub fn closeness(&self, place: &Place) -> f64 {
        self.search.closeness(place.entry, place.column)
    }

    /// Whether a place holds the claim's figure, or may do so.
    pub fn likeness(&self, place: &Place) -> Option<FigureSimilarity> {
        self.source.compare(self.claim, self.stated, place)
    }
}
