//! `unstuck site`

use std::path::PathBuf;

use anyhow::Result;

use super::terminal::Terminal;
use crate::site::{AddPagesWorkflow, WriteSite};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to: a new or empty one, or an earlier site
    #[arg(long, value_name = "DIR", required_unless_present = "workflow")]
    out: Option<PathBuf>,
    /// Commit a workflow that publishes the site on GitHub Pages every day
    #[arg(long, conflicts_with = "out")]
    workflow: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    if let Some(out) = args.out {
        let site = terminal.call(WriteSite { out }).await?;
        terminal.screen.result(&format!("Wrote {}. Open {}", count(site.pages, "page"), site.index), &site);
        return Ok(());
    }
    let added = terminal.call(AddPagesWorkflow).await?;
    let text = format!(
        "{} is committed. Push, and under Settings, Pages, choose GitHub Actions.\n\
         Anyone will be able to read the site, even if the repository is private.",
        added.workflow
    );
    terminal.screen.result(&text, &added);
    Ok(())
}
