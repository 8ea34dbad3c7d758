//! Figures: numerals with their scale, unit and hedge, and when one stands for another.

use std::ops::Range;

use rust_decimal::Decimal;

use super::numerals::{self, Numeral};
use crate::text::re;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Plain,
    Percent,
    Money(char),
    Year,
    /// A day of this month.
    Day(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hedge {
    None,
    About,
    Over,
    Under,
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
    pub is_likely: bool,
    scale: Decimal,
}

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
macro_rules! month {
    () => {
        r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
    };
}
pub(super) use month;

pub fn before(text: &str, at: usize, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(bytes))..at]
}

pub fn after(text: &str, at: usize, bytes: usize) -> &str {
    &text[at..text.floor_char_boundary(at + bytes)]
}

/// The figures that an author states.
pub fn stated(text: &str) -> Vec<Figure> {
    scan(text).into_iter().filter(|figure| figure.is_likely).collect()
}

/// Every way to read the figures of a text, in order.
pub fn scan(text: &str) -> Vec<Figure> {
    let (mut figures, dates) = numeric_dates(text);
    let is_in_date = |at: usize| {
        dates.get(dates.partition_point(|date| date.end <= at)).is_some_and(|date| date.start <= at)
    };
    let mut numerals = numerals::digits(text);
    numerals.extend(numerals::words(text));
    numerals.sort_by_key(|numeral| numeral.span.start);
    let mut last: Option<usize> = None;
    for numeral in numerals.iter().filter(|numeral| !is_in_date(numeral.span.start)) {
        let Some(mut figure) = Figure::read(text, numeral) else { continue };
        if figure.is_likely {
            if let Some(low) = last.map(|at| &mut figures[at]).filter(|low: &&mut Figure| !low.ends_range) {
                join(text, low, &mut figure);
            }
            last = Some(figures.len());
        }
        // "5m" is five million or five metres.
        let is_metres = figure.unit == Unit::Plain
            && text[figure.span.clone()].ends_with(['m', 'k'])
            && figure.scale > Decimal::ONE;
        let metres = is_metres.then(|| Figure { is_likely: false, ..figure.rescaled(Decimal::ONE) });
        figures.push(figure);
        figures.extend(metres);
    }
    figures.sort_by_key(|figure| figure.span.start);
    figures
}

/// The days and years of dates like 2026-03-01 and 3/1/26, and where those dates stand.
fn numeric_dates(text: &str) -> (Vec<Figure>, Vec<Range<usize>>) {
    let (mut figures, mut spans) = (Vec::new(), Vec::new());
    for found in re!(r"(?-u)\b(\d{4}|\d\d?)([-/.])(\d\d?)([-/.])(\d{4}|\d\d?)(?:\b|T)").captures_iter(text) {
        let part = |group| {
            found
                .get(group)
                .map(|part| (part.range(), part.as_str().parse::<u16>().unwrap_or(0)))
                .unwrap_or_default()
        };
        let (year, first, second) =
            if found[1].len() == 4 { (part(1), part(5), part(3)) } else { (part(5), part(1), part(3)) };
        if found[2] != found[4] || (year.0.len() < 4 && (&found[2] != "/" || year.0.len() < 2)) {
            continue;
        }
        let plain = |(span, value): &(Range<usize>, u16), unit| Figure {
            unit,
            ..Figure::exact(span.clone(), (*value).into())
        };
        let orders =
            [(&first, &second), (&second, &first)].into_iter().take(if found[1].len() == 4 { 1 } else { 2 });
        let days: Vec<Figure> = (orders
            .filter(|(day, month)| (1..=31).contains(&day.1) && (1..=12).contains(&month.1)))
        .map(|(day, month)| plain(day, Unit::Day(month.1 as u8)))
        .collect();
        if !days.is_empty() {
            let century = match year.1 {
                0..50 => 2000,
                50..100 => 1900,
                _ => 0,
            };
            // 3/4/2026 cannot be held to either reading.
            let is_likely = days.len() == 1;
            let month =
                days.first().and_then(|day| if let Unit::Day(month) = day.unit { Some(month) } else { None });
            figures.extend(days.into_iter().map(|day| Figure { is_likely, ..day }));
            figures.push(Figure { month, ..plain(&(year.0, year.1 + century), Unit::Year) });
            spans.extend(found.get(0).map(|date| date.range()));
        }
    }
    (figures, spans)
}

