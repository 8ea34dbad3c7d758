//! Finding the sums in a text and working them out again, in decimals.

mod tokens;
mod value;

use std::ops::Range;

use rust_decimal::Decimal;
use tokens::{OPERATORS, Syntax, Token, TokenKind, tokens};
use value::{Interval, Parser, SumReading};

use super::figure::{Figure, NumberStyle, Unit};
use crate::text::re;

const MAX_TOKENS: usize = 120;

#[derive(Debug, Clone, PartialEq)]
pub struct Sum {
    pub span: Range<usize>,
    /// `None` if it could not be parsed.
    pub ok: Option<bool>,
    /// What a wrong sum comes to.
    pub expected: Option<String>,
    pub operands: Vec<Figure>,
    pub results: Vec<Figure>,
}

impl Sum {
    fn unchecked(span: Range<usize>) -> Self {
        Self { span, ok: None, expected: None, operands: Vec::new(), results: Vec::new() }
    }
}

fn is_calculation(tokens: &[Token]) -> bool {
    let numbers = tokens.iter().filter(|token| !token.figures().is_empty()).count();
    numbers > 1 || tokens.iter().skip(1).any(|token| token.is(OPERATORS))
}

fn parses(tokens: &[Token]) -> bool {
    tokens.len() <= MAX_TOKENS && Parser::value(tokens, SumReading::default(), false).is_some()
}

/// The longest expression that ends a side, unless an operator before it shows that it is only a part.
fn expression_at_end<'a>(side: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let start = (side.len().saturating_sub(MAX_TOKENS)..side.len()).find(|at| parses(&side[*at..]))?;
    let lead = &side[..start];
    let words = lead.iter().rev().take_while(|token| token.kind == TokenKind::Word).count();
    let is_part = words <= 2
        && lead
            .iter()
            .rev()
            .nth(words)
            .is_some_and(|token| token.is("+*/^") || (words == 0 && token.is("-)")));
    let dash = usize::from(
        side[start].is("-") && side.get(start + 1).is_some_and(|next| next.span.start > side[start].span.end),
    );
    (!is_part).then_some(&side[start + dash..])
}

/// The longest expression that starts a side, likewise.
fn expression_at_start<'a>(side: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let end = (1..=side.len().min(MAX_TOKENS)).rev().find(|end| parses(&side[..*end]))?;
    (!side.get(end).is_some_and(|next| next.is("+*/^"))).then_some(&side[..end])
}

/// Whether two sides can be equal, in some reading.
fn agree(left: &[Token], right: &[Token], approximate: bool, leeway: Decimal) -> bool {
    let ranges =
        [left, right].map(|side| side.iter().filter(|token| token.figures().len() > 1).count().min(4));
    let plain = SumReading::default();
    let has_plain_start =
        left.iter().flat_map(Token::figures).next().is_some_and(|first| first.unit != Unit::Percent);
    let has_hundred = left
        .iter()
        .chain(right)
        .flat_map(Token::figures)
        .any(|figure| figure.value == Decimal::ONE_HUNDRED && figure.unit == Unit::Plain);
    // A sum, a difference or a mean is in the unit of its terms, which one side may leave out.
    let is_division_by_a_count = |pair: &[Token]| {
        pair[1].figures().iter().any(|count| count.step == Decimal::ONE && count.value <= 12.into())
    };
    let only_adds = left.iter().skip(1).any(|token| token.is("+-"))
        && left
            .windows(2)
            .all(|pair| !pair[0].is("*^") && (!pair[0].is("/") || is_division_by_a_count(pair)))
        && left
            .iter()
            .flat_map(Token::figures)
            .take(2)
            .map(|term| term.unit == Unit::Percent)
            .is_sorted_by(|a, b| a == b);
    let has_one_scale = left
        .iter()
        .flat_map(Token::figures)
        .map(|term| term.scale)
        .filter(|scale| *scale > Decimal::ONE)
        .is_sorted_by(|a, b| a == b);
    let is_result_bare = right.iter().flat_map(Token::figures).all(|result| result.scale == Decimal::ONE);
    let readings = [
        plain,
        SumReading { converts: true, ..plain },
        SumReading { whole_percents: has_hundred || only_adds, ..plain },
        SumReading { drops_scale: only_adds && has_one_scale && is_result_bare, ..plain },
        SumReading { brackets_negate: true, ..plain },
        SumReading { markup: has_plain_start, ..plain },
    ];
    readings.into_iter().any(|reading| {
        let values = |side, count: usize| {
            (0..1 << count)
                .filter_map(move |ends| Parser::value(side, SumReading { ends, ..reading }, approximate))
        };
        // Each end of a stated range must come from some choice of the operands' ends.
        let (worked, stated) = if is_calculation(left) {
            ((left, ranges[0]), (right, ranges[1]))
        } else {
            ((right, ranges[1]), (left, ranges[0]))
        };
        let mut ends = values(stated.0, stated.1).peekable();
        // `= $300K loss` and `= ($300K)` say their sign in another way.
        let is_unsigned = stated.0.len() > 1 && !is_calculation(stated.0) && !stated.0[0].is("-");
        let meets = |value: Interval, end: Interval| {
            value.0 <= end.1.saturating_add(leeway) && end.0.saturating_sub(leeway) <= value.1
        };
        let is_met = |end| {
            values(worked.0, worked.1)
                .any(|value| meets(value, end) || (is_unsigned && meets(value.negated(), end)))
        };
        ends.peek().is_some() && ends.all(is_met)
    })
}

