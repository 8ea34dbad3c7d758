//! Whether one place that holds the figure is the place that the claim is about.

use super::locator::{BESIDE_A_RIVAL, Locator};
use crate::evidence::source::contrast::Contrast;
use crate::evidence::source::place::{Place, PlaceKind};
use crate::evidence::source::subject::{is_filler, is_year};

/// The share of the best match in the source that the words around a figure must reach.
const NEAR_ENOUGH: f64 = 0.25;
/// A page this short is about one thing.
const SHORT_PAGE: usize = 1_000;
/// No year is larger than this.
const LARGEST_COMMON: u16 = 2_200;
const TITLE_ENTRIES: usize = 3;

pub enum PlaceFit {
    /// Nothing in the source speaks against it.
    Holds,
    /// It stands away from the claim's words.
    Far,
    /// It is a cell whose row the claim does not name, or whose year is not the claim's.
    Unnamed,
    /// The claim's words may fit this other place better.
    Rivalled(Place),
    /// The claim's words plainly name this other place.
    Beaten(Place),
}

impl Locator<'_> {
    fn is_another_cell(&self, place: &Place) -> bool {
        if place.kind != PlaceKind::Value || self.stated.is_operand || self.stated.is_label {
            return false;
        }
        let (name, named) = (self.source.row_name(place), &self.subject.terms);
        let labels = self.source.labels(place, false);
        let is_word = |term: &&String| term.contains(char::is_alphabetic) && !is_filler(term);
        let names_the_row =
            labels.parts[..2].iter().flatten().filter(is_word).any(|term| named.contains(term));
        let is_other_row = !name.is_empty() && !names_the_row && !name.contains("total");
        let mut years = named.iter().filter(|term| is_year(term));
        let is_other_year = !years.clone().any(|year| labels.parts.iter().any(|part| part.contains(year)))
            && labels.parts[2].iter().any(|term| is_year(term))
            && years.any(|year| self.source.heads_a_column(year, place));
        is_other_row || (is_other_year && !self.stated.is_comparison)
    }

    pub(super) fn fit_of(&self, place: &Place) -> PlaceFit {
        let figure = &self.stated.figure;
        let is_common = !figure.is_distinctive();
        let is_short = self.source.prose_bytes < SHORT_PAGE;
        // A whole date, a month with its year and a span of years do not turn up by chance. A page's title and
        // its own date hold for all that it reports.
        let is_whole_date = figure.is_date()
            && (self.companions(place, |other| other.goes_with(figure)).any(|is_there| is_there)
                || (figure.month.is_some() && figure.month == place.figure.month));
        let is_general = !is_short
            && figure.is_date()
            && (place.entry < TITLE_ENTRIES || Some(place.entry) == self.source.dateline);
        let has_same_neighbour = self.has_same_neighbour(place);
        let is_a_head =
            place.kind == PlaceKind::Head && (figure.is_date() || self.stated.is_label || has_same_neighbour);
        if is_whole_date || is_a_head {
            return PlaceFit::Holds;
        }
        if place.kind == PlaceKind::Prose
            && let Some(rival) = self.place_in_another_year()
        {
            return if self.closeness(place) < self.closeness(rival) {
                PlaceFit::Beaten(rival.clone())
            } else {
                PlaceFit::Rivalled(rival.clone())
            };
        }
        // A year or a small number turns up anywhere by chance, so it yields to one that stands as the claim's does.
        if is_common
            && figure.value < LARGEST_COMMON.into()
            && !has_same_neighbour
            && place.kind == PlaceKind::Prose
            && let Some(rival) = self.rival_in_its_place()
        {
            let is_apart = self.closeness(place) <= self.closeness(rival) && !is_general;
            return if is_apart {
                PlaceFit::Beaten(rival.clone())
            } else {
                PlaceFit::Rivalled(rival.clone())
            };
        }
        let named_cell = self
            .closest_rival()
            .filter(|rival| rival.kind == PlaceKind::Value && self.is_about_the_claim(rival));
        let is_other_label = named_cell.is_some_and(|cell| match place.kind {
            PlaceKind::Head => {
                (cell.column, self.source.table_of(cell.entry))
                    != (place.column, self.source.table_of(place.entry))
            }
            PlaceKind::Key => cell.entry != place.entry,
            PlaceKind::Prose | PlaceKind::Value => false,
        });
        if is_general || (is_common && !is_short && place.entry < TITLE_ENTRIES && named_cell.is_none()) {
            return PlaceFit::Holds;
        } else if is_other_label && is_common && !has_same_neighbour && !self.stated.is_label {
            return PlaceFit::Far;
        }
        match self.strongest_rival(place, |_| true) {
            Some((Contrast::Clear, rival)) => return PlaceFit::Beaten(rival),
            Some((_, rival)) => return PlaceFit::Rivalled(rival),
            None if self.is_another_cell(place) => return PlaceFit::Unnamed,
            None => {}
        }
        let here = self.closeness(place);
        let rival = self.closest_rival();
        let is_named_cell =
            place.kind != PlaceKind::Prose && self.source.labels(place, false).is_named_by(self.subject);
        let is_near =
            here >= self.best_closeness * NEAR_ENOUGH || (is_short && (here > 0.0 || rival.is_none()));
        let is_in_same_table = |rival: &Place| {
            place.kind != PlaceKind::Prose
                && self.source.table_of(rival.entry) == self.source.table_of(place.entry)
        };
        match rival {
            _ if is_named_cell => PlaceFit::Holds,
            _ if !is_near => PlaceFit::Far,
            Some(rival)
                if here < self.closeness(rival) * BESIDE_A_RIVAL
                    && !self.counts_the_same(place)
                    && !is_in_same_table(rival) =>
            {
                PlaceFit::Rivalled(rival.clone())
            }
            _ => PlaceFit::Holds,
        }
    }
}