/// Lets the two ends of a range share what only one of them spells out, as in $3–5 million and 2019–21.
fn join(text: &str, low: &mut Figure, high: &mut Figure) {
    let Some(gap) = text.get(low.span.end..high.span.start).filter(|gap| gap.len() < 10) else { return };
    let is_range = re!(r"^(?:[-–—]| to | [–—] )$").is_match(gap)
        || (gap == " and " && before(text, low.span.start, 8).eq_ignore_ascii_case("between "))
        || (gap == "/" && low.unit == Unit::Year);
    let are_counts = [&*low, &*high]
        .iter()
        .all(|end| end.unit == Unit::Plain && end.step == Decimal::ONE && !end.in_words);
    high.ends_pair = are_counts && (gap == "/" || (matches!(gap, "-" | "–") && low.value >= high.value));
    if !is_range {
        return;
    }
    let hundred = Decimal::ONE_HUNDRED;
    match (low.unit, high.unit) {
        (Unit::Year, Unit::Plain) if high.span.len() == 2 => {
            let year = low.value - low.value % hundred + high.value;
            (high.value, high.unit) = (if year < low.value { year + hundred } else { year }, Unit::Year);
        }
        (Unit::Plain, Unit::Percent | Unit::Money(_) | Unit::Day(_)) => low.unit = high.unit,
        (Unit::Money(_), Unit::Plain) => high.unit = low.unit,
        (Unit::Day(_), Unit::Plain) if high.value > low.value && high.value < 32.into() => {
            high.unit = low.unit
        }
        _ => {}
    }
    if low.scale == Decimal::ONE && low.unit != Unit::Year && low.rescaled(high.scale).value <= high.value {
        *low = low.rescaled(high.scale);
    }
    (high.ends_range, high.hedge) = (true, low.hedge);
}

fn month_number(name: &str) -> Option<u8> {
    MONTHS
        .split(' ')
        .zip(1..)
        .find(|(month, _)| name[..3].eq_ignore_ascii_case(month))
        .map(|(_, number)| number)
}

fn currency(sign: &str) -> char {
    match sign.to_lowercase().trim() {
        sign if sign.contains('€') || sign.starts_with("eur") => '€',
        sign if sign.contains('£') || sign == "gbp" => '£',
        sign if sign.contains('¥') => '¥',
        sign if sign.contains('₹') => '₹',
        _ => '$',
    }
}

