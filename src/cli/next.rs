//! `unstuck next`

use anyhow::Result;
use serde_json::{Value, json};

use super::Session;
use crate::wake::Options;
use crate::wake::table::Pick;

#[derive(clap::Args)]
pub struct Args {
    /// Consider this problem only
    #[arg(long, value_name = "S")]
    problem: Option<String>,
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let (text, json) = describe(&lab.view()?.pick(&Options { problem: args.problem, ..Options::default() })?);
    session.screen.result(&text, &json);
    Ok(())
}

pub fn describe(pick: &Pick) -> (String, Value) {
    let problem = pick.problem.as_ref().map(|slug| format!(" {slug}")).unwrap_or_default();
    (
        format!("{}{problem}: {}", pick.phase, pick.reason),
        json!({ "phase": pick.phase, "problem": pick.problem, "reason": pick.reason }),
    )
}
