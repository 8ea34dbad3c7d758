//! Figures that have been accounted for, and that a later statement may repeat without a link.

use std::collections::BTreeMap;
use std::rc::Rc;

use rust_decimal::Decimal;

use super::figure::{self, Figure, NumberStyle, Unit, UnitNote, speaks_of_a_fall};
use super::receipt::{FigureCheck, Receipt, Repeat, StatementKind, Status};
use super::report::{Claim, ClaimFigure, Claims};
use super::source::{Contrast, Labels, Subject, contrast};
use super::terms::{Terms, term_set};
use crate::text;

const MAX_CANDIDATES: usize = 300;
const LONGEST_PASSAGE: usize = 600;

/// How well a verified figure is backed.
#[derive(Debug, Clone, PartialEq)]
pub enum FigureSupport {
    Unreadable,
    /// With the figure as its source prints it, and the passages in which the doubt can be settled.
    Doubtful {
        printed: Option<String>,
        passages: Vec<String>,
        /// Whether the doubt is that the repeat has another sign.
        has_other_sign: bool,
    },
    Checked,
}

impl FigureSupport {
    pub fn strength(&self) -> u8 {
        match self {
            Self::Unreadable => 0,
            Self::Doubtful { .. } => 1,
            Self::Checked => 2,
        }
    }
}

#[derive(Clone)]
pub struct VerifiedFigure {
    figure: Figure,
    pub kind: StatementKind,
    pub backing: FigureSupport,
    /// Its statement, or for a cell its heads and itself, as a fact-checker is shown it.
    passage: Rc<str>,
    /// As its statement prints it.
    printed: String,
    /// The words of its statement.
    terms: Terms,
    /// Whether those words speak of a fall, so that a repeat may have a minus.
    is_a_fall: bool,
    /// For a cell, its row head and its column head.
    heads: Option<[Terms; 2]>,
}

fn head_terms(heads: Option<&String>) -> Option<[Terms; 2]> {
    let (row, column) = heads?.rsplit_once(" | ")?;
    Some([term_set(row), term_set(column)])
}

pub(super) fn passage(statement: &str, heads: Option<&String>, printed: &str) -> Rc<str> {
    match heads {
        Some(heads) => format!("{heads}: {printed}").into(),
        None => text::clip(statement, LONGEST_PASSAGE).into(),
    }
}

impl VerifiedFigure {
    /// One for each way to read the figure.
    pub fn of(claim: &Claim, stated: &ClaimFigure, backing: &FigureSupport) -> Vec<Self> {
        let about = claim.about_figure(stated);
        let terms = term_set(&about);
        let passage = passage(&claim.text, stated.heads.as_ref(), &stated.text);
        let verified = |figure: &Figure| Self {
            passage: Rc::clone(&passage),
            printed: stated.text.clone(),
            figure: figure.clone(),
            kind: stated.kind,
            backing: backing.clone(),
            terms: terms.clone(),
            is_a_fall: stated.is_in_brackets || speaks_of_a_fall(&about),
            heads: head_terms(stated.heads.as_ref()),
        };
        stated.readings.iter().map(verified).collect()
    }

    /// The figures of an artifact that passed before there were receipts.
    pub fn from_text(text: &str) -> Vec<Self> {
        let claims = Claims::read(text).claims;
        let figures = claims.iter().flat_map(|claim| claim.figures.iter().map(move |stated| (claim, stated)));
        figures.flat_map(|(claim, stated)| Self::of(claim, stated, &FigureSupport::Checked)).collect()
    }

