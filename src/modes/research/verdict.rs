//! A verdict: every check with its answer, and the word that code draws from them.

use percent_encoding::percent_decode_str;
use serde::Serialize;

use crate::lab::readme::link_target;
use crate::text::markdown::{self, escape, inline};
use crate::text::re;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Criterion,
    Rubric,
}

#[derive(Debug, Clone, Serialize)]
pub struct Answered {
    pub kind: Kind,
    pub name: String,
    pub pass: bool,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub milestone: usize,
    pub artifact: String,
    pub rubric_version: String,
    pub judge: String,
    pub checks: Vec<Answered>,
    pub critique: String,
}

impl Verdict {
    pub fn failures(&self) -> impl Iterator<Item = &Answered> {
        self.checks.iter().filter(|check| !check.pass)
    }

    pub fn is_pass(&self) -> bool {
        !self.checks.is_empty() && self.failures().next().is_none()
    }

    fn word(&self) -> &'static str {
        if self.is_pass() { "PASS" } else { "FAIL" }
    }

    pub fn markdown(&self) -> String {
        let row = |check: &Answered| {
            format!(
                "| {} | {} | {} |\n",
                if check.pass { "pass" } else { "**fail**" },
                escape(&check.name),
                escape(&check.reason)
            )
        };
        let faults = self.failures().map(|check| {
            format!("- **{}:** {}\n", escape(check.name.trim_end_matches('.')), inline(&check.reason))
        });
        let advice = self
            .critique
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("\n{}\n", inline(line)));
        let critique: String = faults.chain(advice).collect();
        format!(
            "# Verdict: {}\n\n- Artifact: [{}](../artifacts/{})\n- Rubric: version {}\n- Judge: {}\n\n\
             ## Checks\n\n| Result | Check | Reason |\n|---|---|---|\n{}\n## Critique\n\n{}\n",
            self.word(),
            escape(&self.artifact),
            link_target(&self.artifact),
            escape(&self.rubric_version),
            escape(&self.judge),
            self.checks.iter().map(row).collect::<String>(),
            if critique.is_empty() { "None." } else { critique.trim() },
        )
    }

    pub fn json(&self) -> serde_json::Result<String> {
        let mut json = serde_json::to_value(self)?;
        json["verdict"] = self.word().into();
        Ok(format!("{json:#}\n"))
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
        let check = |pass| Answered {
            kind: Kind::Rubric,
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
        };
        let file = verdict.markdown();
        assert_eq!((passed(&file), artifact(&file).as_deref()), (Some(false), Some("a b.md")));
        assert!(critique(&file).ends_with("Mend it."));
        assert_eq!(passed("# Review of M1\n\n**VERDICT: PASS**"), Some(true));
    }
}
