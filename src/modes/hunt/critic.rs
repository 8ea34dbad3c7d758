//! One critic's turn: it runs checks on the round's ideas, and code holds its reports to the record.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::evidence::{self, Report};
use super::idea::Subject;
use super::round_context::Round;
use super::verdict::{Finding, Stance};
use crate::agent::{Task, Toolbox, Tries, schema_for};
use crate::lab::agent::Tool;
use crate::model::object_of;
use crate::modes::Context;
use crate::prompt::embed;
use crate::text;

#[derive(Deserialize)]
struct Reports {
    reports: BTreeMap<String, Report>,
}

#[derive(Deserialize)]
struct Commands {
    commands: BTreeMap<String, String>,
}

fn keyed(name: &str, fields: impl Iterator<Item = (String, Value)>) -> Value {
    object_of([(name.to_owned(), object_of(fields))])
}

impl Round<'_> {
    /// The findings by idea.
    pub async fn refute(
        &self,
        seat: &Context<'_>,
        stances: &[Stance],
        subjects: &[Subject],
    ) -> Result<BTreeMap<String, Finding>> {
        let tools = seat.toolbox(Some(self.problem)).with_call_log();
        let shown = |Subject { row, idea }: &Subject| {
            let parts = [
                ("", &idea.line),
                ("Why: ", &idea.why),
                ("Its own test: ", &idea.test),
                ("Solution: ", &idea.solution),
            ];
            let parts = parts
                .iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(label, text)| format!("{label}{}", text::clip(text, 2_000)));
            json!({ "id": row.id, "text": parts.collect::<Vec<_>>().join("\n") })
        };
        for Subject { row, idea } in subjects.iter().filter(|_| self.charter.check.is_some()) {
            tools.add_file(
                &format!("solutions/{}.txt", row.id),
                format!("{}\n", idea.solution.trim_end()).as_bytes(),
            )?;
        }
        let vars = json!({
            "ground": self.shared_prompt(seat)?,
            "ideas": subjects.iter().map(shown).collect::<Vec<_>>(),
            "check": self.charter.check,
            "stances": stances,
            "minutes": self.charter.timebox_minutes,
            "commands": false,
            "outputs": [],
        });
        let critic = match stances {
            [Stance::Sceptic] => "sceptic",
            [Stance::PreMortem] => "pre-mortem",
            [Stance::Data] => "data critic",
            _ => "critic",
        };
        let findings = |mut reports: BTreeMap<String, Report>| -> BTreeMap<String, Finding> {
            let finding = |Subject { row, idea }: &Subject| {
                let report = reports.remove(&row.id)?;
                let evidence = evidence::evidence(&report, &tools.logged_calls(), &idea.solution);
                Some((row.id.clone(), Finding { critic: critic.into(), report, evidence }))
            };
            subjects.iter().filter_map(finding).collect()
        };
        if seat.is_small() {
            return Ok(findings(guided(seat, &tools, subjects, self.charter.check.as_deref(), vars).await?));
        }
        let accept = async |Reports { reports }: Reports, tries: Tries| {
            let found = findings(reports);
            let fault = |subject: &Subject| match found.get(&subject.row.id) {
                None => Some(format!("{}: there is no report", subject.row.id)),
                Some(Finding { report, evidence: Err(why), .. }) => {
                    report.record.map(|_| format!("{}: {why}", subject.row.id))
                }
                Some(_) => None,
            };
            // One chance to mend a slip. What is still unfounded after that counts as no evidence.
            match subjects.iter().filter_map(fault).collect::<Vec<_>>() {
                faults if faults.is_empty() || !tries.is_first() => Ok(found),
                faults => {
                    Err(format!("{}. Point to real output, or set `record` to null.", faults.join("; ")))
                }
            }
        };
        let until = Some(Instant::now() + Duration::from_secs(60 * u64::from(self.charter.timebox_minutes)));
        let schema =
            keyed("reports", subjects.iter().map(|subject| (subject.row.id.clone(), schema_for::<Report>())));
        Task { until, ..seat.task(Some(&tools), embed!("hunt/refute"), vars) }.ask(schema, accept).await
    }
}

/// A small model cannot use tools. The engine runs the check on each idea, or else a command that the model
/// names, and the model picks a line.
async fn guided(
    seat: &Context<'_>,
    tools: &Toolbox<'_>,
    subjects: &[Subject],
    check: Option<&str>,
    mut vars: Value,
) -> Result<BTreeMap<String, Report>> {
    vars["commands"] = true.into();
    let schema = keyed(
        "commands",
        subjects
            .iter()
            .map(|subject| (subject.row.id.clone(), json!({ "type": "string", "maxLength": 200 }))),
    );
    let task = seat.task(None, embed!("hunt/refute"), vars.clone());
    let commands = match check {
        Some(check) => subjects
            .iter()
            .map(|Subject { row, .. }| {
                (row.id.clone(), format!("cp solutions/{}.txt solution.txt; {check}", row.id))
            })
            .collect(),
        None => task.ask(schema, async |reply: Commands, _| Ok(reply.commands)).await?,
    };

    let (mut reports, mut outputs, mut fields) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (id, command) in subjects.iter().filter_map(|subject| commands.get_key_value(&subject.row.id)) {
        let (record, output) = tools.run_and_log(Tool::Run, &json!({ "command": command })).await;
        let mut lines: Vec<String> = output
            .unwrap_or_default()
            .lines()
            .map(text::one_line)
            .filter(|line| (1..160).contains(&line.len()))
            .collect();
        lines.drain(..lines.len().saturating_sub(6));
        let reason = format!("`{command}` gave nothing to go by.");
        reports.insert(id.clone(), Report { record, reason, ..Report::default() });
        if !lines.is_empty() {
            let mut own = schema_for::<Report>()["properties"].as_object().cloned().unwrap_or_default();
            own.retain(|name, _| !["record", "cost_to_verify"].contains(&name.as_str()));
            own["quote"] = json!({ "type": "string", "enum": lines });
            fields.push((id.clone(), object_of(own)));
            outputs.push(json!({ "id": id, "text": format!("$ {command}\n{}", lines.join("\n")) }));
        }
    }
    if !outputs.is_empty() {
        (vars["commands"], vars["outputs"]) = (false.into(), outputs.into());
        let task = seat.task(None, embed!("hunt/refute"), vars);
        for (id, read) in task
            .ask(keyed("reports", fields.into_iter()), async |reply: Reports, _| Ok(reply.reports))
            .await?
        {
            reports.entry(id).and_modify(|report| *report = Report { record: report.record, ..read });
        }
    }
    Ok(reports)
}
