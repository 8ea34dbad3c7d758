//! The planner: from a brief to a spec.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;

use super::phases::AWAITS_OWNER;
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
pub struct PlanReply {
    title: String,
    task: String,
    artifact_format: String,
    criteria: Vec<String>,
    #[serde(default)]
    skill: String,
}

impl PlanReply {
    pub fn for_question(question: &str) -> Self {
        Self {
            title: text::clip(question, 60),
            task: question.to_owned(),
            artifact_format: "A short answer, quotations with links, and limits.".into(),
            criteria: vec!["Says what the sources have on this.".into()],
            skill: String::new(),
        }
    }

    pub fn milestone(&self, number: usize, skills: &[Skill]) -> Milestone {
        Milestone {
            number,
            title: self.title.clone(),
            task: self.task.clone(),
            skill: skills.iter().map(|skill| skill.name.clone()).find(|name| skill::same(name, &self.skill)),
            format: self.artifact_format.clone(),
            criteria: self.criteria.clone(),
            commands: Vec::new(),
        }
    }
}

/// What the planner says cannot be done, for a notice. A single word, such as "none", says nothing.
pub fn beyond_reach(cannot_do: &[String]) -> Option<String> {
    let limits: Vec<&str> =
        cannot_do.iter().map(|limit| limit.trim()).filter(|limit| limit.contains(' ')).collect();
    (!limits.is_empty()).then(|| text::clip(&text::one_line(&limits.join(" ")), 600))
}

pub async fn run(problem: &Problem, context: &Context<'_>) -> Result<Outcome> {
    let (tools, settings) = (context.toolbox(Some(problem)), problem.settings()?);
    let (spec, cannot_do) = match context.profile().procedure {
        Procedure::Autonomous => plan(problem, &tools, context).await?,
        Procedure::Guided => (small::plan(problem, &tools, context).await?, Vec::new()),
    };
    let labels: Vec<String> = spec.milestones.iter().map(Milestone::label).collect();
    let (summary, why) = (count(labels.len(), "milestone"), format!("{}.", labels.join("; ")));
    let (mut outcome, mut text) =
        (Outcome::new(PLANNED, Some(&problem.slug), summary, why), spec.text + "\n");
    if let Some(notice) = beyond_reach(&cannot_do) {
        outcome.why =
            format!("Not all of the brief can be done: {notice} The rest is planned as: {}", outcome.why);
        outcome = outcome.with_cause(BEYOND_REACH);
        let list: String = cannot_do.iter().map(|limit| format!("- {}\n", markdown::escape(limit))).collect();
        text = text.replacen(
            "\n## Milestones",
            &format!("\n## What cannot be done\n\n{list}\n## Milestones"),
            1,
        );
    }
    let (mut state, mut next) = (working(Status::InProgress, 1, 0), "Draft M1.".to_owned());
    if settings.review_plan {
        (state, next) = (state.suspended(Status::Paused), how_to_go_on(problem));
        outcome.why = format!("{} {next}", outcome.why);
        outcome = outcome.with_cause(AWAITS_OWNER);
    }
    Ok(outcome.with_file(problem.path(SPEC), text).with_state(state, context.today, next))
}

/// For the owner of a plan that waits for their review.
pub fn how_to_go_on(problem: &Problem) -> String {
    format!(
        "Read {}, commit any change to it, and run `unstuck resume {}`.",
        problem.path(SPEC),
        problem.slug
    )
}

/// The spec, and what the brief asks for that cannot be done.
async fn plan(problem: &Problem, tools: &Toolbox<'_>, context: &Context<'_>) -> Result<(Spec, Vec<String>)> {
    let load = |(name, _): (String, String)| {
        skill::load(context.files, &name)
            .inspect_err(|file_error| tracing::warn!("a skill is left out: {file_error}"))
            .ok()?
    };
    let skills: Vec<Skill> = skill::index(context.files).into_iter().filter_map(load).collect();
    let mut vars = abilities(problem, tools, context).await;
    vars["skills"] = json!(skills);
    let accept = async |plan: Plan, _| {
        let milestones =
            plan.milestones.iter().zip(1..).map(|(planned, number)| planned.milestone(number, &skills));
        validate::plan(&plan.title, &plan.objective, &milestones.collect::<Vec<_>>()).map(|spec| {
            (spec, plan.cannot_do.into_iter().filter(|limit| limit.trim().contains(' ')).collect())
        })
    };
    context.task(Some(tools), embed!("research/plan"), vars).ask(schema_for::<Plan>(), accept).await
}

/// The variables that tell a planner of the brief, and of what the writer has to work with.
pub async fn abilities(problem: &Problem, tools: &Toolbox<'_>, context: &Context<'_>) -> Value {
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
    json!({ "brief": problem.brief.text, "installed": installed, "sources": sources.join("\n"), "online": tools.reaches_web() })
}
