//! Telling the figures that a script computed from those that were typed into it.
//!
//! That a number stands both in a script and in its output proves nothing: `FONT_SIZE = 22` has no bearing on a
//! computed 22. So the script is run again with that number changed. A figure that stays was computed.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use super::figure::{self, Figure, NumberStyle, Unit};
use super::report::ClaimFigure;
use crate::text::re;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    Computed,
    Typed,
    /// The changed number broke the script, or changed other results too.
    Unknown,
}

/// For each value that is both in a script and in its output, where it comes from.
#[derive(Debug, Default)]
pub struct Origins(pub BTreeMap<Decimal, Origin>);

impl Origins {
    pub fn of(&self, figure: &Figure) -> Origin {
        self.0.get(&figure.value).copied().unwrap_or(Origin::Computed)
    }
}

fn printed(output: &str) -> Vec<Figure> {
    // A comma in output may separate cells as well as thousands.
    let whole = figure::scan(output, NumberStyle::of(output));
    let cells = figure::scan(&output.replace(',', ";"), NumberStyle::default());
    let more: Vec<Figure> = cells
        .into_iter()
        .filter(|cell| whole.binary_search_by_key(&cell.span.start, |figure| figure.span.start).is_err())
        .collect();
    [whole, more].concat()
}

/// The figures of a script's output that a document relies on, each value once, and the most distinctive first.
pub fn cited<'a>(output: &str, stated: impl Iterator<Item = &'a ClaimFigure>) -> Vec<Figure> {
    let by_value: BTreeMap<Decimal, Figure> =
        printed(output).into_iter().map(|figure| (figure.value, figure)).collect();
    let mut cited = BTreeMap::new();
    for stated in stated.filter(|stated| !stated.figure.is_date() && !stated.is_label) {
        for reading in &stated.readings {
            // The output may give it as a fraction, or under a head that has its scale.
            let (low, high) = reading.bounds();
            let as_percent = [low, high].map(|end| end.saturating_mul(Decimal::ONE_HUNDRED));
            cited.extend(
                by_value
                    .range(as_percent[0]..=as_percent[1])
                    .filter(|(_, printed)| printed.unit == Unit::Percent)
                    .take(20),
            );
            for power in [1, 100, 1_000, 1_000_000, 1_000_000_000].map(Decimal::from) {
                cited.extend(by_value.range(low / power..=high / power).take(20));
            }
        }
    }
    let mut cited: Vec<Figure> = cited.into_values().cloned().collect();
    cited.sort_by_key(|figure| std::cmp::Reverse(figure.digits()));
    cited
}

/// A file of the script with another first digit in each number that would print as `figure`.
pub fn altered(code: &str, figure: &Figure) -> String {
    let prints_as_figure = |literal: &str| {
        let Ok(value) = literal.replace([',', '_', ' '], "").parse::<Decimal>() else { return false };
        let factor = if figure.unit == Unit::Percent { Decimal::ONE_HUNDRED } else { figure.scale };
        let is_printed = |value: Decimal| (value - figure.value).abs() <= figure.step / Decimal::TWO;
        is_printed(value) || is_printed(value.saturating_mul(factor))
    };
    let alter = |literal: &str| {
        let first = literal.find(|c: char| ('1'..='9').contains(&c)).unwrap_or(0);
        let digit = if &literal[first..=first] == "7" { "3" } else { "7" };
        format!("{}{digit}{}", &literal[..first], &literal[first + 1..])
    };
    // A number may follow the `\n` or `\t` of a string at once.
    let literals =
        re!(r"(\\[nrt]|(?-u:\b))([0-9]+(?:[,_ ][0-9]{3}(?-u:\b))*(?:\.[0-9]+|,[0-9]{1,2}(?-u:\b))?)");
    let altered = literals.replace_all(code, |found: &regex::Captures| {
        let (escape, literal) = (&found[1], &found[2]);
        if prints_as_figure(literal) || prints_as_figure(&literal.replace(',', ".")) {
            return format!("{escape}{}", alter(literal));
        }
        // Otherwise it may be a list of numbers.
        let items = re!(r"[^, ]+").replace_all(literal, |item: &regex::Captures| {
            if prints_as_figure(&item[0]) { alter(&item[0]) } else { item[0].to_owned() }
        });
        format!("{escape}{items}")
    });
    altered.into_owned()
}

/// Compares a script's output with what it printed after [`altered`], which is `None` if it then failed.
pub fn origin(figure: &Figure, output: &str, altered_output: Option<&str>) -> Origin {
    let Some(altered_output) = altered_output else { return Origin::Unknown };
    let counts = |output: &str| {
        let mut counts = BTreeMap::<Decimal, usize>::new();
        for figure in printed(output) {
            *counts.entry(figure.value).or_default() += 1;
        }
        counts
    };
    let (before, after) = (counts(output), counts(altered_output));
    if after.contains_key(&figure.value) {
        let has_lost_some = after.get(&figure.value) < before.get(&figure.value);
        return if has_lost_some && figure.is_distinctive() { Origin::Unknown } else { Origin::Computed };
    }
    // A small number that other results depend on is a setting, which the text may well mention.
    let drives_others = before.keys().any(|value| *value != figure.value && !after.contains_key(value));
    if figure.value <= Decimal::TWO || (drives_others && figure.digits() <= 2) {
        Origin::Unknown
    } else {
        Origin::Typed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figure(text: &str) -> Figure {
        figure::stated(text, NumberStyle::default()).remove(0)
    }

    #[test]
    fn each_spelling_of_the_number_is_changed_and_no_other() {
        assert_eq!(
            altered("print('9,999', 9_999, 9999.2, 19999, x9999)", &figure("9999")),
            "print('7,999', 7_999, 7999.2, 19999, x9999)"
        );
        assert_eq!(altered("[150,220] 0.22", &figure("220")), "[150,720] 0.22");
        assert_eq!(altered(r"'Deaths:\n9,999\t9 999'", &figure("9999")), r"'Deaths:\n7,999\t7 999'");
        assert_eq!(altered("'27,5 %'", &figure("27.5%")), "'77,5 %'");
        assert_eq!(altered("rate = 0.22", &figure("22%")), "rate = 0.72");
    }

    #[test]
    fn a_figure_is_typed_only_if_it_follows_the_number_in_the_script() {
        let origin = |after| origin(&figure("22"), "Wells: 22\nCost: 700", after);
        assert_eq!(origin(Some("Wells: 22\nCost: 700")), Origin::Computed);
        assert_eq!(origin(Some("Wells: 72\nCost: 700")), Origin::Typed);
        assert_eq!([origin(Some("Wells: 72\nCost: 900")), origin(None)], [Origin::Unknown; 2]);
    }
}
