//! Following a figure that is only repeated back to the statement in which it was checked.

use super::receipt::{Access, ClaimCheck, FigureCheck, OwnReasoning, Receipt, SourceCheck, Status};
use super::verified::passage;
use crate::document::address;

impl Receipt {
    /// Gives each repeated figure the excerpt of its original, from this receipt or from `earlier` work.
    pub fn trace_repeats(&mut self, earlier: &Self) {
        let originals: std::collections::HashMap<_, _> = (earlier.claims.iter().chain(&self.claims))
            .flat_map(|claim| claim.figures.iter().map(move |figure| (claim, figure)))
            .filter_map(|(claim, figure)| {
                let statement = passage(&claim.text, figure.heads.as_ref(), &figure.text).to_string();
                Some(((statement, figure.text.clone()), figure.excerpt.clone()?))
            })
            .collect();
        for figure in self.claims.iter_mut().flat_map(|claim| &mut claim.figures) {
            if let Some(repeat) = &figure.repeats {
                figure.excerpt = originals.get(&(repeat.statement.clone(), repeat.figure.clone())).cloned();
            }
        }
    }

    /// Has the fact-checker read each repeated figure against the statement that it repeats. Code sees only that the
    /// work has such a figure, and not whether two have changed places.
    pub fn show_originals(&mut self) {
        // Only claims are ruled on, so a statement that repeats a sum's result or an estimate becomes one.
        let repeats_a_figure = |own: &mut OwnReasoning| own.figures.iter().any(|it| it.repeats.is_some());
        self.claims.extend(self.reasoned.extract_if(.., repeats_a_figure).map(as_claim));
        self.claims.sort_by_key(|claim| claim.line);
        for claim in self.claims.iter_mut().filter(|claim| claim.status == Status::Located) {
            for repeat in claim.figures.iter().filter_map(|figure| figure.repeats.as_ref()) {
                if !claim.passages.contains(&repeat.statement) {
                    claim.passages.push(repeat.statement.clone());
                }
            }
        }
    }

    /// Takes over the ruling on each claim that `earlier` work makes word for word, from sources that are unchanged.
    pub fn keep_rulings(&mut self, earlier: &Self) {
        let content = |receipt: &Self, claim: &ClaimCheck| -> Vec<Option<String>> {
            let sources = receipt.by_url();
            claim
                .sources
                .iter()
                .map(|link| sources.get(link.as_str()).and_then(|it| it.text_sha256.clone()))
                .collect()
        };
        let heads =
            |figures: &[FigureCheck]| figures.iter().map(|figure| figure.heads.clone()).collect::<Vec<_>>();
        for at in 0..self.claims.len() {
            let claim = &self.claims[at];
            let is_same = |old: &&ClaimCheck| {
                old.text == claim.text
                    && heads(&old.figures) == heads(&claim.figures)
                    && content(earlier, old) == content(self, claim)
            };
            let ruled = earlier.claims.iter().filter(|old| old.status == Status::Supported).find(is_same);
            if let Some(old) = ruled.filter(|_| claim.status == Status::Located && !claim.sources.is_empty())
            {
                let claim = &mut self.claims[at];
                (claim.status, claim.doubt) = (Status::Supported, None);
                (claim.quote, claim.reason) = (old.quote.clone(), old.reason.clone());
            }
        }
    }

    /// The claims that give all of `figures`, and cite one of the sources of `claim`.
    pub fn claims_like<'r>(
        &'r self,
        claim: &'r ClaimCheck,
        figures: &'r [String],
    ) -> impl Iterator<Item = &'r ClaimCheck> {
        self.claims.iter().filter(|old| {
            old.sources.iter().any(|link| claim.sources.iter().any(|own| address(own) == address(link)))
                && figures.iter().all(|figure| old.figures.iter().any(|it| it.text == *figure))
        })
    }

    /// Takes over what a person accepted in `earlier` work, where other words give the same figures from the same source.
    pub fn keep_acceptances(&mut self, earlier: &Self) {
        for claim in self.claims.iter_mut().filter(|claim| claim.status == Status::Missing) {
            let accepted =
                earlier.claims_like(claim, &claim.missing).find(|old| old.status == Status::Accepted);
            if let Some(reason) = accepted.map(|old| old.reason.clone()) {
                claim.accept(reason);
            }
        }
        self.carry_over(earlier);
    }

    /// Whether a source that was read for this receipt is gone now, or has another text.
    pub fn is_outdated_by(&self, now: &SourceCheck) -> bool {
        let mut earlier = self.sources.iter().filter(|old| address(&old.url) == address(&now.url));
        now.status != Access::Unreadable
            && earlier.any(|old| old.text_sha256.is_some() && now.differs_from(old))
    }

    /// Rewrites every link, for work that is now looked at from another folder.
    pub fn map_links(&mut self, moved: impl Fn(&str) -> String) {
        for claim in &mut self.claims {
            let of_figures = claim.figures.iter_mut().flat_map(|figure| {
                figure.source.iter_mut().chain(figure.excerpt.iter_mut().map(|excerpt| &mut excerpt.link))
            });
            claim.sources.iter_mut().chain(of_figures).for_each(|link| *link = moved(link));
        }
        self.sources.iter_mut().for_each(|source| source.url = moved(&source.url));
    }
}

fn as_claim(OwnReasoning { line, text, figures }: OwnReasoning) -> ClaimCheck {
    ClaimCheck {
        line,
        text,
        figures,
        status: Status::Located,
        sources: Vec::new(),
        missing: Vec::new(),
        passages: Vec::new(),
        doubt: None,
        cause: None,
        reason: None,
        quote: None,
        entry: false,
        is_bare: false,
        outdated: None,
    }
}
