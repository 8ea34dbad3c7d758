//! From a report's claims and their sources to a receipt.

use std::collections::HashMap;

use super::claim_result::{Cited, CitedByLink, ClaimResult, FigureResult};
use super::figure::Unit;
use super::inherit::inherit;
use super::receipt::{Access, ClaimCheck, FigureCheck, OwnReasoning, Receipt, StatementKind, Status};
use super::report::{ClaimFigure, Claims};
use super::source::{FigureMatch, QuoteMatch, ReportedPlace};
use super::verified::{FigureSupport, VerifiedFigure};
use super::wording;
use crate::document::address;

/// What a fact-checker is shown of a claim's sources, beyond the places of its figures.
const PASSAGE_CHARS: usize = 2_000;

/// `passed` holds the figures of earlier work, which the report may repeat.
pub fn check_claims(report: &Claims, cited: &[Cited], passed: &[VerifiedFigure]) -> Receipt {
    let by_link: CitedByLink = cited.iter().map(|cited| (cited.check.url.as_str(), cited)).collect();
    let mut results: Vec<ClaimResult> =
        report.claims.iter().map(|claim| ClaimResult::new(claim, &by_link)).collect();
    inherit(&mut results, passed, &by_link);
    let sources = cited.iter().map(|cited| cited.check.clone()).collect();
    let mut receipt = Receipt { sums: report.sums.clone(), sources, ..Receipt::default() };
    for result in &results {
        let claim = result.claim;
        let figures = figure_checks(result, &by_link);
        let repeats_an_open_figure = (result.figures.iter()).any(
            |answer| matches!(answer, FigureResult::Inherited(_, backing, _) if *backing != FigureSupport::Checked),
        );
        let is_all_own = figures.iter().all(|figure| figure.kind != StatementKind::Sourced);
        if claim.sources.is_empty() && is_all_own && !repeats_an_open_figure {
            receipt.reasoned.push(OwnReasoning { line: claim.line, text: claim.text.clone(), figures });
        } else {
            receipt.claims.push(claim_check(result, figures, &by_link));
        }
    }
    receipt.trace_repeats(&Receipt::default());
    receipt.update_ok();
    receipt
}

fn is_refuted(answer: &FigureResult) -> bool {
    matches!(answer, FigureResult::LookedUp(_, FigureMatch::Contradicted(..) | FigureMatch::Typed(_)))
}

/// The one place where the answers on a claim become its status. A doubt is `located`.
fn status(result: &ClaimResult, links: &[&Cited]) -> Status {
    let has_lost_quote = result.quotes.iter().any(|(_, found)| matches!(found, QuoteMatch::Absent));
    let has_gap = has_lost_quote || result.figures.iter().any(FigureResult::is_unchecked);
    let repeats_unreadable = result
        .figures
        .iter()
        .any(|answer| matches!(answer, FigureResult::Inherited(_, FigureSupport::Unreadable, _)));
    if !links.is_empty() && links.iter().all(|link| link.check.status == Access::Dead) {
        Status::Dead
    } else if result.claim.sources.is_empty() && has_gap {
        Status::Uncited
    } else if result.figures.iter().any(is_refuted) {
        Status::Missing
    } else if result.has_unreadable_source && (has_gap || links.iter().all(|link| link.source.is_none())) {
        Status::Unreadable
    } else if has_gap {
        Status::Missing
    } else if repeats_unreadable {
        Status::Unreadable
    } else {
        Status::Located
    }
}

fn figure_checks(result: &ClaimResult, by_link: &CitedByLink) -> Vec<FigureCheck> {
    let check = |(stated, answer): (&ClaimFigure, &FigureResult)| {
        let mut check = FigureCheck::new(&stated.text, stated.kind);
        check.heads = stated.heads.clone();
        check.is_percent =
            stated.figure.unit != Unit::Percent && stated.readings.iter().any(|it| it.unit == Unit::Percent);
        match answer {
            FigureResult::Ignored => return None,
            FigureResult::Inherited(kind, backing, repeat) => {
                check.repeats = repeat.clone();
                check.kind = *kind;
                check.inherited = true;
                if let FigureSupport::Doubtful { printed, .. } = backing {
                    check.is_doubted = true;
                    check.printed = printed.clone();
                }
            }
            FigureResult::LookedUp(link, FigureMatch::Found(at) | FigureMatch::Doubtful(at, ..)) => {
                check.at = Some(at.location.to_string());
                check.source = Some((*link).to_owned());
                check.printed = Some(at.text.clone()).filter(|text| !text.is_empty());
                check.is_doubted = !answer.is_found();
                check.excerpt = by_link[link].source.as_ref().and_then(|source| source.excerpt(link, at));
            }
            FigureResult::Own | FigureResult::NoSource | FigureResult::LookedUp(..) => {}
        }
        Some(check)
    };
    result.pairs().filter_map(check).collect()
}

