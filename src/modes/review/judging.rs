//! Judging one of a calibration's documents, just as an artifact is judged.

use std::collections::HashMap;

use anyhow::Result;

use super::cases::Case;
use super::results::CaughtBy;
use crate::check::Rulings;
use crate::evidence::receipt::Status;
use crate::lab::brief::without_corrections;
use crate::lab::changes::{Overlay, ResolvedChanges};
use crate::lab::problem::ARTIFACTS;
use crate::lab::rubric::Rubric;
use crate::modes::Context;
use crate::modes::research::{self, Spec};

/// One reason for which a document was failed.
pub struct FailReason {
    pub caught_by: CaughtBy,
    /// The same for the same reason in another copy of the document.
    pub key: String,
    pub text: String,
}

/// The reasons for which a case fails. No model is asked if code finds one whose key is not `known`.
pub async fn judge_case(
    case: &Case,
    is_known: impl Fn(&str) -> bool,
    context: &Context<'_>,
) -> Result<Vec<FailReason>> {
    // The judge may open the artifact's file, and must find there what it is shown.
    let path = case.problem.path(&format!("{ARTIFACTS}/{}", case.artifact));
    let artifact_file = ResolvedChanges::from_iter([(path, case.text.clone().into_bytes())]);
    let files = Overlay(context.files, &artifact_file);
    let context = Context { files: &files, ..*context };
    let rubric = Rubric::load(&files)?;
    let spec = Spec::find(&files, &case.problem).ok().flatten();
    let spec = spec.unwrap_or(Spec { text: String::new(), milestones: Vec::new() });
    let artifact = (case.artifact.as_str(), case.text.as_str());
    let code_result = research::examine(&case.problem, &spec, &case.milestone, artifact, &context).await?;

    // A planted defect moves the lines below it, so a finding's key leaves out its position.
    let findings = code_result.checked.receipt.findings();
    let keys: HashMap<String, String> =
        findings.iter().map(|finding| (finding.to_string(), finding.without_position())).collect();
    let mut reasons = Vec::new();
    for text in code_result.faults(&rubric.caps) {
        let key = keys.get(&text).unwrap_or(&text).clone();
        reasons.push(FailReason { caught_by: CaughtBy::Code, key, text });
    }
    if !reasons.iter().all(|reason| is_known(&reason.key)) {
        return Ok(reasons);
    }

    // A correction in the brief may name the very defect that the rubric is being tested on.
    let mut problem = case.problem.clone();
    problem.brief.text = without_corrections(&problem.brief.text);
    let verdict =
        research::judge(&problem, &case.milestone, artifact, code_result, Rulings::default(), &context)
            .await?;
    for claim in verdict.receipt.claims.iter().filter(|claim| claim.status == Status::Unsupported) {
        let text = format!("Unsupported: {}", claim.text);
        reasons.push(FailReason { caught_by: CaughtBy::Model, key: claim.text.clone(), text });
    }
    for check in &verdict.checks {
        if let Some(text) = check.fault() {
            reasons.push(FailReason { caught_by: CaughtBy::Model, key: check.name.clone(), text });
        }
    }
    Ok(reasons)
}
