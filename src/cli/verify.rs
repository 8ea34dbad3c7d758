//! `unstuck verify`

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::terminal::Terminal;
use crate::error::Error;
use crate::evidence::receipt::Status;
use crate::ops::verify::{Finding, Verified, Verify};
use crate::text::clip;

#[derive(clap::Args)]
pub struct Args {
    /// A Markdown file
    file: PathBuf,
    /// Check by code alone, with no key and at no cost
    #[arg(long)]
    no_model: bool,
    /// Count each doubt that is left as an error
    #[arg(long)]
    strict: bool,
    /// Trust the repository: run its `setup`, and give cited scripts its packages and `read` folders
    #[arg(long)]
    setup: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let name = args.file.display().to_string();
    let verified = terminal
        .call(Verify {
            file: args.file,
            no_model: args.no_model,
            is_strict: args.strict,
            runs_setup: args.setup,
        })
        .await?;
    terminal.screen.result(&report(&name, &verified, args.strict), &verified);
    if let Some(error) = verified.error {
        bail!(error);
    }
    if !verified.receipt.ok {
        bail!(Error::check_failed());
    }
    if let Some(outage) = verified.outage {
        tracing::warn!("{outage}");
    }
    Ok(())
}

fn report(name: &str, Verified { receipt, cost_usd, models, .. }: &Verified, is_strict: bool) -> String {
    let mut text = String::new();
    for Finding { line, label, what, text: claim, passage, fix, is_error, is_doubt, .. } in receipt.findings()
    {
        let level = if is_error || (is_strict && is_doubt) { "error" } else { "warning" };
        text += &format!("{name}:{line}: {level}: {label}: {what}\n   claim: {claim}\n");
        if let Some(passage) = passage {
            text += &format!("  source: {}\n", clip(&passage, 400));
        }
        text += &format!("     fix: {fix}\n\n");
    }
    for source in &receipt.sources {
        if let Some(copy) = &source.via {
            text += &format!("note: {} was read from a copy, {copy}\n", source.url);
        }
        if source.changed == Some(true) {
            text += &format!("changed: {} is not as it was when this passed\n", source.url);
        }
    }
    let has_rulings = receipt.claims.iter().any(|claim| claim.status == Status::Supported);
    let ruled = if models.is_empty() && has_rulings {
        "The rulings are from when it was published".into()
    } else if models.is_empty() {
        "No model has ruled".into()
    } else {
        format!("Ruled by {} for {cost_usd}", models.join(", "))
    };
    format!("{text}{}: {}. {ruled}.", if receipt.ok { "ok" } else { "failed" }, receipt.counts())
}
