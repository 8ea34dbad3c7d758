//! Figures that no source has, and that the rest of the work backs: a repeat of a figure that
//! was checked elsewhere, or the difference or ratio of two that stand beside it.

use rust_decimal::Decimal;

use super::claim_result::{CitedByLink, ClaimResult, FigureResult};
use super::figure::Unit;
use super::receipt::StatementKind;
use super::report::ClaimFigure;
use super::source::FigureMatch;
use super::verified::{FigureSupport, VerifiedFigure, VerifiedFigures};

/// How long a chain of sums may be that the document sets out backwards.
const MAX_ROUNDS: usize = 20;
/// Among more figures than this, some pair gives almost any result by chance.
const MOST_TO_COMBINE: usize = 3;

/// Replaces the results of such figures with `Inherited`. `passed` holds the figures of earlier work.
pub fn inherit(results: &mut [ClaimResult], passed: &[VerifiedFigure], by_link: &CitedByLink) {
    let mut pool = VerifiedFigures::default();
    pool.extend(passed.iter().cloned());
    for result in results.iter() {
        for (stated, answer) in
            result.pairs().filter(|(stated, _)| stated.is_operand || !stated.figure.is_date())
        {
            if stated.kind != StatementKind::Derived
                && !matches!(answer, FigureResult::Inherited(..))
                && let Some(backing) = backing(result, answer, by_link)
            {
                pool.extend(VerifiedFigure::of(result.claim, stated, &backing));
            }
        }
    }
    // A result can be repeated once its operands are accounted for, and those may be results in turn.
    let mut is_in_pool = vec![false; results.len()];
    for _ in 0..MAX_ROUNDS {
        let mut grew = false;
        for (result, is_in_pool) in results.iter_mut().zip(&mut is_in_pool) {
            inherit_repeats(&pool, result);
            if !*is_in_pool && let Some(backing) = weakest_operand(result, by_link) {
                *is_in_pool = true;
                for stated in
                    result.claim.figures.iter().filter(|stated| stated.kind == StatementKind::Derived)
                {
                    pool.extend(VerifiedFigure::of(result.claim, stated, &backing));
                    grew = true;
                }
            }
        }
        if !grew {
            break;
        }
    }
    results.iter_mut().for_each(derive_unshown_sums);
}

/// `None` for a figure that nothing backs.
fn backing(result: &ClaimResult, answer: &FigureResult, by_link: &CitedByLink) -> Option<FigureSupport> {
    match answer {
        FigureResult::Own | FigureResult::LookedUp(_, FigureMatch::Found(_)) => Some(FigureSupport::Checked),
        FigureResult::Inherited(_, backing, _) => Some(backing.clone()),
        FigureResult::LookedUp(link, FigureMatch::Doubtful(at, ..)) => Some(FigureSupport::Doubtful {
            printed: Some(at.text.clone()).filter(|text| !text.is_empty()),
            passages: by_link[link].source.iter().flat_map(|source| source.passages("", &[at], 0)).collect(),
            has_other_sign: false,
        }),
        _ if result.has_unreadable_source && answer.is_unchecked() => Some(FigureSupport::Unreadable),
        FigureResult::LookedUp(..) | FigureResult::NoSource | FigureResult::Ignored => None,
    }
}

/// A result is backed no better than its operands. `None` while one of them has no backing.
fn weakest_operand(result: &ClaimResult, by_link: &CitedByLink) -> Option<FigureSupport> {
    let operands = result.pairs().filter(|(stated, _)| stated.is_operand);
    let backings: Option<Vec<FigureSupport>> =
        operands.map(|(_, answer)| backing(result, answer, by_link)).collect();
    Some(backings?.into_iter().min_by_key(FigureSupport::strength).unwrap_or(FigureSupport::Checked))
}

fn is_measurement(stated: &ClaimFigure) -> bool {
    !stated.figure.is_date() && !stated.is_label
}

fn inherit_repeats(pool: &VerifiedFigures, result: &mut ClaimResult) {
    let has_found = result.pairs().any(|(stated, answer)| is_measurement(stated) && answer.is_found());
    for (stated, answer) in result.claim.figures.iter().zip(&mut result.figures) {
        // An operand's sentence is about the result, so its words say little of where the operand stands. A claim
        // without a link is not held to those of its neighbours.
        let is_loose = stated.is_operand || result.claim.sources.is_empty();
        let is_unsettled = answer.is_unchecked()
            || (is_loose && !answer.is_found() && matches!(answer, FigureResult::LookedUp(..)));
        if is_unsettled
            && let Some((kind, backing, repeat)) = pool.origin(result.claim, stated, has_found)
            && (backing == FigureSupport::Checked || (answer.is_nowhere() && !result.has_unreadable_source))
        {
            *answer = FigureResult::Inherited(kind, backing, Some(repeat));
        }
    }
}

/// In "88,500, down from 91,900, a fall of 3.7%" the sum is not shown, and code can still do it.
fn derive_unshown_sums(result: &mut ClaimResult) {
    let is_checked = |answer: &FigureResult| {
        answer.is_found() || matches!(answer, FigureResult::Inherited(_, FigureSupport::Checked, _))
    };
    let given: Vec<&ClaimFigure> = (result.claim.figures.iter().zip(&result.figures))
        .filter(|(stated, answer)| is_measurement(stated) && is_checked(answer))
        .map(|(stated, _)| stated)
        .collect();
    if given.len() > MOST_TO_COMBINE {
        return;
    }
    for (stated, answer) in result.claim.figures.iter().zip(&mut result.figures) {
        let mut pairs = given.iter().flat_map(|first| given.iter().map(move |second| (first, second)));
        if answer.is_unchecked()
            && is_measurement(stated)
            && stated.figure.digits() > 1
            && pairs.any(|(first, second)| follows_from(stated, first, second))
        {
            *answer = FigureResult::Inherited(StatementKind::Derived, FigureSupport::Checked, None);
        }
    }
}

/// Whether `stated` is the sum or the difference of two figures, the one as a share of the other, or their change.
fn follows_from(stated: &ClaimFigure, first: &ClaimFigure, second: &ClaimFigure) -> bool {
    let (own, first, second) = (&stated.figure, &first.figure, &second.figure);
    if first.span == second.span || first.unit != second.unit || first.is_negative || second.is_negative {
        return false;
    }
    let difference = (first.value - second.value).abs();
    let percent = |part: Decimal| part.checked_div(second.value)?.checked_mul(Decimal::ONE_HUNDRED);
    let results = if own.unit == first.unit {
        [Some(difference), first.value.checked_add(second.value)]
    } else if own.unit == Unit::Percent {
        [percent(difference), percent(first.value)]
    } else {
        [None, None]
    };
    results.into_iter().flatten().any(|result| own.covers(result))
}
