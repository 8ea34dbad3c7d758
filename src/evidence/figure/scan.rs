//! Finding the figures of a text, each with its sign, scale, unit and hedge.

use rust_decimal::Decimal;

use super::digits::{self, Numeral};
use super::style::NumberStyle;
use super::types::{Figure, Hedge, Unit, after, before};
use super::{dates, units, words};
use crate::text::re;

/// The figures that an author states.
pub fn stated(text: &str, style: NumberStyle) -> Vec<Figure> {
    scan(text, style).into_iter().filter(|figure| figure.is_likely).collect()
}

/// Every way to read the figures of a text, in order.
pub fn scan(text: &str, style: NumberStyle) -> Vec<Figure> {
    let mut figures = unjoined(text, style);
    let likely: Vec<usize> = (0..figures.len()).filter(|at| figures[*at].is_likely).collect();
    for pair in likely.windows(2) {
        if let Ok([low, high]) = figures.get_disjoint_mut([pair[0], pair[1]])
            && !low.ends_range
        {
            join_range(text, low, high);
        }
    }
    figures
}

/// As [`scan`], with each end of a range read by itself.
pub fn unjoined(text: &str, style: NumberStyle) -> Vec<Figure> {
    let (mut figures, dates) = dates::in_digits(text);
    let is_in_date = |at: usize| {
        dates.get(dates.partition_point(|date| date.end <= at)).is_some_and(|date| date.start <= at)
    };
    let mut numerals = digits::find(text, style);
    numerals.extend(words::find(text, style.language));
    numerals.sort_by_key(|numeral| numeral.span.start);
    for numeral in numerals.iter().filter(|numeral| !is_in_date(numeral.span.start)) {
        let Some(figure) = read(text, numeral, style) else { continue };
        // 1億2000万 is one number.
        if let Some(last) = figures.last_mut()
            && matches!(text.get(last.span.end..figure.span.start), Some("" | " "))
            && (last.span.end == figure.span.start || text[..last.span.end].ends_with(['조', '억', '만']))
            && figure.value < last.scale
            && !text[last.span.clone()].is_ascii()
        {
            *last = Figure {
                span: last.span.start..figure.span.end,
                value: last.value.saturating_add(figure.value),
                hedge: last.hedge,
                unit: if figure.is_date() { Unit::Plain } else { figure.unit },
                ..figure
            };
            continue;
        }
        // "5m" is five million or five metres.
        let may_be_metres = figure.unit == Unit::Plain && figure.has_letter_for_scale(text);
        let metres = may_be_metres.then(|| Figure { is_likely: false, ..figure.rescaled(Decimal::ONE) });
        figures.push(figure);
        figures.extend(metres);
    }
    figures.sort_by_key(|figure| figure.span.start);
    figures
}

/// `None` for digits that are part of a name.
fn read(text: &str, numeral: &Numeral, style: NumberStyle) -> Option<Figure> {
    let (mut start, mut end) = (numeral.span.start, numeral.span.end);
    let in_words = text[start..].starts_with(char::is_alphabetic);
    let mut figure =
        Figure { in_words, is_likely: numeral.is_likely, ..Figure::exact(start..end, numeral.value) };
    // In `$(39,928)` and `$-5` the sign stands between the currency and the number.
    let inner_sign = re!(r"[$€£¥] ?([(−-])$").captures(before(text, start, 8));
    let inner_sign = inner_sign
        .filter(|found| &found[1] != "(" || text[end..].starts_with(')'))
        .map_or(0, |found| found[1].len());
    if let Some((unit, length)) = units::currency_before(before(text, start - inner_sign, 16)) {
        figure.unit = unit;
        end += usize::from(inner_sign > 0 && text[..start].ends_with('('));
        start -= inner_sign + length;
    } else if text[..start].ends_with("百分之") {
        figure.unit = Unit::Percent;
        start -= "百分之".len();
    }
    let head = before(text, start, 40);
    // The end of FY2023/24 is part of that name.
    if re!(r"FY ?[0-9]{2,4}[-–/]$").is_match(head) && end - start == 2 {
        return None;
    }
    if !in_words && figure.unit == Unit::Plain && ends_in_a_name(head) {
        // FY19 is a year, and pages often run a word into one.
        if head.ends_with("FY") && end - start == 2 {
            figure.value += Decimal::from(2000);
            return Some(Figure { unit: Unit::Year, is_likely: false, ..figure });
        } else if end - start != 4 {
            return None;
        }
        figure.is_likely = false;
    }
    if in_words
        && re!(r"(?i)\bhalf $").is_match(head)
        && units::scale_after(after(text, end, 32), style).is_some()
    {
        figure = Figure { in_words, ..Figure::exact(start..end, Decimal::new(5, 1)) };
        start -= "half ".len();
    } else if let Some(half) = re!(r"^ and a half\b").find(after(text, end, 16)) {
        figure.value = figure.value.saturating_add(Decimal::new(5, 1));
        figure.step = Decimal::new(1, 1);
        end += half.len();
    }
    if let Some((scale, length)) = units::scale_after(after(text, end, 32), style) {
        figure = figure.rescaled(scale);
        end += length;
    }
    let tail = after(text, end, 32);
    if let Some(length) = units::percent_after(tail) {
        figure.unit = Unit::Percent;
        end += length;
    } else if tail.starts_with(")%") && head.ends_with('(') {
        figure.unit = Unit::Percent;
    } else if let Some(unit) = units::currency_after(tail) {
        figure.unit = if matches!(figure.unit, Unit::Plain | Unit::Money("$")) { unit } else { figure.unit };
    } else if let Some(sign) = re!(r"^\s?(?:¢|(?:cents?|bps|basis points?)\b)").find(tail) {
        figure = figure.rescaled(figure.scale / Decimal::ONE_HUNDRED);
        figure.unit = if sign.as_str().contains('b') { Unit::Percent } else { Unit::Money("$") };
        end += sign.len();
    } else if re!(r"^(?:[A-Z&&[^CFLWV]]\b|[月월])").is_match(tail) {
        // 5G is a name, and 3月 is March.
        return None;
    }
    figure.span = start..end;
    figure.hedge = hedge(head, tail);
    if figure.unit == Unit::Plain && figure.step == Decimal::ONE {
        dates::recognise(&mut figure, text);
    }
    // A dash that follows a number joins a range, and one between letters and digits joins a name.
    let has_minus =
        re!(r"(?:^|[^0-9%\s]\s+|[(\[|=:~≈/\n\p{Hiragana}为為])[-−–]$|(?:^|\s)−$|[▲△]$|[0-9%]\s+-$")
            .is_match(head)
            || inner_sign > 0;
    figure.is_negative = has_minus && !matches!(figure.unit, Unit::Day(_));
    Some(figure)
}

