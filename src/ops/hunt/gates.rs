//! Measuring a hunt's four gates, and letting scheduled wakes run it once they pass.

use anyhow::Result;
use serde::Serialize;

use super::rounds::load_hunt;
use crate::error::Error;
use crate::lab::changes::Changes;
use crate::lab::defaults::WORKFLOW;
use crate::lab::files::Files;
use crate::lab::problem::BRIEF;
use crate::lab::workflow::WorkflowSettings;
use crate::modes::hunt::{self, Gate, Gates, HuntSettings};
use crate::ops::problem::Transition;
use crate::ops::{Command, Session};
use crate::wake::{LabSnapshot, WakeOptions};

pub struct CheckGates {
    pub problem: String,
    /// Whether the person accepts what a round was measured to cost.
    pub accept_cost: bool,
    /// Whether to hand the hunt to scheduled wakes if all gates pass.
    pub make_autonomous: bool,
}

#[derive(Serialize)]
pub struct GatesChecked {
    pub slug: String,
    pub ok: bool,
    pub gates: [Gate; 4],
    /// The hunt on whose rounds they were passed, if not this one.
    pub carried_from: Option<String>,
    pub autonomous: bool,
    /// Whether a workflow will wake it. It is set only if the hunt has just become autonomous.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled: Option<bool>,
    /// That workflow's schedule.
    #[serde(skip)]
    pub cron: Option<String>,
    /// Why it was not made autonomous, although that was asked for.
    #[serde(skip)]
    pub error: Option<Error>,
}

impl Command for CheckGates {
    type Output = GatesChecked;

    async fn run(self, session: &Session<'_>) -> Result<GatesChecked> {
        let lab = session.lab()?;
        let snapshot = lab.snapshot()?;
        let (files, problem) = (&snapshot.files, load_hunt(&snapshot, &self.problem)?);
        let slug = problem.slug.clone();
        let model_config = snapshot.model_config(&WakeOptions::default());
        let Gates { gates, carried_from, hunt_state: mut state } =
            hunt::gates(files, &problem, &model_config, self.accept_cost)?;
        let failing: Vec<&str> = gates.iter().filter(|gate| !gate.pass).map(|gate| gate.name).collect();
        let becomes_autonomous = self.make_autonomous && failing.is_empty();
        if becomes_autonomous {
            HuntSettings::load(files, &problem)?
                .validate()
                .map_err(|error| error.in_file(&problem.path(BRIEF)))?;
            state.autonomous = true;
            state.apply_user_activity(files, &problem, true, lab.env.now()?);
        }

        let mut changes = Changes::default();
        state.write(&slug, &mut changes);
        // A hunt that has had no round has no state yet, and merely looking at its gates gives it none.
        let is_worth_a_commit = becomes_autonomous || changes.paths().all(|path| files.exists(path));
        if is_worth_a_commit && !files.diff(&files.with(&changes)?)?.is_empty() {
            let verb = if becomes_autonomous { "Let scheduled wakes run" } else { "Record the gates of" };
            lab.commit(&changes, &format!("{verb} {slug}")).await?;
        }

        let (mut cron, mut error) = (None, None);
        if becomes_autonomous {
            Transition::Resume.commit(&lab, &slug, "").await?;
            cron = github_schedule(&snapshot)?;
        } else if self.make_autonomous {
            error = Some(Error::usage(
                format!("{slug} stays on demand, since these gates do not pass: {}", failing.join(", ")),
                format!(
                    "run more rounds with `unstuck hunt round {slug}`, or pass the gates on an easier hunt, from which they carry over"
                ),
            ));
        }
        let (ok, scheduled) = (failing.is_empty(), becomes_autonomous.then_some(cron.is_some()));
        Ok(GatesChecked {
            slug,
            ok,
            gates,
            carried_from,
            autonomous: state.autonomous,
            scheduled,
            cron,
            error,
        })
    }
}

/// The workflow's cron line, if the lab is on GitHub, where that is run.
fn github_schedule(LabSnapshot { lab, files, .. }: &LabSnapshot) -> Result<Option<String>> {
    let address = lab.repo.upstream()?.and_then(|upstream| lab.repo.address(&upstream));
    if !address.is_some_and(|url| url.contains("github")) {
        return Ok(None);
    }
    let workflow = files.text(WORKFLOW)?.unwrap_or_default();
    Ok(Some(WorkflowSettings::read(&workflow).cron).filter(|cron| !cron.is_empty()))
}
