//! Intelligence: what code can tell about the project, and what the analysts make of it, as one manifest.

use anyhow::Result;
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::languages;
use super::parallel::survivors;
use super::testbed::Testbed;
use crate::agent::schema_for;
use crate::candidate::{CommandRun, Solution};
use crate::evidence::terms::Index;
use crate::lab::agent::{Agent, Role};
use crate::modes::Context;
use crate::prompt::embed;
use crate::text::markdown::{code, escape, fenced, unescape};
use crate::text::{self, count, re};

const LISTED: usize = 300;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Analysis {
    #[schemars(length(max = 2), inner(length(max = 120)))]
    dependencies: Vec<String>,
    #[schemars(length(max = 2), inner(length(max = 120)))]
    constraints: Vec<String>,
    #[schemars(length(max = 2), inner(length(max = 120)))]
    parameters: Vec<String>,
    #[schemars(length(max = 2), inner(length(max = 120)))]
    risks: Vec<String>,
}

/// The whole files that best match the task and the failing tests, as many as fit.
pub fn relevant<'b>(
    testbed: &'b Testbed,
    baseline: Option<&CommandRun>,
    mut room: usize,
) -> Vec<(&'b str, &'b str)> {
    // Workflows and issue templates share many words with a bug report, and rarely bear on it.
    let is_aside = |path: &str| {
        path.starts_with('.') && !testbed.job.task.contains(path.rsplit('/').next().unwrap_or(path))
    };
    let texts = testbed.project.files.iter().filter_map(|(path, file)| Some((path.as_str(), file.text()?)));
    let texts: Vec<(&str, &str)> =
        texts.filter(|(path, text)| text.len() <= room && !is_aside(path)).collect();
    let mut index = Index::default();
    texts.iter().take(2_000).for_each(|(path, text)| index.add(&format!("{path} {path} {text}")));
    let failure =
        baseline.filter(|command_run| !command_run.passed()).map_or("", |command_run| &command_run.tail);
    let mut order: Vec<usize> =
        index.rank(&format!("{} {failure}", testbed.job.task), 12).into_iter().map(|(at, _)| at).collect();
    order.extend(
        (0..texts.len().min(12)).filter(|at| texts.len() <= 12 && !order.contains(at)).collect::<Vec<_>>(),
    );
    order
        .into_iter()
        .map(|at| texts[at])
        .filter(|(_, text)| room.checked_sub(text.len()).map(|left| room = left).is_some())
        .collect()
}

pub fn shown(files: &[(&str, &str)]) -> Value {
    files.iter().map(|(path, text)| json!({ "path": path, "text": text })).collect()
}

/// The part of the manifest that needs no model.
fn facts(testbed: &Testbed, baseline: Option<&CommandRun>) -> String {
    let Testbed { job, project, guard, copies } = testbed;
    let languages: Vec<String> = languages::detect(project)
        .iter()
        .map(|(language, files)| format!("{} ({files})", language.name))
        .collect();
    let some = |paths: Vec<&String>| {
        let more = if paths.len() > 12 { format!(" and {} more", paths.len() - 12) } else { String::new() };
        Some(paths.iter().take(12).map(|path| escape(path)).collect::<Vec<_>>().join(", ") + &more)
            .filter(|list| !list.is_empty())
    };
    let lines = [
        ("Files", Some(project.files.len().to_string())),
        ("Languages", Some(languages.join(", ")).filter(|list| !list.is_empty())),
        ("Installed dependencies, read-only", some(copies.sandbox.dependencies().keys().collect())),
        (
            "Test command",
            Some(job.test_cmd.as_ref().map_or("none given".into(), |command| code(&text::one_line(command)))),
        ),
        (
            "Before any change",
            baseline.map(|command_run| {
                format!(
                    "they {} ({})",
                    if command_run.passed() { "pass" } else { "fail" },
                    command_run.ending
                )
            }),
        ),
        ("Lint", job.lint_cmd.as_ref().map(|command| code(&text::one_line(command)))),
        ("Benchmark", job.bench_cmd.as_ref().map(|command| code(&text::one_line(command)))),
        ("Files of tests", some(project.files.keys().filter(|path| guard.is_test(path)).collect())),
        ("Protected", some(project.files.keys().filter(|path| guard.forbids(path)).collect())),
        ("Left out of the copies", some(project.left_out.iter().collect())),
    ];
    let lines: String =
        lines.into_iter().filter_map(|(name, value)| Some(format!("- {name}: {}\n", value?))).collect();
    let failure = baseline
        .filter(|command_run| !command_run.passed() && !command_run.tail.is_empty())
        .map(|command_run| format!("\n{}\n", fenced(&command_run.tail)));
    format!("## The project\n\n{lines}{}", failure.unwrap_or_default())
}

