//! What was checked and what came of it, as `verify --json` prints it and a verdict keeps it.

use std::collections::BTreeMap;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::document::address;
use crate::lab::vocabulary;
use crate::text::{self, count};

/// What a reader is told in place of `located`, where there is a doubt.
pub const DOUBTFUL: &str = "doubtful";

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

/// Where a figure of a report comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StatementKind {
    /// It is taken from a source, and must be found there.
    Sourced,
    /// It is the result of a sum.
    Derived,
    /// It is the author's own assumption.
    Estimate,
    /// It is the author's own rating.
    Score,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub ok: bool,
    pub claims: Vec<ClaimCheck>,
    /// Statements whose figures are all the author's own: derived, estimated or scored.
    pub reasoned: Vec<OwnReasoning>,
    pub sums: Vec<SumCheck>,
    pub sources: Vec<SourceCheck>,
    /// For a published report, the hash of its words, by which a later edit is noticed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_sha256: Option<String>,
}

/// Spaces and line breaks do not count.
pub fn hash_of_report(report: &str) -> String {
    text::sha256(text::one_line(report).as_bytes())
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimCheck {
    pub line: usize,
    pub text: String,
    pub sources: Vec<String>,
    pub status: Status,
    /// Why code is unsure of a claim that is `located`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// Why a claim is `missing`, with the place in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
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
    /// Whether it is only a quotation, so that a model has nothing to rule on.
    #[serde(skip)]
    pub is_bare: bool,
    /// What its sources no longer bear out, for a page that shows it.
    #[serde(skip)]
    pub outdated: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OwnReasoning {
    pub line: usize,
    pub text: String,
    pub figures: Vec<FigureCheck>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FigureCheck {
    pub text: String,
    pub kind: StatementKind,
    /// Whether it repeats a figure that was checked elsewhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// In a table, its row head and its column head.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heads: Option<String>,
    /// Whether a cell is a percentage by its table's caption or heading.
    #[serde(default, rename = "percent", skip_serializing_if = "std::ops::Not::not")]
    pub is_percent: bool,
    /// The link in whose source it was found, the place there, and how it is written there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub printed: Option<String>,
    /// Whether code was unsure of it. The claim's `doubt` says whether that is still open.
    #[serde(default, rename = "doubted", skip_serializing_if = "std::ops::Not::not")]
    pub is_doubted: bool,
    /// For a figure that is inherited, what it repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
}

/// A checked figure, and the statement or the cell that it stands in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Repeat {
    pub figure: String,
    pub statement: String,
}

/// A figure as its source has it, in its sentence or its row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    /// With a pin to the place.
    pub link: String,
    pub at: String,
    /// The sentence or the cell, in three parts.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub before: String,
    pub figure: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub after: String,
    /// For a sentence, the heading or the line that introduces it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub under: String,
    /// For a cell: its table's caption, each head and cell of its row, and which of those it is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub caption: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub row: Vec<[String; 2]>,
    pub column: usize,
}

impl FigureCheck {
    pub fn new(text: &str, kind: StatementKind) -> Self {
        Self {
            text: text.to_owned(),
            kind,
            inherited: false,
            heads: None,
            is_percent: false,
            source: None,
            at: None,
            printed: None,
            is_doubted: false,
            repeats: None,
            excerpt: None,
        }
    }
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
    /// As far as the source states them. The author may be its publisher.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// Of the bytes, and of the text read from them. Only the second tells a change from a new advertisement.
    pub sha256: Option<String>,
    pub text_sha256: Option<String>,
    /// The version of the readers that gave that text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reader: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// For a script, the hash of each file in `sources/` that it names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: BTreeMap<String, String>,
    /// The archived or open-access copy that stood in for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// Whether it differs from when the artifact passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<bool>,
}

impl SourceCheck {
    pub fn new(link: &str, status: Access) -> Self {
        Self {
            url: link.to_owned(),
            status,
            title: None,
            author: None,
            date: None,
            sha256: None,
            text_sha256: None,
            reader: None,
            why: None,
            data: BTreeMap::new(),
            via: None,
            changed: None,
        }
    }

    /// Texts from two versions of the readers cannot be compared, so then the bytes decide.
    pub(super) fn differs_from(&self, earlier: &Self) -> bool {
        if self.reader == earlier.reader {
            self.text_sha256 != earlier.text_sha256
        } else {
            self.sha256 != earlier.sha256
        }
    }
}

impl ClaimCheck {
    pub fn is_checked(&self) -> bool {
        matches!(self.status, Status::Located | Status::Supported | Status::Accepted) && self.doubt.is_none()
    }

    /// Its status as a reader is told it, which for a claim in doubt is not `located`.
    pub fn label(&self) -> String {
        if self.outdated.is_some() {
            "stale".to_owned()
        } else if self.doubt.is_some() {
            DOUBTFUL.to_owned()
        } else {
            self.status.to_string()
        }
    }

    /// Lower is weaker.
    pub fn strength(&self) -> usize {
        match self.status {
            Status::Unsupported => 0,
            Status::Missing => 1,
            Status::Dead => 2,
            Status::Uncited => 3,
            Status::Unreadable => 4,
            Status::Located if self.doubt.is_some() => 5,
            Status::Accepted => 6,
            Status::Located => 7,
            Status::Supported => 8,
        }
    }

    /// Records that a person overruled the finding.
    pub fn accept(&mut self, reason: Option<String>) {
        self.status = Status::Accepted;
        self.reason = reason;
        self.doubt = None;
    }
}

impl Receipt {
    /// Brings `ok` up to date.
    pub fn update_ok(&mut self) {
        self.ok = !self.findings().iter().any(|finding| finding.is_error);
    }

    /// Takes over what a person accepted, for each claim that still stands word for word.
    pub fn carry_over(&mut self, earlier: &Self) {
        for claim in &mut self.claims {
            let same = |old: &&ClaimCheck| {
                old.status == Status::Accepted && old.text == claim.text && old.sources == claim.sources
            };
            if let Some(old) = earlier.claims.iter().find(same) {
                claim.accept(old.reason.clone());
            }
        }
        self.update_ok();
    }

    pub(super) fn by_url(&self) -> HashMap<&str, &SourceCheck> {
        self.sources.iter().map(|source| (source.url.as_str(), source)).collect()
    }

    /// Marks which sources have changed since an earlier check of the same document.
    pub fn compare(&mut self, earlier: &Self) {
        let earlier_sources = earlier.by_url();
        for source in &mut self.sources {
            let then = earlier_sources.get(source.url.as_str()).filter(|old| old.text_sha256.is_some());
            // One that cannot be read today may be the same as ever.
            source.changed =
                then.filter(|_| source.status != Access::Unreadable).map(|old| source.differs_from(old));
        }
        self.carry_over(earlier);
    }

    pub(super) fn statements(&self) -> impl Iterator<Item = &ClaimCheck> {
        self.claims.iter().filter(|claim| !claim.entry)
    }

    pub(super) fn figures(&self) -> impl Iterator<Item = &FigureCheck> {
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
                figures.iter().any(|figure| figure.kind == StatementKind::Estimate && !figure.inherited)
            })
            .collect();
        found.sort_by_key(|(line, ..)| *line);
        found.into_iter().map(|(_, text, _)| text.as_str()).collect()
    }

    /// The lines of the statements that hold an estimate.
    pub fn estimate_lines(&self) -> impl Iterator<Item = usize> {
        let claims = self.claims.iter().map(|claim| (claim.line, &claim.figures));
        let all = claims.chain(self.reasoned.iter().map(|own| (own.line, &own.figures)));
        all.filter(|(_, figures)| figures.iter().any(|figure| figure.kind == StatementKind::Estimate))
            .map(|(line, _)| line)
    }

    pub fn merge(&mut self, other: Self) {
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
        // Links that differ only in their pin are one source.
        let sources: HashMap<&str, String> =
            self.sources.iter().map(|source| (address(&source.url), source.status.to_string())).collect();
        let sum =
            |sum: &SumCheck| sum.ok.map_or("unchecked", |ok| if ok { "right" } else { "wrong" }).to_owned();
        [
            tally("claim", self.statements().map(ClaimCheck::label).collect()),
            tally("sum", self.sums.iter().map(sum).collect()),
            tally("source", sources.into_values().collect()),
        ]
        .join(", ")
    }
}
