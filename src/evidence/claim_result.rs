//! What one claim's sources say of each of its figures and quotations.

use std::collections::HashMap;
use std::rc::Rc;

use super::receipt::{Access, Repeat, SourceCheck, StatementKind};
use super::report::{Claim, ClaimFigure};
use super::source::{DoubtReason, FigureMatch, QuoteMatch, ReportedPlace, Scope, Source};
use super::terms::term_set;
use super::verified::FigureSupport;
use crate::document::Pin;

/// One link of a report, with what it leads to. Links that differ only in their pin share a source.
#[derive(Clone)]
pub struct Cited {
    pub check: SourceCheck,
    pub source: Option<Rc<Source>>,
}

pub type CitedByLink<'a> = HashMap<&'a str, &'a Cited>;

/// What the check found for one figure of a claim, over all of the claim's sources.
pub enum FigureResult<'a> {
    /// The figure is the author's own: derived, estimated or scored.
    Own,
    /// It repeats a figure from elsewhere.
    Inherited(StatementKind, FigureSupport, Option<Repeat>),
    /// It was looked for. This is the best match, with the link of the source that gave it.
    LookedUp(&'a str, FigureMatch),
    /// There is no source to look in.
    NoSource,
    /// It is a label that the source does not have, and need not.
    Ignored,
}

pub struct ClaimResult<'a> {
    pub claim: &'a Claim,
    /// One for each figure.
    pub figures: Vec<FigureResult<'a>>,
    /// One for each quotation, with the link of the source that has it or nearly has it.
    pub quotes: Vec<(&'a str, QuoteMatch)>,
    /// The links whose pin holds nothing that the claim states.
    pub lost_pins: Vec<&'a str>,
    /// What its pins hold.
    pub pinned: Vec<(&'a str, ReportedPlace)>,
    /// Whether one of its sources could not be read in full.
    pub has_unreadable_source: bool,
}

/// A source that could be read, as one link reaches it.
struct ReadableSource<'a, 's> {
    link: &'a str,
    source: &'s Source,
    scope: Option<Scope<'s>>,
    is_whole: bool,
}

impl FigureResult<'_> {
    pub fn is_found(&self) -> bool {
        matches!(self, Self::LookedUp(_, FigureMatch::Found(_)))
    }

    /// Whether nothing speaks for it, and nothing against it.
    pub fn is_unchecked(&self) -> bool {
        matches!(self, Self::NoSource | Self::LookedUp(_, FigureMatch::Absent(_)))
    }

    /// Whether no source has it in any place.
    pub fn is_nowhere(&self) -> bool {
        matches!(
            self,
            Self::NoSource | Self::LookedUp(_, FigureMatch::Absent(_) | FigureMatch::Contradicted(_, None))
        )
    }
}

impl ReadableSource<'_, '_> {
    /// A cell with a link of its own is held to that link alone.
    fn is_cited_for(&self, stated: &ClaimFigure) -> bool {
        stated.own_sources.is_empty() || stated.own_sources.iter().any(|link| link == self.link)
    }

    fn has_at_its_pin(&self, place: &ReportedPlace) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.touches(place))
    }

    /// `None` without a pin, or for a figure that is not to be looked for here.
    fn at_pin(&self, claim: &Claim, stated: &ClaimFigure) -> Option<FigureMatch> {
        let scope =
            self.scope.as_ref().filter(|_| needs_a_source(claim, stated) && self.is_cited_for(stated))?;
        Some(self.source.locate(claim, stated, Some(scope)))
    }

    fn anywhere(&self, claim: &Claim, stated: &ClaimFigure) -> FigureMatch {
        match self.source.locate(claim, stated, None) {
            // The part that could not be read may have it, though not in the same cell.
            FigureMatch::Contradicted(other, None) if !self.is_whole && other.heads.is_none() => {
                FigureMatch::Absent(Some(other))
            }
            answer => answer,
        }
    }
}