/// The manifest without the backslashes that keep a name such as `__init__.py` from being shown as Markdown.
pub fn for_model(manifest: &str) -> String {
    let (mut lines, mut fence) = (Vec::new(), None);
    // A prompt has the task already.
    let from_facts = manifest.find("\n## The project\n").map_or(manifest, |at| &manifest[at + 1..]);
    for line in from_facts.lines() {
        match fence {
            Some(ticks) if line == ticks => fence = None,
            None if line.starts_with("```") => fence = Some(line.trim_end_matches("text")),
            _ => {}
        }
        // Commands stand in code spans, where nothing was escaped.
        let is_literal = fence.is_some() || re!("^- (?:Test command|Tests|Lint|Benchmark): `").is_match(line);
        lines.push(if is_literal { line.to_owned() } else { unescape(line) });
    }
    lines.join("\n")
}

pub fn listing(testbed: &Testbed) -> String {
    let mut paths: Vec<&str> = testbed.project.files.keys().map(String::as_str).collect();
    paths.sort_by_key(|path| path.matches('/').count());
    let more =
        paths.len().checked_sub(LISTED + 1).map(|more| format!("\nand {}", count(more + 1, "more file")));
    paths.truncate(LISTED);
    paths.sort_unstable();
    paths.join("\n") + &more.unwrap_or_default()
}

pub async fn manifest(
    testbed: &Testbed,
    baseline: Option<&CommandRun>,
    context: &Context<'_>,
) -> Result<String> {
    let (analyst, facts) = (Agent::load(context.files, Role::Analyst)?, facts(testbed, baseline));
    let analyse = async |agent_context: &Context<'_>, number: usize| {
        let tools = agent_context.toolbox(None).with_workspace(testbed.copy(&Solution::new(), baseline)?);
        let files = shown(&relevant(testbed, baseline, agent_context.profile().analyst_file_bytes));
        let vars = json!({ "task": testbed.job.task, "facts": for_model(&facts), "listing": listing(testbed), "files": files, "number": number });
        agent_context
            .task(Some(&tools), embed!("solve/analyse"), vars)
            .ask(schema_for::<Analysis>(), async |found: Analysis, _| Ok(found))
            .await
    };
    let analysts = if testbed.project.files.is_empty() { 0 } else { testbed.job.analysts };
    let found = survivors(
        join_all((0..analysts).map(|number| {
            context.with_agent(&analyst, async move |agent_context| analyse(agent_context, number).await)
        }))
        .await,
    )?;
    let section = |title: &str, part: fn(&Analysis) -> &Vec<String>| {
        let mut seen = std::collections::BTreeSet::new();
        let items = found
            .iter()
            .flatten()
            .flat_map(|analysis| part(analysis).iter().take(12))
            .map(|item| escape(&text::clip(item, 500)));
        let items: String = items
            .filter(|item| !item.is_empty() && seen.insert(item.to_lowercase()))
            .map(|item| format!("- {item}\n"))
            .collect();
        format!("\n## {title}\n\n{}", if items.is_empty() { "None noted.\n" } else { &items })
    };
    let sections = [
        section("Dependencies", |it| &it.dependencies),
        section("Constraints", |it| &it.constraints),
        section("Parameters", |it| &it.parameters),
        section("Risks", |it| &it.risks),
    ];
    let failures: String = found
        .iter()
        .filter_map(|result| {
            Some(format!("\nOne analyst failed: {}\n", escape(&result.as_ref().err()?.message)))
        })
        .collect();
    Ok(format!("# Manifest\n\n{}\n\n{facts}{}{failures}", fenced(&testbed.job.task), sections.concat()))
}
