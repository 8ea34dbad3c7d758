//! From the critics' findings on one idea to a verdict.

use super::evidence::{Evidence, Quality, Report};
use super::ledger::Stage;
use crate::lab::vocabulary;
use crate::text;

vocabulary!(Stance { Sceptic = "sceptic", PreMortem = "pre_mortem", Data = "data" });

#[derive(Debug, Clone)]
pub struct Finding {
    pub critic: String,
    pub report: Report,
    /// `Err` says why the report does not count.
    pub evidence: Result<Evidence, &'static str>,
}

impl Finding {
    /// What it comes to on its own.
    pub fn stage(&self) -> Stage {
        match (&self.evidence, self.report.pass) {
            (Err(_), _) => Stage::Inconclusive,
            (Ok(_), true) => Stage::Confirmed,
            (Ok(_), false) => Stage::Refuted,
        }
    }

    fn quality(&self) -> Option<Quality> {
        self.evidence.as_ref().ok().map(|evidence| evidence.quality)
    }

    /// Its reason, with the words that bear it out.
    pub fn gist(&self) -> String {
        let quote = text::clip(&text::one_line(&self.report.quote), 120);
        format!("{} (“{quote}”)", text::clip(&text::one_line(&self.report.reason), 200))
    }
}

pub struct Ruling {
    pub stage: Stage,
    /// Whether the evidence that decided it shows the criterion to be met.
    pub meets_criterion: bool,
    /// One line for the ledger.
    pub why: String,
    /// How the findings were weighed, for the card.
    pub weighing: String,
}

/// The best evidence decides, however many stand against it. Equally good evidence both ways decides nothing.
pub fn verdict(findings: &[Finding]) -> Ruling {
    let open = |why: String, weighing: String| Ruling {
        stage: Stage::Inconclusive,
        meets_criterion: false,
        why,
        weighing,
    };
    let Some(best) = findings.iter().filter_map(Finding::quality).max() else {
        let mut costs = findings.iter().map(|finding| text::one_line(&finding.report.cost_to_verify));
        let cost = costs.find(|cost| !cost.is_empty()).unwrap_or("not stated".into());
        return open(
            format!("No evidence. Cost to verify: {}", text::clip(&cost, 200)),
            "No critic's report rests on a call that ran.".into(),
        );
    };
    let (top, rest): (Vec<&Finding>, Vec<&Finding>) =
        findings.iter().partition(|finding| finding.quality() == Some(best));
    let winner = top[0];
    if let Some(rival) = top.iter().find(|rival| rival.report.pass != winner.report.pass) {
        let weighing =
            format!("The {} and the {} disagree, each with {}.", winner.critic, rival.critic, best.name());
        return open(
            "The evidence conflicts. Cost to verify: one check that tells the two on its card apart".into(),
            weighing,
        );
    }
    let beaten = rest.iter().filter(|other| other.report.pass != winner.report.pass).map(|other| {
        format!(
            " That outweighs the {}, who has {}.",
            other.critic,
            other.quality().map_or("an opinion", Quality::name)
        )
    });
    Ruling {
        stage: winner.stage(),
        meets_criterion: top.iter().all(|finding| finding.report.criterion.pass),
        why: winner.gist(),
        weighing: format!(
            "The {} decides it, with {}.{}",
            winner.critic,
            best.name(),
            beaten.collect::<String>()
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::ToolCall;
    use crate::lab::agent::Tool;

    #[test]
    fn quality_beats_a_majority_and_a_tie_decides_nothing() {
        let call = ToolCall { tool: Tool::Run, input: String::new(), output: None };
        let finding = |quality: Option<Quality>, pass| Finding {
            critic: "critic".into(),
            report: Report { pass, ..Report::default() },
            evidence: quality
                .map(|quality| Evidence { quality, call: call.clone(), setup: Vec::new() })
                .ok_or(""),
        };
        let (number, passage) = (Some(Quality::ExecutedNumber), Some(Quality::Passage));
        let ruling = verdict(&[finding(passage, true), finding(None, true), finding(number, false)]);
        assert_eq!(ruling.stage, Stage::Refuted);
        assert!(ruling.weighing.contains("an executed number") && ruling.weighing.contains("an opinion"));
        assert_eq!(
            verdict(&[finding(number, true), finding(number, true), finding(number, false)]).stage,
            Stage::Inconclusive
        );
        assert_eq!(verdict(&[finding(None, false), finding(None, false)]).stage, Stage::Inconclusive);
    }
}
