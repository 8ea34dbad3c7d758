//! Numbers in digits, with any separators and in any script.

use std::ops::Range;

use rust_decimal::Decimal;

use super::style::NumberStyle;
use crate::text::re;

/// One way to read some digits or words.
#[derive(Debug, Clone, PartialEq)]
pub struct Numeral {
    pub span: Range<usize>,
    /// Its scale is the number of decimals that were printed.
    pub value: Decimal,
    /// False for a second reading, which only a source is given the benefit of.
    pub is_likely: bool,
}

pub fn find(text: &str, style: NumberStyle) -> Vec<Numeral> {
    let mut found = Vec::new();
    let runs = re!(
        r"[0-9]+(?:[.,·'’ \u{a0}\u{202f}\u{2009}][0-9]+)*|[０-９٠-٩۰-۹०-९]+(?:[.,．，٫٬][０-９٠-٩۰-۹०-९]+)*"
    );
    for run in runs.find_iter(text) {
        // `.5`, but not the `.5` of `p.5`.
        let has_bare_point = text[..run.start()]
            .strip_suffix('.')
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '$', '(', '<', '>', '=', '-']));
        let start = run.start() - usize::from(has_bare_point && !run.as_str().contains(['.', ',']));
        read(text, start..run.end(), style, true, &mut found);
    }
    found
}

fn to_ascii(c: char) -> char {
    for zero in ['０', '٠', '۰', '०'] {
        if let Some(digit) = char::from_digit((c as u32).wrapping_sub(zero as u32), 10) {
            return digit;
        }
    }
    match c {
        // Medical journals raise the decimal point.
        '．' | '٫' | '·' => '.',
        '，' | '٬' => ',',
        other => other,
    }
}

/// The decimal marks with which a run can be read as one number, the likely one first.
fn decimal_marks(run: &str, style: NumberStyle) -> &'static [char] {
    if run.bytes().all(|byte| byte.is_ascii_digit()) {
        &['.']
    } else if re!(r"^[1-9][0-9]{0,2}[.,][0-9]{3}$").is_match(run) {
        // 1.200 and 1,200 are each a thousand times the other's reading.
        if style.decimal_comma { &[',', '.'] } else { &['.'] }
    } else if re!(r"^[0-9]*\.[0-9]+$|^[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?$").is_match(run) {
        &['.']
    } else if re!(r"^[0-9]+,[0-9]{1,2}$|^0,[0-9]+$|^[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?$")
        .is_match(run)
        || (style.decimal_comma && re!(r"^[0-9]+,[0-9]+$").is_match(run))
    {
        &[',']
    } else if re!(r"^[1-9][0-9]{0,2}(?:['’\s][0-9]{3})+(?:[.,][0-9]+)?$").is_match(run) {
        if run.contains(',') { &[','] } else { &['.'] }
    } else {
        &[]
    }
}

fn read(text: &str, span: Range<usize>, style: NumberStyle, is_likely: bool, found: &mut Vec<Numeral>) {
    let written = &text[span.clone()];
    let run: String = written.chars().map(to_ascii).collect();
    let marks = decimal_marks(&run, style);
    for (index, mark) in marks.iter().enumerate() {
        let kept = run.chars().filter(|c| c == mark || c.is_ascii_digit());
        let plain = format!("0{}", kept.collect::<String>().replace(*mark, "."));
        if let Ok(value) = plain.parse() {
            found.push(Numeral { span: span.clone(), value, is_likely: is_likely && index == 0 });
        }
    }
    // What is not one number is a row of numbers, or else a version or a date. `100 200` may be either.
    let gap = if marks.is_empty() {
        written.chars().find(|c| c.is_whitespace()).or(written.chars().find(|c| ",，'’·".contains(*c)))
    } else {
        written.chars().find(|c| *c == ' ')
    };
    let Some(gap) = gap else { return };
    let mut start = span.start;
    for part in written.split(gap) {
        read(text, start..start + part.len(), style, is_likely && marks.is_empty(), found);
        start += part.len() + gap.len_utf8();
    }
}
