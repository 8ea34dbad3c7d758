//! What a receipt holds against a report, in words that say how to mend it.

use std::collections::HashMap;

use super::receipt::{Access, ClaimCheck, DOUBTFUL, Receipt, SourceCheck, StatementKind, Status};
use super::report::UNLISTED;
use crate::lab::rubric::Caps;
use crate::text::{self, count};

/// Something that the writer should mend.
#[derive(Debug, Clone)]
pub struct Finding {
    pub line: usize,
    /// The claim's number in the receipt, from 1.
    pub claim: Option<usize>,
    pub label: String,
    /// Whether it fails the document by itself, and not only in numbers.
    pub is_error: bool,
    pub is_doubt: bool,
    pub what: String,
    pub text: String,
    pub passage: Option<String>,
    pub fix: &'static str,
}

impl Finding {
    /// All that it says but its line and its claim's number, by which it is known again after an edit elsewhere.
    pub fn without_position(&self) -> String {
        Self { line: 0, claim: None, ..self.clone() }.to_string()
    }
}

/// A text in which each finding keeps only its line, its label and its claim. The rest may quote a source.
pub fn without_source_text(text: &str) -> String {
    let finding = text::re!(
        r"(?s)(Line \d+(?:, claim \d+)?, [^:\n]+): .*?\. (In: “.*?”)(?: In the source: “.*?”)? To mend it, [^\n]*"
    );
    finding.replace_all(text, "$1. $2").into_owned()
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
            .try_for_each(|passage| write!(f, " In the source: “{}”", text::clip(passage, 300)))?;
        write!(f, " To mend it, {}.", self.fix)
    }
}

impl Receipt {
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
                is_error: sum.ok.is_some(),
                is_doubt: false,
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
                claim
                    .cause
                    .clone()
                    .unwrap_or_else(|| format!("{missing} was not found in {}", claim.sources.join(" or "))),
                "use the source's own figure or words, cite the source that has them, show the sum that gives it, or call it your assumption",
            ),
            Status::Unsupported => (
                claim.status,
                claim.reason.clone().unwrap_or_default(),
                "say only what the source says, or cite one that says this",
            ),
            _ if let Some(mark) = claim.sources.iter().find_map(|link| link.strip_prefix(UNLISTED)) => (
                Status::Dead,
                format!("the list of sources has no entry for {mark}"),
                "add the entry with its link, or cite one that is listed",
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
            Status::Located | Status::Supported => (
                Status::Located,
                claim.doubt.clone()?,
                "read that place, and if the claim is right, pin the link to it or use the source's own words",
            ),
        };
        let is_doubt = status == Status::Located;
        let is_error = !is_doubt && !matches!(status, Status::Unreadable | Status::Uncited);
        let passage = claim.passages.first().filter(|_| is_error || is_doubt).cloned();
        Some(Finding {
            line: claim.line,
            claim: Some(number),
            label: if is_doubt { DOUBTFUL.into() } else { status.to_string() },
            is_doubt,
            is_error,
            what: what.trim_end_matches('.').into(),
            text: claim.text.clone(),
            passage,
            fix,
        })
    }

    /// The label of each kind of finding that has more than its share, and a sentence that says so.
    pub fn shares_over(&self, caps: &Caps) -> Vec<(&'static str, String)> {
        let claims = self.statements().count();
        let with = |status| self.statements().filter(|claim| claim.status == status).count();
        let doubts = self.statements().filter(|claim| claim.doubt.is_some()).count();
        let estimates = self.figures().filter(|figure| figure.kind == StatementKind::Estimate).count();
        let shares = [
            ("unreadable", with(Status::Unreadable), claims, "claim", caps.unreadable),
            (DOUBTFUL, doubts, claims, "claim", caps.doubtful),
            ("uncited", with(Status::Uncited), claims + self.reasoned.len(), "claim", caps.uncited),
            ("estimates", estimates, self.figures().count(), "figure", caps.estimates),
        ];
        let over =
            shares.into_iter().filter(|(_, part, whole, _, cap)| *part as f64 > cap * *whole as f64 + 1e-9);
        let sentence = |(label, part, whole, noun, cap): (&'static str, usize, usize, &str, f64)| {
            let (whole, allowed) = (count(whole, noun), cap * 100.0);
            (
                label,
                format!(
                    "{part} of {whole} are {label}, and the rubric allows {allowed:.0}%. Back more of them with sources that can be read."
                ),
            )
        };
        over.map(sentence).collect()
    }

    /// Every reason why an artifact with this receipt cannot pass.
    pub fn objections(&self, caps: &Caps) -> Vec<String> {
        let findings = self.findings();
        let mut objections: Vec<String> =
            findings.iter().filter(|finding| finding.is_error).map(Finding::to_string).collect();
        for (label, excess) in self.shares_over(caps) {
            objections.push(excess);
            objections
                .extend(findings.iter().filter(|finding| finding.label == label).map(Finding::to_string));
        }
        if objections.is_empty()
            && !self.statements().any(|claim| claim.is_checked() || claim.doubt.is_some())
        {
            objections.push("It cites nothing that could be checked. Link each fact, in its own sentence, to the source that you read it in.".into());
        }
        objections
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_can_be_shown_without_what_it_quotes_from_a_source() {
        let finding = Finding {
            line: 3,
            claim: Some(1),
            label: "dead link".into(),
            is_error: true,
            is_doubt: false,
            what: "the script fails:\nValueError: 'PRIVATE'".into(),
            text: "It is 5.".into(),
            passage: Some("PRIVATE too".into()),
            fix: "mend the script",
        };
        let shown = without_source_text(&format!("Faults:\n- {finding}\n- It is too long."));
        assert_eq!(shown, "Faults:\n- Line 3, claim 1, dead link. In: “It is 5.”\n- It is too long.");
    }
}
