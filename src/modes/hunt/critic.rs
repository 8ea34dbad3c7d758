//! One critic's turn: it runs checks on the round's ideas, and code holds its reports to the record.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use serde_json::json;

use super::evidence::{self, Report, Reports};
use super::idea::Subject;
use super::round_context::Round;
use super::small;
use super::verdict::{Finding, Stance};
use crate::agent::{Task, Tries, schema_for};

use super::check_command::not_finite;
use crate::model::{Procedure, nested_object};
use crate::modes::Context;
use crate::prompt::embed;
use crate::text;

impl Round<'_> {
    /// The findings by idea.
    pub async fn refute(
        &self,
        agent_context: &Context<'_>,
        stances: &[Stance],
        subjects: &[Subject],
    ) -> Result<BTreeMap<String, Finding>> {
        let tools = agent_context.toolbox(Some(self.problem)).with_call_log();
        let shown = |Subject { row, idea, measured }: &Subject| {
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
            let run = measured.as_ref().map(|measured| {
                let warning = not_finite(&idea.solution).unwrap_or_default();
                json!({ "result": measured.first().describe(), "output": text::tail(&measured.first().output, 1_200), "warning": warning })
            });
            json!({ "id": row.id, "text": parts.collect::<Vec<_>>().join("\n"), "run": run })
        };
        for Subject { row, idea, .. } in subjects.iter().filter(|_| self.settings.check.is_some()) {
            tools.add_file(
                &format!("solutions/{}.txt", row.id),
                format!("{}\n", idea.solution.trim_end()).as_bytes(),
            )?;
        }
        let vars = json!({
            "ground": self.shared_prompt(agent_context)?,
            "ideas": subjects.iter().map(shown).collect::<Vec<_>>(),
            "check": self.settings.check,
            "stances": stances,
            "minutes": self.settings.timebox_minutes,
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
            let finding = |Subject { row, idea, measured }: &Subject| {
                let report = reports.remove(&row.id)?;
                let run = measured
                    .as_ref()
                    .zip(self.settings.check.as_ref())
                    .map(|(it, command)| it.first().as_call(command));
                let evidence = evidence::with_engine_run(&report, run, &tools.logged_calls(), &idea.solution);
                Some((row.id.clone(), Finding { critic: critic.into(), report, evidence }))
            };
            subjects.iter().filter_map(finding).collect()
        };
        if agent_context.profile().procedure == Procedure::Guided {
            let reports = small::critic_reports(agent_context, &tools, subjects, vars).await?;
            return Ok(findings(reports));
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
        let until = Some(Instant::now() + Duration::from_secs(60 * u64::from(self.settings.timebox_minutes)));
        let schema = nested_object(
            "reports",
            subjects.iter().map(|subject| (subject.row.id.clone(), schema_for::<Report>())),
        );
        Task { until, ..agent_context.task(Some(&tools), embed!("hunt/refute"), vars) }
            .ask(schema, accept)
            .await
    }
}