    /// The figures that a passed artifact's receipt accounts for.
    pub fn from_receipt(receipt: &Receipt) -> Vec<Self> {
        let texts = receipt
            .claims
            .iter()
            .map(|claim| &claim.text)
            .chain(receipt.reasoned.iter().map(|own| &own.text));
        let style = NumberStyle::of(&texts.flat_map(|text| [text, "\n"]).collect::<String>());
        let mut verified = Vec::new();
        for claim in &receipt.claims {
            let is_backed = |check: &&FigureCheck| {
                claim.status != Status::Uncited || !claim.missing.contains(&check.text)
            };
            let backing = |check: &FigureCheck| match claim.status {
                Status::Unreadable => FigureSupport::Unreadable,
                Status::Supported | Status::Accepted => FigureSupport::Checked,
                _ if check.is_doubted => FigureSupport::Doubtful {
                    printed: check.printed.clone(),
                    passages: claim.passages.clone(),
                    has_other_sign: false,
                },
                _ => FigureSupport::Checked,
            };
            let backed = claim.figures.iter().filter(is_backed).map(|check| (check, backing(check)));
            verified.extend(Self::from_checks(&claim.text, style, backed));
        }
        for own in &receipt.reasoned {
            verified.extend(Self::from_checks(
                &own.text,
                style,
                own.figures.iter().map(|check| (check, FigureSupport::Checked)),
            ));
        }
        verified
    }

    /// Reads figures in their sentence, where a range gives both its ends their scale.
    fn from_checks<'a>(
        text: &str,
        style: NumberStyle,
        checks: impl Iterator<Item = (&'a FigureCheck, FigureSupport)>,
    ) -> Vec<Self> {
        let figures = figure::stated(text, style);
        let mut verified = Vec::new();
        for (check, backing) in checks {
            let printed = check.text.trim_start_matches(['-', '−', '–']);
            let Some(figure) = figures.iter().find(|figure| text[figure.span.clone()] == *printed) else {
                continue;
            };
            let about = check.heads.as_deref().unwrap_or(text);
            let note = check.heads.as_ref().map_or(UnitNote::default(), |heads| UnitNote::read(heads, style));
            let note = note.or(UnitNote { is_percent: check.is_percent, ..UnitNote::default() });
            verified.extend(note.readings(figure).into_iter().map(|reading| Self {
                passage: passage(text, check.heads.as_ref(), &check.text),
                printed: check.text.clone(),
                figure: reading,
                kind: check.kind,
                backing: backing.clone(),
                terms: term_set(about),
                is_a_fall: speaks_of_a_fall(about),
                heads: head_terms(check.heads.as_ref()),
            }));
        }
        verified
    }

    fn labels(&self) -> Option<Labels> {
        let [row, column] = self.heads.clone()?;
        Some(Labels { parts: vec![row, Terms::new(), column], around: Terms::new() })
    }
}

/// The verified figures of a work, indexed so that a repeat finds its original.
#[derive(Default)]
pub struct VerifiedFigures {
    by_value: BTreeMap<Decimal, Vec<VerifiedFigure>>,
    /// The verified cells by each term of their row head.
    cells: BTreeMap<String, Vec<VerifiedFigure>>,
}

impl VerifiedFigures {
    pub fn extend(&mut self, figures: impl IntoIterator<Item = VerifiedFigure>) {
        for verified in figures {
            for term in verified.heads.iter().flat_map(|[row, _]| row) {
                self.cells.entry(term.clone()).or_default().push(verified.clone());
            }
            self.by_value.entry(verified.figure.value).or_default().push(verified);
        }
    }

    /// The verified figures that `stated` restates. An operand may be a percentage written as a fraction.
    fn same_as<'p>(&'p self, stated: &'p ClaimFigure) -> impl Iterator<Item = &'p VerifiedFigure> {
        let mut readings = stated.readings.clone();
        if stated.figure.unit == Unit::Plain
            && stated.figure.value < Decimal::TWO
            && stated.figure.step < Decimal::ONE
        {
            // 1.27 adds 27%, and 0.73 is what 27% leaves.
            let share = stated.figure.value.fract();
            let shares = [share].into_iter().chain(stated.is_operand.then_some(Decimal::ONE - share));
            let shares = shares.filter(|_| stated.is_operand || share == stated.figure.value);
            readings.extend(
                shares.map(|share| Figure::percent(0..0, (share * Decimal::ONE_HUNDRED).normalize())),
            );
        }
        readings.into_iter().flat_map(|figure| {
            let (low, high) = figure.bounds();
            let near =
                self.by_value.range(low..=high).flat_map(|(_, verified)| verified).take(MAX_CANDIDATES);
            near.filter(move |verified| figure.restates(&verified.figure))
        })
    }

