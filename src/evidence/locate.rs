//! Whether a figure stands in a source near what its claim is about.

use std::collections::BTreeSet;

use rust_decimal::Decimal;

use super::claims::{Claim, Stated};
use super::figures::{self, Figure, Unit};
use super::passages;
use super::source::{Subject, Text};
use crate::text::re;

/// The share of the best match on the page that the words around a figure must reach.
const NEAR_ENOUGH: f64 = 0.25;
/// Likewise of the match around a rival figure. Years and small numbers turn up anywhere by chance, so they
/// must do as well as any rival.
const BESIDE_A_RIVAL: f64 = 0.75;
/// The weight of a claim's words that are not next to the figure.
const FARTHER_WORDS: f64 = 0.5;
/// A page this short is about one thing.
const SHORT_PAGE: usize = 1_000;
const TITLE_UNITS: usize = 3;
const PAIR_BYTES: usize = 7;
/// The most places that are weighed for one figure.
const MAX_PLACES: usize = 500;

/// One claim's view of one source.
pub struct Locator<'a> {
    source: &'a Text,
    claim: &'a Claim,
    terms: BTreeSet<String>,
    /// The units that are most about the claim, each with those of its figures that the claim does not state.
    about: Vec<(usize, Vec<Figure>)>,
}

impl<'a> Locator<'a> {
    pub fn new(source: &'a Text, claim: &'a Claim) -> Self {
        let rivals = |unit: usize| {
            let mut found = figures::stated(&source.text[source.units[unit].clone()]);
            found.retain(|other| {
                !claim.figures.iter().flat_map(Stated::readings).any(|own| own.restates(other))
            });
            (unit, found)
        };
        let about = source.index.rank(&claim.about, 8).into_iter().map(|(unit, _)| rivals(unit)).collect();
        Self { source, claim, terms: passages::terms(&claim.about).into_iter().collect(), about }
    }

    /// The unit that holds the figure.
    pub fn find(&self, stated: &Stated) -> Option<usize> {
        stated.readings().find_map(|figure| self.find_reading(figure, stated))
    }

    fn unit(&self, place: &Figure) -> usize {
        self.source.unit_at(place.span.start)
    }

    fn words(&self, unit: usize) -> &str {
        &self.source.text[self.source.units[unit].clone()]
    }

    fn places<'s>(&'s self, figure: &'s Figure) -> impl Iterator<Item = &'s Figure> {
        let ((low, high), all) = (figure.bounds(), &self.source.figures);
        let same = all[all.partition_point(|found| found.value < low)..]
            .iter()
            .take_while(move |found| found.value <= high);
        same.take(MAX_PLACES).filter(move |found| {
            (figure.restates(found) || self.is_bare_percent(figure, found))
                && self.has_its_sign(figure, found)
        })
    }

    /// In a table, the percent sign may stand once, in the head.
    fn is_bare_percent(&self, figure: &Figure, found: &Figure) -> bool {
        let has_sign =
            |unit| re!(r"(?i)(?:^|[^\d\s])\s*%|per ?cent|pct|share|rate").is_match(self.words(unit));
        figure.unit == Unit::Percent
            && found.unit == Unit::Plain
            && re!(r#"[|:,]\s*"?$"#).is_match(figures::before(&self.source.text, found.span.start, 4))
            && (has_sign(self.unit(found)) || has_sign(self.source.heads[self.unit(found)][1]))
    }

    /// A minus on one side needs a minus, or a word for it, on the other.
    fn has_its_sign(&self, figure: &Figure, found: &Figure) -> bool {
        let lowers = re!(
            r"(?i)\b(?:fall|fell|drop|declin|los[set]|down|negative|minus|decreas|reduc|lower|deficit|cut|below|less|fewer|shr[aiu]nk|contract|sav)|\(\$?\d"
        );
        match (figure.is_negative, found.is_negative) {
            (true, false) => lowers.is_match(self.words(self.unit(found))),
            (false, true) => lowers.is_match(&self.claim.about),
            _ => true,
        }
    }

    fn subject(&self, stated: &Stated) -> Subject<'a> {
        let (own, beside) = (passages::terms(&stated.text), passages::terms(&stated.beside));
        let weigh = |term: &String| {
            let (rarity, holders) = self.source.index.holders(term)?;
            Some((if beside.contains(term) { rarity } else { rarity * FARTHER_WORDS }, holders))
        };
        Subject(self.terms.iter().filter(|term| !own.contains(term)).filter_map(weigh).collect())
    }

