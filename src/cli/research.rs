//! `unstuck research`

use std::time::Instant;

use anyhow::Result;

use super::add::BriefArgs;
use super::init::LabArgs;
use super::summary;
use super::terminal::Terminal;
use crate::ops::research::{Research, Researched};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    brief: BriefArgs,
    #[command(flatten)]
    place: LabArgs,
    /// Pause after the plan, until `unstuck resume`
    #[arg(long)]
    review_plan: bool,
}

pub async fn run(Args { brief, place, review_plan }: Args, terminal: &Terminal) -> Result<()> {
    let started = Instant::now();
    let result = terminal
        .call(Research { brief: brief.into_input()?, lab: place.lab, no_push: place.no_push, review_plan })
        .await?;
    let text = result.report.as_ref().map(|(_, report)| format!("\n{report}")).unwrap_or_default();
    terminal.screen.result(&text, &result);

    let Researched { batch, slug, status, report, cost_usd } = result;
    let where_to_look = match report {
        Some((path, _)) => format!("The report is {}", path.display()),
        None => format!("`unstuck -C {} status` says what it needs", batch.lab.display()),
    };
    summary::finish(batch, terminal).await?;
    let seconds = started.elapsed().as_secs();
    terminal.screen.eprint(&format!(
        "\n{slug} is {status}, after {}:{:02} and {cost_usd}. {where_to_look}",
        seconds / 60,
        seconds % 60
    ));
    Ok(())
}