impl<'a> ClaimResult<'a> {
    pub fn new(claim: &'a Claim, cited: &CitedByLink) -> Self {
        // Without a link of its own, a claim is looked for in what the text around it cites.
        let links = if claim.sources.is_empty() { &claim.nearby } else { &claim.sources };
        let pins: Vec<Option<Pin>> =
            links.iter().map(|link| Pin::of(link).filter(|_| !claim.sources.is_empty())).collect();
        let mut readable = Vec::new();
        for (link, pin) in links.iter().zip(&pins) {
            if let Some(Cited { check, source: Some(source) }) = cited.get(link.as_str()) {
                let scope = pin.as_ref().map(|pin| Scope::new(source, pin));
                readable.push(ReadableSource { link, source, scope, is_whole: check.status == Access::Read });
            }
        }
        let is_unreadable = |link: &String| {
            cited
                .get(link.as_str())
                .is_some_and(|cited| matches!(cited.check.status, Access::Partial | Access::Unreadable))
        };
        let mut result = Self {
            claim,
            figures: Vec::new(),
            quotes: claim.quotes.iter().map(|words| find_quote(words, &readable)).collect(),
            lost_pins: Vec::new(),
            pinned: Vec::new(),
            has_unreadable_source: claim.sources.iter().any(is_unreadable),
        };
        result.look_up_figures(&readable);
        result
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&ClaimFigure, &FigureResult<'a>)> {
        self.claim.figures.iter().zip(&self.figures)
    }

    /// Looks for each figure at the pins first, and in the whole of each source if it is at none of them.
    fn look_up_figures(&mut self, readable: &[ReadableSource<'a, '_>]) {
        let claim = self.claim;
        let at_pins: Vec<Vec<Option<FigureMatch>>> = readable
            .iter()
            .map(|readable| claim.figures.iter().map(|stated| readable.at_pin(claim, stated)).collect())
            .collect();
        for (index, stated) in claim.figures.iter().enumerate() {
            let mut answers: Vec<(&str, FigureMatch)> = readable
                .iter()
                .zip(&at_pins)
                .filter_map(|(readable, answers)| Some((readable.link, answers[index].clone()?)))
                .filter(|(_, answer)| !matches!(answer, FigureMatch::Absent(_)))
                .collect();
            if answers.is_empty() && needs_a_source(claim, stated) {
                let cited = readable.iter().filter(|readable| readable.is_cited_for(stated));
                answers = cited.map(|readable| (readable.link, readable.anywhere(claim, stated))).collect();
            }
            let best = (answers.into_iter().rev())
                .max_by_key(|(_, answer)| (answer.rank(), heads_in_common(claim, stated, answer)));
            self.figures.push(figure_result(claim, stated, best));
        }

        // Where every measurement is accounted for, a further pin is there for the rest of the sentence.
        let allows_spare_pins = claim.quotes.is_empty() && self.has_placed_every_measurement(readable);
        for (pinned, answers) in readable.iter().zip(&at_pins) {
            let Some(scope) = &pinned.scope else { continue };
            self.pinned.extend(scope.places(&claim.about()).into_iter().map(|place| (pinned.link, place)));
            let is_lost = if scope.is_empty() {
                pinned.is_whole
            } else {
                !allows_spare_pins && !self.pin_holds_something(pinned, answers)
            };
            if is_lost {
                self.lost_pins.push(pinned.link);
            }
        }
    }

    /// Whether a pin holds one of the claim's quotations or figures, or the claim has none for it to hold.
    fn pin_holds_something(&self, pinned: &ReadableSource, answers: &[Option<FigureMatch>]) -> bool {
        let holds_a_quote = self.quotes.iter().any(|(_, found)| match found {
            QuoteMatch::Found(places) => places.iter().any(|place| pinned.has_at_its_pin(place)),
            QuoteMatch::Doubtful(_) | QuoteMatch::Absent => false,
        });
        // A date beside a measurement only says which one is meant.
        let has_only_dates = self.claim.figures.iter().all(|stated| stated.figure.is_date());
        let telling: Vec<&FigureMatch> = (self.claim.figures.iter().zip(answers))
            .filter(|(stated, _)| !stated.is_label && (has_only_dates || !stated.figure.is_date()))
            .filter_map(|(_, answer)| answer.as_ref())
            .collect();
        let holds_a_figure = telling.iter().any(|answer| !matches!(answer, FigureMatch::Absent(_)));
        holds_a_quote || holds_a_figure || (telling.is_empty() && self.claim.quotes.is_empty())
    }

