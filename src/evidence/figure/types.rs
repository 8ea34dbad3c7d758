//! One figure, and the true values that it may stand for.

use std::ops::Range;

use rust_decimal::Decimal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Plain,
    Percent,
    /// With the currency's code. `$` alone is any dollar, and starts the code of each.
    Money(&'static str),
    Year,
    /// A day of this month.
    Day(u8),
}

/// What a word such as "about" or "over" says of a figure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hedge {
    None,
    About,
    Over,
    Under,
    /// A decade or a part of one: from so many years after the figure, to so many.
    YearsAfter(u8, u8),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    /// With its currency, scale and percent sign.
    pub span: Range<usize>,
    /// Without its sign: "fell 3%" and "-3%" are one figure.
    pub value: Decimal,
    pub is_negative: bool,
    /// The worth of its last printed digit.
    pub step: Decimal,
    pub unit: Unit,
    pub hedge: Hedge,
    pub in_words: bool,
    /// Whether it closes a range that the figure before it opens.
    pub ends_range: bool,
    /// Whether it closes a result or a ratio, such as 5–4 or 24/7.
    pub ends_pair: bool,
    /// The month that a year is written with.
    pub month: Option<u8>,
    /// False for a second reading, which only a source is given the benefit of.
    pub is_likely: bool,
    /// 1,000,000 for `1.2 million`.
    pub scale: Decimal,
}

/// Up to `bytes` of the text that ends at `at`.
pub fn before(text: &str, at: usize, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(bytes))..at]
}

/// Up to `bytes` of the text that starts at `at`.
pub fn after(text: &str, at: usize, bytes: usize) -> &str {
    &text[at..text.floor_char_boundary(at + bytes)]
}

/// Whether the words say that a figure is below zero, or is taken away.
pub fn speaks_of_a_fall(words: &str) -> bool {
    crate::text::re!(concat!(
        r"(?i)\b(?:fall|fell|drop|declin|los[set]|down|negativ|minus|decreas|reduc|lower|deficit|cut|below|less|fewer|shr[aiu]nk|",
        r"contract|sav|outflow|used|expense|charge|sank|rückgang|verlust|weniger|baiss|perte|ca[íy]|pérdida)|下降|减少|減少|亏损|损失"
    ))
    .is_match(words)
}

impl Figure {
    pub fn exact(span: Range<usize>, value: Decimal) -> Self {
        let step = Decimal::new(1, value.scale());
        Self {
            span,
            value,
            step,
            unit: Unit::Plain,
            hedge: Hedge::None,
            in_words: false,
            ends_range: false,
            ends_pair: false,
            is_negative: false,
            month: None,
            is_likely: true,
            scale: Decimal::ONE,
        }
    }

    pub fn percent(span: Range<usize>, value: Decimal) -> Self {
        Self { unit: Unit::Percent, ..Self::exact(span, value) }
    }

    pub fn rescaled(&self, scale: Decimal) -> Self {
        let times =
            |value: Decimal| value.checked_div(self.scale).unwrap_or(Decimal::MAX).saturating_mul(scale);
        Self { value: times(self.value), step: times(self.step), scale, ..self.clone() }
    }

    /// As in `5m` and `5k`, where the letter may be a unit instead.
    pub fn has_letter_for_scale(&self, text: &str) -> bool {
        self.scale > Decimal::ONE && crate::text::re!(r"[0-9] ?[mkMKB]$").is_match(&text[self.span.clone()])
    }

    /// Whether it is rare enough not to turn up by chance.
    pub fn is_distinctive(&self) -> bool {
        !self.is_date() && (self.digits() > 2 || self.unit != Unit::Plain)
    }

    /// Whether the two are parts of one date or one range.
    pub fn goes_with(&self, other: &Self) -> bool {
        let (first, second) = if self.span.start < other.span.start { (self, other) } else { (other, self) };
        let gap = second.span.start.wrapping_sub(first.span.end);
        let is_one_date =
            |day: &Self, year: &Self| year.month.is_some_and(|month| day.unit == Unit::Day(month));
        (gap <= 14 && (is_one_date(first, second) || is_one_date(second, first)))
            || (gap <= 5 && second.ends_range)
    }

    /// Whether the one could be mistaken for the other.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self.unit, other.unit) {
            (Unit::Money(_), Unit::Money(_)) => true,
            (Unit::Plain, Unit::Plain) => {
                let is_same_size = self.value <= other.value.saturating_mul(Decimal::TEN)
                    && other.value <= self.value.saturating_mul(Decimal::TEN);
                is_same_size && !(self.in_words && self.value < 3.into())
            }
            (own, theirs) => own == theirs,
        }
    }

    pub fn is_date(&self) -> bool {
        matches!(self.unit, Unit::Year | Unit::Day(_))
    }

    /// The worth of its last digit that is not a trailing zero.
    pub fn coarse_step(&self) -> Decimal {
        let mut step = self.step;
        while !self.value.is_zero()
            && step >= self.scale
            && step.checked_mul(Decimal::TEN).is_some_and(|next| (self.value % next).is_zero())
        {
            step *= Decimal::TEN;
        }
        step
    }

    /// How many of its digits say something.
    pub fn digits(&self) -> usize {
        self.value.checked_div(self.coarse_step()).map_or(0, |digits| digits.trunc().to_string().len())
    }

    /// The true values of which this is an honest statement.
    pub fn bounds(&self) -> (Decimal, Decimal) {
        let (value, coarse) = (self.value, self.coarse_step());
        let printed = self.step / Decimal::TWO;
        // Trailing zeros may be rounding, but "about 100" does not stand for 149.
        let rounded = (coarse / Decimal::TWO).min(value / Decimal::TEN).max(printed);
        let reach = if coarse > self.step {
            coarse.max(value / Decimal::from(8)).min(value / Decimal::TWO)
        } else {
            self.step
        };
        let (below, above) = match self.hedge {
            Hedge::YearsAfter(_, last) => (Decimal::ZERO, last.into()),
            _ if self.is_date() => (Decimal::ZERO, Decimal::ZERO),
            Hedge::About => (rounded, rounded),
            Hedge::Over => (Decimal::ZERO, reach),
            Hedge::Under => (reach, Decimal::ZERO),
            Hedge::None if self.digits() > 1 && coarse >= Decimal::ONE_HUNDRED => (rounded, rounded),
            Hedge::None => (printed, printed),
        };
        (value - below, value.saturating_add(above))
    }

    /// Whether `value` is one of the values that this figure stands for.
    pub fn covers(&self, value: Decimal) -> bool {
        let (low, high) = self.bounds();
        match self.hedge {
            Hedge::YearsAfter(first, _) => (low + Decimal::from(first)..=high).contains(&value),
            Hedge::Over if !self.is_date() => (low..high).contains(&value),
            _ => (low..=high).contains(&value),
        }
    }

    /// Whether this figure honestly restates `original`.
    pub fn restates(&self, original: &Self) -> bool {
        let units_fit = match (self.unit, original.unit) {
            (Unit::Plain | Unit::Year, Unit::Plain | Unit::Year) => true,
            (Unit::Plain | Unit::Year, Unit::Money(_)) | (Unit::Money(_), Unit::Plain | Unit::Year) => true,
            (Unit::Money(own), Unit::Money(theirs)) => own.starts_with(theirs) || theirs.starts_with(own),
            (own, theirs) => own == theirs,
        };
        // Nothing but a decade is a rounding of a year.
        let may_round = original.unit != Unit::Year || self.unit == Unit::Year;
        units_fit && (self.value == original.value || (may_round && self.covers(original.value)))
    }
}