/// As in COVID-19 and PM2.5. A lone `x` is a times sign.
fn ends_in_a_name(head: &str) -> bool {
    re!(r"[A-Za-z_]$|[A-Z][A-Za-z]*[-‑]$").is_match(head)
        && !re!(r"(?i)(?:[0-9 ]x|(?:^|\W)(?:mid|pre|post|top|under|over)-)$").is_match(head)
        && !re!(&format!(r"\b{}\.?-?$", dates::any_month())).is_match(head)
}

fn hedge(head: &str, tail: &str) -> Hedge {
    let about = re!(
        r"(?i)(?:\b(?:about|around|roughly|approx(?:imately|\.)?|some|circa|ca?\.|close to|estimated(?: at)?|etwa|rund|ungefähr|environ|unos|unas|aproximadamente|alrededor de|cerca de|ongeveer|cirka|около|примерно)\s+|[~≈约約약]\s*)[-−+]?$"
    );
    let over = re!(
        r"(?i)(?:\b(?:over|more than|above|at least|exceeds?|exceeding|upwards of|über|mehr als|mindestens|gut|plus de|más de|mais de|oltre|più di|meer dan|ruim|более|свыше)\s+|(?:[>≥]|超过|超過|逾)\s*)$"
    );
    let under = re!(
        r"(?i)(?:\b(?:nearly|almost|under|less than|fewer than|below|up to|within|at most|fast|knapp|unter|weniger als|bis zu|près de|presque|moins de|casi|menos de|quase|quasi|bijna|nästan|почти|менее)\s+|(?:[<≤近]|不到)\s*)$"
    );
    if about.is_match(head) || tail.starts_with("左右") {
        Hedge::About
    } else if over.is_match(head) || re!(r"^(?:\+(?: [^0-9$(]|[,.)]|$)|[多余]|以上)").is_match(tail) {
        Hedge::Over
    } else if under.is_match(head) {
        Hedge::Under
    } else {
        Hedge::None
    }
}

/// Lets the two ends of a range share what only one of them spells out, as in $3–5 million and 2019–21.
fn join_range(text: &str, low: &mut Figure, high: &mut Figure) {
    let Some(gap) = text.get(low.span.end..high.span.start).filter(|gap| gap.len() < 10) else { return };
    let is_range = re!(r"^(?:[-‐‑–—~〜至到]| (?:to|bis|à|[–—]) )$").is_match(gap)
        || (matches!(gap, " and " | " und " | " et " | " y ")
            && re!(r"(?i)(?:between|zwischen|entre) $").is_match(before(text, low.span.start, 10)))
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
        (Unit::Year, Unit::Plain | Unit::Day(_)) if high.span.len() == 2 && !gap.contains("to") => {
            let year = low.value - low.value % hundred + high.value;
            high.value = if year < low.value { year + hundred } else { year };
            high.unit = Unit::Year;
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
    high.ends_range = true;
    if high.hedge == Hedge::None && !high.is_date() {
        high.hedge = low.hedge;
    }
}