fn scale(word: &str) -> Decimal {
    let power = match word.trim_start_matches([' ', '-', '\u{a0}', '\n']).to_lowercase().as_str() {
        "k" | "thousand" => 3,
        "lakh" => 5,
        "crore" => 7,
        "b" | "bn" | "billion" | "mrd" | "milliard" | "milliarde" | "milliarden" | "milliards" => 9,
        "tn" | "trillion" => 12,
        _ => 6,
    };
    10_u64.pow(power).into()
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
        let times = |value: Decimal| (value / self.scale).saturating_mul(scale);
        Self { value: times(self.value), step: times(self.step), scale, ..self.clone() }
    }

    /// `None` for digits that are part of a name.
    fn read(text: &str, numeral: &Numeral) -> Option<Self> {
        let Range { mut start, mut end } = numeral.span;
        let in_words = text[start..].starts_with(char::is_alphabetic);
        let mut figure =
            Self { in_words, is_likely: numeral.is_likely, ..Self::exact(start..end, numeral.value) };
        if let Some(sign) = re!(r"(?:(?:US|AU?|CA?|NZ|HK)?[$€£¥₹]|(?-u:\b)(?:USD|EUR|GBP))[ \u{a0}]?$")
            .find(before(text, start, 8))
        {
            (figure.unit, start) = (Unit::Money(currency(sign.as_str())), start - sign.len());
        }
        let head = before(text, start, 24);
        let is_date = re!(concat!(r"(?i-u)\b", month!(), r"\.?-?$")).is_match(head);
        // A lone `x` is a times sign.
        let is_name = re!(r"[A-Za-z_]$|[A-Z][A-Za-z]*[-‑]$").is_match(head)
            && !re!(r"(?i)(?:[0-9 ]x|(?:^|\W)(?:mid|pre|post|top|under|over)-)$").is_match(head);
        if is_name && !is_date && !in_words && figure.unit == Unit::Plain {
            // Pages often run a word into a year.
            figure.is_likely = false;
            (end - start == 4).then_some(())?;
        }
        let scales = re!(
            r"^(?:[-\s]?(?i:thousand|million(?:en|s)?|billion|trillion|lakh|crore|milliard(?:en?|s)?|mio|mrd|mln|mn|bn|tn)|[kKmMB]|b| [KMB])(?-u:\b)"
        );
        if let Some(word) = scales.find(after(text, end, 16)) {
            (figure, end) = (figure.rescaled(scale(word.as_str())), end + word.len());
        }
        let tail = after(text, end, 24);
        if let Some(sign) =
            re!(r"^[-\s]?(?:%|(?i:per ?cent(?:age)?|pct|pp|prozent|pour ?cent|por ciento)(?-u:\b))")
                .find(tail)
        {
            (figure.unit, end) = (Unit::Percent, end + sign.len());
        } else if let Some(sign) =
            re!(r"^\s?(?:[€£](?:[^0-9]|$)|(?i:USD|EUR|GBP|(?:US )?dollars?|euros?)(?-u:\b))").find(tail)
        {
            figure.unit = Unit::Money(currency(sign.as_str()));
        } else if let Some(sign) = re!(r"^\s?(?:¢|(?:cents?|bps|basis points?)(?-u:\b))").find(tail) {
            figure = figure.rescaled(figure.scale / Decimal::ONE_HUNDRED);
            (figure.unit, end) = (
                if sign.as_str().contains('b') { Unit::Percent } else { Unit::Money('$') },
                end + sign.len(),
            );
        } else if re!(r"^[A-Z](?-u:\b)").is_match(tail) && !re!("^[CFLWV]").is_match(tail) {
            return None;
        }
        figure.span = start..end;
        if figure.unit == Unit::Plain && figure.step == Decimal::ONE {
            figure.unit = figure.calendar(text).unwrap_or(Unit::Plain);
        }
        if figure.unit == Unit::Year {
            let named = re!(concat!(r"(?i-u)\b", month!(), r"\.?(?: \d\d?(?:st|nd|rd|th)?)?(?:,| of)?[ -]$"))
                .captures(head);
            figure.month = named.and_then(|found| month_number(&found[1]));
        }
        figure.hedge = hedge(head, tail);
        figure.is_negative = re!(r"(?:[\pL:|=] |\()[-−]$").is_match(head) && !figure.is_date();
        Some(figure)
    }

    fn calendar(&self, text: &str) -> Option<Unit> {
        if self.span.len() == 4 && !self.in_words && (1000.into()..2200.into()).contains(&self.value) {
            return Some(Unit::Year);
        }
        (Decimal::ONE..32.into()).contains(&self.value).then_some(())?;
        let follows = re!(concat!(r"(?i-u)^(?:st|nd|rd|th|\.)?[ -]?(?:of )?", month!(), r"\b"))
            .captures(after(text, self.span.end, 20));
        let precedes = || {
            re!(concat!(r"(?i-u)\b", month!(), r"\.?,?\s?(?:the )?$"))
                .captures(before(text, self.span.start, 16))
                .filter(|_| !self.in_words)
        };
        // The verb is not the month.
        month_number(&follows.or_else(precedes).filter(|found| &found[1] != "may")?[1]).map(Unit::Day)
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
        let is_same_size = self.value <= other.value.saturating_mul(Decimal::TEN)
            && other.value <= self.value.saturating_mul(Decimal::TEN);
        self.unit == other.unit
            && (self.unit != Unit::Plain || (is_same_size && !(self.in_words && self.value < 3.into())))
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
            _ if self.is_date() => (Decimal::ZERO, Decimal::ZERO),
            Hedge::About => (rounded, rounded),
            Hedge::Over => (Decimal::ZERO, reach),
            Hedge::Under => (reach, Decimal::ZERO),
            Hedge::None if self.digits() > 1 && coarse >= Decimal::ONE_HUNDRED => (rounded, rounded),
            Hedge::None => (printed, printed),
        };
        (value - below, value.saturating_add(above))
    }

    /// Whether this figure honestly restates `original`. A table's bare numbers may be percentages or money.
    pub fn restates(&self, original: &Self) -> bool {
        let units_fit = match (self.unit, original.unit) {
            (Unit::Plain | Unit::Year, Unit::Plain | Unit::Year) => true,
            (Unit::Plain, Unit::Money(_)) | (Unit::Money(_), Unit::Plain | Unit::Year) => true,
            (own, other) => own == other,
        };
        let (low, high) = self.bounds();
        // Nothing is a rounding of a year.
        let is_inside =
            (low..=high).contains(&original.value) && (self.hedge != Hedge::Over || original.value < high);
        units_fit && (self.value == original.value || (is_inside && original.unit != Unit::Year))
    }
}