    fn find_reading(&self, figure: &Figure, stated: &Stated) -> Option<usize> {
        let others = || self.claim.figures.iter().map(|other| &other.figure);
        // The halves of 5–4 or 24/7 mean nothing apart.
        let half = others().find(|other| {
            other.ends_pair && (1..=3).contains(&other.span.start.wrapping_sub(figure.span.end))
        });
        let is_beside = |place: &Figure, other: &Figure| {
            other.span != place.span && other.span.start.abs_diff(place.span.start) <= PAIR_BYTES
        };
        let places: Vec<&Figure> = self
            .places(figure)
            .filter(|place| half.is_none_or(|half| self.places(half).any(|other| is_beside(place, other))))
            .collect();
        places.first()?;

        // A whole date, a month with its year and a span of years do not turn up by chance.
        let mates: Vec<&Figure> =
            others().filter(|other| other.goes_with(figure)).flat_map(|mate| self.places(mate)).collect();
        let is_whole = |place: &&&Figure| {
            mates.iter().any(|mate| mate.goes_with(place))
                || (figure.month.is_some() && figure.month == place.month)
        };
        if let Some(place) = places.iter().filter(|_| figure.is_date()).find(is_whole) {
            return Some(self.unit(place));
        }

        let subject = self.subject(stated);
        let closeness = |unit: usize| self.source.closeness(&subject, unit);
        let most = |rivals_only: bool| {
            let units = self
                .about
                .iter()
                .filter(|(_, found)| !rivals_only || found.iter().any(|other| other.is_like(figure)));
            units.map(|(unit, _)| closeness(*unit)).fold(0.0, f64::max)
        };
        let (best, rival) = (most(false), most(true));
        let is_common = figure.is_date()
            || (figure.unit == Unit::Plain && figure.digits() <= 2 && figure.value < Decimal::ONE_HUNDRED);
        let holds = |(place, here): &(&Figure, f64)| {
            let is_near = *here >= best * NEAR_ENOUGH
                || (self.source.text.len() < SHORT_PAGE && (*here > 0.0 || rival == 0.0));
            let counts_the_same = stated.counts.is_some()
                && stated.counts == passages::counted(&self.source.text, place.span.end);
            // A page's title and its own date hold for all that it reports.
            let is_general = self.unit(place) < TITLE_UNITS
                || (figure.is_date() && Some(self.unit(place)) == self.source.dateline);
            (is_near && (*here >= rival * if is_common { 1.0 } else { BESIDE_A_RIVAL } || counts_the_same))
                || (is_common && is_general && self.source.text.len() >= SHORT_PAGE)
        };
        let weighed = places.into_iter().rev().map(|place| (place, closeness(self.unit(place))));
        weighed.filter(holds).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| self.unit(place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(page: &str, claim: &str) -> bool {
        let (text, claims) =
            (Text::new("", page), super::super::claims::Claims::read(&format!("- {claim} [s](u)")).claims);
        claims[0].figures.iter().all(|stated| Locator::new(&text, &claims[0]).find(stated).is_some())
    }

    #[test]
    fn the_same_digits_far_away_are_no_support() {
        let filler = "The committee met and the minutes were approved.\n\n".repeat(40);
        let page = format!(
            "Posted 3 May 2021\n\n{filler}Lead was found in 27% of paint samples.\n\n{filler}Canteen prices rose 19% in 2018."
        );
        assert!(finds(&page, "In 2021, 27% of paint samples held lead."));
        assert!(!finds(&page, "19% of paint samples held lead."));
        assert!(!finds(&page, "In 2018, paint samples held lead."));
    }

    #[test]
    fn a_tables_head_lends_its_unit_and_scale() {
        let page = "Ward | Share (%) | Cost, in thousands\nHarbour | 43.9 | 1,250";
        assert!(finds(page, "Harbour has 44% and costs $1.25 million."));
        assert!(!finds("Ward | Homes\nHarbour | 44", "Harbour has 44%."));
    }

    #[test]
    fn other_ways_of_writing_a_figure_are_found_and_its_opposite_is_not() {
        let found = [
            ("It has 4,812 workers.", "It has more than 4,500 workers."),
            ("year: 2023; unemployment_rate: 0.042", "Unemployment was 4.2%."),
            ("A stamp is 30¢.", "A stamp is $0.30."),
            ("Rates rose 25 basis points.", "Rates rose 0.25 percentage points."),
            ("One in four children has it.", "25% of children have it."),
            ("It is 100 miles long.", "As of March 2025 it is 100 miles (161 km) long."),
            ("Risk 0·61-0·83", "The risk is 0.61–0.83."),
            ("Margin fell 5%.", "The margin changed by -5%."),
        ];
        for (page, claim) in found {
            assert!(finds(page, claim), "{claim}");
        }
        assert!(
            !finds("Margin was 5%.", "Margin was -5%.")
                && !finds("They won 5-4, with 2 goals late.", "They won 5–2.")
        );
    }
}
