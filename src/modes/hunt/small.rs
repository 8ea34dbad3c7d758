//! A critic on a small model, which cannot use tools. The engine runs one command for each idea, and the model picks
//! a line of its output.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::evidence::ENGINE_RUN;
use super::evidence::{Report, Reports};
use super::idea::Subject;
use super::ledger::Row;
use crate::agent::{Toolbox, schema_for};
use crate::lab::agent::Tool;
use crate::model::{nested_object, object_of};
use crate::modes::Context;
use crate::prompt::embed;
use crate::text;

/// How many of the last lines of a command's output are offered as quotations.
const OFFERED_LINES: usize = 6;

#[derive(Deserialize)]
struct CommandsReply {
    commands: BTreeMap<String, String>,
}

/// The report on each idea, by its id. `vars` are those of the template `hunt/refute`.
pub async fn critic_reports(
    context: &Context<'_>,
    tools: &Toolbox<'_>,
    subjects: &[Subject],
    mut vars: Value,
) -> Result<BTreeMap<String, Report>> {
    let unchecked = subjects.iter().filter(|subject| subject.measured.is_none());
    let commands =
        choose_commands(context, &unchecked.map(|subject| &subject.row.id).collect::<Vec<_>>(), vars.clone())
            .await?;
    let (mut reports, mut outputs, mut schemas) = (BTreeMap::new(), Vec::new(), Vec::new());
    for Subject { row: Row { id, .. }, measured, .. } in subjects {
        let (command, (record, output)) = match (measured, commands.get(id)) {
            (Some(measured), _) => (
                vars["check"].as_str().unwrap_or_default(),
                (Some(ENGINE_RUN), Some(measured.first().output.clone())),
            ),
            (None, Some(command)) => {
                (command.as_str(), tools.run_and_log(Tool::Run, &json!({ "command": command })).await)
            }
            (None, None) => continue,
        };
        let reason = format!("`{command}` gave nothing to go by.");
        reports.insert(id.clone(), Report { record, reason, ..Report::default() });
        let lines = quotable_lines(&output.unwrap_or_default());
        if !lines.is_empty() {
            schemas.push((id.clone(), report_schema(&lines)));
            outputs.push(json!({ "id": id, "text": format!("$ {command}\n{}", lines.join("\n")) }));
        }
    }
    if outputs.is_empty() {
        return Ok(reports);
    }

    vars["outputs"] = outputs.into();
    let task = context.task(None, embed!("hunt/refute"), vars);
    let answers =
        task.ask(nested_object("reports", schemas), async |reply: Reports, _| Ok(reply.reports)).await?;
    for (id, answer) in answers {
        reports.entry(id).and_modify(|report| *report = Report { record: report.record, ..answer });
    }
    Ok(reports)
}

/// The command that the model names for each idea that the brief's check has not run on.
async fn choose_commands(
    context: &Context<'_>,
    ids: &[&String],
    mut vars: Value,
) -> Result<BTreeMap<String, String>> {
    if ids.is_empty() {
        return Ok(BTreeMap::new());
    }
    vars["commands"] = true.into();
    let fields = ids.iter().map(|id| (id.to_string(), json!({ "type": "string", "maxLength": 200 })));
    let task = context.task(None, embed!("hunt/refute"), vars);
    task.ask(nested_object("commands", fields), async |reply: CommandsReply, _| Ok(reply.commands)).await
}

fn quotable_lines(output: &str) -> Vec<String> {
    let mut lines: Vec<String> =
        output.lines().map(text::one_line).filter(|line| (1..160).contains(&line.len())).collect();
    lines.split_off(lines.len().saturating_sub(OFFERED_LINES))
}

/// A report whose quotation is one of `lines`, without the fields that the engine fills in.
fn report_schema(lines: &[String]) -> Value {
    let mut fields = schema_for::<Report>()["properties"].as_object().cloned().unwrap_or_default();
    fields.retain(|name, _| !["record", "cost_to_verify"].contains(&name.as_str()));
    fields["quote"] = json!({ "type": "string", "enum": lines });
    object_of(fields)
}
