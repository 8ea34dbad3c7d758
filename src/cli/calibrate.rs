//! `unstuck calibrate`

use anyhow::{Result, bail};
use serde_json::json;

use super::screen::columns;
use super::{Session, run};
use crate::error::Error;
use crate::lab::config::ModelName;
use crate::lab::files::{self, Files};
use crate::lab::rubric::{self, Rubric};
use crate::modes::errand::{AdHocJob, JobResult};
use crate::modes::review::calibrate::{self, Plan, Variant};
use crate::modes::review::results::{ORIGINAL, Rate, Results};
use crate::text::count;
use crate::wake::{Lab, Options};

#[derive(clap::Args)]
pub struct Args {
    /// A rubric to compare: a version number, a commit or a file. Given once, it is compared with the lab's own
    #[arg(long, value_name = "R")]
    rubric: Vec<String>,
    /// A provider/model to compare, as judge and fact-checker. Given once, it is compared with the lab's own
    #[arg(long, value_name = "M", conflicts_with = "rubric")]
    model: Vec<String>,
    /// How many of the latest passed artifacts get defects
    #[arg(long, value_name = "N", default_value = "3")]
    sample: usize,
    /// Use the starter set, as a lab with nothing passed does
    #[arg(long)]
    starter: bool,
    /// Show the estimate, and stop
    #[arg(long)]
    dry_run: bool,
    /// Commit the cost without pushing
    #[arg(long)]
    no_push: bool,
}

/// A rubric's text, and whether it is from the lab's past.
fn find_rubric(lab: &Lab, given: &str) -> Result<(String, bool)> {
    if let Ok(bytes) = std::fs::read(given) {
        let text = files::decode(&bytes)
            .and_then(|text| Rubric::parse(&text).map(|_| text))
            .map_err(|flaw| flaw.in_file(given))?;
        return Ok((text, false));
    }
    let at = |commit| lab.repo.snapshot(Some(commit)).ok()?.text(rubric::PATH).ok()?;
    let changes = lab
        .repo
        .log(lab.head()?)?
        .flatten()
        .filter(|commit| lab.repo.touches(commit.id, rubric::PATH).unwrap_or(false));
    let is_it = |text: &String| {
        Rubric::parse(text).is_ok_and(|rubric| rubric.version == given.trim_start_matches('v'))
    };
    let found =
        changes.filter_map(|commit| at(commit.id)).find(is_it).or_else(|| at(lab.repo.resolve(given)?));
    let fault = || {
        Error::usage(
            format!("`{given}` is no file, and no version or commit of the rubric in this clone"),
            format!("see `git log {}`", rubric::PATH),
        )
    };
    Ok((found.ok_or_else(fault)?, true))
}

/// The side on trial comes last: the lab's own against its past, and a file or a model against the lab's own.
fn sides(args: &Args, lab: &Lab) -> Result<Vec<Variant>> {
    let (mut sides, mut is_past) = (Vec::new(), false);
    for given in &args.rubric {
        let text;
        (text, is_past) = find_rubric(lab, given)?;
        sides.push(Variant { rubric: Some(text), model: None });
    }
    for given in &args.model {
        let name =
            ModelName::try_from(given.clone()).map_err(|why| Error::usage(why, "correct `--model`"))?;
        sides.push(Variant { rubric: None, model: Some(name.to_string()) });
    }
    match sides.len() {
        0 | 1 => sides.insert(usize::from(is_past), Variant::default()),
        2 => {}
        _ => bail!(Error::usage("more than two sides were given", "compare two at a time")),
    }
    Ok(sides)
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let (view, plan) =
        (lab.view()?, Plan { sides: sides(&args, &lab)?, sample: args.sample, starter: args.starter });
    let ((documents, usd), cap) = (
        calibrate::estimate(&plan, &view.files, view.roster(&Options::default()))?,
        view.config.budget.phase_cap(),
    );
    let quote =
        format!("Estimate: about {usd} to judge {}, and at most {cap}.", count(documents, "document"));
    if documents == 0 {
        bail!(Error::usage(
            "there is nothing to judge",
            "raise `--sample` or pass `--starter`; `unstuck doctor` checks the cases"
        ));
    } else if args.dry_run {
        session
            .screen
            .result(&quote, &json!({ "estimate": { "documents": documents, "usd": usd }, "max_usd": cap }));
        return Ok(());
    } else if usd > cap {
        bail!(Error::usage(
            format!("it would cost about {usd}, and a phase may spend {cap}"),
            "lower `--sample`, or raise `phase_usd` under [budget]"
        ));
    }
    session.screen.aside(&quote);
    let landed = run::errand(&lab, AdHocJob::Calibrate(plan), args.no_push).await?;
    let Some(JobResult::Calibration(results)) = landed.findings else {
        bail!("the calibration gave no results")
    };
    let mut json = json!(results);
    (json["ok"], json["cost_usd"]) =
        (results.regressions.is_empty().into(), json!(landed.record.spend.cost_usd));
    session.screen.result(&format!("{}\nCost: {}", report(&results), landed.record.spend.cost_usd), &json);
    if results.regressions.is_empty() { Ok(()) } else { Err(Error::check_failed().into()) }
}

fn report(Results { sides, regressions, notes }: &Results) -> String {
    let cell = |rate: &Rate| {
        let [low, high] = rate.interval.map(|end| end * 100.0);
        format!(
            "{}/{} ({low:.0}-{high:.0}%): {} by code, {} by model",
            rate.caught, rate.tried, rate.by_code, rate.by_model
        )
    };
    let row = |name: &str, cells: Vec<String>| {
        [name.replace('_', " ")].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let mut rows = vec![row(
        "",
        sides.iter().map(|side| format!("rubric {}, {}", side.rubric_version, side.judge)).collect(),
    )];
    for (at, rate) in sides.iter().take(1).flat_map(|side| side.kinds.iter().enumerate()) {
        rows.push(row(&rate.kind, sides.iter().filter_map(|side| side.kinds.get(at)).map(cell).collect()));
    }
    rows.push(row("false alarms", sides.iter().map(|side| cell(&side.false_alarms)).collect()));
    rows.push(row("cost", sides.iter().map(|side| side.cost_usd.to_string()).collect()));
    let wrong = sides.last().into_iter().flat_map(|side| &side.trials).filter_map(|trial| {
        match (trial.kind == ORIGINAL, trial.caught_by) {
            (true, Some(_)) => Some(format!("False alarm on {}: {}", trial.name, trial.why)),
            (false, None) => Some(format!("Missed in {}: {}", trial.name, trial.kind.replace('_', " "))),
            _ => None,
        }
    });
    let lines = wrong
        .chain(notes.iter().cloned())
        .chain(regressions.iter().map(|regression| format!("Regression: {regression}")));
    format!(
        "{}\n{}The ranges are 95% intervals.",
        columns(&rows),
        lines.map(|line| crate::text::one_line(&line) + "\n").collect::<String>()
    )
}
