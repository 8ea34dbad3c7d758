//! The answer on a figure in words: its real cause, and the place.

use super::known::Backing;
use super::report::{Claim, ClaimFigure};
use super::result::{Answer, ClaimResult};
use super::source::{FigureMatch, QuoteMatch, Sighting, Why};
use crate::document::address;
use crate::text;

/// A figure of the claim, with its heads if it stands in a table.
fn name(stated: &ClaimFigure) -> String {
    match &stated.heads {
        Some(heads) => format!("{} ({})", stated.text, text::clip(&heads.replace(" | ", "; "), 120)),
        None => stated.text.clone(),
    }
}

fn has(place: &Sighting) -> String {
    format!("{place} has {}", place.text)
}

pub fn not_in(what: &str, links: &[String]) -> String {
    let mut addresses: Vec<&str> = links.iter().map(|link| address(link)).collect();
    addresses.dedup();
    format!("{what} is not in {}", addresses.join(" or "))
}

/// Why a figure is certainly wrong.
pub fn cause(claim: &Claim, stated: &ClaimFigure, answer: &Answer) -> String {
    let (name, links) =
        (name(stated), if stated.own_sources.is_empty() { &claim.sources } else { &stated.own_sources });
    let Answer::Sought(link, answer) = answer else { return not_in(&name, links) };
    let source = address(link);
    match answer {
        FigureMatch::Contradicted(other, Some(own)) => {
            format!("{name} is in {source} for something else, at {own}, while {}", has(other))
        }
        FigureMatch::Contradicted(other, None) => format!("{name} is not in {source}, where {}", has(other)),
        FigureMatch::Typed(at) => format!(
            "{name} is typed into {source} and not computed by it, so {at} of its output proves nothing"
        ),
        FigureMatch::Absent(Some(nearest)) => format!(
            "{}, and the nearest figure of its kind is {} at {nearest}",
            not_in(&name, links),
            nearest.text
        ),
        FigureMatch::Absent(None) | FigureMatch::Found(_) | FigureMatch::Doubtful(..) => not_in(&name, links),
    }
}

fn doubt_on(stated: &ClaimFigure, source: &str, at: &Sighting, why: Why, other: Option<&Sighting>) -> String {
    let name = name(stated);
    let better = other.map(|other| format!(", and {}", has(other))).unwrap_or_default();
    match why {
        Why::Far => format!("{name} is at {at} of {source}, away from the claim's words{better}"),
        Why::Rival => format!("{name} is at {at} of {source}{better}, which fits the claim's words better"),
        Why::OtherCell => format!("{name} is at {at} of {source}, whose heads the claim does not name"),
        Why::Sign => format!("{name} has the other sign in {source}, where {}", has(at)),
        Why::Unit => format!("{name} has another unit or none in {source}, where {}", has(at)),
        Why::Scale => format!("{name} has another scale or none in {source}, where {}", has(at)),
        Why::Rounding => format!("{name} is only a rough statement of {source}, where {}", has(at)),
        Why::Implied => format!("{name} is not written in {source}, though it may follow from {at}"),
        Why::Label => format!("{name} is not in {source}, where {}", has(at)),
        Why::InScript => {
            format!("{name} is at {at} of the output of {source}, and the script may have been given it")
        }
    }
}

/// Why code is unsure of a claim, if it is.
pub fn doubt(result: &ClaimResult) -> Option<String> {
    let mut doubts = Vec::new();
    for (stated, answer) in result.claim.figures.iter().zip(&result.figures) {
        match answer {
            Answer::Sought(link, FigureMatch::Doubtful(at, why, other)) => {
                doubts.push(doubt_on(stated, address(link), at, *why, other.as_ref()))
            }
            Answer::Inherited(_, Backing::Doubtful { has_other_sign: true, passages, .. }) => doubts.push(
                format!("{} has the other sign where it is checked: {}", name(stated), passages.join(" ")),
            ),
            Answer::Inherited(_, Backing::Doubtful { .. }) => {
                doubts.push(format!("{} repeats a figure that is in doubt", name(stated)))
            }
            _ => {}
        }
    }
    for (words, (link, answer)) in result.claim.quotes.iter().zip(&result.quotes) {
        if let QuoteMatch::Doubtful(at) = answer {
            doubts.push(format!("“{words}” differs in small words from {at} of {}", address(link)));
        }
    }
    for link in &result.lost_pins {
        let found = result.figures.iter().find_map(|answer| match answer {
            Answer::Sought(other, FigureMatch::Found(at))
                if address(other) == address(link) && at.heads.is_some() =>
            {
                Some(at)
            }
            _ => None,
        });
        let moved = found.map(|at| format!(", though {}", has(at))).unwrap_or_default();
        doubts.push(format!("the place that {link} points to does not hold what the claim states{moved}"));
    }
    doubts.dedup();
    (!doubts.is_empty()).then(|| doubts.join("; "))
}
