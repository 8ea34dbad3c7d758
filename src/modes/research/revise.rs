//! Planning a revision that a person asked for: which milestones are done again, and which are added.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::phases::{BEYOND_REACH, PLANNED};
use super::plan::{self, PlanReply};
use super::published::PublishedReport;
use super::revision::Revision;
use super::spec::{Milestone, Spec};
use super::{references, stale, validate, watch};
use crate::agent::{Objection, schema_for};
use crate::lab::problem::{Problem, SPEC};
use crate::lab::request::PendingRequest;
use crate::lab::watch::{Missed, WatchReason};
use crate::model::Procedure;
use crate::modes::{Context, Outcome, WatchJob};
use crate::prompt::embed;
use crate::text;

const MAX_ADDED: usize = 3;

#[derive(Default, Deserialize, JsonSchema)]
struct RevisionPlan {
    #[serde(default)]
    cannot_do: Vec<String>,
    #[serde(default)]
    redo: Vec<Redo>,
    #[serde(default)]
    add: Vec<PlanReply>,
}

#[derive(Deserialize, JsonSchema)]
struct Redo {
    instruction: String,
    milestone: usize,
}

pub async fn run(problem: &Problem, request: &PendingRequest, context: &Context<'_>) -> Result<Outcome> {
    let (spec, report) =
        (Spec::required(context.files, problem)?, PublishedReport::required(context.files, problem)?);
    // The new version must agree with the sources as they are now, whatever was asked for.
    let job = WatchJob { slug: problem.slug.clone(), reason: WatchReason::Asked, missed: Missed::new() };
    let changes = watch::look(&job, problem, &report, context).await?.changes;
    let mut revision = Revision::new(Some(request.text.clone()), changes, context.files, problem)?;

    let (plan, longer) = match context.profile().procedure {
        Procedure::Autonomous => {
            let tools = context.toolbox(Some(problem));
            let mut vars = plan::abilities(problem, &tools, context).await;
            vars["request"] = request.text.as_str().into();
            vars["spec"] = spec.text.as_str().into();
            vars["passed"] = json!(report.passed);
            vars["report"] = references::without_appendix(&report.text).into();
            vars["changes"] = stale::listed(&revision.changes, str::to_owned).into();
            let accept = async |plan: RevisionPlan, _| with_added(&spec, &plan).map(|longer| (plan, longer));
            context
                .task(Some(&tools), embed!("research/revise"), vars)
                .ask(schema_for::<RevisionPlan>(), accept)
                .await?
        }
        // A small model cannot plan this, so the request becomes a milestone of its own.
        Procedure::Guided => {
            let plan =
                RevisionPlan { add: vec![PlanReply::for_question(&request.text)], ..RevisionPlan::default() };
            let longer = with_added(&spec, &plan).map_err(anyhow::Error::msg)?;
            (plan, longer)
        }
    };
    let added = &longer.milestones[spec.milestones.len()..];
    revision
        .milestones
        .extend(plan.redo.into_iter().map(|redo| (redo.milestone, text::one_line(&redo.instruction))));
    revision.milestones.extend(added.iter().map(|milestone| (milestone.number, String::new())));
    revision.add_affected(&report.passed);

    let mut why = format!("Asked for: “{}”", text::clip(&request.text, 300));
    why.extend(added.iter().map(|milestone| format!(" It adds {}.", milestone.label())));
    let mut outcome =
        Outcome::new(PLANNED, Some(&problem.slug), format!("a revision of {}", revision.scope()), why);
    if let Some(notice) = plan::beyond_reach(&plan.cannot_do) {
        outcome.why += &format!(" Not all of that can be done: {notice}");
        outcome = outcome.with_cause(BEYOND_REACH);
    }
    outcome.changes = revision.open(problem, &longer, context.today)?;
    outcome.changes.delete(&request.path);
    Ok(if added.is_empty() { outcome } else { outcome.with_file(problem.path(SPEC), longer.text + "\n") })
}

/// The spec with the plan's new milestones at its end.
fn with_added(spec: &Spec, plan: &RevisionPlan) -> Result<Spec, Objection> {
    let is_unknown =
        |redo: &&Redo| spec.milestones.iter().all(|milestone| milestone.number != redo.milestone);
    if let Some(unknown) = plan.redo.iter().find(is_unknown) {
        return Err(format!("the spec has no M{}", unknown.milestone));
    } else if plan.add.len() > MAX_ADDED {
        return Err(format!("a revision may add {MAX_ADDED} milestones at most"));
    }
    let last = spec.milestones.last().map_or(0, |milestone| milestone.number);
    let added: Vec<Milestone> =
        plan.add.iter().zip(last + 1..).map(|(planned, number)| planned.milestone(number, &[])).collect();
    validate::milestones(&added)?;
    let text = format!("{}\n{}", spec.text, added.iter().map(Milestone::render).collect::<String>());
    let longer = Spec::parse(&text).map_err(|error| error.what)?;
    // An open code fence at the end of a person's spec would hide them.
    if longer.milestones.len() != spec.milestones.len() + added.len() {
        return Err("the new milestones cannot be added to this spec".into());
    }
    Ok(longer)
}
