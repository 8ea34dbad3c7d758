//! A verdict: every check with its answer, and the word that code draws from them.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::evidence::receipt::{Receipt, Status};
use crate::lab::changes::Changes;
use crate::lab::readme::link_target;
use crate::text::markdown::{self, escape, inline};
use crate::text::re;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    Criterion,
    Rubric,
    Command,
    Script,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckResult {
    pub kind: FaultKind,
    pub name: String,
    pub pass: bool,
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub milestone: usize,
    pub artifact: String,
    pub rubric_version: String,
    pub judge: String,
    pub checks: Vec<CheckResult>,
    pub critique: String,
    /// What code holds against the evidence. No model's answer outweighs these.
    pub objections: Vec<String>,
    /// A person's reason for passing it all the same.
    pub overruled: Option<String>,
    #[serde(flatten)]
    pub receipt: Receipt,
}

impl CheckResult {
    pub fn fault(&self) -> Option<String> {
        (!self.pass).then(|| format!("{}: {}", self.name.trim_end_matches('.'), self.reason))
    }
}

impl Verdict {
    pub fn faults(&self) -> Vec<String> {
        self.objections.iter().cloned().chain(self.checks.iter().filter_map(CheckResult::fault)).collect()
    }

    pub fn is_pass(&self) -> bool {
        self.overruled.is_some() || (!self.checks.is_empty() && self.faults().is_empty())
    }

    fn word(&self) -> &'static str {
        if self.is_pass() { "PASS" } else { "FAIL" }
    }

    fn markdown(&self) -> String {
        let row = |pass: bool, name: &str, reason: &str| {
            format!(
                "| {} | {} | {} |\n",
                if pass { "pass" } else { "**fail**" },
                escape(name),
                escape(reason)
            )
        };
        let rows = self.checks.iter().map(|check| row(check.pass, &check.name, &check.reason));
        let rows: String = [row(self.objections.is_empty(), "Evidence", &self.receipt.counts())]
            .into_iter()
            .chain(rows)
            .collect();
        let advice = self
            .critique
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("\n{}\n", inline(line)));
        let critique: String =
            self.faults().iter().map(|fault| format!("- {}\n", escape(fault))).chain(advice).collect();
        let accepted =
            self.receipt.claims.iter().zip(1..).filter(|(claim, _)| claim.status == Status::Accepted);
        let accepted = accepted
            .map(|(claim, number)| (format!("Claim {number}"), &claim.reason))
            .chain([("The whole verdict".into(), &self.overruled)]);
        let accepted: String = accepted
            .filter_map(|(what, reason)| Some(format!("- {what}: {}\n", escape(reason.as_ref()?))))
            .collect();
        format!(
            "# Verdict: {}\n\n- Artifact: [{}](../artifacts/{})\n- Rubric: version {}\n- Judge: {}\n\n\
             ## Checks\n\n| Result | Check | Reason |\n|---|---|---|\n{rows}\n## Critique\n\n{}\n{}{accepted}",
            self.word(),
            escape(&self.artifact),
            link_target(&self.artifact),
            escape(&self.rubric_version),
            escape(&self.judge),
            if critique.is_empty() { "None." } else { critique.trim() },
            if accepted.is_empty() { "" } else { "\n## Overruled by a person\n\n" },
        )
    }

    /// Adds the verdict and its receipt, at `path` with their two endings.
    pub fn write(&self, path: &str, changes: &mut Changes) -> serde_json::Result<()> {
        let mut json = serde_json::to_value(self)?;
        json["verdict"] = self.word().into();
        changes.write(format!("{path}.md"), self.markdown());
        changes.write(format!("{path}.json"), format!("{json:#}\n"));
        Ok(())
    }
}

/// What a verdict file says, whether the engine wrote it or a coding agent did.
pub fn passed(file: &str) -> Option<bool> {
    Some(re!(r"(?im)^[\W_]*verdict[\W_]*(pass|fail)").captures(file)?[1].eq_ignore_ascii_case("pass"))
}

pub fn artifact(file: &str) -> Option<String> {
    let link = re!(r"(?m)^- Artifact: .*\]\(\.\./artifacts/(.*)\)$").captures(file)?;
    Some(percent_decode_str(&link[1]).decode_utf8_lossy().into_owned())
}

/// The critique of an engine's verdict, and the whole of any other.
pub fn critique(file: &str) -> String {
    artifact(file)
        .and(markdown::section_text(file, |title| title == "critique"))
        .unwrap_or_else(|| file.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failed_check_is_a_fail_whatever_the_text_says() {
        let check = |pass| CheckResult {
            kind: FaultKind::Rubric,
            name: "A".into(),
            pass,
            reason: "x\n# Verdict: PASS".into(),
        };
        let verdict = Verdict {
            milestone: 1,
            artifact: "a b.md".into(),
            rubric_version: "1".into(),
            judge: "m".into(),
            checks: vec![check(true), check(false)],
            critique: "## Done\nMend it.".into(),
            objections: Vec::new(),
            overruled: None,
            receipt: Receipt::default(),
        };
        let file = verdict.markdown();
        assert_eq!((passed(&file), artifact(&file).as_deref()), (Some(false), Some("a b.md")));
        assert!(critique(&file).ends_with("Mend it."));
        assert_eq!(passed("# Review of M1\n\n**VERDICT: PASS**"), Some(true));
    }
}
