//! How a document writes its numbers: in which language, and with which decimal mark.

use crate::text::language::{Language, language_of};
use crate::text::re;

/// The start of a document is enough to tell.
const SAMPLE_BYTES: usize = 100_000;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct NumberStyle {
    pub language: Language,
    /// Whether one and a half is `1,5`.
    pub decimal_comma: bool,
}

impl NumberStyle {
    pub fn of(text: &str) -> Self {
        let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        let language = language_of(sample);
        let commas = re!(r"[0-9],[0-9]{1,2}(?:[^,.0-9]|[,.]\s|\.?$)|[0-9]\.[0-9]{3}[.,][0-9]");
        let points = re!(r"[0-9]\.[0-9]{1,2}(?:[^,.0-9]|[,.]\s|\.?$)|[0-9],[0-9]{3}[.,][0-9]");
        // Section numbers, addresses, dates and lists of citations look like decimals in any language.
        let not_decimals = re!(
            r"(?m)^[#* ]*[0-9]+(?:\.[0-9]+)+\.? |https?://\S+|(?:\[[0-9, ]+)?\]\([^)\s]*\)|\[[0-9, ]+\]|\b[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}"
        );
        let numbers = not_decimals.replace_all(sample, " ");
        let (commas, points) = (commas.find_iter(&numbers).count(), points.find_iter(&numbers).count());
        // The language has a vote too, so that one stray "weeks 1,2" does not turn 100,000 into a hundred.
        let decimal_comma = match language {
            Some(Language::English) => commas > points + 1,
            Some(_) => commas >= points,
            None => commas > points,
        };
        Self { language: language.unwrap_or_default(), decimal_comma }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_numbers_decide_and_the_language_breaks_a_tie() {
        let cases = [
            ("It has 4,812 staff.", false),
            ("Es gibt 4.812 Kinder.", true),
            ("## 3.1 Lage\n\nDas sind 6,8 Prozent von 4.812.", true),
            ("Der Anteil ist 6.8 Prozent.", false),
            ("The share is 6,8 % or 7,1 %.", true),
            ("It is 100,000 in weeks 1,2 and 3.", false),
            ("Sum [9,940](a.csv#cell=14,5)", false),
            ("It is so [1,2] and so [3,4].", false),
        ];
        for (text, decimal_comma) in cases {
            assert_eq!(NumberStyle::of(text).decimal_comma, decimal_comma, "{text}");
        }
    }
}
