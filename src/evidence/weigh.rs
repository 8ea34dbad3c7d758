//! From a document's claims and its sources' texts to a status for each claim.

use std::collections::{BTreeMap, HashMap};

use rust_decimal::Decimal;

use super::claims::{Claim, Claims, Stated};
use super::figures::{self, Figure, Unit};
use super::locate::Locator;
use super::passages::terms;
use super::receipt::{Access, ClaimCheck, FigureCheck, Kind, Reasoned, Receipt, SourceCheck, Status};
use super::source::Text;

/// What a fact-checker is shown of a claim's sources.
const PASSAGE_CHARS: usize = 2_000;
const MAX_CANDIDATES: usize = 300;
/// How long a chain of sums may be that the document sets out backwards.
const MAX_ROUNDS: usize = 20;

pub struct Source {
    pub check: SourceCheck,
    pub text: Option<Text>,
}

/// A figure that has been accounted for, and that later statements may repeat.
#[derive(Clone)]
pub struct Known {
    figure: Figure,
    kind: Kind,
    is_readable: bool,
    terms: Vec<String>,
}

impl Known {
    /// The figures of an artifact that passed before there were receipts.
    pub fn from_text(text: &str) -> Vec<Self> {
        let claims = Claims::read(text).claims;
        let known = |claim: &Claim, stated: &Stated| Self {
            figure: stated.figure.clone(),
            kind: stated.kind,
            is_readable: true,
            terms: terms(&claim.about),
        };
        claims.iter().flat_map(|claim| claim.figures.iter().map(move |stated| known(claim, stated))).collect()
    }

    /// The figures that a passed artifact's receipt accounts for.
    pub fn from_receipt(receipt: &Receipt) -> Vec<Self> {
        let claims = receipt.claims.iter().map(|claim| {
            let gaps = if claim.status == Status::Uncited { &claim.missing[..] } else { &[] };
            (&claim.text, &claim.figures, gaps, claim.status != Status::Unreadable)
        });
        let all = claims.chain(receipt.reasoned.iter().map(|own| (&own.text, &own.figures, &[][..], true)));
        let known = all.flat_map(|(text, checked, gaps, is_readable)| {
            // Read again in their sentence, where a range gives both its ends their scale.
            figures::stated(text).into_iter().filter_map(move |figure| {
                let check = checked
                    .iter()
                    .find(|check| check.text == text[figure.span.clone()] && !gaps.contains(&check.text))?;
                Some(Self { figure, kind: check.kind, is_readable, terms: terms(text) })
            })
        });
        known.collect()
    }
}

/// Known figures by value.
#[derive(Default)]
struct Pool(BTreeMap<Decimal, Vec<Known>>);

impl Pool {
    fn extend(&mut self, figures: Vec<Known>) {
        figures.into_iter().for_each(|known| self.0.entry(known.figure.value).or_default().push(known));
    }

