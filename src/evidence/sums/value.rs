//! What an expression may come to, given how its numbers were rounded.

use rust_decimal::Decimal;

use super::tokens::{Token, TokenKind};
use crate::evidence::figure::{Figure, Hedge, Unit};

/// More words than this after a number are prose, and not its unit.
const MAX_UNIT_WORDS: usize = 5;

/// The least and the most that something may be.
#[derive(Debug, Clone, Copy)]
pub struct Interval(pub Decimal, pub Decimal);

impl Interval {
    pub fn negated(self) -> Self {
        Self(-self.1, -self.0)
    }

    fn apply(self, sign: char, other: Self) -> Option<Self> {
        let work = |a: Decimal, b: Decimal| match sign {
            '+' => a.checked_add(b),
            '-' => a.checked_sub(b),
            '*' => a.checked_mul(b),
            '/' => a.checked_div(b),
            _ => (0..u8::try_from(b).ok().filter(|_| b.fract().is_zero())?)
                .try_fold(Decimal::ONE, |power, _| power.checked_mul(a)),
        };
        let corners =
            [work(self.0, other.0)?, work(self.0, other.1)?, work(self.1, other.0)?, work(self.1, other.1)?];
        Some(Self(corners.into_iter().min()?, corners.into_iter().max()?))
    }
}

/// One way to read a sum. It is wrong only if it is wrong in all of them.
#[derive(Clone, Copy, Default)]
pub struct SumReading {
    /// A bit for each range: whether its upper end is meant.
    pub ends: u8,
    /// 500 g × 4 = 2 kg
    pub converts: bool,
    /// 40 ÷ 200 × 100 = 20%
    pub whole_percents: bool,
    /// $1.2 million − $0.5 million = 0.7
    pub drops_scale: bool,
    /// (71) + 5 = −66
    pub brackets_negate: bool,
    /// $100 + 10% = $110
    pub markup: bool,
    /// Whether to leave out what the operands' rounding allows.
    pub exact: bool,
}

pub struct Parser<'a> {
    tokens: &'a [Token<'a>],
    reading: SumReading,
    ranges: u8,
    /// Set for a lone number, which is a result: whether its sign was `≈`.
    result: Option<bool>,
}

