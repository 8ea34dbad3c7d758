//! Measuring the judge: known cases and planted defects go through the same checks as any artifact.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::cases::{self, Case, STARTER, STARTER_CASES};
use super::defects::{DEFECTS, plant};
use super::judging::{FailReason, judge_case};
use super::results::{self, AUDITED, CalibrationResults, CaseResult, JudgeResults, ORIGINAL};
use super::{audit, passes};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::{Agent, Role};
use crate::lab::changes::{Overlay, ResolvedChanges};
use crate::lab::files::Files;
use crate::lab::money::Usd;

use crate::lab::rubric::{self, Rubric};
use crate::meter::Usage;
use crate::model::{ModelConfig, Models};
use crate::modes::lab_phases::CALIBRATED;

use crate::modes::{Context, Outcome};
use crate::progress;

/// What a side changes about the lab's own judge.
#[derive(Debug, Clone, Default, Serialize)]
pub struct JudgeVariant {
    /// The rubric's text.
    pub rubric: Option<String>,
    pub model: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CalibrationPlan {
    pub sides: Vec<JudgeVariant>,
    /// How many passed artifacts get defects.
    pub sample: usize,
    pub starter: bool,
}

/// One document to judge.
pub struct CalibrationCase {
    case: Case,
    kind: String,
    /// The untouched one that it was made from.
    original: Option<usize>,
}

fn starter_files() -> ResolvedChanges {
    STARTER.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect()
}

/// The documents to judge, with the notes on them and the cases that cannot be read. `files` holds the starter set.
pub fn probes(plan: &CalibrationPlan, files: &dyn Files) -> (Vec<CalibrationCase>, CalibrationResults) {
    let winced = audit::AuditFiles::read(files).winces();
    let mut passed: Vec<_> =
        passes(files).filter(|pass| !plan.starter && !winced.contains_key(&pass.path())).collect();
    let has_passed = !passed.is_empty();
    passed.sort_by(|a, b| b.artifact.cmp(&a.artifact));
    let case = |pass: super::Pass| {
        let (name, text) = (pass.path(), files.text(&pass.path()).ok()??);
        Some(Ok(Case {
            name,
            text,
            problem: pass.problem,
            milestone: pass.milestone,
            artifact: pass.artifact,
            should_pass: true,
        }))
    };
    let mut cases: Vec<_> = passed.into_iter().filter_map(case).take(plan.sample).collect();
    cases.extend(cases::load(files, None).into_iter().filter(|_| !plan.starter));
    let (mut probes, mut results) = (Vec::new(), CalibrationResults::default());
    let is_starter = plan.starter || (cases.is_empty() && !has_passed);
    if is_starter {
        cases = cases::load(files, Some(STARTER_CASES));
        results.notes.push("This is the starter set: a made-up problem, with cases that are model-written and model-labelled.".into());
    }
    for case in cases.into_iter().filter_map(|case| {
        case.map_err(|file_error| {
            results.regressions.push(format!("A case cannot be replayed: {file_error}."))
        })
        .ok()
    }) {
        let original = probes.len();
        let kind = if case.should_pass {
            ORIGINAL
        } else if is_starter {
            results::STARTER
        } else {
            AUDITED
        };
        probes.push(CalibrationCase { case: case.clone(), kind: kind.into(), original: None });
        for (defect, text) in DEFECTS
            .into_iter()
            .filter(|_| case.should_pass)
            .filter_map(|defect| Some((defect, plant(defect, &case.text)?)))
        {
            probes.push(CalibrationCase {
                case: Case { text, ..case.clone() },
                kind: defect.to_string(),
                original: Some(original),
            });
        }
    }
    (probes, results)
}

/// The number of documents, and what judging them is likely to cost if code catches none.
pub fn estimate(
    plan: &CalibrationPlan,
    files: &dyn Files,
    model_config: ModelConfig,
) -> Result<(usize, Usd)> {
    let (probes, _) = probes(plan, &Overlay(files, &starter_files()));
    let mut total = Usd::ZERO;
    for side in &plan.sides {
        let env = model_config.env.with_model(side.model.as_deref());
        for (role, overhead) in [(Role::Evaluator, 1_500), (Role::FactChecker, 3_000)] {
            let rates = ModelConfig { env: &env, ..model_config }.rates(&Agent::load(files, role)?.model)?;
            probes.iter().for_each(|probe| {
                total += rates.cost(&Usage {
                    input: overhead + probe.case.text.len() as u64 / 4,
                    output: 1_200,
                    ..Usage::default()
                })
            });
        }
    }
    Ok((probes.len() * plan.sides.len(), total))
}

/// Why each probe fails. `None` for one on which the judge gave no usable reply.
async fn judge_all(
    probes: &[CalibrationCase],
    context: &Context<'_>,
) -> Result<Vec<Option<Vec<FailReason>>>> {
    let mut found: Vec<Option<Vec<FailReason>>> = probes.iter().map(|_| None).collect();
    // A defect counts as caught only for a reason that the untouched artifact was not failed for, so those go first.
    for is_planted in [false, true] {
        let judge_probe = async |(at, probe): (usize, &CalibrationCase)| {
            progress::step(format!("{}, {}", probe.case.name, probe.kind.replace('_', " ")));
            let of_original =
                probe.original.and_then(|original| found[original].as_deref()).unwrap_or_default();
            let is_known = |key: &str| of_original.iter().any(|reason| reason.key == key);
            let judge = async |context: &Context<'_>| judge_case(&probe.case, is_known, context).await;
            let mut reasons = match context.with_agent(context.agent, judge).await {
                Err(error) if Error::of(&error).cause == Cause::UnusableReply => return Ok((at, None)),
                reasons => reasons?,
            };
            reasons.retain(|reason| !is_known(&reason.key));
            anyhow::Ok((at, Some(reasons)))
        };
        let group = probes.iter().enumerate().filter(|(_, probe)| probe.original.is_some() == is_planted);
        let at_once = context.profile().calibration_cases_at_once;
        let judged: Vec<_> = stream::iter(group.map(judge_probe)).buffered(at_once).try_collect().await?;
        for (at, reasons) in judged {
            found[at] = reasons;
        }
    }
    Ok(found)
}

async fn measure_variant(
    variant: &JudgeVariant,
    probes: &[CalibrationCase],
    context: &Context<'_>,
) -> Result<JudgeResults> {
    let meter = context.models.meter;
    let spent_before = meter.spend().cost_usd;
    let env = context.models.model_config.env.with_model(variant.model.as_deref());
    let models = Models::new(ModelConfig { env: &env, ..context.models.model_config }, meter);
    let rubric_file = ResolvedChanges::from_iter(
        variant.rubric.iter().map(|text| (rubric::PATH.to_owned(), text.clone().into_bytes())),
    );
    let files = Overlay(context.files, &rubric_file);
    let found = judge_all(probes, &Context { files: &files, models: &models, ..*context }).await?;

    let mut cases = Vec::new();
    for (probe, reasons) in probes.iter().zip(found) {
        let first = reasons.as_ref().and_then(|reasons| reasons.first());
        cases.push(CaseResult {
            name: probe.case.name.clone(),
            kind: probe.kind.clone(),
            caught_by: first.map(|reason| reason.caught_by),
            why: first.map(|reason| crate::text::clip(&reason.text, 300)).unwrap_or_default(),
            answered: reasons.is_some(),
        });
    }
    let judge = models.model_config.names(&context.agent.model)?.into_iter().next().unwrap_or_default();
    Ok(JudgeResults::new(Rubric::load(&files)?.version, judge, meter.spend().cost_usd - spent_before, cases))
}

pub async fn run(plan: &CalibrationPlan, context: &Context<'_>) -> Result<(Outcome, CalibrationResults)> {
    let starter = starter_files();
    let files = Overlay(context.files, &starter);
    let (probes, CalibrationResults { mut regressions, notes, .. }) = probes(plan, &files);
    let mut sides = Vec::new();
    for variant in &plan.sides {
        sides.push(measure_variant(variant, &probes, &Context { files: &files, ..*context }).await?);
    }
    let line = |side: &JudgeResults| {
        let (caught, tried) =
            side.kinds.iter().fold((0, 0), |sum, rate| (sum.0 + rate.caught, sum.1 + rate.tried));
        let alarms = &side.false_alarms;
        format!(
            "Rubric {} with {} caught {caught} of {tried}, and failed {} of {} sound ones.",
            side.rubric_version, side.judge, alarms.caught, alarms.tried
        )
    };
    regressions.extend(results::regressions(&sides));
    let why = sides.iter().map(line).chain(regressions.iter().cloned()).collect::<Vec<_>>().join(" ");
    let outcome = Outcome::new(
        CALIBRATED,
        None,
        if regressions.is_empty() { "no regression" } else { "a regression" },
        why,
    );
    Ok((outcome, CalibrationResults { sides, regressions, notes }))
}
