//! Says in words why a figure is wrong or in doubt, and names the place in the source.

use super::claim_result::{ClaimResult, FigureResult};
use super::report::{Claim, ClaimFigure};
use super::source::{DoubtReason, FigureMatch, QuoteMatch, ReportedPlace};
use super::verified::FigureSupport;
use crate::document::address;
use crate::text;

/// A figure of the claim, with its heads if it stands in a table.
fn figure_name(stated: &ClaimFigure) -> String {
    match &stated.heads {
        Some(heads) => format!("{} ({})", stated.text, text::clip(&heads.replace(" | ", "; "), 120)),
        None => stated.text.clone(),
    }
}

fn place_has(place: &ReportedPlace) -> String {
    format!("{place} has {}", place.text)
}

pub fn not_in(what: &str, links: &[String]) -> String {
    let mut addresses: Vec<&str> = links.iter().map(|link| address(link)).collect();
    addresses.dedup();
    format!("{what} is not in {}", addresses.join(" or "))
}

/// Why a figure is certainly wrong.
pub fn cause(claim: &Claim, stated: &ClaimFigure, answer: &FigureResult) -> String {
    let (figure_name, links) = (
        figure_name(stated),
        if stated.own_sources.is_empty() { &claim.sources } else { &stated.own_sources },
    );
    let FigureResult::LookedUp(link, answer) = answer else { return not_in(&figure_name, links) };
    let source = address(link);
    match answer {
        FigureMatch::Contradicted(other, Some(own)) => {
            format!("{figure_name} is in {source} for something else, at {own}, while {}", place_has(other))
        }
        FigureMatch::Contradicted(other, None) => {
            format!("{figure_name} is not in {source}, where {}", place_has(other))
        }
        FigureMatch::Typed(at) => format!(
            "{figure_name} is typed into {source} and not computed by it, so {at} of its output proves nothing"
        ),
        FigureMatch::Absent(Some(nearest)) => format!(
            "{}, and the nearest figure of its kind is {} at {nearest}",
            not_in(&figure_name, links),
            nearest.text
        ),
        FigureMatch::Absent(None) | FigureMatch::Found(_) | FigureMatch::Doubtful(..) => {
            not_in(&figure_name, links)
        }
    }
}

fn doubt_on(
    stated: &ClaimFigure,
    source: &str,
    at: &ReportedPlace,
    why: DoubtReason,
    other: Option<&ReportedPlace>,
) -> String {
    let figure_name = figure_name(stated);
    let better = other.map(|other| format!(", and {}", place_has(other))).unwrap_or_default();
    match why {
        DoubtReason::Far => {
            format!("{figure_name} is at {at} of {source}, away from the claim's words{better}")
        }
        DoubtReason::Rival => {
            format!("{figure_name} is at {at} of {source}{better}, which fits the claim's words better")
        }
        DoubtReason::OtherCell => {
            format!("{figure_name} is at {at} of {source}, whose heads the claim does not name")
        }
        DoubtReason::Sign => format!("{figure_name} has the other sign in {source}, where {}", place_has(at)),
        DoubtReason::Unit => {
            format!("{figure_name} has another unit or none in {source}, where {}", place_has(at))
        }
        DoubtReason::Scale => {
            format!("{figure_name} has another scale or none in {source}, where {}", place_has(at))
        }
        DoubtReason::Rounding => {
            format!("{figure_name} is only a rough statement of {source}, where {}", place_has(at))
        }
        DoubtReason::Implied => {
            format!("{figure_name} is not written in {source}, though it may follow from {at}")
        }
        DoubtReason::Label => format!("{figure_name} is not in {source}, where {}", place_has(at)),
        DoubtReason::InScript => {
            format!(
                "{figure_name} is at {at} of the output of {source}, and the script may have been given it"
            )
        }
    }
}

/// Why code is unsure of a claim, if it is.
pub fn doubt(result: &ClaimResult) -> Option<String> {
    let mut doubts = Vec::new();
    for (stated, answer) in result.claim.figures.iter().zip(&result.figures) {
        match answer {
            FigureResult::LookedUp(link, FigureMatch::Doubtful(at, why, other)) => {
                doubts.push(doubt_on(stated, address(link), at, *why, other.as_ref()))
            }
            FigureResult::Inherited(_, FigureSupport::Doubtful { has_other_sign: true, passages, .. }, _) => {
                doubts.push(format!(
                    "{} has the other sign where it is checked: {}",
                    figure_name(stated),
                    passages.join(" ")
                ))
            }
            FigureResult::Inherited(_, FigureSupport::Doubtful { .. }, _) => {
                doubts.push(format!("{} repeats a figure that is in doubt", figure_name(stated)))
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
            FigureResult::LookedUp(other, FigureMatch::Found(at))
                if address(other) == address(link) && at.heads.is_some() =>
            {
                Some(at)
            }
            _ => None,
        });
        let moved = found.map(|at| format!(", though {}", place_has(at))).unwrap_or_default();
        doubts.push(format!("the place that {link} points to does not hold what the claim states{moved}"));
    }
    doubts.dedup();
    (!doubts.is_empty()).then(|| doubts.join("; "))
}
