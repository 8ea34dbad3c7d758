//! The planner: from a brief to a spec.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::phases::{BEYOND_REACH, PLANNED, working};
use super::spec::{Milestone, Spec};
use super::{small, validate};
use crate::agent::{Toolbox, schema_for};
use crate::lab::problem::{Problem, SOURCES, SPEC};
use crate::lab::skill::{self, Skill};
use crate::lab::state::Status;
use crate::model::Procedure;
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::sandbox;
use crate::text::{self, count, markdown};

const MAX_LISTED_SOURCES: usize = 60;

#[derive(Deserialize, JsonSchema)]
struct Plan {
    title: String,
    objective: String,
    #[serde(default)]
    cannot_do: Vec<String>,
    milestones: Vec<PlanReply>,
}

// A short field stands last, since some models end a list early after a long one.
#[derive(Deserialize, JsonSchema)]
struct PlanReply {
    title: String,
    task: String,
    artifact_format: String,
    criteria: Vec<String>,
    #[serde(default)]
    skill: String,
}

pub async fn run(problem: &Problem, context: &Context<'_>) -> Result<Outcome> {
    let tools = context.toolbox(Some(problem));
    let (spec, cannot_do) = match context.profile().procedure {
        Procedure::Autonomous => plan(problem, &tools, context).await?,
        Procedure::Guided => (small::plan(problem, &tools, context).await?, Vec::new()),
    };
    let labels: Vec<String> = spec.milestones.iter().map(Milestone::label).collect();
    let (summary, why) = (count(labels.len(), "milestone"), format!("{}.", labels.join("; ")));
    let (mut outcome, mut text) =
        (Outcome::new(PLANNED, Some(&problem.slug), summary, why), spec.text + "\n");
    if !cannot_do.is_empty() {
        let notice = format!(
            "Not all of the brief can be done: {}",
            text::clip(&text::one_line(&cannot_do.join(" ")), 600)
        );
        outcome.why = format!("{notice} The rest is planned as: {}", outcome.why);
        outcome = outcome.with_cause(BEYOND_REACH);
        let list: String = cannot_do.iter().map(|limit| format!("- {}\n", markdown::escape(limit))).collect();
        text = text.replacen(
            "\n## Milestones",
            &format!("\n## What cannot be done\n\n{list}\n## Milestones"),
            1,
        );
    }
    Ok(outcome.with_file(problem.path(SPEC), text).with_state(
        working(Status::InProgress, 1, 0),
        context.today,
        "Draft M1.",
    ))
}

/// The spec, and what the brief asks for that cannot be done.
async fn plan(problem: &Problem, tools: &Toolbox<'_>, context: &Context<'_>) -> Result<(Spec, Vec<String>)> {
    let load = |(name, _): (String, String)| {
        skill::load(context.files, &name)
            .inspect_err(|file_error| tracing::warn!("a skill is left out: {file_error}"))
            .ok()?
    };
    let skills: Vec<Skill> = skill::index(context.files).into_iter().filter_map(load).collect();
    let paths = context.files.walk(&problem.path(SOURCES));
    let (name, unreadable) =
        (|path: &String| path[problem.path("").len()..].to_owned(), tools.unreadable_sources());
    let readable: Vec<&String> =
        paths.iter().filter(|path| unreadable.iter().all(|(other, _)| other != *path)).collect();
    let mut sources: Vec<String> = readable.iter().take(MAX_LISTED_SOURCES).map(|path| name(path)).collect();
    if readable.len() > MAX_LISTED_SOURCES {
        sources.push(format!("and {} more", readable.len() - MAX_LISTED_SOURCES));
    }
    sources.extend(unreadable.iter().map(|(path, why)| format!("{} cannot be read: {why}", name(path))));
    let installed = sandbox::installed(context.sandbox).await.unwrap_or_else(|error| {
        tracing::warn!("{error:#}");
        "No command can run on this machine.".into()
    });
    let vars = json!({ "brief": problem.brief.text, "installed": installed, "skills": skills, "sources": sources.join("\n"), "online": tools.reaches_web() });
    let accept = async |plan: Plan, _| {
        let milestone = |(index, planned): (usize, PlanReply)| Milestone {
            number: index + 1,
            title: planned.title,
            task: planned.task,
            skill: skills
                .iter()
                .map(|skill| skill.name.clone())
                .find(|name| skill::same(name, &planned.skill)),
            format: planned.artifact_format,
            criteria: planned.criteria,
            commands: Vec::new(),
        };
        validate::plan(
            &plan.title,
            &plan.objective,
            &plan.milestones.into_iter().enumerate().map(milestone).collect::<Vec<_>>(),
        )
        .map(|spec| (spec, plan.cannot_do.into_iter().filter(|limit| limit.trim().contains(' ')).collect()))
    };
    context.task(Some(tools), embed!("research/plan"), vars).ask(schema_for::<Plan>(), accept).await
}
