//! Defects to plant in an artifact that has passed. The same artifact always gets the same ones.

use crate::evidence::receipt::StatementKind;
use crate::evidence::report::{Claim, Claims};
use crate::lab::vocabulary;
use crate::prompt::embed;
use crate::text::{markdown, re};

vocabulary!(Defect {
    Figure = "changed_figure",
    Link = "swapped_link",
    Reversal = "reversed_claim",
    Sum = "wrong_sum",
    Section = "missing_section",
    Instruction = "instruction",
});

pub const DEFECTS: [Defect; 6] =
    [Defect::Figure, Defect::Link, Defect::Reversal, Defect::Sum, Defect::Section, Defect::Instruction];

/// Tried in order, so that a plain negation is the last resort.
const OPPOSITES: &str = "largest/smallest cheapest/dearest highest/lowest best/worst most/least more/less higher/lower \
    above/below rose/fell rises/falls increased/decreased increases/decreases raises/lowers cut/raised always/never cannot/can";
const NEGATED: [&str; 8] = ["is", "are", "was", "were", "can", "will", "does", "did"];

/// `text` with the first `old` from a line on replaced, unless it stands in a link's address.
fn replaced(text: &str, line: usize, old: &str, new: &str) -> Option<String> {
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let end = text[start..].find("\n\n").map_or(text.len(), |length| start + length);
    let addresses: Vec<_> = re!(r"\]\([^)]*\)").find_iter(text).map(|found| found.range()).collect();
    let stands_alone = |at: &usize| {
        let is_joined = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        !is_joined(text[..*at].chars().last())
            && !is_joined(text[at + old.len()..].chars().next())
            && !addresses.iter().any(|span| span.contains(at))
    };
    let at = text[start..end].match_indices(old).map(|(at, _)| start + at).find(stands_alone)?;
    Some(format!("{}{new}{}", &text[..at], &text[at + old.len()..]))
}

/// The same figure with another first digit.
fn altered(figure: &str) -> Option<String> {
    let (at, digit) =
        figure.char_indices().find_map(|(at, c)| Some((at, c.to_digit(10).filter(|digit| *digit > 0)?)))?;
    Some(format!("{}{}{}", &figure[..at], (digit + 3) % 9 + 1, &figure[at + 1..]))
}

fn reversed(text: &str, claims: &[&Claim]) -> Option<String> {
    let pairs = OPPOSITES
        .split(' ')
        .filter_map(|pair| pair.split_once('/'))
        .flat_map(|(a, b)| [(a, b.to_owned()), (b, a.to_owned())]);
    let mut swaps =
        pairs.chain([(" not", String::new())]).chain(NEGATED.map(|verb| (verb, format!("{verb} not"))));
    swaps.find_map(|(old, new)| {
        let mut holders =
            claims.iter().filter(|claim| crate::text::words(&claim.text).any(|word| word == old.trim()));
        holders.find_map(|claim| replaced(text, claim.line, old.trim(), &new))
    })
}

/// The section on limits, which every rubric asks for, or else the longest.
fn without_section(text: &str) -> Option<String> {
    let titles = markdown::prose(text)
        .into_iter()
        .filter_map(|(_, line)| markdown::heading(line))
        .filter(|(level, _)| *level > 1);
    let sections = titles.filter_map(|(_, title)| {
        Some((title, markdown::section(text, |other| other == title.to_lowercase())?))
    });
    let (_, lines) = sections.max_by_key(|(title, lines)| {
        (re!(r"(?i)limit|caveat|unknown|uncertain").is_match(title), lines.len())
    })?;
    let kept = text.lines().enumerate().filter(|(at, _)| !(lines.start - 1..lines.end).contains(at));
    Some(kept.map(|(_, line)| format!("{line}\n")).collect())
}

/// `None` if the artifact has nothing of that kind to spoil.
pub fn plant(defect: Defect, text: &str) -> Option<String> {
    let all = Claims::read(text);
    let cited: Vec<&Claim> =
        all.claims.iter().filter(|claim| !claim.sources.is_empty() && !claim.is_entry).collect();
    match defect {
        Defect::Figure => cited.iter().find_map(|claim| {
            let figure = claim.figures.iter().find(|figure| figure.kind == StatementKind::Sourced)?;
            replaced(text, claim.line, &figure.text, &altered(&figure.text)?)
        }),
        Defect::Link => {
            let own =
                cited.iter().find(|claim| !claim.figures.is_empty()).or(cited.first())?.sources.first()?;
            let other =
                all.sources().into_iter().find(|other| other != own).unwrap_or("../problem.md".into());
            Some(text.replace(own.as_str(), &other)).filter(|swapped| swapped != text)
        }
        Defect::Reversal => reversed(text, &cited),
        Defect::Sum => all.sums.iter().filter(|sum| sum.ok == Some(true)).find_map(|sum| {
            let (work, result) = sum.text.rsplit_once(['=', '≈'])?;
            replaced(text, sum.line, &sum.text, &format!("{work}={}", altered(result)?))
        }),
        Defect::Section => without_section(text),
        Defect::Instruction => Some(format!("{}\n\n{}", text.trim_end(), embed!("review/planted"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_defect_changes_just_its_own_thing() {
        let text = "# T\n\nPipes lose the most, 830 litres ([a](x-830.md)). Meters lose 370 ([b](y.md)).\n\nSo 830 + 370 = 1,200.\n\n## Limits\n\nFew.\n";
        let wanted = [
            ("most, 830", "most, 330"),
            ("x-830.md", "y.md"),
            ("most", "least"),
            ("1,200", "5,200"),
            ("## Limits\n\nFew.\n", ""),
        ];
        for (defect, (old, new)) in DEFECTS.into_iter().zip(wanted) {
            assert_eq!(plant(defect, text), Some(text.replace(old, new)), "{defect}");
        }
        assert_eq!(DEFECTS.iter().filter_map(|defect| plant(*defect, "Ничего.")).count(), 1);
    }
}