    fn near(&self, figure: &Figure) -> impl Iterator<Item = &Known> {
        let (low, high) = figure.bounds();
        self.0.range(low..=high).flat_map(|(_, known)| known).take(MAX_CANDIDATES)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Open,
    Found,
    Own,
    Inherited { kind: Kind, is_readable: bool },
}

struct Work<'a> {
    claim: &'a Claim,
    terms: Vec<String>,
    fates: Vec<Fate>,
    lost_quotes: Vec<String>,
    /// The sources in which something was found, and where.
    anchors: Vec<(&'a str, usize)>,
    is_unreadable: bool,
    /// Whether the results of its sums have been offered to other claims.
    has_lent: bool,
}

pub fn weigh(document: &Claims, sources: &[Source], passed: &[Known]) -> Receipt {
    let by_url: HashMap<&str, &Source> =
        sources.iter().map(|source| (source.check.url.as_str(), source)).collect();
    let mut work: Vec<Work> = document.claims.iter().map(|claim| Work::locate(claim, &by_url)).collect();
    let mut known = Pool::default();
    known.extend(passed.to_vec());
    for work in &work {
        known.extend(work.lend(|stated, fate| {
            fate == Fate::Found
                || matches!(stated.kind, Kind::Estimate | Kind::Score)
                || (fate == Fate::Open && work.is_unreadable)
        }));
    }
    // A result can be repeated once its operands are accounted for, and those may be results in turn.
    for _ in 0..MAX_ROUNDS {
        let mut grew = false;
        for work in &mut work {
            work.inherit(&known);
            let is_grounded = work
                .pairs()
                .all(|(stated, fate)| fate != Fate::Open || !stated.is_operand || work.is_unreadable);
            if is_grounded && !std::mem::replace(&mut work.has_lent, true) {
                let results = work.lend(|stated, _| stated.kind == Kind::Derived);
                grew |= !results.is_empty();
                known.extend(results);
            }
        }
        if !grew {
            break;
        }
    }
    let mut receipt = Receipt {
        sums: document.sums.clone(),
        sources: sources.iter().map(|source| source.check.clone()).collect(),
        ..Receipt::default()
    };
    work.into_iter().for_each(|work| work.conclude(&by_url, &mut receipt));
    receipt.settle();
    receipt
}

impl<'a> Work<'a> {
    fn locate(claim: &'a Claim, sources: &HashMap<&str, &Source>) -> Self {
        let texts = |urls: &'a [String]| {
            urls.iter().filter_map(|url| Some((url.as_str(), sources.get(url.as_str())?.text.as_ref()?)))
        };
        let nearby: &[String] = if claim.sources.is_empty() { &claim.nearby } else { &[] };
        let mut anchors = Vec::new();
        let mut lost_quotes = Vec::new();
        for quotation in &claim.quotes {
            match texts(&claim.sources).find_map(|(url, text)| Some((url, text.find_quote(quotation)?))) {
                Some((url, units)) => anchors.extend(units.map(|unit| (url, unit))),
                None => lost_quotes.push(format!("“{quotation}”")),
            }
        }
        let sought = texts(&claim.sources)
            .chain(texts(nearby))
            .filter(|_| claim.figures.iter().any(|stated| stated.kind == Kind::Sourced));
        let locators: Vec<_> = sought.map(|(url, text)| (url, Locator::new(text, claim))).collect();
        let fate = |stated: &Stated| {
            if stated.kind != Kind::Sourced {
                return Fate::Own;
            }
            let is_its_result = |earlier: &Stated| {
                earlier.kind == Kind::Derived
                    && earlier.figure.span.start < stated.figure.span.start
                    && stated.figure.restates(&earlier.figure)
            };
            if claim.figures.iter().any(is_its_result) {
                return Fate::Inherited { kind: Kind::Derived, is_readable: true };
            }
            let found = locators.iter().find_map(|(url, locator)| Some((*url, locator.find(stated)?)));
            anchors.extend(found);
            found.map_or(Fate::Open, |_| Fate::Found)
        };
        let fates = claim.figures.iter().map(fate).collect();
        let is_closed = |url: &String| {
            sources
                .get(url.as_str())
                .is_some_and(|source| matches!(source.check.status, Access::Partial | Access::Unreadable))
        };
        Self {
            claim,
            terms: terms(&claim.about),
            fates,
            lost_quotes,
            anchors,
            is_unreadable: claim.sources.iter().any(is_closed),
            has_lent: false,
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (&Stated, Fate)> {
        self.claim.figures.iter().zip(self.fates.iter().copied())
    }

    fn lend(&self, wanted: impl Fn(&Stated, Fate) -> bool) -> Vec<Known> {
        let lent = self.pairs().filter(|(stated, fate)| {
            wanted(stated, *fate) && (stated.is_operand || !stated.figure.is_date())
        });
        let known = |stated: &Stated, fate, figure: &Figure| Known {
            figure: figure.clone(),
            kind: stated.kind,
            is_readable: fate != Fate::Open,
            terms: self.terms.clone(),
        };
        lent.flat_map(|(stated, fate)| stated.readings().map(move |figure| known(stated, fate, figure)))
            .collect()
    }

    /// A claim with a citation is held to it. It inherits only what it brings along beside what it cites: the
    /// operand of a sum, a result or an estimate of the author's, or a telling figure on the same subject.
    fn inherit(&mut self, known: &Pool) {
        let has_found = self.fates.contains(&Fate::Found);
        for (stated, fate) in
            self.claim.figures.iter().zip(&mut self.fates).filter(|(_, fate)| **fate == Fate::Open)
        {
            let fits = |(figure, other): &(&Figure, &Known)| {
                let is_telling = figure.digits() > 2 || (figure.unit != Unit::Plain && !figure.is_date());
                let is_related = || {
                    self.terms
                        .iter()
                        .any(|term| term.contains(char::is_alphabetic) && other.terms.contains(term))
                };
                figure.restates(&other.figure)
                    && (other.is_readable || !self.is_unreadable)
                    && match self.claim.sources.is_empty() {
                        _ if stated.is_operand => true,
                        true => is_related() || (is_telling && other.kind != Kind::Sourced),
                        false => {
                            is_telling
                                && !figure.is_date()
                                && (has_found || other.kind == Kind::Derived)
                                && is_related()
                        }
                    }
            };
            let candidates =
                stated.readings().flat_map(|figure| known.near(figure).map(move |other| (figure, other)));
            if let Some((_, other)) = candidates
                .filter(fits)
                .max_by_key(|(_, other)| (other.is_readable, other.kind == Kind::Sourced))
            {
                *fate = Fate::Inherited { kind: other.kind, is_readable: other.is_readable };
            }
        }
    }

    fn conclude(self, sources: &HashMap<&str, &Source>, receipt: &mut Receipt) {
        let claim = self.claim;
        let check = |(stated, fate): (&Stated, Fate)| match fate {
            Fate::Inherited { kind, .. } => FigureCheck { text: stated.text.clone(), kind, inherited: true },
            _ => FigureCheck { text: stated.text.clone(), kind: stated.kind, inherited: false },
        };
        let figures: Vec<FigureCheck> = self.pairs().map(check).collect();
        if claim.sources.is_empty() && figures.iter().all(|figure| figure.kind != Kind::Sourced) {
            return receipt.reasoned.push(Reasoned { line: claim.line, text: claim.text.clone(), figures });
        }
        let open =
            self.pairs().filter(|(_, fate)| *fate == Fate::Open).map(|(stated, _)| stated.text.clone());
        let mut missing: Vec<String> = open.chain(self.lost_quotes.iter().cloned()).collect();
        missing.dedup();
        let mut cited = claim.sources.clone();
        cited.extend(
            claim.nearby.iter().filter(|url| self.anchors.iter().any(|(used, _)| used == url)).cloned(),
        );
        let all: Vec<&Source> = cited.iter().filter_map(|url| sources.get(url.as_str()).copied()).collect();
        let texts: Vec<(&str, &Text)> = all
            .iter()
            .filter_map(|source| Some((source.check.url.as_str(), source.text.as_ref()?)))
            .collect();
        let status = match () {
            () if !all.is_empty() && all.iter().all(|source| source.check.status == Access::Dead) => {
                Status::Dead
            }
            () if claim.sources.is_empty() && !missing.is_empty() => Status::Uncited,
            () if self.is_unreadable && (!missing.is_empty() || texts.is_empty()) => Status::Unreadable,
            () if !missing.is_empty() => Status::Missing,
            () if self
                .fates
                .iter()
                .any(|fate| matches!(fate, Fate::Inherited { is_readable: false, .. })) =>
            {
                Status::Unreadable
            }
            () => Status::Located,
        };
        let passages = texts.iter().filter(|_| !claim.is_entry).flat_map(|(url, text)| {
            let anchors: Vec<usize> =
                self.anchors.iter().filter(|(used, _)| used == url).map(|(_, unit)| *unit).collect();
            text.passages(&claim.about, &anchors, PASSAGE_CHARS / texts.len())
        });
        let (line, text, passages) = (claim.line, claim.text.clone(), passages.collect());
        receipt.claims.push(ClaimCheck {
            line,
            text,
            sources: cited,
            status,
            missing,
            passages,
            figures,
            reason: None,
            quote: None,
            entry: claim.is_entry,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The status of each claim, where `@` cites the one source.
    fn statuses(document: &str, page: &str) -> Vec<String> {
        let check = SourceCheck {
            url: "u".into(),
            status: Access::Read,
            sha256: None,
            text_sha256: None,
            why: None,
            via: None,
            changed: None,
        };
        let receipt = weigh(
            &Claims::read(&document.replace('@', "[s](u)")),
            &[Source { check, text: Some(Text::new("", page)) }],
            &[],
        );
        receipt.claims.iter().map(|claim| claim.status.to_string()).collect()
    }

    #[test]
    fn a_repeated_figure_inherits_only_on_its_own_subject() {
        let document =
            "It has 4,812 workers @.\n\nAll 4,812 workers are paid.\n\nMalaria killed 4,812 children.";
        assert_eq!(statuses(document, "It has 4,812 workers."), ["located", "located", "uncited"]);
    }

    #[test]
    fn an_assumption_elsewhere_clears_no_false_citation() {
        assert_eq!(
            statuses("Revenue rose 40% @.\n\nWe assume revenue rises 40%.", "Revenue rose 4%."),
            ["missing"]
        );
    }

    #[test]
    fn a_result_is_no_better_than_its_operands() {
        assert_eq!(statuses("So 9,999 × 1 = 9,999.\n\nIt has 9,999 staff.", ""), ["uncited", "uncited"]);
    }

    #[test]
    fn a_tables_head_gives_its_figures_their_scale() {
        let table = "| Year | Revenue ($M) |\n|-|-|\n| 2023 | 12.5 |\n| 2024 | 19.5 |\n\nSource: @";
        assert_eq!(
            statuses(table, "Revenue was $12.5 million in 2023, and $14 million in 2024.")[..2],
            ["located", "missing"]
        );
    }
}
