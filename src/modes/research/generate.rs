//! The generator: from one milestone to one artifact.

use anyhow::Result;
use serde_json::json;

use super::shelf::Shelf;
use super::spec::{Milestone, Spec};
use super::{small, working};
use crate::lab::problem::{ARTIFACTS, Problem, SPEC};
use crate::lab::record::Tag;
use crate::lab::rubric::Rubric;
use crate::lab::skill;
use crate::lab::state::Status;
use crate::modes::{Context, Outcome};
use crate::progress;
use crate::prompt::embed;
use crate::text::{count, re};

pub async fn run(
    problem: &Problem,
    spec: &Spec,
    milestone: &Milestone,
    context: &Context<'_>,
) -> Result<Outcome> {
    let shelf = Shelf::read(context.files, problem);
    let rubric = Rubric::load(context.files)?;
    let skill = milestone.skill.as_ref().map(|name| skill::load(context.files, name)).transpose()?.flatten();
    let lacking = milestone.skill.as_ref().filter(|_| skill.is_none()).map(|name| {
        progress::warn(format!(
            "{} names the skill `{name}`, which skills/ lacks; working without it",
            problem.path(SPEC)
        ));
        format!(" The skill {name} was not found.")
    });
    let (passed, failed) = (shelf.passed(spec, milestone.number)?, shelf.failed(milestone.number)?);
    let failed = failed.filter(|failed| !shelf.is_replanned(&failed.name, milestone));
    let checks: Vec<&String> =
        milestone.criteria.iter().chain(rubric.checks.iter().map(|check| &check.text)).collect();
    let vars = json!({
        "brief": problem.brief.text,
        "spec": spec.text,
        "milestone": milestone,
        "checks": checks,
        "skill": skill.map(|skill| skill.text),
        "passed": passed,
        "failed": failed,
    });

    let tools = context.toolbox(Some(problem));
    let draft = if context.small_model().is_some() {
        let Some(draft) = small::draft(problem, milestone, vars, &tools, context).await? else {
            return Ok(nothing_to_read(problem, milestone, context));
        };
        draft
    } else {
        let accept = async |draft: String, _| match draft.contains(char::is_alphanumeric) {
            // An artifact is one folder below the sources that it cites.
            true => {
                Ok(re!(r"(\]\(<?|\]: <?)(?:\./)?sources/").replace_all(&draft, "$1../sources/").into_owned()
                    + "\n")
            }
            false => Err("the document is empty".to_owned()),
        };
        context.task(Some(&tools), embed!("research/generate"), vars).write(accept).await?
    };

    let retry = if failed.is_some() { "A new draft, after the critique. " } else { "" };
    let why = format!(
        "{retry}{}. {}{}",
        count(draft.split_whitespace().count(), "word"),
        tools.summary(),
        lacking.unwrap_or_default()
    );
    let state = working(Status::AwaitingReview, milestone.number, problem.state.attempt);
    Ok(Outcome::new(Tag::Draft, Some(&problem.slug), milestone.label(), why)
        .with_file(
            problem.path(&format!("{ARTIFACTS}/{}", shelf.next_draft(milestone, context.today))),
            draft,
        )
        .with_state(state, context.today, format!("Evaluate M{}.", milestone.number)))
}

/// A small model with no passages could only make things up.
fn nothing_to_read(problem: &Problem, milestone: &Milestone, context: &Context) -> Outcome {
    let fix = format!(
        "Commit documents under {}, then run `unstuck unblock {}`.",
        problem.path("sources/"),
        problem.slug
    );
    let why = format!("No source on this machine or the web says anything about this milestone. {fix}");
    Outcome::new(Tag::Blocked, Some(&problem.slug), format!("{} has no sources", milestone.label()), why)
        .because("no-sources")
        .with_state(working(Status::Blocked, milestone.number, problem.state.attempt), context.today, fix)
}
