//! The generator: from one milestone to one artifact.

use anyhow::Result;
use serde_json::json;

use super::artifact_store::ArtifactStore;
use super::phases::{DRAFT, NO_SOURCES, working};
use super::reviewer::{Draft, DraftReviewer};
use super::small;
use super::spec::{Milestone, Spec};
use crate::agent::{Ending, Task};
use crate::check::bundle;
use crate::lab::problem::{ARTIFACTS, Problem, SPEC};
use crate::lab::readme::link_target;
use crate::lab::rubric::Rubric;
use crate::lab::skill;
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::model::Procedure;
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::text::count;

pub async fn run(
    problem: &Problem,
    spec: &Spec,
    milestone: &Milestone,
    context: &Context<'_>,
) -> Result<Outcome> {
    let artifact_store = ArtifactStore::read(context.files, problem);
    let rubric = Rubric::load(context.files)?;
    let skill = milestone.skill.as_ref().map(|name| skill::load(context.files, name)).transpose()?.flatten();
    let lacking = milestone.skill.as_ref().filter(|_| skill.is_none()).map(|name| {
        tracing::warn!(
            "{} names the skill `{name}`, which skills/ lacks; working without it",
            problem.path(SPEC)
        );
        format!(" The skill {name} was not found.")
    });
    let (passed, failed) =
        (artifact_store.passed(spec, milestone.number)?, artifact_store.failed(milestone.number)?);
    let mut failed = failed.filter(|failed| !artifact_store.is_replanned(&failed.name, milestone));
    let commands = milestone.commands.iter().map(|command| {
        format!("`{command}` exits 0, run beside your files and your document as artifact.md")
    });
    let checks: Vec<String> = milestone
        .criteria
        .iter()
        .cloned()
        .chain(commands)
        .chain(rubric.checks.iter().map(|check| check.text.clone()))
        .collect();
    let name = artifact_store.next_draft(milestone, context.today);
    let reviewer = DraftReviewer::new(problem, spec, milestone, &name, rubric.caps, context)?;
    let tools = context.toolbox(Some(problem)).with_checker(&reviewer);
    let mut kept = Vec::new();
    if let Some(failed) = &mut failed {
        let stem = failed.name.trim_end_matches(".md");
        kept = bundle::unpack(&problem.path(&format!("{ARTIFACTS}/{stem}")), context.files, &tools).await;
        // The writer cites a script by its name in the workspace.
        failed.draft = failed.draft.replace(&format!("{}/", link_target(stem)), "");
    }
    let vars = json!({
        "brief": problem.brief.text,
        "spec": spec.text,
        "milestone": milestone,
        "checks": checks,
        "skill": skill.map(|skill| skill.text),
        "passed": passed,
        "failed": failed,
        "kept": kept,
    });

    let review = async |draft, tries| reviewer.review(draft, tries, &tools).await;
    let written = match context.profile().procedure {
        Procedure::Autonomous => {
            let task = context.task(Some(&tools), embed!("research/generate"), vars);
            Task { ending: Ending::IllustratedDocument, ..task }.write(review).await
        }
        Procedure::Guided => small::draft(problem, milestone, vars, &tools, context, review).await,
    };
    // A whole draft is kept even if a fault cut its mending short.
    let Some(Draft { text, files, open, mends }) = reviewer.latest() else {
        return written.map(|()| nothing_to_read(problem, milestone, context));
    };
    written.unwrap_or_else(|error| tracing::warn!("the draft was not mended further: {error}"));

    let why = [
        failed.map(|_| "A new draft, after the critique. ".to_owned()),
        Some(format!("{}.{}", count(text.split_whitespace().count(), "word"), tools.summary())),
        (mends > 0).then(|| format!(" It was sent back and corrected {}.", count(mends, "time"))),
        (open > 0).then(|| format!(" It still has {}.", count(open, "fault"))),
        lacking,
    ];
    let state = working(Status::AwaitingReview, milestone.number, problem.state.attempt);
    let outcome = Outcome::new(
        DRAFT,
        Some(&problem.slug),
        milestone.label(),
        why.into_iter().flatten().collect::<String>(),
    )
    .with_file(problem.path(&format!("{ARTIFACTS}/{name}")), text)
    .with_state(state, context.today, format!("Evaluate M{}.", milestone.number));
    Ok(files
        .into_iter()
        .chain(reviewer.rulings_file()?)
        .fold(outcome, |outcome, (path, bytes)| outcome.with_file(path, bytes)))
}

/// A small model with no passages could only make things up.
fn nothing_to_read(problem: &Problem, milestone: &Milestone, context: &Context) -> Outcome {
    let fix = format!(
        "Commit documents under {}, then run `unstuck unblock {}`.",
        problem.path("sources/"),
        problem.slug
    );
    let why = format!("No source on this machine or the web says anything about this milestone. {fix}");
    Outcome::new(Tag::BLOCKED, Some(&problem.slug), format!("{} has no sources", milestone.label()), why)
        .with_cause(NO_SOURCES)
        .with_state(working(Status::Blocked, milestone.number, problem.state.attempt), context.today, fix)
}
