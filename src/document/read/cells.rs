//! What the text of a cell is, and the small repairs to it that every format shares.

use std::borrow::Cow;

use crate::text::re;

/// A figure alone, with any sign, currency, brackets, percent sign or footnote mark. Years are numbers too.
pub fn is_number(cell: &str) -> bool {
    re!(r"^[(\-−–+<>~±\s]*(?:[A-Z]{0,2}\p{Sc})?[(\-−\s]*[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?(?:[eE][-+]?[0-9]+)?[\s)%\p{Sc}*]*(?:\[[^\]]*\])?$")
        .is_match(cell.trim())
}

pub fn is_year(cell: &str) -> bool {
    re!(r"^(?:19|20)[0-9]{2}\**(?: \[[^\]]*\])?$").is_match(cell.trim())
}

/// A number that is unlikely to be the head of a row or a column.
pub fn is_amount(cell: &str) -> bool {
    is_number(cell) && !is_year(cell)
}

/// What stands in for a missing number.
pub fn is_placeholder(cell: &str) -> bool {
    re!(r"(?i)^(?:[-–—−.:*]+|n/?[am]|n\.[ad]\.|nan|<na>|nil|null|none|-?inf)$").is_match(cell.trim())
}

/// Whether these cells could be the heads of columns. A single year is as likely to be a value, and a year in
/// the first cell is the label of a row.
pub fn are_heads<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let filled = cells.clone().filter(|cell| !cell.is_empty());
    if filled.clone().any(is_amount) || cells.clone().next().is_some_and(is_year) {
        return false;
    }
    let years = filled.clone().filter(|cell| is_year(cell)).count();
    years > 1 || filled.skip(1).any(|cell| !is_year(cell) && !is_placeholder(cell))
}

/// `1.2E+06` in digits. Without a sign in the exponent it may be a code, such as `2E10`, and is left alone.
pub fn without_exponent(cell: &str) -> Cow<'_, str> {
    if !cell.contains(['e', 'E']) || !re!(r"^-?[0-9](?:[.,][0-9]+)?[eE][-+][0-9]{1,3}$").is_match(cell) {
        return cell.into();
    }
    match rust_decimal::Decimal::from_scientific(&cell.replace(',', ".")) {
        Ok(number) if cell.contains(',') => number.normalize().to_string().replace('.', ",").into(),
        Ok(number) => number.normalize().to_string().into(),
        Err(_) => cell.into(),
    }
}

fn is_opening_symbol(cell: &str) -> bool {
    !cell.ends_with(char::is_alphanumeric) && re!(r"^(?:\(|\(?[A-Z]{0,2}\p{Sc} ?\(?)$").is_match(cell)
}

fn is_closing_symbol(cell: &str) -> bool {
    matches!(cell, ")" | "%" | ")%" | "%)" | ") %" | "% )")
}

/// Moves each `$`, `)` and `%` that has a cell to itself into the cell of its number, which stays where it is.
/// Returns the position of each symbol that was moved, with the position of its number.
pub fn join_symbols(row: &mut [Cow<'_, str>]) -> Vec<(usize, usize)> {
    let filled: Vec<usize> = (0..row.len()).filter(|&at| !row[at].is_empty()).collect();
    // In a row such as `12 | € | 13 | €`, each currency belongs to the number before it.
    let currency_follows = filled.last().is_some_and(|&at| is_opening_symbol(&row[at]));
    let mut moved = Vec::new();
    for (index, &at) in filled.iter().enumerate() {
        let opens = !currency_follows && is_opening_symbol(&row[at]);
        let neighbour = if opens {
            filled.get(index + 1).copied()
        } else if is_closing_symbol(&row[at]) {
            filled[..index].iter().rev().take(2).copied().find(|&before| !row[before].is_empty())
        } else {
            None
        };
        // The first column holds labels, and a `%` after a year is the head of the next column.
        let Some(number) = neighbour.filter(|&number| number > 0) else { continue };
        if is_amount(&row[number]) {
            let (first, second) = if opens { (at, number) } else { (number, at) };
            row[number] = format!("{}{}", row[first], row[second]).into();
        } else if !is_placeholder(&row[number]) {
            continue;
        }
        row[at] = "".into();
        moved.push((at, number));
    }
    moved
}

/// The cells of a row as they go into a table, each still in its own column.
pub fn tidied<'a>(cells: impl IntoIterator<Item = &'a str>) -> Vec<Cow<'a, str>> {
    let mut row: Vec<_> = cells.into_iter().map(|cell| without_exponent(cell.trim())).collect();
    join_symbols(&mut row);
    row
}

/// Rewrites the raised text from `start` on, so that it cannot be read as a digit of what it follows. A power
/// becomes `10^2` and a footnote mark ` [1]`. In a table, only ten is taken to have powers.
pub fn mark_superscript(text: &mut String, start: usize, in_table: bool) {
    /// Enough of the text before it to hold a unit and the character before that.
    const CONTEXT_BYTES: usize = 12;
    let Some((before, raised)) = text.split_at_checked(start) else { return };
    let before = &before[before.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES))..];
    let space = if raised.ends_with(char::is_whitespace) { " " } else { "" };
    let raised = raised.trim();
    if !raised.contains(char::is_alphanumeric) || re!(r"^(?:st|nd|rd|th|e|er|ème|TM)$").is_match(raised) {
        return;
    }
    let base = if in_table { re!(r"(?:^|[^0-9.,])10$") } else { re!(r"[0-9]$") };
    let after_unit = re!(r"\b(?:\pL|[ckmdµ]m|ft|mi|yd)$").is_match(before);
    let is_integer = re!(r"^[-−–+]?[0-9]+$").is_match(raised);
    let marked = match raised {
        "2" if after_unit => "²".to_owned(),
        "3" if after_unit => "³".to_owned(),
        _ if is_integer && (base.is_match(before) || raised.starts_with(['-', '−', '–'])) => {
            format!("^{raised}")
        }
        _ => {
            let gap = if before.is_empty() || before.ends_with(char::is_whitespace) { "" } else { " " };
            format!("{gap}[{}]", raised.trim_matches(['(', ')', '[', ']']))
        }
    };
    text.replace_range(start.., &(marked + space));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_join_their_number_and_it_stays_in_its_column() {
        let row = tidied(["Loss", "$", "(1,200", ")", "(4", ")", "%", "$", "—", "1.2E+06"]);
        assert_eq!(row, ["Loss", "", "$(1,200)", "", "(4)%", "", "", "", "—", "1200000"]);
    }

    #[test]
    fn symbols_that_are_heads_or_units_stay() {
        for row in [&["", "2019", "%"][..], &["Margin", "%", "12"], &["Fee", "12", "€", "13", "€"]] {
            assert_eq!(tidied(row.iter().copied()), row);
        }
    }

    #[test]
    fn raised_text_never_becomes_a_digit() {
        for (before, raised, in_table, expected) in [
            ("10", "2", true, "10^2"),
            ("2", "8", false, "2^8"),
            ("1,210", "2", true, "1,210 [2]"),
            ("Sales", "(1)", true, "Sales [1]"),
            ("12", "m", false, "12 [m]"),
            ("5 km", "2", false, "5 km²"),
            ("4", "th", false, "4th"),
        ] {
            let mut text = format!("{before}{raised}");
            mark_superscript(&mut text, before.len(), in_table);
            assert_eq!(text, expected);
        }
    }
}
