//! The generator: from one milestone to one artifact.

use anyhow::Result;
use serde_json::json;

use super::artifact_store::Artifact;
use super::artifact_store::ArtifactStore;
use super::code_checks::CodeChecker;
use super::phases::{DRAFT, NO_SOURCES, working};
use super::reviewer::paid_rulings;
use super::reviewer::{Draft, DraftReviewer};
use super::revision::Revision;
use super::small;
use super::spec::{Milestone, Spec};
use crate::agent::Toolbox;
use crate::agent::{Ending, Task};
use crate::check::bundle;
use crate::check::{Rulings, scripts};
use crate::lab::agent::Tool;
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
    let revision = Revision::find(context.files, problem)?;
    let mut previous = match &revision {
        Some(_) => {
            artifact_store.passed(spec, milestone.number + 1)?.pop_if(|it| it.milestone == milestone.number)
        }
        None => None,
    };
    // Only a retry or a revision is likely to repeat the claims of an earlier draft, and this keeps the file small.
    let repeats_claims = problem.state.attempt > 0 || previous.is_some();
    let rulings = if repeats_claims { paid_rulings(context.files, problem) } else { Rulings::default() };
    let code_checker = CodeChecker::new(problem, spec, milestone, context)?;
    let reviewer = DraftReviewer::new(code_checker, &name, rubric.caps, rulings, context);
    let tools = context.toolbox(Some(problem)).with_checker(&reviewer);
    let revision = revision.map(|revision| revision.for_writer(milestone.number, previous.as_ref()));
    let start = match (&mut failed, &mut previous) {
        (Some(failed), _) => Some((&failed.name, &mut failed.draft)),
        (None, Some(previous)) => Some((&previous.name, &mut previous.text)),
        (None, None) => None,
    };
    let mut kept = Vec::new();
    if let Some((name, text)) = start {
        let stem = name.trim_end_matches(".md");
        kept = bundle::unpack(&problem.path(&format!("{ARTIFACTS}/{stem}")), context.files, &tools).await;
        // The writer cites a script by its name in the workspace.
        *text = text.replace(&format!("{}/", link_target(stem)), "");
    }
    let outputs = if revision.is_some() {
        run_cited_scripts(&kept, previous.as_ref(), &tools).await
    } else {
        Vec::new()
    };
    let vars = json!({
        "brief": problem.brief.text,
        "spec": spec.text,
        "milestone": milestone,
        "checks": checks,
        "skill": skill.map(|skill| skill.text),
        "passed": passed,
        "failed": failed,
        "kept": kept,
        "revision": revision,
        "previous": previous.as_ref().filter(|_| failed.is_none()).map(|previous| &previous.text),
        "outputs": outputs,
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

/// Each script that the passed artifact cites, with what it prints now. That saves the writer a call.
async fn run_cited_scripts(
    kept: &[String],
    previous: Option<&Artifact>,
    tools: &Toolbox<'_>,
) -> Vec<(String, String)> {
    let mut outputs = Vec::new();
    for name in kept.iter().filter(|name| previous.is_some_and(|it| it.text.contains(&link_target(name)))) {
        if let Some(command) = scripts::command_for(name)
            && let (_, Some(output)) = tools.run_and_log(Tool::Run, &json!({ "command": command })).await
        {
            outputs.push((name.clone(), output));
        }
    }
    outputs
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
