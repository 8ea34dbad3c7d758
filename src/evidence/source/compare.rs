//! Whether a claim's figure and a source's are the same, whatever they are about.

use rust_decimal::Decimal;

use super::figure_match::DoubtReason;
use super::index::Source;
use super::place::{Place, PlaceKind};
use crate::evidence::figure::{Figure, Hedge, Measure, Unit, after, before, speaks_of_a_fall};
use crate::evidence::report::{Claim, ClaimFigure};
use crate::text::re;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FigureSimilarity {
    Same,
    /// The same only if the writer knows something that code does not.
    Perhaps(DoubtReason),
}

impl Source {
    pub(super) fn compare(
        &self,
        claim: &Claim,
        stated: &ClaimFigure,
        place: &Place,
    ) -> Option<FigureSimilarity> {
        // The second reading of `1.200` is for a writer who copies it, and not for one who writes 1.2.
        if !place.figure.is_likely && has_three_decimals(&place.figure) && !has_three_decimals(&stated.figure)
        {
            return None;
        }
        // Where both tables have a scale, the bare digits prove nothing.
        let skipped = usize::from(is_scaled(&stated.readings) && is_scaled(&place.readings));
        let (own, theirs) = (&stated.readings[..stated.readings.len() - skipped], &place.readings);
        let is_same = own.iter().any(|own| theirs.iter().any(|theirs| own.restates(theirs)))
            || self.is_same_share(stated, place);
        let text = self.text(place.entry, place.column);
        let measures = Measure::of(&stated.figure, &claim.words).zip(Measure::of(&place.figure, text));
        let other_measure = measures.filter(|(own, theirs)| own != theirs);
        if is_same {
            let has_its_sign =
                stated.is_operand || stated.figure.is_date() || self.has_its_sign(claim, stated, place);
            let hedges = [stated.figure.hedge, place.figure.hedge];
            return Some(if !has_its_sign {
                FigureSimilarity::Perhaps(DoubtReason::Sign)
            } else if other_measure.is_some() {
                FigureSimilarity::Perhaps(DoubtReason::Unit)
            } else if ignores_its_scale(stated, place) {
                FigureSimilarity::Perhaps(DoubtReason::Scale)
            } else if hedges.contains(&Hedge::Over) && hedges.contains(&Hedge::Under) {
                FigureSimilarity::Perhaps(DoubtReason::Rounding)
            } else {
                FigureSimilarity::Same
            });
        }
        let factor = other_measure.and_then(|(own, theirs)| Decimal::try_from(own.per(theirs)?).ok());
        if factor.is_some_and(|factor| stated.figure.covers(place.figure.value.saturating_mul(factor))) {
            return Some(FigureSimilarity::Perhaps(DoubtReason::Unit));
        }
        if stated.figure.is_date() || place.figure.is_date() {
            return None;
        }
        self.near_miss(stated, place, is_scaled(&place.readings)).map(FigureSimilarity::Perhaps)
    }

    /// 27% is 0.27, and in a table it is also a bare 27 that counts nothing else.
    fn is_same_share(&self, stated: &ClaimFigure, place: &Place) -> bool {
        let (own, theirs) = (&stated.figure, &place.figure);
        if own.unit == Unit::Plain && place.is_percent() {
            let is_fraction = own.value < Decimal::ONE && own.step <= Decimal::new(1, 1);
            let as_fraction = theirs.value / Decimal::ONE_HUNDRED;
            return (is_fraction
                && (own.value == as_fraction || (own.digits() > 1 && own.covers(as_fraction))))
                || (place.kind == PlaceKind::Value && stated.counts.is_none() && own.value == theirs.value);
        }
        let names_a_share = || {
            re!(r"(?i)rate|share|proportion|fraction|ratio|margin|yield|growth")
                .is_match(&self.words_at(place))
        };
        is_percent_of_fraction(stated, theirs) && names_a_share()
    }

    /// A minus on one side needs a minus, or a word for it, on the other.
    fn has_its_sign(&self, claim: &Claim, stated: &ClaimFigure, place: &Place) -> bool {
        let (text, span) = (self.text(place.entry, place.column), &place.figure.span);
        // Accounts put brackets around a loss, and around any amount that is taken away.
        let is_in_brackets = text[span.clone()].contains('(')
            || (before(text, span.start, 1) == "(" && after(text, span.end, 2).contains(')'));
        let about = claim.about_figure(stated);
        if stated.figure.is_negative {
            place.figure.is_negative || is_in_brackets || speaks_of_a_fall(&self.words_at(place))
        } else if is_in_brackets {
            let speaks_of_a_rise =
                re!(r"(?i)\b(?:rose|grew|increased|gained|(?:gain|surplus|increase) of|profit|net (?:income|earnings))\b")
                    .is_match(&about);
            place.kind == PlaceKind::Prose
                || stated.is_in_brackets
                || !speaks_of_a_rise
                || speaks_of_a_fall(&about)
        } else if place.figure.is_negative {
            stated.is_in_brackets || speaks_of_a_fall(&about)
        } else {
            // Where a table signs its losses and its changes, a figure without a sign is neither a loss nor a fall.
            let heads = if place.kind == PlaceKind::Value { self.words_at(place) } else { String::new() };
            let claims_a_loss = re!(r"(?i)\blos[st]\b").is_match(&about)
                && !re!(r"(?i)\b(?:income|profit|earnings|gain)").is_match(&about);
            let claims_a_fall = re!(r"(?i)\b(?:fell|dropped|declined|decreased)(?: by)? $").is_match(before(
                &claim.words,
                stated.figure.span.start,
                20,
            ));
            let is_a_gain = claims_a_loss && re!(r"(?i)\(loss(?:es)?\)").is_match(&heads);
            let is_a_rise =
                claims_a_fall && re!(r"(?i)change|growth").is_match(&heads) && !speaks_of_a_fall(&heads);
            !is_a_gain && !is_a_rise
        }
    }

