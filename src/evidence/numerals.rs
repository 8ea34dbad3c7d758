//! Numbers as they are written: in digits, with any separators, or in English words.

use std::ops::Range;

use rust_decimal::Decimal;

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

/// Whether a text writes one and a half as `1,5`.
fn has_decimal_commas(text: &str) -> bool {
    let count = |pattern: &regex::Regex| pattern.find_iter(text).take(500).count();
    count(re!(r"[0-9],[0-9]{1,2}(?:[^,.0-9]|[,.]\s)|[0-9]\.[0-9]{3}[.,][0-9]"))
        > count(re!(r"[0-9]\.[0-9]{1,2}(?:[^,.0-9]|[,.]\s)|[0-9],[0-9]{3}[.,][0-9]"))
}

pub fn digits(text: &str) -> Vec<Numeral> {
    let commas = has_decimal_commas(text);
    let mut found = Vec::new();
    for run in re!(r"[0-9]+(?:[.,'’ \u{a0}\u{202f}\u{2009}][0-9]+)*").find_iter(text) {
        let before = &text[..run.start()];
        // `.5`, but not the `.5` of `p.5`.
        let bare_point = before
            .strip_suffix('.')
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '$', '(', '<', '>', '=']));
        let start = run.start() - usize::from(bare_point && !run.as_str().contains(['.', ',']));
        read(text, start..run.end(), commas, true, &mut found);
    }
    found
}

fn read(text: &str, span: Range<usize>, commas: bool, is_likely: bool, found: &mut Vec<Numeral>) {
    let run = &text[span.clone()];
    let mut push = |point: char, is_likely| {
        let plain: String = run
            .chars()
            .filter_map(|c| if c == point { Some('.') } else { c.is_ascii_digit().then_some(c) })
            .collect();
        found.extend(Decimal::from_str_exact(&format!("0{plain}")).ok().map(|value| Numeral {
            span: span.clone(),
            value,
            is_likely,
        }));
    };
    let mut split = None;
    match () {
        () if run.bytes().all(|byte| byte.is_ascii_digit()) => push('.', is_likely),
        // 1.200 and 1,200 are each a thousand times the other's reading.
        () if re!(r"^[1-9][0-9]{0,2}[.,][0-9]{3}$").is_match(run) => {
            push('.', is_likely && (!commas || run.contains(',')));
            if commas {
                push(',', is_likely && run.contains('.'));
            }
        }
        () if re!(r"^[0-9]*\.[0-9]+$|^[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?$")
            .is_match(run) =>
        {
            push('.', is_likely)
        }
        () if re!(r"^[0-9]+,[0-9]{1,2}$|^0,[0-9]+$|^[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?$")
            .is_match(run) =>
        {
            push(',', is_likely)
        }
        () if re!(r"^[1-9][0-9]{0,2}(?:['’\s][0-9]{3})+(?:[.,][0-9]+)?$").is_match(run) => {
            push(if run.contains(',') { ',' } else { '.' }, is_likely);
            split = run.contains(' ').then_some((' ', false));
        }
        // What is left is a row of numbers, or else a version or a date.
        () => {
            split = run
                .chars()
                .find(|c| c.is_whitespace())
                .or(run.chars().find(|c| ",'’".contains(*c)))
                .map(|gap| (gap, is_likely))
        }
    }
    if let Some((gap, is_likely)) = split {
        let mut start = span.start;
        for part in run.split(gap) {
            read(text, start..start + part.len(), commas, is_likely, found);
            start += part.len() + gap.len_utf8();
        }
    }
}

const ONES: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth \
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth";
const TENTHS: &str = "twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth";

fn word_value(word: &str) -> Option<usize> {
    let place = |list: &str| list.split_whitespace().position(|known| known.eq_ignore_ascii_case(word));
    place(ONES).or(place(ORDINALS)).or(place(TENS).or(place(TENTHS)).map(|at| (at + 2) * 10))
}

/// Numbers below a thousand. `million` and its like are scales, which follow words and digits alike.
pub fn words(text: &str) -> Vec<Numeral> {
    let pattern = re!(&{
        let any = |lists: &[&str]| lists.join(" ").split_whitespace().collect::<Vec<_>>().join("|");
        let (ones, small, tens, all) =
            (any(&[ONES]), any(&[ONES, ORDINALS]), any(&[TENS]), any(&[ONES, ORDINALS, TENS, TENTHS]));
        let below_100 = format!(r"(?:(?:{tens})[- ](?:{small})\b|(?:{all})\b)");
        let hundreds = format!(r"(?:a|{ones}) hundred\b(?: (?:and )?{below_100})?");
        format!(r"(?i-u)\b(?:{hundreds}|{below_100}|(?:a )?dozen\b|a (?:thousand|million|billion)\b)")
    });
    let numeral = |found: regex::Match| {
        let add = |sum: usize, word: &str| match word.to_lowercase().as_str() {
            "hundred" => sum.max(1) * 100,
            "dozen" => 12,
            word => sum + word_value(word).unwrap_or(0),
        };
        let value = found.as_str().split([' ', '-']).fold(0, add);
        // In "a million" the numeral is the "a".
        let (span, value) = if value == 0 && found.as_str().contains(' ') {
            (found.start()..found.start() + 1, 1)
        } else {
            (found.range(), value)
        };
        Numeral { span, value: value.into(), is_likely: true }
    };
    pattern.find_iter(text).map(numeral).collect()
}
