//! `unstuck calibrate`

use anyhow::{Result, bail};

use super::screen::columns;
use super::terminal::Terminal;
use crate::error::Error;
use crate::ops::calibrate::{Calibrate, CalibrationResults, CatchRate, EstimateCalibration, ORIGINAL};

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

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let command = Calibrate {
        rubrics: args.rubric,
        models: args.model,
        sample: args.sample,
        use_starter: args.starter,
        no_push: args.no_push,
    };
    if args.dry_run {
        let estimate = terminal.call(EstimateCalibration(command)).await?;
        terminal.screen.result(&estimate.to_string(), &estimate);
        return Ok(());
    }
    let calibrated = terminal.call(command).await?;
    terminal
        .screen
        .result(&format!("{}\nCost: {}", report(&calibrated.results), calibrated.cost_usd), &calibrated);
    if !calibrated.ok {
        bail!(Error::check_failed());
    }
    Ok(())
}

fn report(CalibrationResults { sides, regressions, notes }: &CalibrationResults) -> String {
    let cell = |rate: &CatchRate| {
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
    let wrong = sides.last().into_iter().flat_map(|side| &side.trials).filter_map(|case_result| {
        match (case_result.kind == ORIGINAL, case_result.caught_by) {
            (true, Some(_)) => Some(format!("False alarm on {}: {}", case_result.name, case_result.why)),
            (false, None) => {
                Some(format!("Missed in {}: {}", case_result.name, case_result.kind.replace('_', " ")))
            }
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
