//! Measuring the judge: known cases and planted defects go through the same checks as any artifact.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::cases::{self, Case, STARTER, STARTER_CASES};
use super::defects::{DEFECTS, plant};
use super::results::{self, AUDITED, CalibrationResults, CaseResult, Catcher, ORIGINAL, Side};
use super::{audit, passes};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::{Agent, Role};
use crate::lab::changes::{Overlay, ResolvedChanges};
use crate::lab::files::Files;
use crate::lab::money::Usd;
use crate::lab::problem::ARTIFACTS;
use crate::lab::rubric::{self, Rubric};
use crate::meter::Usage;
use crate::model::{ModelConfig, Models};
use crate::modes::lab_phases::CALIBRATED;
use crate::modes::research::{self, Spec};
use crate::modes::{Context, Outcome};
use crate::progress;

const AT_ONCE: usize = 4;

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
pub struct Probe {
    case: Case,
    kind: String,
    /// The untouched one that it was made from.
    original: Option<usize>,
}

fn starter_files() -> ResolvedChanges {
    STARTER.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect()
}

/// The documents to judge, with the notes on them and the cases that cannot be read. `files` holds the starter set.
pub fn probes(plan: &CalibrationPlan, files: &dyn Files) -> (Vec<Probe>, CalibrationResults) {
    let winced = audit::Audits::read(files).winces();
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
        case.map_err(|flaw| results.regressions.push(format!("A case cannot be replayed: {flaw}."))).ok()
    }) {
        let original = probes.len();
        let kind = if case.should_pass {
            ORIGINAL
        } else if is_starter {
            results::STARTER
        } else {
            AUDITED
        };
        probes.push(Probe { case: case.clone(), kind: kind.into(), original: None });
        for (defect, text) in DEFECTS
            .into_iter()
            .filter(|_| case.should_pass)
            .filter_map(|defect| Some((defect, plant(defect, &case.text)?)))
        {
            probes.push(Probe {
                case: Case { text, ..case.clone() },
                kind: defect.to_string(),
                original: Some(original),
            });
        }
    }
    (probes, results)
}