    /// Whether the claim has measurements, and each was found at a pin or behind a link that has none.
    fn has_placed_every_measurement(&self, readable: &[ReadableSource]) -> bool {
        let is_placed = |answer: &FigureResult| {
            let FigureResult::LookedUp(link, FigureMatch::Found(at)) = answer else { return false };
            readable.iter().any(|readable| {
                readable.link == *link && (readable.scope.is_none() || readable.has_at_its_pin(at))
            })
        };
        let measured: Vec<&FigureResult> = (self.claim.figures.iter().zip(&self.figures))
            .filter(|(stated, _)| {
                needs_a_source(self.claim, stated) && !stated.is_label && !stated.figure.is_date()
            })
            .map(|(_, answer)| answer)
            .collect();
        !measured.is_empty() && measured.into_iter().all(is_placed)
    }
}

/// Of several sources that contradict a figure, the one whose cell shares most words with the claim says best why.
fn heads_in_common(claim: &Claim, stated: &ClaimFigure, answer: &FigureMatch) -> usize {
    let FigureMatch::Contradicted(ReportedPlace { heads: Some(heads), .. }, _) = answer else { return 0 };
    term_set(heads).intersection(&term_set(&claim.about_figure(stated))).count()
}

fn needs_a_source(claim: &Claim, stated: &ClaimFigure) -> bool {
    stated.kind == StatementKind::Sourced && !repeats_a_result(claim, stated)
}

/// `best` is the best answer of any source, with its link.
fn figure_result<'a>(
    claim: &Claim,
    stated: &ClaimFigure,
    best: Option<(&'a str, FigureMatch)>,
) -> FigureResult<'a> {
    if stated.kind != StatementKind::Sourced {
        return FigureResult::Own;
    }
    if repeats_a_result(claim, stated) {
        return FigureResult::Inherited(StatementKind::Derived, FigureSupport::Checked, None);
    }
    match best {
        Some((link, answer)) if stated.is_label => for_label(link, answer),
        Some((link, answer)) if !claim.sources.is_empty() => FigureResult::LookedUp(link, answer),
        // A claim is not held to the links of its neighbours, so only what speaks for its figure counts.
        Some((link, answer @ FigureMatch::Found(_))) => FigureResult::LookedUp(link, answer),
        Some((link, answer @ FigureMatch::Doubtful(_, DoubtReason::Rival | DoubtReason::OtherCell, _)))
            if stated.figure.is_distinctive() =>
        {
            FigureResult::LookedUp(link, answer)
        }
        _ if stated.is_label => FigureResult::Ignored,
        _ => FigureResult::NoSource,
    }
}

/// Whether a figure is the result of a sum earlier in the same claim.
fn repeats_a_result(claim: &Claim, stated: &ClaimFigure) -> bool {
    let earlier = claim.figures.iter().take_while(|other| other.figure.span.start < stated.figure.span.start);
    let is_of_another_sum = |result: &&ClaimFigure| stated.sum.is_none() || result.sum != stated.sum;
    let mut results = earlier.filter(|other| other.kind == StatementKind::Derived).filter(is_of_another_sum);
    results.any(|result| stated.figure.restates(&result.figure))
}

/// A label needs no source, and is in doubt only where the source has another in its place.
fn for_label(link: &str, answer: FigureMatch) -> FigureResult<'_> {
    match answer {
        FigureMatch::Found(_) => FigureResult::LookedUp(link, answer),
        FigureMatch::Contradicted(other, None) => {
            FigureResult::LookedUp(link, FigureMatch::Doubtful(other, DoubtReason::Label, None))
        }
        _ => FigureResult::Ignored,
    }
}

fn find_quote<'a>(words: &str, readable: &[ReadableSource<'a, '_>]) -> (&'a str, QuoteMatch) {
    let mut best = ("", QuoteMatch::Absent);
    for readable in readable {
        match readable.source.find_quote(words, readable.scope.as_ref()) {
            found @ QuoteMatch::Found(_) => return (readable.link, found),
            nearly @ QuoteMatch::Doubtful(_) => best = (readable.link, nearly),
            QuoteMatch::Absent => {}
        }
    }
    best
}
