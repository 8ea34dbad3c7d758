//! The critic's look at a new leader, for one thing: a score that was gamed.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::archive::Code;
use super::start::Start;
use crate::agent::{Task, ToolCall, Tries, schema_for};
use crate::candidate::Solution;
use crate::lab::agent::Tool;
use crate::model::{nested_object, object_of};
use crate::modes::Context;
use crate::modes::hunt::check_command::not_finite;
use crate::modes::hunt::evidence::{self, Evidence, Quality, Report, Reports};
use crate::modes::hunt::round_context::Round;
use crate::modes::hunt::verdict::Finding;
use crate::prompt::embed;
use crate::text;

/// A shorter quotation from the code points to nothing.
const SHORTEST_QUOTE: usize = 8;

/// A warning if the lines that a program adds, or the check's output on it, have a number that is not finite.
pub fn warning(start: &Start, code: &Code) -> Option<&'static str> {
    let diff = start.diff(&Solution::new(), &code.files);
    // Infinity is the usual start of a search for a minimum, so in code only NaN is suspect.
    let added = diff
        .lines()
        .filter(|line| line.starts_with('+') && (line.to_lowercase().contains("nan") || !line.contains('=')));
    not_finite(&format!("{}\n{}", added.collect::<Vec<_>>().join("\n"), code.measured.first().output))
}

/// The finding counts against the program only if it has evidence: a command's output, or the program's own code.
pub async fn review(
    round: &Round<'_>,
    start: &Start<'_>,
    (id, code): (&str, &Code),
    leader: Option<(&Solution, f64)>,
    context: &Context<'_>,
) -> Result<Finding> {
    let tools = context.toolbox(None).with_workspace(start.workspace(&code.files)?).with_call_log();
    let (texts, check) = (start.texts(&code.files), round.settings.check.as_deref().unwrap_or_default());
    let vars = json!({
        "id": id,
        "name": start.name,
        "files": texts,
        "diff": leader.map(|(files, _)| start.diff(files, &code.files)),
        "last_score": leader.map(|(_, score)| score),
        "check": check,
        "result": code.measured.first().describe(),
        "output": code.measured.first().output,
        "warning": warning(start, code),
        "minutes": round.settings.timebox_minutes,
    });
    let in_code = |quote: &str| {
        let (name, text) = texts
            .iter()
            .find(|(_, text)| quote.len() >= SHORTEST_QUOTE && text::one_line(text).contains(quote))?;
        let call = ToolCall { tool: Tool::Read, input: (*name).to_owned(), output: Some((*text).to_owned()) };
        Some(Evidence { quality: Quality::Passage, call, setup: Vec::new() })
    };
    let accept = async |Reports { mut reports }: Reports, tries: Tries| {
        let report = reports.remove(id).ok_or(format!("there is no report on {id}"))?;
        let evidence = evidence::with_engine_run(
            &report,
            Some(code.measured.first().as_call(check)),
            &tools.logged_calls(),
            "",
        )
        .or_else(|why| in_code(&text::one_line(&report.quote)).ok_or(why));
        match evidence {
            Err(why) if !report.pass && tries.is_first() => {
                Err(format!("{why}. Quote the program's code, or real output."))
            }
            evidence => Ok(Finding { critic: "critic".into(), report, evidence }),
        }
    };
    let mut fields = schema_for::<Report>()["properties"].as_object().cloned().unwrap_or_default();
    fields.retain(|name, _| !["criterion", "cost_to_verify"].contains(&name.as_str()));
    let task = Task {
        shared: Some(round.shared_prompt(context)?),
        until: Some(Instant::now() + Duration::from_secs(60 * u64::from(round.settings.timebox_minutes))),
        ..context.task(Some(&tools), embed!("hunt/gamed"), vars)
    };
    task.ask(nested_object("reports", [(id.to_owned(), object_of(fields))]), accept).await
}