impl Parser<'_> {
    pub fn value(tokens: &[Token], reading: SumReading, approximate: bool) -> Option<Interval> {
        let result =
            (tokens.iter().filter(|token| !token.figures().is_empty()).count() == 1).then_some(approximate);
        let mut parser = Parser { tokens, reading, ranges: 0, result };
        parser.terms().filter(|_| parser.tokens.is_empty())
    }

    fn take(&mut self, signs: &str) -> Option<char> {
        let TokenKind::Sign(sign) = self.tokens.first().filter(|token| token.is(signs))?.kind else {
            return None;
        };
        self.tokens = &self.tokens[1..];
        Some(sign)
    }

    fn terms(&mut self) -> Option<Interval> {
        let mut sum = self.factors()?;
        while let Some(sign) = self.take("+-") {
            let is_markup = self.reading.markup
                && self.tokens.first()?.figures().first().is_some_and(|figure| figure.unit == Unit::Percent);
            let term = self.factors()?;
            sum = sum.apply(sign, if is_markup { sum.apply('*', term)? } else { term })?;
        }
        Some(sum)
    }

    fn factors(&mut self) -> Option<Interval> {
        let mut product = self.power()?;
        while let Some(sign) = self.take("*/") {
            product = product.apply(sign, self.power()?)?;
        }
        Some(product)
    }

    fn power(&mut self) -> Option<Interval> {
        let negative = self.take("-+") == Some('-');
        let mut value = self.atom()?;
        if self.take("^").is_some() {
            value = value.apply('^', self.atom()?)?;
        }
        Some(if negative { value.negated() } else { value })
    }

    fn atom(&mut self) -> Option<Interval> {
        if self.take("(").is_some() {
            let is_lone_number = self.tokens.get(1).is_some_and(|next| next.is(")"));
            let inner = self.terms()?;
            self.take(")")?;
            return self.unit(if is_lone_number && self.reading.brackets_negate {
                inner.negated()
            } else {
                inner
            });
        }
        let (token, rest) = self.tokens.split_first()?;
        let is_upper = token.figures().len() > 1 && self.reading.ends >> self.ranges.min(7) & 1 == 1;
        let figure = token.figures().get(usize::from(is_upper))?;
        self.ranges += u8::from(token.figures().len() > 1);
        self.tokens = rest;
        let rounding_margin =
            if self.reading.exact { Decimal::ZERO } else { rounding_margin(figure, self.result) };
        let mut value = Interval(figure.value - rounding_margin, figure.value.checked_add(rounding_margin)?);
        if self.reading.drops_scale {
            value = Interval(value.0.checked_div(figure.scale)?, value.1.checked_div(figure.scale)?);
        }
        // The sign of `$-5` and `$(5)` is inside the figure.
        if figure.is_negative && token.text.contains(['-', '−', '(']) && token.figures().len() == 1 {
            value = value.negated();
        }
        if figure.unit == Unit::Percent && !self.reading.whole_percents {
            value = Interval(value.0 / Decimal::ONE_HUNDRED, value.1 / Decimal::ONE_HUNDRED);
        }
        match rest {
            [of, next, ..]
                if figure.unit == Unit::Percent && of.text == "of" && !next.figures().is_empty() =>
            {
                self.tokens = &rest[1..];
                value.apply('*', self.atom()?)
            }
            _ => self.unit(value),
        }
    }

    /// Takes the words after a number, and converts it by those that are units.
    fn unit(&mut self, mut value: Interval) -> Option<Interval> {
        let count = self.tokens.iter().take_while(|token| token.kind == TokenKind::Word).count();
        let (words, rest) = self.tokens.split_at(count);
        self.tokens = rest;
        if count > MAX_UNIT_WORDS {
            return None;
        }
        let words: Vec<&str> = words.iter().map(|word| word.text).collect();
        let mut sign = '*';
        for word in words.join(" ").replace('/', " per ").split([' ', '-']).filter(|_| self.reading.converts)
        {
            if matches!(word, "per" | "Per" | "a" | "an" | "each") {
                sign = '/';
            } else if let Some(size) = size_of(word) {
                value = value.apply(sign, Interval(size, size))?;
            }
        }
        Some(value)
    }
}

/// A unit's size among those of its kind.
fn size_of(word: &str) -> Option<Decimal> {
    const SIZES: &str = "mg=0.001 g=1 gram=1 kg=1000 tonne=1000000 ml=0.001 litre=1 liter=1 mm=0.001 cm=0.01 metre=1 meter=1 km=1000 \
        wh=3600 kwh=3600000 mwh=3600000000 gwh=3600000000000 w=1 kw=1000 mw=1000000 gw=1000000000 \
        m=1000000 million=1000000 k=1000 thousand=1000 kb=1 mb=1000 gb=1000000 tb=1000000000 \
        second=1 sec=1 minute=60 min=60 hour=3600 hr=3600 h=3600 day=86400 week=604800 month=2628000 year=31536000 yr=31536000";
    let word = word.to_lowercase();
    let size = |word: &str| {
        SIZES.split_whitespace().find_map(|entry| entry.strip_prefix(word)?.strip_prefix('=')?.parse().ok())
    };
    let number = word.replace(',', "").replace('k', "000").parse().ok().filter(|_| word.starts_with('1'));
    number.or_else(|| size(word.strip_suffix('s').unwrap_or(&word)))
}

/// How far the true value may be from a printed one.
fn rounding_margin(figure: &Figure, result: Option<bool>) -> Decimal {
    let (printed, coarse) = (figure.step / Decimal::TWO, figure.coarse_step() / Decimal::TWO);
    let rounded = |most: Decimal| coarse.min(figure.value * most).max(printed);
    // A whole number among the operands is a count or a price. 27% and 1.2M are roundings; 25% and 0.4 are not.
    let is_rounding = match figure.unit {
        Unit::Percent => !(figure.value % Decimal::from(5)).is_zero(),
        _ => figure.step != Decimal::ONE && figure.digits() > 1,
    };
    match result {
        _ if figure.hedge != Hedge::None || result == Some(true) => rounded(Decimal::new(1, 1)),
        Some(_) if coarse >= Decimal::ONE_HUNDRED && figure.digits() > 1 => rounded(Decimal::new(1, 2)),
        Some(_) => printed,
        None if is_rounding => printed,
        None => Decimal::ZERO,
    }
}
