//! `unstuck next`

use anyhow::Result;
use serde_json::{Value, json};

use super::Session;
use crate::text;
use crate::wake::Options;
use crate::wake::table::{self, Pick};

/// GitHub's limit on the jobs of one matrix.
const MAX_JOBS: usize = 256;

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

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.fetched(args.offline)?;
    let (sight, options) = (lab.sight()?, Options { problem: args.problem, ..Options::default() });
    let (text, json) = if args.matrix {
        let jobs: Vec<Value> = sight.ask(&options, table::matrix)?.iter().take(MAX_JOBS).map(job).collect();
        let matrix = json!({ "include": jobs });
        (matrix.to_string(), matrix)
    } else {
        describe(&sight.ask(&options, table::pick)?)
    };
    session.screen.result(&text, &json);
    Ok(())
}

/// The key names the job's cache of journals. A folder's name could hold what a cache's key may not.
fn job(pick: &Pick) -> Value {
    let key = format!("{:.12}", text::sha256(pick.subject().as_bytes()));
    json!({ "problem": pick.problem.as_deref().unwrap_or_default(), "phase": pick.phase, "key": key })
}

pub fn describe(pick: &Pick) -> (String, Value) {
    let problem = pick.problem.as_ref().map(|slug| format!(" {slug}")).unwrap_or_default();
    (
        format!("{}{problem}: {}", pick.phase, pick.reason),
        json!({ "phase": pick.phase, "problem": pick.problem, "reason": pick.reason }),
    )
}
