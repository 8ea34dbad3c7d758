//! `unstuck doctor`

use anyhow::{Result, bail};

use super::terminal::Terminal;
use crate::error::Error;
use crate::ops::doctor::{Check, Doctor, Grade};
use crate::text::one_line;

#[derive(clap::Args)]
pub struct Args {
    /// Also call each model and paid search service once, and send a test notice; this costs a little
    #[arg(long)]
    live: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let diagnosis = terminal.call(Doctor { is_live: args.live }).await?;
    let mut text = String::new();
    for Check { name, status, detail, fix } in &diagnosis.checks {
        let status = match status {
            Grade::Ok => "ok",
            Grade::Warn => "warn",
            Grade::Fail => "FAIL",
        };
        text += &format!("{status:4}  {name:8}  {}\n", one_line(detail));
        if let Some(fix) = fix {
            text += &format!("{:16}fix: {fix}\n", "");
        }
    }
    terminal.screen.result(&text, &diagnosis);
    if !diagnosis.ok {
        bail!(Error::check_failed());
    }
    Ok(())
}
