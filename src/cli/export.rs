//! `unstuck export`

use std::path::PathBuf;

use anyhow::Result;

use super::terminal::Terminal;
use crate::export::Export;

#[derive(clap::Args)]
pub struct Args {
    /// A problem that has a report
    #[arg(value_name = "S")]
    problem: String,
    /// The file to write, ending in .html, .docx or .pdf
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let exported = terminal.call(Export { problem: args.problem, out: args.out }).await?;
    terminal.screen.result(&format!("Wrote {}.", exported.path), &exported);
    Ok(())
}
