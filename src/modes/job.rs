//! Work that a person asks for and that costs money, but belongs to no problem. It is leased and counted like a phase.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::review::results::CalibrationResults;
use super::review::{calibrate, skills};
use super::{Context, Outcome, PhaseSpec, lab_phases};
use crate::error::Error;
use crate::lab::agent::{Agent, ModelChoice};
use crate::lab::tag::Tag;
use crate::prompt::embed;
use crate::text::count;

#[derive(Debug, Clone, Serialize)]
pub enum AdHocJob {
    Calibrate(calibrate::CalibrationPlan),
    Extract {
        kind: String,
        name: String,
    },
    /// One short call to each of these models.
    Ping(Vec<String>),
}

/// What a job found, for whoever asked.
#[derive(Debug, Clone)]
pub enum JobResult {
    Calibration(CalibrationResults),
    Extracted,
    /// For each model, why it did not answer, if it did not.
    Pings(Vec<Option<Error>>),
}

impl AdHocJob {
    pub fn phase(&self) -> PhaseSpec {
        match self {
            Self::Calibrate(_) => lab_phases::CALIBRATE,
            Self::Extract { .. } => lab_phases::EXTRACT,
            Self::Ping(_) => lab_phases::DOCTOR,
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

    pub async fn run(&self, context: &Context<'_>) -> Result<(Outcome, JobResult)> {
        match self {
            Self::Calibrate(plan) => {
                let (outcome, results) = calibrate::run(plan, context).await?;
                Ok((outcome, JobResult::Calibration(results)))
            }
            Self::Extract { kind, name } => {
                let extract = async |context: &Context<'_>| skills::extract(kind, name, context).await;
                Ok((context.with_agent(context.agent, extract).await?, JobResult::Extracted))
            }
            Self::Ping(models) => ping(models, context).await,
        }
    }
}

async fn ping(models: &[String], context: &Context<'_>) -> Result<(Outcome, JobResult)> {
    let mut errors = Vec::new();
    for name in models {
        let model = ModelChoice::Model(name.clone().try_into().map_err(anyhow::Error::msg)?);
        let agent = Agent { model, prompt: String::new(), ..context.agent.clone() };
        let call = async |context: &Context<'_>| {
            context
                .task(None, embed!("engine/ping"), json!({ "model": name }))
                .write(async |_, _| Ok(()))
                .await
        };
        errors.push(context.with_agent(&agent, call).await.err().map(|error| Error::of(&error)));
    }
    let answered = errors.iter().filter(|error| error.is_none()).count();
    let summary = format!("{answered} of {} answered", count(models.len(), "model"));
    Ok((Outcome::new(Tag::DOCTOR, None, summary, ""), JobResult::Pings(errors)))
}
