//! Reading the numbers in a line of a brief or of a check's output.

use crate::text::re;

/// The numbers of a line that stand apart from any word before them. A comma before three digits groups them.
pub fn numbers(line: &str) -> Vec<f64> {
    let number = re!(
        r"(?i)(?:^|[^\w.,+-])([+-]?(?:\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d+)?|[+-]?(?:nan|inf|infinity)\b)"
    );
    let read = |text: &str| {
        text.replace(',', if re!(r"^[+-]?[1-9]\d{0,2},\d{3}\b").is_match(text) { "" } else { "." })
            .parse()
            .ok()
    };
    number.captures_iter(line).filter_map(|found| read(&found[1])).collect()
}

pub fn last_number(line: &str) -> Option<f64> {
    numbers(line).pop().filter(|number| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_is_a_finite_number() {
        let cases = [
            ("12", Some(12.0)),
            ("3 runs, mean: -1.5e2 s", Some(-150.0)),
            ("took 1,200.5s.", Some(1200.5)),
            ("2,2", Some(2.2)),
            ("score=.5", Some(0.5)),
            ("5 runs: NaN", None),
            ("-inf", None),
            ("1e999", None),
            ("sha256 ok", None),
        ];
        for (line, score) in cases {
            assert_eq!(last_number(line), score, "{line}");
        }
    }
}