fn expected(worked: &[Token], stated: &[Token]) -> Option<String> {
    let is_percent = stated.iter().flat_map(Token::figures).all(|figure| figure.unit == Unit::Percent);
    let show = |ends| {
        let value =
            Parser::value(worked, SumReading { ends, exact: true, ..SumReading::default() }, false)?.0;
        let value = if is_percent { value.checked_mul(Decimal::ONE_HUNDRED)? } else { value };
        let value = if value.abs() < Decimal::ONE_THOUSAND { value.round_sf(4)? } else { value.round() }
            .normalize()
            .to_string();
        let grouped = re!(r"[0-9]{4,}$").replace(&value, |whole: &regex::Captures| {
            let groups = whole[0].as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
            if value.contains('.') { whole[0].to_owned() } else { groups.collect::<Vec<_>>().join(",") }
        });
        Some(format!("{grouped}{}", if is_percent { "%" } else { "" }))
    };
    let (low, high) = (show(0)?, show(u8::MAX)?);
    Some(if low == high { low } else { format!("{low}–{high}") })
}

/// A sum is wrong only if it is wrong however its signs are read.
pub fn find(text: &str, style: NumberStyle) -> Vec<Sum> {
    if !text.contains(['=', '＝', '≈', '≃', '≅', '×', '÷', '+']) && !text.contains("equals") {
        return Vec::new();
    }
    let read = |dash_is_minus, plus_always_adds| {
        find_in(text, &tokens(text, style, Syntax { dash_is_minus, plus_always_adds }))
    };
    let are_right = |sums: &[Sum]| !sums.is_empty() && sums.iter().all(|sum| sum.ok == Some(true));
    let usual = read(false, false);
    if are_right(&usual) {
        return usual;
    }
    let (with_minus, with_plus) = (read(true, false), read(true, true));
    if are_right(&with_minus) {
        return with_minus;
    } else if are_right(&with_plus) {
        return with_plus;
    }
    // `15-24 = 3,400` labels a figure, and so does a span of years. A range of results is no difference.
    let is_meant_as_minus = re!(r"[0-9%)][-–][$€£(]?[0-9]").is_match(text)
        && !re!(r"\b(?:19|20)\d\d[-–](?:19|20)?\d\d\b|[=≈][^=≈]*[0-9%kM][-–][$€£]?[0-9][^=≈]*$")
            .is_match(text)
        && (!usual.is_empty() || re!(r"[=≈] ?[-−]").is_match(text));
    if is_meant_as_minus { with_minus } else { usual }
}

/// Whether what stands before an equals sign names the sum after it, as in `Cost for 12 months = 12 × $5`.
fn is_a_name(left: &[Token], whole_side: &[Token], goes_on: bool) -> bool {
    let years = left.iter().flat_map(Token::figures).all(|figure| figure.unit == Unit::Year);
    let lead = whole_side.len().checked_sub(left.len() + 1).map(|at| &whole_side[at]);
    let follows_a_word = lead.is_some_and(|lead| {
        lead.kind == TokenKind::Word && (goes_on || matches!(lead.text, "for" | "in" | "of" | "over" | "at"))
    });
    (years && lead.is_some()) || (!is_calculation(left) && follows_a_word)
}