/// The places that the answers point to, those behind a finding first.
fn anchors<'r>(result: &'r ClaimResult) -> Vec<(&'r str, &'r ReportedPlace)> {
    let (mut troubled, mut found) = (Vec::new(), Vec::new());
    for (stated, answer) in result.pairs() {
        let FigureResult::LookedUp(link, answer) = answer else { continue };
        let places = match answer {
            FigureMatch::Found(at) => {
                found.push((stated.figure.is_date() || stated.is_label, (*link, at)));
                continue;
            }
            FigureMatch::Doubtful(first, _, second) | FigureMatch::Contradicted(first, second) => {
                [Some(first), second.as_ref()]
            }
            FigureMatch::Typed(at) => [Some(at), None],
            FigureMatch::Absent(nearest) => [nearest.as_ref(), None],
        };
        troubled.extend(places.into_iter().flatten().map(|place| (*link, place)));
    }
    for (link, answer) in &result.quotes {
        match answer {
            QuoteMatch::Found(places) => found.extend(places.iter().map(|place| (false, (*link, place)))),
            QuoteMatch::Doubtful(place) => troubled.push((*link, place)),
            QuoteMatch::Absent => {}
        }
    }
    found.sort_by_key(|(is_label, _)| *is_label);
    let pinned = result.pinned.iter().map(|(link, start)| (*link, start));
    troubled.into_iter().chain(found.into_iter().map(|(_, place)| place)).chain(pinned).collect()
}

fn passages(result: &ClaimResult, links: &[&Cited]) -> Vec<String> {
    let anchors = anchors(result);
    let by_address: HashMap<&str, &Cited> = links
        .iter()
        .filter(|link| link.source.is_some())
        .map(|link| (address(&link.check.url), *link))
        .collect();
    let mut sources: Vec<(&str, &Cited)> = by_address.into_iter().collect();
    sources.sort_by_key(|(name, _)| {
        (anchors.iter().position(|(link, _)| address(link) == *name).unwrap_or(usize::MAX), *name)
    });
    // A bare quotation that was found needs nothing around it.
    let is_settled =
        result.claim.is_bare && result.quotes.iter().all(|(_, found)| matches!(found, QuoteMatch::Found(_)));
    let about = if is_settled { String::new() } else { result.claim.about() };
    let mut passages = Vec::new();
    for answer in &result.figures {
        if let FigureResult::Inherited(_, FigureSupport::Doubtful { passages: theirs, .. }, _) = answer {
            passages.extend(theirs.iter().cloned());
        }
    }
    for (name, cited) in &sources {
        let own: Vec<&ReportedPlace> =
            anchors.iter().filter(|(link, _)| address(link) == *name).map(|(_, place)| *place).collect();
        passages.extend(
            cited
                .source
                .iter()
                .flat_map(|source| source.passages(&about, &own, PASSAGE_CHARS / sources.len())),
        );
    }
    passages
}

fn claim_check(result: &ClaimResult, figures: Vec<FigureCheck>, by_link: &CitedByLink) -> ClaimCheck {
    let claim = result.claim;
    let is_used = |link: &&String| figures.iter().any(|figure| figure.source.as_ref() == Some(*link));
    let sources: Vec<String> =
        claim.sources.iter().chain(claim.nearby.iter().filter(is_used)).cloned().collect();
    let links: Vec<&Cited> = sources.iter().filter_map(|link| by_link.get(link.as_str()).copied()).collect();
    let status = status(result, &links);

    // Beside a source that could not be read, only what another source refutes is an error.
    let is_missing = |answer: &FigureResult| {
        is_refuted(answer)
            || (answer.is_unchecked() && !(status == Status::Missing && result.has_unreadable_source))
    };
    let lost = result.pairs().filter(|(_, answer)| is_missing(answer));
    let (mut missing, mut causes): (Vec<String>, Vec<String>) =
        lost.map(|(stated, answer)| (stated.text.clone(), wording::cause(claim, stated, answer))).unzip();
    for (words, _) in
        claim.quotes.iter().zip(&result.quotes).filter(|(_, (_, found))| matches!(found, QuoteMatch::Absent))
    {
        missing.push(format!("“{words}”"));
        causes.push(wording::not_in(&format!("“{words}”"), &claim.sources));
    }
    missing.dedup();
    causes.dedup();
    ClaimCheck {
        line: claim.line,
        text: claim.text.clone(),
        status,
        doubt: wording::doubt(result).filter(|_| status == Status::Located),
        cause: (status == Status::Missing).then(|| causes.join("; ")),
        missing,
        passages: if claim.is_entry { Vec::new() } else { passages(result, &links) },
        figures,
        sources,
        reason: None,
        quote: None,
        entry: claim.is_entry,
        is_bare: claim.is_bare,
        outdated: None,
    }
}
