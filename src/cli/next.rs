//! `unstuck next`

use anyhow::Result;
use serde_json::json;

use super::terminal::Terminal;
use crate::ops::next::{NextWake, ShowMatrix, ShowNext};

#[derive(clap::Args)]
pub struct Args {
    /// Consider this problem only
    #[arg(long, value_name = "S")]
    problem: Option<String>,
    /// Print the jobs that can run side by side, as a GitHub Actions matrix
    #[arg(long)]
    matrix: bool,
    /// Do not fetch first
    #[arg(long)]
    offline: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let command = ShowNext { problem: args.problem, is_offline: args.offline };
    if args.matrix {
        let matrix = terminal.call(ShowMatrix(command)).await?;
        terminal.screen.result(&json!(matrix).to_string(), &matrix);
    } else {
        let next = terminal.call(command).await?;
        terminal.screen.result(&describe(&next), &next);
    }
    Ok(())
}

pub fn describe(NextWake { phase, problem, reason }: &NextWake) -> String {
    match problem {
        Some(slug) => format!("{phase} {slug}: {reason}"),
        None => format!("{phase}: {reason}"),
    }
}
