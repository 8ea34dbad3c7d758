//! Tells the cells that hold values from those that hold words.

const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];
const NO_VALUE: [&str; 14] =
    ["na", "n/a", "n.a.", "nm", "n/m", "n.m.", "nd", "n.d.", "nil", "x", "d", "s", "z", "b"];
/// Year, month, day and quarter in Chinese, Japanese and Korean.
const DATE_SIGNS: &str = "年月日季년월일";
const YEARS: std::ops::RangeInclusive<u32> = 1800..=2100;
/// A figure may carry a short unit or a note's letter, as in `12 bps` or `3.4r`.
const MOST_LETTERS: usize = 3;

/// A number, with any signs around it.
pub fn is_figure(text: &str) -> bool {
    let text = text.split(" [").next().unwrap_or_default();
    let Some(first_digit) = text.find(|c: char| c.is_ascii_digit()) else { return false };
    let (prefix, rest) = text.split_at(first_digit);
    let unit = rest.trim_start_matches(|c: char| !c.is_alphabetic());
    (!prefix.contains(char::is_alphabetic) || prefix.contains(CURRENCY_SIGNS))
        && text.chars().filter(|c| c.is_alphabetic()).count() <= MOST_LETTERS
        && !unit.contains(|c: char| c.is_ascii_digit() || DATE_SIGNS.contains(c))
}

/// A figure that is unlikely to be a column's head, as `2019`, `2019/20`, `18-64`, `65+` and `$000` are.
pub fn is_body_figure(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    let is_year = digits.parse().is_ok_and(|number| YEARS.contains(&number)) && !rest.starts_with(['.', ',']);
    let is_range_or_date = !digits.is_empty() && rest.trim_start().starts_with(['-', '–', '+', '/']);
    let is_unit = text.trim_matches(|c: char| !c.is_ascii_digit()) == "000" && !text.contains('.');
    is_figure(text) && !is_year && !is_range_or_date && !is_unit
}

/// A dash, `n/a` or the like.
pub fn is_missing_value(text: &str) -> bool {
    let bare = text.trim_start_matches(CURRENCY_SIGNS).trim_matches(['(', ')', '%', ' ']);
    !bare.is_empty()
        && (bare.chars().all(|c| "-–—−.…*†‡#:".contains(c))
            || NO_VALUE.iter().any(|mark| bare.eq_ignore_ascii_case(mark)))
}

pub fn is_value(text: &str) -> bool {
    is_figure(text) || is_missing_value(text)
}

/// Whether the text belongs to the figure after it, however far away that is.
pub fn opens_figure(text: &str) -> bool {
    text.starts_with(CURRENCY_SIGNS) && text.chars().all(|c| c == '(' || CURRENCY_SIGNS.contains(&c))
}

pub fn closes_figure(text: &str) -> bool {
    text.chars().all(|c| c == ')' || c == '%')
}

/// Chinese and Japanese put no space between words, nor where a line wraps.
pub fn is_east_asian(letter: char) -> bool {
    matches!(letter, '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ff9f}')
        && !letter.is_numeric()
}
