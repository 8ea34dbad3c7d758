//! The evaluator: fresh eyes on one artifact. The model answers each check, and code gives the verdict.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::artifact_store::{ArtifactStore, VERDICTS};
use super::code_checks::{CodeCheckResult, CodeChecker};
use super::phases::{FAIL, FAILED_TOO_OFTEN, PASS, working};
use super::reviewer::paid_rulings;
use super::revision::{Revision, advanced};
use super::spec::{Milestone, Spec};
use super::verdict::{CheckResult, FaultKind, Verdict};
use super::{signature, small};
use crate::agent::{Objection, Task, schema_for};
use crate::check::{self, Rulings, scripts};
use crate::evidence::receipt::Receipt;
use crate::lab::problem::{ARTIFACTS, Problem};
use crate::lab::rubric::Rubric;
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::model::{Procedure, object_of};
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::text::{self, count, markdown};

/// The FAIL that blocks.
const LAST_ATTEMPT: usize = 2;

#[derive(Serialize)]
pub struct Check {
    pub key: String,
    pub kind: FaultKind,
    pub name: String,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Review {
    checks: BTreeMap<String, Answer>,
    #[serde(default)]
    #[schemars(length(max = 300))]
    critique: String,
}

// The reason stands first so that the answer can follow from it.
#[derive(Deserialize, JsonSchema)]
struct Answer {
    #[schemars(length(max = 240))]
    reason: String,
    pass: bool,
}

pub async fn run(
    problem: &Problem,
    spec: &Spec,
    milestone: &Milestone,
    artifact: &str,
    context: &Context<'_>,
) -> Result<Outcome> {
    let artifact_store = ArtifactStore::read(context.files, problem);
    let text = artifact_store.text(ARTIFACTS, artifact)?;
    let mut code_result = examine(problem, spec, milestone, (artifact, &text), context).await?;
    let pictures = std::mem::take(&mut code_result.pictures.files);
    let paid = paid_rulings(context.files, problem);
    let verdict = judge(problem, milestone, (artifact, &text), code_result, paid, context).await?;
    let name = artifact_store.next_verdict(milestone.number, problem.state.attempt, context.today);
    let path = problem.path(&format!("{VERDICTS}/{name}"));
    let mut outcome = decide(problem, spec, milestone, &verdict, &path, context)?;
    verdict.write(&path, &mut outcome.changes)?;
    pictures.into_iter().for_each(|(path, bytes)| outcome.changes.write(path, bytes));
    Ok(outcome)
}

/// The checks that are free. They come first, so that an outage or a command that cannot start costs nothing.
pub async fn examine(
    problem: &Problem,
    spec: &Spec,
    milestone: &Milestone,
    (artifact, text): (&str, &str),
    context: &Context<'_>,
) -> Result<CodeCheckResult> {
    let mut code_result =
        CodeChecker::new(problem, spec, milestone, context)?.examine(context.files, artifact, text).await?;
    code_result.checked.outage.take().map_or(Ok(code_result), |outage| Err(outage.into()))
}

pub async fn judge(
    problem: &Problem,
    milestone: &Milestone,
    (artifact, text): (&str, &str),
    CodeCheckResult { checked, commands, pictures }: CodeCheckResult,
    mut paid: Rulings,
    context: &Context<'_>,
) -> Result<Verdict> {
    let rubric = Rubric::load(context.files)?;
    let mut receipt = checked.receipt;
    let scripts = cited_scripts(problem, &receipt, context)?;
    let checks = checks(milestone, &rubric, !scripts.is_empty());
    check::rule(&mut receipt, &mut paid, context.files, context.models).await?;
    receipt.abridge();

    let tools = context.toolbox(Some(problem));
    let passages = match context.profile().procedure {
        Procedure::Autonomous => Vec::new(),
        Procedure::Guided => small::passages(problem, milestone, "", &tools).await,
    };
    let vars = json!({ "brief": problem.brief.text, "scripts": scripts, "milestone": milestone, "artifact": signature::unsigned(text), "checks": checks, "passages": passages });
    let task = context.task(Some(&tools), embed!("research/evaluate"), vars);
    let (checks, critique) = ask_checks(&task, &checks).await?;
    let unmade = pictures.faults.into_iter().map(|reason| CheckResult {
        kind: FaultKind::Script,
        name: "Pictures".into(),
        pass: false,
        reason,
    });
    Ok(Verdict {
        milestone: milestone.number,
        artifact: artifact.to_owned(),
        rubric_version: rubric.version,
        judge: context.models.meter.spend().models.join(", "),
        checks: commands.into_iter().chain(unmade).chain(checks).collect(),
        critique,
        objections: receipt.objections(&rubric.caps),
        overruled: None,
        receipt,
    })
}

/// The text of each script that the artifact cites, and of the files written for it, by their names.
fn cited_scripts(
    problem: &Problem,
    receipt: &Receipt,
    context: &Context,
) -> Result<BTreeMap<String, String>> {
    let paths =
        receipt.sources.iter().filter_map(|source| check::resolve(&problem.path(ARTIFACTS), &source.url));
    let cited = paths.filter(|path| crate::lab::problem::interpreter(path).is_some());
    let mut texts = BTreeMap::new();
    for path in cited {
        texts.extend(scripts::files_beside(&path, context.files)?);
    }
    Ok(texts)
}

fn checks(milestone: &Milestone, rubric: &Rubric, has_scripts: bool) -> Vec<Check> {
    let criteria = milestone.criteria.iter().zip(1..).map(|(text, n)| Check {
        key: format!("criterion_{n}"),
        kind: FaultKind::Criterion,
        name: markdown::plain(text),
        text: text.clone(),
    });
    let general = rubric.checks.iter().zip(1..).map(|(check, n)| Check {
        key: format!("rubric_{n}"),
        kind: FaultKind::Rubric,
        name: check.name.clone(),
        text: check.text.clone(),
    });
    let computed = has_scripts.then(|| Check {
        key: "scripts".into(),
        kind: FaultKind::Script,
        name: "Scripts compute what the text says".into(),
        text: embed!("research/script-check").trim().into(),
    });
    criteria.chain(general).chain(computed).collect()
}

/// Each check with its answer, and the critique.
pub async fn ask_checks(task: &Task<'_>, checks: &[Check]) -> Result<(Vec<CheckResult>, String)> {
    task.ask(schema(checks), async |review: Review, _| answered(checks, review)).await
}

fn schema(checks: &[Check]) -> Value {
    let field = |check: &Check| {
        let mut answer = schema_for::<Answer>();
        answer["description"] = check.name.as_str().into();
        (check.key.clone(), answer)
    };
    let mut schema = schema_for::<Review>();
    schema["properties"]["checks"] = object_of(checks.iter().map(field));
    schema
}

fn answered(checks: &[Check], review: Review) -> Result<(Vec<CheckResult>, String), Objection> {
    let open: Vec<&str> = checks
        .iter()
        .map(|check| check.key.as_str())
        .filter(|key| !review.checks.contains_key(*key))
        .collect();
    if !open.is_empty() {
        return Err(format!("these checks have no answer: {}", open.join(", ")));
    }
    let answer = |check: &Check| {
        let Answer { reason, pass } = review.checks.get(&check.key)?;
        Some(CheckResult { kind: check.kind, name: check.name.clone(), pass: *pass, reason: reason.clone() })
    };
    Ok((checks.iter().filter_map(answer).collect(), review.critique))
}

fn decide(
    problem: &Problem,
    spec: &Spec,
    milestone: &Milestone,
    verdict: &Verdict,
    path: &str,
    context: &Context,
) -> Result<Outcome> {
    let (number, attempt) = (milestone.number, problem.state.attempt + 1);
    let outcome = |tag, why| Outcome::new(tag, Some(&problem.slug), milestone.label(), why);
    if verdict.is_pass() {
        let (state, next) = advanced(spec, Revision::find(context.files, problem)?.as_ref(), number);
        let why = format!(
            "All {} hold. Checked {}.",
            count(verdict.checks.len(), "check"),
            verdict.receipt.counts()
        );
        return Ok(outcome(PASS, why).with_state(state, context.today, next));
    }
    let faults = verdict.faults();
    let faults =
        format!("The review found {}. {}", count(faults.len(), "fault"), text::clip(&faults.join(" "), 320));
    if attempt < LAST_ATTEMPT {
        let next = format!("Draft M{number} again, with the critique.");
        return Ok(outcome(FAIL, faults).with_state(
            working(Status::InProgress, number, attempt),
            context.today,
            next,
        ));
    }
    let fix = format!(
        "Read {path}.md, then commit a change to the spec, the brief or the artifact. `unstuck unblock` tries again, and `unstuck accept` overrules the review."
    );
    let blocked = outcome(Tag::BLOCKED, format!("{faults} {fix}")).with_cause(FAILED_TOO_OFTEN);
    Ok(blocked.with_state(working(Status::Blocked, number, attempt), context.today, fix))
}
