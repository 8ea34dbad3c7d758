//! Work that a person asks for and that costs money, but belongs to no problem. It is claimed and counted like a phase.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::review::results::Results;
use super::review::{calibrate, skills};
use super::{Context, Outcome};
use crate::lab::agent::{Agent, ModelChoice};
use crate::lab::record::{Phase, Tag};
use crate::prompt::embed;

#[derive(Debug, Clone, Serialize)]
pub enum AdHocJob {
    Calibrate(calibrate::Plan),
    Extract {
        kind: String,
        name: String,
    },
    /// One short call to each of these models.
    Ping(Vec<String>),
}

/// What an errand found, for whoever asked.
#[derive(Debug, Clone)]
pub enum JobResult {
    Calibration(Results),
    /// For each model, why it did not answer, if it did not.
    Pings(Vec<Option<crate::error::Error>>),
}

impl AdHocJob {
    pub fn phase(&self) -> Phase {
        match self {
            Self::Calibrate(_) => Phase::Calibrate,
            Self::Extract { .. } => Phase::Extract,
            Self::Ping(_) => Phase::Doctor,
        }
    }

    /// The models that it calls in place of its agents' own.
    pub fn models(&self) -> Vec<&str> {
        match self {
            Self::Calibrate(plan) => plan.sides.iter().filter_map(|side| side.model.as_deref()).collect(),
            Self::Extract { .. } => Vec::new(),
            Self::Ping(models) => models.iter().map(String::as_str).collect(),
        }
    }

    pub async fn run(&self, context: &Context<'_>) -> Result<Outcome> {
        let (outcome, findings) = match self {
            Self::Calibrate(plan) => calibrate::run(plan, context)
                .await
                .map(|(outcome, results)| (outcome, JobResult::Calibration(results)))?,
            Self::Extract { kind, name } => {
                return context
                    .with_agent(context.agent, async |seat| skills::extract(kind, name, seat).await)
                    .await;
            }
            Self::Ping(models) => {
                let mut faults = Vec::new();
                for name in models {
                    let model = ModelChoice::Model(name.clone().try_into().map_err(anyhow::Error::msg)?);
                    let agent = Agent { model, prompt: String::new(), ..context.agent.clone() };
                    let ping = async |seat: &Context<'_>| {
                        seat.task(None, embed!("engine/ping"), json!({ "model": name }))
                            .write(async |_, _| Ok(()))
                            .await
                    };
                    faults.push(
                        context
                            .with_agent(&agent, ping)
                            .await
                            .err()
                            .map(|error| crate::error::Error::of(&error)),
                    );
                }
                let summary = format!(
                    "{} of {} answered",
                    faults.iter().filter(|fault| fault.is_none()).count(),
                    crate::text::count(models.len(), "model")
                );
                (Outcome::new(Tag::Doctor, None, summary, ""), JobResult::Pings(faults))
            }
        };
        Ok(Outcome { findings: Some(findings), ..outcome })
    }
}