fn find_in(text: &str, tokens: &[Token]) -> Vec<Sum> {
    let sides: Vec<&[Token]> = tokens.split(|token| token.is("=≈")).collect();
    let signs = tokens.iter().filter(|token| token.is("=≈"));
    let spans = |side: &[Token]| side.iter().flat_map(Token::figures).cloned().collect::<Vec<_>>();
    let mut sums: Vec<Sum> = Vec::new();
    for (pair, sign) in sides.windows(2).zip(signs) {
        let (left, right) = (expression_at_end(pair[0]), expression_at_start(pair[1]));
        let sum = match left.zip(right) {
            Some((left, right)) if is_calculation(left) || is_calculation(right) => {
                let (worked, stated) = if is_calculation(left) { (left, right) } else { (right, left) };
                let is_rounded =
                    re!(r"^[^=]{0,50}round(?:ed|ing) (?:up|down)").is_match(&text[sign.span.end..]);
                // Thirds do not end, so even exact sides may differ in their last place.
                let leeway = if is_rounded { Decimal::ONE } else { Decimal::new(1, 15) };
                // People chain working as they would on a calculator: 5 × 2 = 10 × 3 = 30.
                let runs_on = is_calculation(left)
                    && right.len() == pair[1].len()
                    && pair[1].as_ptr_range().end != tokens.as_ptr_range().end;
                let is_step =
                    runs_on && is_calculation(right) && agree(left, &right[..1], sign.is("≈"), leeway);
                let stated = if is_step { &right[..1] } else { stated };
                // A dash before a sum opens it more often than it negates it, and may do either.
                let before_left = pair[0].len().checked_sub(left.len() + 1).filter(|at| pair[0][*at].is("-"));
                let sides = [left].into_iter().chain(before_left.map(|at| &pair[0][at..]));
                let ok = is_step || sides.into_iter().any(|left| agree(left, right, sign.is("≈"), leeway));
                let is_first_sign = sums.last().is_none_or(|last| last.span.end <= left[0].span.start);
                if !ok
                    && is_first_sign
                    && is_a_name(left, pair[0], pair[1].as_ptr_range().end != tokens.as_ptr_range().end)
                {
                    continue;
                }
                let last = right.iter().rfind(|token| token.kind != TokenKind::Word).unwrap_or(sign);
                let (operands, results) = (spans(worked), spans(stated));
                Sum {
                    span: left[0].span.start..last.span.end,
                    ok: Some(ok),
                    expected: expected(worked, stated).filter(|_| !ok),
                    operands,
                    results,
                }
            }
            // `1,520 ≈ 1,500` at the end of a chain restates the result.
            Some((left, right)) if sums.last().is_some_and(|last| last.results.ends_with(&spans(left))) => {
                if agree(left, right, true, Decimal::ZERO) {
                    if let Some(last) = sums.last_mut() {
                        last.results.extend(spans(right));
                    }
                    continue;
                }
                Sum::unchecked(left[0].span.start..right[0].span.end)
            }
            _ => {
                let near: Vec<&Token> = pair[0]
                    .iter()
                    .rev()
                    .take_while(|token| token.kind != TokenKind::Break)
                    .take(24)
                    .collect();
                let is_sum = left.is_none_or(is_calculation)
                    && near.iter().any(|token| token.is(OPERATORS))
                    && near.iter().any(|token| !token.figures().is_empty());
                // A formula in words that goes on to numbers is checked at its next sign.
                let result = pair[1].first().filter(|token| {
                    is_sum && !token.figures().is_empty() && !right.is_some_and(is_calculation)
                });
                let Some((first, result)) = near.last().zip(result) else { continue };
                Sum::unchecked(first.span.start..result.span.end)
            }
        };
        match sums
            .last_mut()
            .filter(|last| last.ok.is_some() && sum.ok.is_some() && last.span.end > sum.span.start)
        {
            Some(chain) => {
                chain.span.end = sum.span.end;
                chain.ok = chain.ok.min(sum.ok);
                chain.expected = chain.expected.take().or(sum.expected);
                chain.operands.extend(
                    sum.operands
                        .into_iter()
                        .filter(|operand| {
                            !chain.results.contains(operand) && !chain.operands.contains(operand)
                        })
                        .collect::<Vec<_>>(),
                );
                chain.results.extend(sum.results);
            }
            None => sums.push(sum),
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn verdicts(text: &str) -> Vec<Option<bool>> {
        find(text, NumberStyle::of(text)).iter().map(|sum| sum.ok).collect()
    }

    #[test]
    fn right_sums_are_right_however_they_are_written() {
        let sums = [
            "In 2024 it cost 7,600 × $2,083 = $15,830,800 in all.",
            "1,5 Mio. € × 12 = 18 Mio. €",
            r"120 \times 30 = 3,600",
            "7,600 homes x $2,083/home = $15.8M",
            "$15.8M ÷ 3,040 children ≈ $5,200 each",
            "1.2M × 3 = 3.7M",
            "20% of 500 = 100",
            "40 / 200 = 20%",
            "40 ÷ 200 × 100 = 20%",
            "$100 + 10% = $110",
            "(3 + 4) * 2 = 7 × 2 = 14",
            "100–200 × $5 = $500–$1,000",
            "500 g × 4 = 2 kg",
            "$50 per month × 2 years = $1,200",
            "$1,000 × 1.05^2 = $1,102.50",
            "$4M − $6M = -$2M",
            "Total: $300 = 3 × $100 (assumed)",
            "cost = homes × price = 10 × 5 = 50",
            "7,600 ÷ 5 = 1,520 ≈ 1,500",
            "10-3 = 7",
            "1.234,50 € × 2 = 2.469,00 €",
            "2M tokens × $3/M tokens = $6",
            "50,000 × 2% = 1,000 customers × $40 = $40,000",
            "500 W × 8 h = 4 kWh",
            "$1.2M − $1.5M = ($300K)",
            "100 / 30 = 4 servers (rounded up)",
            "4.5% − 4.25% = 25 bps",
            "3 engineers @ $150k + $50k tools = $500k",
            "1/3 + 1/3 = 2/3",
            "10 × $5 = $50/month = $600/year",
            "(680-774)/774 = -12.14%",
            "138-140 = -2",
            "Per 100,000 adults = $803.33 × 100,000 = $80,333,000",
            "Cost for 12 months = 12 × $5 = $60",
            "600 ÷ 5,000,000 = 12 per 100,000",
            "600 ÷ 5,000,000 × 100,000 = 12 per 100,000",
            "those aged 65+ (21.6% × 1,000 = 216)",
            "5+ (3 × 2) = 11",
            "Das sind 12.400 + 850 = 13.250",
            "4.4 − 3.1 = 1.3%",
            "$(71) + $5 = -$66",
            "120万 + 30万 = 150万",
        ];
        for sum in sums {
            assert_eq!(verdicts(sum), [Some(true)], "{sum}");
        }
    }

    #[test]
    fn wrong_sums_are_wrong_and_say_what_is_right() {
        let sums = [
            ("7,600 × $2,083 = $15,830,900", "15,830,800"),
            ("7,600 × $2,083 = $1.58M", "15,830,800"),
            ("12 × 12 = 140", "144"),
            ("(680-774)/774 = -15.18%", "-12.14%"),
            ("138-140 = -3", "-2"),
            ("40 / 200 = 0.2%", "20%"),
            ("100 × $5 is $900", "500"),
            ("3 − 5 = 2", "-2"),
            ("$2M × 3 = $7M", "6,000,000"),
            ("0.5 × 100 = 54", "50"),
            ("327 ÷ 4,812 ≈ 8.6%", "6.796%"),
            ("20% × 500 = 10,000", "100"),
            ("2 + 3 × 4 = 2 + 12 = 20", "14"),
            ("100–200 × $5 = $500–$1,200", "500–1,000"),
        ];
        for (sum, expected) in sums {
            let found = find(sum, NumberStyle::default());
            assert_eq!(
                (found[0].ok, found[0].expected.as_deref(), found.len()),
                (Some(false), Some(expected), 1),
                "{sum}"
            );
        }
    }

    #[test]
    fn what_cannot_be_parsed_is_neither_and_a_definition_is_no_sum() {
        for sum in ["population × 5 × 3 = 900", "sqrt(16) + uptake = 9", "5 ÷ 0 = 1", "3 × price = $12"] {
            assert_eq!(verdicts(sum), [None], "{sum}");
        }
        for text in [
            "n = 30",
            "1 km = 1,000 m",
            "p = 0.05, r = 0.3",
            "cost = homes × price",
            "Ages 15-24 = 3,400",
            "Change in 2020-22 = -5%",
        ] {
            assert_eq!(verdicts(text), [], "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whole_number_sums_are_exact(a in 1i64..99_999, b in 1i64..9_999, c in 1i64..999, off in 1i64..50) {
            let result = a + b * c;
            prop_assert_eq!(verdicts(&format!("{a} + {b} × {c} = {result}")), [Some(true)]);
            prop_assume!((result + off) % 1000 != 0);
            prop_assert_eq!(verdicts(&format!("{a} + {b} × {c} = {}", result + off)), [Some(false)]);
        }

        #[test]
        fn any_text_gives_sums_inside_it(text in r"([0-9]{1,28}|[-+×÷^()=≈%$–] ?|M | of |é ){0,24}") {
            prop_assert!(find(&text, NumberStyle::default()).iter().all(|sum| text.get(sum.span.clone()).is_some()));
        }
    }
}