/// The number of documents, and what judging them is likely to cost if code catches none.
pub fn estimate(plan: &CalibrationPlan, files: &dyn Files, roster: ModelConfig) -> Result<(usize, Usd)> {
    let (probes, _) = probes(plan, &Overlay(files, &starter_files()));
    let mut total = Usd::ZERO;
    for side in &plan.sides {
        let env = roster.env.with_model(side.model.as_deref());
        for (role, overhead) in [(Role::Evaluator, 1_500), (Role::FactChecker, 3_000)] {
            let rates = ModelConfig { env: &env, ..roster }.rates(&Agent::load(files, role)?.model)?;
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

/// What a document was failed for: by code, and by a model, each with a key by which the same fault is known again.
#[derive(Default)]
struct Faults(Vec<(Catcher, String, String)>);

async fn judge(case: &Case, is_known: impl Fn(&str) -> bool, seat: &Context<'_>) -> Result<Faults> {
    // The judge may open the artifact's file, and must find there what it is shown.
    let own =
        [(case.problem.path(&format!("{ARTIFACTS}/{}", case.artifact)), case.text.clone().into_bytes())];
    let own = ResolvedChanges::from_iter(own);
    let files = Overlay(seat.files, &own);
    let (seat, rubric) = (Context { files: &files, ..*seat }, Rubric::load(&files)?);
    let spec = Spec::find(&files, &case.problem)
        .ok()
        .flatten()
        .unwrap_or(Spec { text: String::new(), milestones: Vec::new() });
    let examined =
        research::examine(&case.problem, &spec, &case.milestone, (&case.artifact, &case.text), &seat).await?;
    let key = |fault: &str| crate::text::re!(r"^Line \d+(?:, claim \d+)?").replace(fault, "").into_owned();
    let by_code = examined.faults(&rubric.caps).into_iter().map(|fault| (Catcher::Code, key(&fault), fault));
    let mut faults: Vec<_> = by_code.collect();
    if faults.iter().all(|(_, key, _)| is_known(key)) {
        // A correction may be the very fault that the rubric is being tested on.
        let mut problem = case.problem.clone();
        problem.brief.text = crate::lab::brief::without_corrections(&problem.brief.text);
        let verdict = research::judge(
            &problem,
            &case.milestone,
            (&case.artifact, &case.text),
            examined,
            Default::default(),
            &seat,
        )
        .await?;
        let unsupported = verdict
            .receipt
            .claims
            .iter()
            .filter(|claim| claim.status == crate::evidence::receipt::Status::Unsupported);
        faults.extend(
            unsupported
                .map(|claim| (Catcher::Model, claim.text.clone(), format!("Unsupported: {}", claim.text))),
        );
        faults.extend(
            verdict
                .checks
                .iter()
                .filter_map(|check| Some((Catcher::Model, check.name.clone(), check.fault()?))),
        );
    }
    Ok(Faults(faults))
}

async fn side(variant: &JudgeVariant, probes: &[Probe], context: &Context<'_>) -> Result<Side> {
    let (env, before) = (
        context.models.roster.env.with_model(variant.model.as_deref()),
        context.models.meter.spend().cost_usd,
    );
    let own = ResolvedChanges::from_iter(
        variant.rubric.iter().map(|text| (rubric::PATH.to_owned(), text.clone().into_bytes())),
    );
    let (files, models) = (
        Overlay(context.files, &own),
        Models::new(ModelConfig { env: &env, ..context.models.roster }, context.models.meter),
    );
    let context = Context { files: &files, models: &models, ..*context };
    let mut found: Vec<Option<Faults>> = probes.iter().map(|_| None).collect();
    // A defect counts as caught only for a fault that the untouched artifact was not failed for, so those go first.
    for is_planted in [false, true] {
        let is_known = |probe: &Probe, key: &str| {
            probe
                .original
                .and_then(|at| found[at].as_ref())
                .is_some_and(|faults| faults.0.iter().any(|fault| fault.1 == key))
        };
        let attempt = async |(at, probe): (usize, &Probe)| {
            progress::step(format!("{}, {}", probe.case.name, probe.kind.replace('_', " ")));
            let mut faults = match context
                .with_agent(context.agent, async |seat| {
                    judge(&probe.case, |key| is_known(probe, key), seat).await
                })
                .await
            {
                Err(error) if Error::of(&error).cause == Cause::UnusableReply => return Ok((at, None)),
                faults => faults?,
            };
            faults.0.retain(|fault| !is_known(probe, &fault.1));
            anyhow::Ok((at, Some(faults)))
        };
        let wave = probes.iter().enumerate().filter(|(_, probe)| probe.original.is_some() == is_planted);
        let judged: Vec<_> = stream::iter(wave.map(attempt))
            .buffered(if context.is_small() { 1 } else { AT_ONCE })
            .try_collect()
            .await?;
        judged.into_iter().for_each(|(at, faults)| found[at] = faults);
    }
    let trial = |(probe, faults): (&Probe, Option<Faults>)| {
        let answered = faults.is_some();
        let first = faults.and_then(|faults| faults.0.into_iter().next());
        let why = first.as_ref().map(|fault| crate::text::clip(&fault.2, 300)).unwrap_or_default();
        CaseResult {
            name: probe.case.name.clone(),
            kind: probe.kind.clone(),
            caught_by: first.map(|fault| fault.0),
            why,
            answered,
        }
    };
    let judge = models.roster.names(&context.agent.model)?.into_iter().next().unwrap_or_default();
    Ok(Side::new(
        Rubric::load(&files)?.version,
        judge,
        models.meter.spend().cost_usd - before,
        probes.iter().zip(found).map(trial).collect(),
    ))
}

pub async fn run(plan: &CalibrationPlan, context: &Context<'_>) -> Result<(Outcome, CalibrationResults)> {
    let starter = starter_files();
    let files = Overlay(context.files, &starter);
    let (probes, CalibrationResults { mut regressions, notes, .. }) = probes(plan, &files);
    let mut sides = Vec::new();
    for variant in &plan.sides {
        sides.push(side(variant, &probes, &Context { files: &files, ..*context }).await?);
    }
    let line = |side: &Side| {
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
