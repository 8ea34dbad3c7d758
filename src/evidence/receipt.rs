//! What was checked and what came of it, as `verify --json` prints it and a verdict keeps it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub use super::kinds::Kind;
use crate::lab::rubric::Caps;
use crate::lab::vocabulary;
use crate::text::{self, count};

vocabulary!(Status {
    Located = "located",
    Supported = "supported",
    Unsupported = "unsupported",
    Missing = "missing",
    Dead = "dead",
    Unreadable = "unreadable",
    Uncited = "uncited",
    Accepted = "accepted",
});

vocabulary!(
    /// `Partial` is a source of which only some could be read: an abstract, or the start of a huge file.
    Access { Read = "read", Partial = "partial", Dead = "dead", Unreadable = "unreadable" }
);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub ok: bool,
    pub claims: Vec<ClaimCheck>,
    /// Statements whose figures are all the author's own: derived, estimated or scored.
    pub reasoned: Vec<Reasoned>,
    pub sums: Vec<SumCheck>,
    pub sources: Vec<SourceCheck>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimCheck {
    pub line: usize,
    pub text: String,
    pub sources: Vec<String>,
    pub status: Status,
    /// The figures and quotations that were not found.
    pub missing: Vec<String>,
    pub passages: Vec<String>,
    pub figures: Vec<FigureCheck>,
    /// The fact-checker's, or the person's who overruled the finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The source's words on which it was ruled supported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// Whether it is only a link, and states nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub entry: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reasoned {
    pub line: usize,
    pub text: String,
    pub figures: Vec<FigureCheck>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FigureCheck {
    pub text: String,
    pub kind: Kind,
    /// Whether it repeats a figure that was checked elsewhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SumCheck {
    pub line: usize,
    pub text: String,
    /// `None` if it could not be parsed.
    pub ok: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceCheck {
    pub url: String,
    pub status: Access,
    /// Of the bytes, and of the text read from them. Only the second tells a change from a new advertisement.
    pub sha256: Option<String>,
    pub text_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The archived or open-access copy that stood in for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// Whether it differs from when the artifact passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<bool>,
}

/// Something that the writer should mend.
#[derive(Debug, Clone)]
pub struct Finding {
    pub line: usize,
    /// The claim's number in the receipt, from 1.
    pub claim: Option<usize>,
    pub label: String,
    /// Whether it fails the document by itself, and not only in numbers.
    pub is_fault: bool,
    pub what: String,
    pub text: String,
    pub passage: Option<String>,
    pub fix: &'static str,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let claim = self.claim.map(|number| format!(", claim {number}")).unwrap_or_default();
        write!(
            f,
            "Line {}{claim}, {}: {}. In: “{}”",
            self.line,
            self.label,
            self.what,
            text::clip(&self.text, 300)
        )?;
        self.passage
            .iter()
            .try_for_each(|passage| write!(f, " Nearest in the source: “{}”", text::clip(passage, 300)))?;
        write!(f, " To mend it, {}.", self.fix)
    }
}

impl Status {
    /// Lower is weaker.
    pub fn strength(self) -> usize {
        let order = [
            Self::Unsupported,
            Self::Missing,
            Self::Dead,
            Self::Uncited,
            Self::Unreadable,
            Self::Accepted,
            Self::Located,
        ];
        order.iter().position(|status| *status == self).unwrap_or(order.len())
    }
}

impl ClaimCheck {
    pub fn is_checked(&self) -> bool {
        matches!(self.status, Status::Located | Status::Supported | Status::Accepted)
    }
}

impl Receipt {
    /// Brings `ok` up to date.
    pub fn settle(&mut self) {
        self.ok = !self.findings().iter().any(|finding| finding.is_fault);
    }

    /// Takes over what a person accepted, for each claim that still stands word for word.
    pub fn carry_over(&mut self, earlier: &Self) {
        for claim in &mut self.claims {
            let same = |old: &&ClaimCheck| {
                old.status == Status::Accepted && old.text == claim.text && old.sources == claim.sources
            };
            if let Some(old) = earlier.claims.iter().find(same) {
                (claim.status, claim.reason) = (Status::Accepted, old.reason.clone());
            }
        }
        self.settle();
    }

    fn by_url(&self) -> HashMap<&str, &SourceCheck> {
        self.sources.iter().map(|source| (source.url.as_str(), source)).collect()
    }

    /// Marks which sources have changed since an earlier check of the same document.
    pub fn compare(&mut self, earlier: &Self) {
        let earlier_sources = earlier.by_url();
        for source in &mut self.sources {
            let then = earlier_sources.get(source.url.as_str()).filter(|old| old.text_sha256.is_some());
            // One that cannot be read today may be the same as ever.
            source.changed = then
                .filter(|_| source.status != Access::Unreadable)
                .map(|old| old.text_sha256 != source.text_sha256);
        }
        self.carry_over(earlier);
    }

    /// Cuts the passages down for keeping, so that a lab never holds a copy of a page.
    pub fn abridge(&mut self) {
        for claim in &mut self.claims {
            claim.passages = super::excerpt::excerpts(claim);
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let wrong = self.sums.iter().filter(|sum| sum.ok != Some(true)).map(|sum| {
            let (label, what, fix) = match &sum.expected {
                _ if sum.ok.is_none() => (
                    "unchecked sum",
                    "it cannot be parsed".into(),
                    "write it with numbers only, as in 12 × $5 = $60",
                ),
                expected => (
                    "wrong sum",
                    format!("it comes to {}", expected.as_deref().unwrap_or("something else")),
                    "correct the result and all that follows from it",
                ),
            };
            Finding {
                line: sum.line,
                claim: None,
                label: label.into(),
                is_fault: sum.ok.is_some(),
                what,
                text: sum.text.clone(),
                passage: None,
                fix,
            }
        });
        let sources = self.by_url();
        let mut findings: Vec<Finding> = self
            .claims
            .iter()
            .zip(1..)
            .filter_map(|(claim, number)| Self::finding(claim, number, &sources))
            .chain(wrong)
            .collect();
        findings.sort_by_key(|finding| finding.line);
        findings
    }

    fn finding(claim: &ClaimCheck, number: usize, sources: &HashMap<&str, &SourceCheck>) -> Option<Finding> {
        let why = |wanted: &[Access]| {
            let reasons = (claim.sources.iter().filter_map(|url| sources.get(url.as_str())))
                .filter(|source| wanted.contains(&source.status))
                .map(|source| format!("{} ({})", source.url, source.why.as_deref().unwrap_or_default()));
            reasons.collect::<Vec<_>>().join(", ")
        };
        let (missing, dead) = (claim.missing.join(", "), why(&[Access::Dead]));
        let (status, what, fix) = match claim.status {
            Status::Accepted => return None,
            Status::Missing => (
                claim.status,
                format!("{missing} is not in {}, or not near this subject", claim.sources.join(" or ")),
                "use the source's own figure or words, cite the source that has them, show the sum that gives it, or call it your assumption",
            ),
            Status::Unsupported => (
                claim.status,
                claim.reason.clone().unwrap_or_default(),
                "say only what the source says, or cite one that says this",
            ),
            // A dead link is a fault even beside a live one.
            _ if !dead.is_empty() => (
                Status::Dead,
                format!("there is no {dead}"),
                "cite a page that you have opened, or drop the claim",
            ),
            Status::Unreadable | Status::Dead => {
                let why = Some(why(&[Access::Partial, Access::Unreadable])).filter(|why| !why.is_empty());
                (
                    claim.status,
                    why.map_or("it repeats a figure that could not be checked".into(), |why| {
                        format!("cannot read all of {why}")
                    }),
                    "cite an open source if there is one",
                )
            }
            Status::Uncited => (
                claim.status,
                format!("{missing} has no source"),
                "link its source in this sentence, show its sum, or call it your assumption",
            ),
            Status::Located | Status::Supported => return None,
        };
        let is_fault = !matches!(status, Status::Unreadable | Status::Uncited);
        let passage = claim.passages.first().filter(|_| is_fault).cloned();
        Some(Finding {
            line: claim.line,
            claim: Some(number),
            label: status.to_string(),
            is_fault,
            what: what.trim_end_matches('.').into(),
            text: claim.text.clone(),
            passage,
            fix,
        })
    }

    fn statements(&self) -> impl Iterator<Item = &ClaimCheck> {
        self.claims.iter().filter(|claim| !claim.entry)
    }

    fn with(&self, status: Status) -> usize {
        self.statements().filter(|claim| claim.status == status).count()
    }

    fn figures(&self) -> impl Iterator<Item = &FigureCheck> {
        self.claims
            .iter()
            .flat_map(|claim| &claim.figures)
            .chain(self.reasoned.iter().flat_map(|own| &own.figures))
    }

    /// The statements that bring in an estimate.
    pub fn estimates(&self) -> Vec<&str> {
        let all = self
            .claims
            .iter()
            .map(|claim| (claim.line, &claim.text, &claim.figures))
            .chain(self.reasoned.iter().map(|own| (own.line, &own.text, &own.figures)));
        let mut found: Vec<_> = all
            .filter(|(.., figures)| {
                figures.iter().any(|figure| figure.kind == Kind::Estimate && !figure.inherited)
            })
            .collect();
        found.sort_by_key(|(line, ..)| *line);
        found.into_iter().map(|(_, text, _)| text.as_str()).collect()
    }

    /// Every reason why an artifact with this receipt cannot pass.
    pub fn objections(&self, caps: &Caps) -> Vec<String> {
        let findings = self.findings();
        let mut objections: Vec<String> =
            findings.iter().filter(|finding| finding.is_fault).map(Finding::to_string).collect();
        let claims = self.statements().count();
        let estimates = self.figures().filter(|figure| figure.kind == Kind::Estimate).count();
        let shares = [
            ("unreadable", self.with(Status::Unreadable), claims, "claim", caps.unreadable),
            ("uncited", self.with(Status::Uncited), claims + self.reasoned.len(), "claim", caps.uncited),
            ("estimates", estimates, self.figures().count(), "figure", caps.estimates),
        ];
        for (name, part, whole, noun, cap) in shares {
            if part as f64 > cap * whole as f64 + 1e-9 {
                objections.push(format!("{part} of {} are {name}, and the rubric allows {:.0}%. Back more of them with sources that can be read.", count(whole, noun), cap * 100.0));
                objections
                    .extend(findings.iter().filter(|finding| finding.label == name).map(Finding::to_string));
            }
        }
        if objections.is_empty() && !self.statements().any(ClaimCheck::is_checked) {
            objections.push("It cites nothing that could be checked. Link each fact, in its own sentence, to the source that you read it in.".into());
        }
        objections
    }

    pub fn absorb(&mut self, other: Self) {
        self.claims.extend(other.claims);
        self.reasoned.extend(other.reasoned);
        self.sums.extend(other.sums);
        self.sources.extend(
            other
                .sources
                .into_iter()
                .filter(|source| !self.sources.iter().any(|known| known.url == source.url))
                .collect::<Vec<_>>(),
        );
    }

    /// `12 claims (9 supported, 3 unreadable), 4 sums (4 right), 5 sources (4 read, 1 unreadable)`
    pub fn counts(&self) -> String {
        fn tally(noun: &str, words: Vec<String>) -> String {
            let mut kinds = words.clone();
            kinds.sort();
            kinds.dedup();
            let parts: Vec<String> = kinds
                .iter()
                .map(|kind| format!("{} {kind}", words.iter().filter(|word| *word == kind).count()))
                .collect();
            if parts.is_empty() {
                count(0, noun)
            } else {
                format!("{} ({})", count(words.len(), noun), parts.join(", "))
            }
        }
        let sum =
            |sum: &SumCheck| sum.ok.map_or("unchecked", |ok| if ok { "right" } else { "wrong" }).to_owned();
        [
            tally("claim", self.statements().map(|claim| claim.status.to_string()).collect()),
            tally("sum", self.sums.iter().map(sum).collect()),
            tally("source", self.sources.iter().map(|source| source.status.to_string()).collect()),
        ]
        .join(", ")
    }
}
