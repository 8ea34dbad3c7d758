//! The commands on a published report: `ask`, `revise` and `refresh`.

use anyhow::{Result, bail};

use super::summary;
use super::terminal::Terminal;
use crate::error::Error;
use crate::ops::published::{Ask, Refresh, ReportUpdate, Revise, Updated, Wish};

#[derive(clap::Args)]
pub struct WishArgs {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Your own words
    #[arg(required = true)]
    text: Vec<String>,
    /// Commit without pushing
    #[arg(long)]
    no_push: bool,
}

#[derive(clap::Args)]
pub struct RefreshArgs {
    /// The problem's slug [default: every published report]
    #[arg(value_name = "S")]
    problem: Option<String>,
    /// Commit without pushing
    #[arg(long)]
    no_push: bool,
}

impl From<WishArgs> for Wish {
    fn from(WishArgs { problem, text, no_push }: WishArgs) -> Self {
        Self { problem, text: text.join(" "), no_push }
    }
}

pub async fn ask(args: WishArgs, terminal: &Terminal) -> Result<()> {
    let asked = terminal.call(Ask(args.into())).await?;
    let answer = asked.answer.as_ref().map(|answer| format!("\n{answer}"));
    terminal.screen.result(&answer.unwrap_or_default(), &asked);
    if asked.waiting {
        terminal.screen.eprint("The question is committed, and the next wake that can will answer it.");
    }
    summary::finish(asked.batch, terminal).await?;
    if asked.answer.is_none() && !asked.waiting {
        bail!(Error::check_failed());
    }
    Ok(())
}

pub async fn revise(args: WishArgs, terminal: &Terminal) -> Result<()> {
    let updated = terminal.call(Revise(args.into())).await?;
    let is_given_up = updated.reports.iter().all(|report| !report.revised && !report.waiting);
    print(updated, "was not revised", terminal).await?;
    if is_given_up {
        bail!(Error::check_failed());
    }
    Ok(())
}

pub async fn refresh(RefreshArgs { problem, no_push }: RefreshArgs, terminal: &Terminal) -> Result<()> {
    let updated = terminal.call(Refresh { problem, no_push }).await?;
    let unchanged = if updated.batch.error.is_some() {
        "is unchanged"
    } else {
        "needs no refresh: no source that could be read contradicts it"
    };
    print(updated, unchanged, terminal).await
}

async fn print(updated: Updated, unchanged: &str, terminal: &Terminal) -> Result<()> {
    let line = |ReportUpdate { slug, status, revised, waiting, report }: &ReportUpdate| {
        if *revised {
            format!("{slug} is revised. The report is {}", report.display())
        } else if *waiting {
            format!(
                "{slug} is {status}, and its report stays as it was until the work is done. See `unstuck status`."
            )
        } else {
            format!("{slug} {unchanged}.")
        }
    };
    let mut lines: Vec<String> = updated.reports.iter().map(line).collect();
    if lines.is_empty() {
        lines.push("No report is published yet.".into());
    }
    terminal.screen.result(&lines.join("\n"), &updated);
    summary::finish(updated.batch, terminal).await
}