    fn near_miss(&self, stated: &ClaimFigure, place: &Place, has_scale_note: bool) -> Option<DoubtReason> {
        let (own, theirs) = (&stated.figure, &place.figure);
        let units_fit = Figure { value: theirs.value, ..own.clone() }.restates(theirs);
        let is_bare_cell = place.kind != PlaceKind::Prose && theirs.unit == Unit::Plain;
        if !units_fit || (own.unit == Unit::Percent && is_bare_cell) {
            let has_same_digits = own.covers(theirs.value)
                && (is_bare_cell || own.unit == Unit::Plain)
                && stated.counts.is_none();
            let is_bare_percent = own.unit == Unit::Percent && is_bare_cell && own.covers(theirs.value);
            return (has_same_digits || is_bare_percent || is_percent_of_fraction(stated, theirs))
                .then_some(DoubtReason::Unit);
        }
        // The source may give its scale somewhere else, and the `m` of `5.68m` may be metres.
        let may_lack_its_scale = !has_scale_note
            && (is_bare_cell || self.scale_note.scale.is_some() || stated.has_letter_for_scale);
        let scaled = stated.readings.iter().find(|reading| reading.scale > Decimal::ONE);
        if may_lack_its_scale
            && theirs.scale == Decimal::ONE
            && let Some(scaled) = scaled
        {
            let mut scales = [1_000, 1_000_000, 1_000_000_000].into_iter().map(Decimal::from);
            let is_exact_enough =
                scaled.digits() > 1 || theirs.value.checked_mul(scaled.scale) == Some(scaled.value);
            if is_exact_enough && scales.any(|scale| scaled.covers(theirs.value.saturating_mul(scale))) {
                return Some(DoubtReason::Scale);
            }
        }
        // 4.812 and 4,812 differ only in how they are read.
        let thousand = Decimal::ONE_THOUSAND;
        let is_read_apart = |small: &Figure, large: &Figure| {
            has_three_decimals(small)
                && small.value >= Decimal::ONE
                && small.value.checked_mul(thousand) == Some(large.value)
        };
        if is_read_apart(own, theirs) || is_read_apart(theirs, own) {
            return Some(DoubtReason::Scale);
        }
        let distance = (own.value - theirs.value).abs();
        let is_rough = match own.hedge {
            Hedge::Over => theirs.value >= own.value && own.is_like(theirs),
            Hedge::Under => theirs.value <= own.value && own.is_like(theirs),
            Hedge::About => {
                distance <= own.coarse_step() / Decimal::TWO && distance <= own.value / Decimal::from(4)
            }
            _ => {
                own.coarse_step() > own.step
                    && own.value >= Decimal::ONE_HUNDRED
                    && distance <= (own.coarse_step() / Decimal::TWO).min(own.value / Decimal::TEN)
            }
        };
        is_rough.then_some(DoubtReason::Rounding)
    }
}

fn has_three_decimals(figure: &Figure) -> bool {
    figure.step == figure.scale / Decimal::ONE_THOUSAND
}

/// Whether a table's note gives these readings a scale that the figure does not print.
fn is_scaled(readings: &[Figure]) -> bool {
    readings.windows(2).any(|pair| pair[0].scale != pair[1].scale)
}

/// Whether the claim spells out a scale, and fits the cell only if its table's scale is left out.
fn ignores_its_scale(stated: &ClaimFigure, place: &Place) -> bool {
    let mut scaled = place.readings.iter().filter(|theirs| theirs.scale > Decimal::ONE);
    stated.figure.scale > Decimal::ONE
        && is_scaled(&place.readings)
        && !scaled.any(|theirs| stated.figure.restates(theirs))
}

fn is_percent_of_fraction(stated: &ClaimFigure, theirs: &Figure) -> bool {
    let is_fraction = theirs.unit == Unit::Plain && theirs.value < Decimal::ONE && !theirs.value.is_zero();
    is_fraction
        && stated
            .readings
            .iter()
            .any(|own| own.unit == Unit::Percent && own.covers(theirs.value * Decimal::ONE_HUNDRED))
}
