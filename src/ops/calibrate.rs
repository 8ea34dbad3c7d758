//! Measuring the judge on audited cases and planted defects.

use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use super::wakes::run_job;
use crate::error::{Error, FileError};
use crate::git::Oid;
use crate::lab::config::ModelName;
use crate::lab::files::{self, Files};
use crate::lab::money::Usd;
use crate::lab::rubric::{self, Rubric};
use crate::modes::job::{AdHocJob, JobResult};
use crate::modes::review::calibrate::{self, CalibrationPlan, JudgeVariant};
pub use crate::modes::review::results::{CalibrationResults, CatchRate, ORIGINAL};
use crate::text::count;
use crate::wake::{Lab, WakeOptions};

pub struct Calibrate {
    /// Version numbers, commits or files. One alone is compared with the lab's own.
    pub rubrics: Vec<String>,
    /// Names as `provider/model`. One alone is compared with the lab's own.
    pub models: Vec<String>,
    /// How many of the latest passed artifacts get defects.
    pub sample: usize,
    /// Whether to use the starter set, even if the lab has work of its own.
    pub use_starter: bool,
    pub no_push: bool,
}

#[derive(Serialize)]
pub struct Calibrated {
    #[serde(flatten)]
    pub results: CalibrationResults,
    /// Whether there is no regression.
    pub ok: bool,
    pub cost_usd: Usd,
}

/// What a calibration would cost. It calls no model.
pub struct EstimateCalibration(pub Calibrate);

#[derive(Serialize)]
pub struct CalibrationEstimate {
    pub estimate: Estimate,
    pub max_usd: Usd,
}

#[derive(Serialize)]
pub struct Estimate {
    pub documents: usize,
    pub usd: Usd,
}

impl fmt::Display for CalibrationEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Estimate { documents, usd } = self.estimate;
        write!(
            f,
            "Estimate: about {usd} to judge {}, and at most {}.",
            count(documents, "document"),
            self.max_usd
        )
    }
}

impl Command for EstimateCalibration {
    type Output = CalibrationEstimate;

    async fn run(self, session: &Session<'_>) -> Result<CalibrationEstimate> {
        let lab = session.lab()?;
        estimate(&self.0.plan(&lab, session)?, &lab)
    }
}

impl Command for Calibrate {
    type Output = Calibrated;

    async fn run(self, session: &Session<'_>) -> Result<Calibrated> {
        let lab = session.lab()?;
        let plan = self.plan(&lab, session)?;
        let quote = estimate(&plan, &lab)?;
        if quote.estimate.usd > quote.max_usd {
            bail!(Error::usage(
                format!(
                    "it would cost about {}, and a phase may spend {}",
                    quote.estimate.usd, quote.max_usd
                ),
                "lower `--sample`, or raise `phase_usd` under [budget]"
            ));
        }
        session.frontend.announce(&quote.to_string());
        let (record, result) = run_job(&lab, AdHocJob::Calibrate(plan), self.no_push, session).await?;
        let Some(JobResult::Calibration(results)) = result else { bail!("the calibration gave no results") };
        Ok(Calibrated { ok: results.regressions.is_empty(), results, cost_usd: record.spend.cost_usd })
    }
}

impl Calibrate {
    /// The side that is being tested comes last: the lab's own after its past, and a file or a model after the
    /// lab's own.
    fn plan(&self, lab: &Lab, session: &Session) -> Result<CalibrationPlan> {
        let (mut sides, mut is_from_history) = (Vec::new(), false);
        for given in &self.rubrics {
            let text = if let Ok(bytes) = std::fs::read(session.path(given.as_ref())) {
                rubric_from_file(&bytes).map_err(|error| error.in_file(given))?
            } else {
                is_from_history = true;
                rubric_from_history(lab, given)?
            };
            sides.push(JudgeVariant { rubric: Some(text), model: None });
        }
        for given in &self.models {
            let name =
                ModelName::try_from(given.clone()).map_err(|why| Error::usage(why, "correct `--model`"))?;
            sides.push(JudgeVariant { rubric: None, model: Some(name.to_string()) });
        }
        match sides.len() {
            0 | 1 if is_from_history => sides.push(JudgeVariant::default()),
            0 | 1 => sides.insert(0, JudgeVariant::default()),
            2 => {}
            _ => bail!(Error::usage("more than two rubrics or models were given", "compare two at a time")),
        }
        Ok(CalibrationPlan { sides, sample: self.sample, starter: self.use_starter })
    }
}

fn estimate(plan: &CalibrationPlan, lab: &Lab) -> Result<CalibrationEstimate> {
    let snapshot = lab.snapshot()?;
    let (documents, usd) =
        calibrate::estimate(plan, &snapshot.files, snapshot.model_config(&WakeOptions::default()))?;
    if documents == 0 {
        bail!(Error::usage(
            "there is nothing to judge",
            "raise `--sample` or pass `--starter`; `unstuck doctor` checks the cases"
        ));
    }
    Ok(CalibrationEstimate {
        estimate: Estimate { documents, usd },
        max_usd: snapshot.config.budget.phase_cap(),
    })
}

fn rubric_from_file(bytes: &[u8]) -> Result<String, FileError> {
    let text = files::decode(bytes)?;
    Rubric::parse(&text)?;
    Ok(text)
}

/// The rubric that had this version number, or else the one in the commit of this name.
fn rubric_from_history(lab: &Lab, given: &str) -> Result<String> {
    let text_at = |commit: Oid| lab.repo.snapshot(Some(commit)).ok()?.text(rubric::PATH).ok()?;
    let log = lab.repo.log(lab.head()?)?.flatten();
    let mut versions = log
        .filter(|commit| lab.repo.touches(commit.id, rubric::PATH).unwrap_or(false))
        .filter_map(|commit| text_at(commit.id));
    let has_version = |text: &String| {
        Rubric::parse(text).is_ok_and(|rubric| rubric.version == given.trim_start_matches('v'))
    };
    let Some(text) = versions.find(has_version).or_else(|| text_at(lab.repo.resolve(given)?)) else {
        bail!(Error::usage(
            format!("`{given}` is no file, and no version or commit of the rubric in this clone"),
            format!("see `git log {}`", rubric::PATH),
        ));
    };
    Ok(text)
}