fn hedge(head: &str, tail: &str) -> Hedge {
    let pattern = re!(
        r"(?i)(?:(?:^|\W)(?:(about|around|roughly|approx(?:imately|\.)?|some|circa|ca?\.|close to|estimated(?: at)?)|(over|more than|above|at least|exceeds?|exceeding|upwards of)|(nearly|almost|under|less than|fewer than|below|up to))\s+|([~≈])\s*|(>)\s*|(<)\s*)$"
    );
    let group = pattern.captures(head).and_then(|found| (1..=6).find(|group| found.get(*group).is_some()));
    match group.map(|group| group % 3) {
        Some(1) => Hedge::About,
        Some(2) => Hedge::Over,
        Some(_) => Hedge::Under,
        None if tail.starts_with("+ ")
            && !tail[2..].starts_with(|c: char| c.is_ascii_digit() || c == '$') =>
        {
            Hedge::Over
        }
        None => Hedge::None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn holds(claim: &str, source: &str) -> bool {
        let (claimed, found) = (stated(claim), scan(source));
        assert!(!claimed.is_empty(), "{claim}");
        claimed.iter().all(|figure| found.iter().any(|original| figure.restates(original)))
    }

    #[test]
    fn spellings_and_honest_rounding_match() {
        let pairs = [
            ("1.2 million", "1,200,000"),
            ("1,200,000", "1.2M"),
            ("$1.2bn", "1 200 000 000 dollars"),
            ("27%", "27 percent"),
            ("27%", "twenty-seven per cent"),
            ("27.5%", "27,5 %"),
            ("1,234.5", "1.234,5"),
            ("4,812", "von 4.812 Kindern, also 6,8 Prozent"),
            ("twelve", "12"),
            ("250", "two hundred and fifty"),
            ("1,000,000", "a million"),
            ("about 4,800", "4,812"),
            ("over 4,000", "4,812"),
            ("nearly 5,000", "4,812"),
            ("27%", "26.8%"),
            ("$3–5 million", "between $3,000,000 and $5m"),
            ("20% to 27%", "20-27%"),
            ("2019 to 2021", "2019–21"),
            ("March 1, 2026", "2026-03-01"),
            ("1 March 2026", "Mar. 1st, 2026"),
            ("6 October 1995", "10/6/95"),
            ("78 metres", "78m"),
            ("0.001", "P<.001"),
        ];
        for (claim, source) in pairs {
            assert!(holds(claim, source), "{claim} is in {source}");
        }
    }

    #[test]
    fn near_misses_do_not() {
        let pairs = [
            ("4,813", "4,812"),
            ("about 4,700", "4,812"),
            ("about 100", "149"),
            ("over 5,000", "4,812"),
            ("nearly 4,800", "4,812"),
            ("20", "21"),
            ("1.2 million", "1.2 billion"),
            ("1.2 million", "1,260,000"),
            ("27%", "27 homes"),
            ("27 homes", "27%"),
            ("$5", "€5"),
            ("2000", "1998"),
            ("March 2", "2 April"),
            ("19", "COVID-19"),
            ("2.5", "PM2.5"),
            ("200", "1,200"),
        ];
        for (claim, source) in pairs {
            assert!(!holds(claim, source), "{claim} is not in {source}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_number_matches_itself_in_any_grouping_and_never_its_neighbour(n in 2_200u64..1_000_000_000_000, gap in "[,'\u{a0} ]") {
            let digits: Vec<char> = n.to_string().chars().collect();
            let grouped = digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(&gap);
            prop_assert!(holds(&n.to_string(), &grouped) && holds(&grouped, &n.to_string()));
            prop_assert!((n + 1) % 100 == 0 || !holds(&(n + 1).to_string(), &grouped));
        }

        #[test]
        fn any_text_gives_figures_inside_it(text in r"([0-9]{1,30}|[.,/ –$%-]|é|million|March |over |one ){0,14}") {
            for figure in scan(&text) {
                let (low, high) = figure.bounds();
                prop_assert!(text.get(figure.span.clone()).is_some() && low <= figure.value && figure.value <= high);
            }
        }
    }
}
