//! The figures of a source's text, with those that it gives in words, such as "a third" and "one in five".

use rust_decimal::Decimal;

use crate::evidence::figure::{self, Figure, NumberStyle, Unit};
use crate::text::{markdown, re};

/// Every figure that a source's text can be said to hold, also those that it gives without their digits.
pub fn figures_of(text: &str, style: NumberStyle) -> Vec<Figure> {
    let mut found = figure::scan(text, style);
    let addresses = markdown::url_spans(text);
    found.retain(|figure| !addresses.iter().any(|address| address.contains(&figure.span.start)));
    let mut more = Vec::new();
    for pair in found.windows(2) {
        let gap = text.get(pair[0].span.end..pair[1].span.start).unwrap_or_default();
        let are_odds = matches!(gap, " in " | " out of " | " in every " | " out of every ");
        if are_odds && pair[0].value < pair[1].value && pair[1].value <= Decimal::ONE_HUNDRED {
            more.push(Figure::percent(
                pair[0].span.start..pair[1].span.end,
                pair[0].value * Decimal::ONE_HUNDRED / pair[1].value,
            ));
        }
    }
    let in_words = re!(
        r"(?i-u)\b(?:half|(?:a|one)[ -](?:third|quarter|fifth|tenth)|two[ -]thirds|three[ -]quarters|decade|century|twice|both)\b"
    );
    for phrase in in_words.find_iter(text) {
        let (tenths, unit) =
            match phrase.as_str().to_lowercase().rsplit([' ', '-']).next().unwrap_or_default() {
                "half" => (500, Unit::Percent),
                "third" => (333, Unit::Percent),
                "thirds" => (667, Unit::Percent),
                "quarter" => (250, Unit::Percent),
                "quarters" => (750, Unit::Percent),
                "fifth" => (200, Unit::Percent),
                "tenth" => (100, Unit::Percent),
                "decade" => (100, Unit::Plain),
                "century" => (1000, Unit::Plain),
                _ => (20, Unit::Plain),
            };
        more.push(Figure { unit, ..Figure::exact(phrase.range(), Decimal::new(tenths, 1)) });
    }
    found.extend(more.into_iter().map(|figure| Figure { is_likely: false, in_words: true, ..figure }));
    found
}