    /// Whether the claim's words name another verified cell than the one that it takes its figure from.
    fn is_misplaced(&self, claim: &Claim, stated: &ClaimFigure, origin: &VerifiedFigure) -> bool {
        let Some(own) = origin.labels() else { return false };
        let subject = Subject::new(claim, stated).narrowed();
        let is_stated = |other: &VerifiedFigure| {
            let same_cell = claim.figures.iter().filter(|figure| figure.heads == stated.heads);
            same_cell.flat_map(|figure| &figure.readings).any(|figure| figure.restates(&other.figure))
                && stated.heads.is_some()
        };
        let others =
            subject.terms.iter().filter_map(|term| self.cells.get(term)).flatten().take(MAX_CANDIDATES);
        let mut rivals = others
            .filter(|other| !is_stated(other) && !stated.figure.restates(&other.figure))
            .filter_map(VerifiedFigure::labels);
        !stated.is_comparison && rivals.any(|rival| contrast(&subject, &own, &rival) == Contrast::Clear)
    }

    /// The kind and the backing of the verified figure that a claim repeats.
    ///
    /// A claim with a citation is held to that citation. It may repeat only the operand of a sum, a result or an
    /// estimate of the author's, or a distinctive figure on the same subject. `has_found` says whether any of its
    /// figures is in its own sources.
    pub fn origin(
        &self,
        claim: &Claim,
        stated: &ClaimFigure,
        has_found: bool,
    ) -> Option<(StatementKind, FigureSupport, Repeat)> {
        let mut candidates = self.same_as(stated).peekable();
        candidates.peek()?;
        let about = claim.about_figure(stated);
        let own = term_set(&about);
        let is_distinctive = stated.readings.iter().any(Figure::is_distinctive);
        let fits = |other: &&VerifiedFigure| {
            let is_related =
                own.iter().any(|term| term.contains(char::is_alphabetic) && other.terms.contains(term));
            let may_repeat = if claim.sources.is_empty() {
                is_related || (is_distinctive && other.kind != StatementKind::Sourced)
            } else {
                is_distinctive && is_related && (has_found || other.kind == StatementKind::Derived)
            };
            stated.is_operand || (may_repeat && !self.is_misplaced(claim, stated, other))
        };
        let has_its_sign = |other: &VerifiedFigure| {
            if stated.is_operand {
                true
            } else if stated.figure.is_negative {
                other.figure.is_negative || other.is_a_fall
            } else {
                !other.figure.is_negative || stated.is_in_brackets || speaks_of_a_fall(&about)
            }
        };
        let rank = |verified: &&VerifiedFigure| {
            let is_sourced = verified.kind == StatementKind::Sourced;
            (
                has_its_sign(verified),
                verified.backing.strength(),
                is_sourced,
                own.intersection(&verified.terms).count(),
            )
        };
        let origin = candidates.filter(fits).max_by_key(rank)?;
        let repeat = Repeat { figure: origin.printed.clone(), statement: origin.passage.to_string() };
        if has_its_sign(origin) {
            return Some((origin.kind, origin.backing.clone(), repeat));
        }
        // "A expects 2,184 more than B" may well restate a difference of −2,184. Only a reader can tell.
        let doubt = FigureSupport::Doubtful {
            printed: Some(origin.printed.clone()),
            passages: vec![origin.passage.to_string()],
            has_other_sign: true,
        };
        (claim.sources.is_empty() && origin.backing != FigureSupport::Unreadable).then_some((
            origin.kind,
            doubt,
            repeat,
        ))
    }
}
