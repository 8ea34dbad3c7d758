//! Telling years, decades and days from other numbers.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::types::{Figure, Hedge, Unit, after, before};
use crate::text::re;

/// Each month's names, in lower case.
const MONTHS: [&str; 12] = [
    "january|jan|januar|janvier|enero|gennaio|janeiro|januari|января",
    "february|feb|februar|février|febrero|febbraio|fevereiro|februari|февраля",
    "march|mar|märz|mars|marzo|março|maart|марта",
    "april|apr|avril|abril|aprile|апреля",
    "may|mai|mayo|maggio|maio|mei|maj|мая",
    "june|jun|juni|juin|junio|giugno|junho|июня",
    "july|jul|juli|juillet|julio|luglio|julho|июля",
    "august|aug|août|agosto|augustus|augusti|августа",
    "september|sept|sep|septembre|septiembre|settembre|setembro|сентября",
    "october|oct|oktober|octobre|octubre|ottobre|outubro|октября",
    "november|nov|novembre|noviembre|novembro|ноября",
    "december|dec|dezember|décembre|diciembre|dicembre|dezembro|декабря",
];

/// A pattern that matches any month's name, as one group.
pub fn any_month() -> String {
    format!("((?i:{}))", MONTHS.join("|"))
}

/// From 1.
pub fn month_number(name: &str) -> Option<u8> {
    static NUMBERS: LazyLock<HashMap<&str, u8>> = LazyLock::new(|| {
        // Backwards, so that a name which two months share means the earlier.
        let months = MONTHS.iter().zip(1..13).rev();
        months.flat_map(|(names, number)| names.split('|').map(move |name| (name, number))).collect()
    });
    NUMBERS.get(name.to_lowercase().as_str()).copied()
}

pub fn month_name(number: u8) -> Option<&'static str> {
    MONTHS.get(usize::from(number).checked_sub(1)?)?.split('|').next()
}

/// Where a day, a month or a year stands, and its number.
type Part = (Range<usize>, u16);

/// The days and years of dates like 2026-03-01, 3/1/26 and 2026年3月1日, and where those dates stand.
pub fn in_digits(text: &str) -> (Vec<Figure>, Vec<Range<usize>>) {
    let (mut figures, mut spans) = (Vec::new(), Vec::new());
    let pattern = re!(
        r"(?-u:\b)([0-9]{4}|[0-9]{1,2})([-/.]|年|년 ?)([0-9]{1,2})([-/.]|月|월 ?)([0-9]{4}|[0-9]{1,2})(?:(?-u:\b)|T)"
    );
    for found in pattern.captures_iter(text) {
        let part = |group| {
            let part = found.get(group).map(|part| (part.range(), part.as_str().parse::<u16>().unwrap_or(0)));
            part.unwrap_or_default()
        };
        let (first, second, third) = (part(1), part(3), part(5));
        let (year, orders) = if found[1].len() == 4 {
            (first, vec![(third, second)])
        } else {
            (third, vec![(first.clone(), second.clone()), (second, first)])
        };
        let has_one_separator = found[2] == found[4] || !found[2].is_ascii();
        let has_year = year.0.len() == 4 || (year.0.len() == 2 && &found[2] == "/");
        let is_real = |(day, month): &(Part, Part)| (1..=31).contains(&day.1) && (1..=12).contains(&month.1);
        let days: Vec<_> = orders.into_iter().filter(is_real).collect();
        if !has_one_separator || !has_year || days.is_empty() {
            continue;
        }
        let century = match year.1 {
            0..50 => 2000,
            50..100 => 1900,
            _ => 0,
        };
        let month = Some(days[0].1.1 as u8);
        figures.push(Figure { unit: Unit::Year, month, ..Figure::exact(year.0, (year.1 + century).into()) });
        // 3/4/2026 cannot be held to either reading.
        let is_likely = days.len() == 1;
        figures.extend(days.into_iter().map(|((span, day), (_, month))| Figure {
            unit: Unit::Day(month as u8),
            is_likely,
            ..Figure::exact(span, day.into())
        }));
        spans.extend(found.get(0).map(|date| date.range()));
    }
    (figures, spans)
}

/// Makes a whole number a year, a decade or a day, if that is how it is written.
pub fn recognise(figure: &mut Figure, text: &str) {
    let (head, tail) = (before(text, figure.span.start, 32), after(text, figure.span.end, 32));
    let value = u32::try_from(figure.value).unwrap_or(0);
    if (1000..2200).contains(&value) && text[figure.span.clone()].chars().count() == 4 && !figure.in_words {
        figure.unit = Unit::Year;
        let named = re!(&format!(r"\b{}\.?(?: \d\d?(?:st|nd|rd|th)?)?(?:,| of| de)?[ -]$", any_month()))
            .captures(head);
        figure.month = named.and_then(|found| month_number(&found[1]));
        let is_decade = re!(r"^(?:['’]?s\b|er\b|年代|-tal)").is_match(tail)
            || re!(r"(?i)\b(?:années|años|anos|anni|jaren|década de) $").is_match(head);
        if value.is_multiple_of(10) && is_decade {
            figure.hedge = decade(head, value);
        }
    } else if (1..=31).contains(&value) {
        let follows =
            re!(&format!(r"^(?:st|nd|rd|th|er|\.)?[ -]?(?:of |de )?{}\b", any_month())).captures(tail);
        let precedes = re!(&format!(r"\b{}\.?,?\s?(?:the )?$", any_month())).captures(head);
        let named = follows.or(precedes.filter(|_| !figure.in_words));
        // The verb is not the month.
        let month = named.filter(|found| &found[1] != "may").and_then(|found| month_number(&found[1]));
        figure.unit = month.map_or(figure.unit, Unit::Day);
    }
}

fn decade(head: &str, first_year: u32) -> Hedge {
    let part = re!(r"(?i)\b(early|mid|late)[ -]$").captures(head).map(|found| found[1].to_lowercase());
    match part.as_deref() {
        // "The 1800s" is a century.
        _ if first_year.is_multiple_of(100) && first_year < 2000 => Hedge::YearsAfter(0, 99),
        Some("early") => Hedge::YearsAfter(0, 4),
        Some("mid") => Hedge::YearsAfter(3, 7),
        Some(_) => Hedge::YearsAfter(5, 9),
        None => Hedge::YearsAfter(0, 9),
    }
}
