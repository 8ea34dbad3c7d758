//! `unstuck solve`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::value_parser;

use super::screen::columns;
use super::terminal::Terminal;
use crate::error::Error;
use crate::lab::money::Usd;
use crate::ops::solve::{EstimateSolve, Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS, Solve, Solved};
use crate::text::one_line;

#[derive(clap::Args)]
pub struct Args {
    /// What to do in this directory
    #[arg(value_name = "TEXT", required = true)]
    text: Vec<String>,
    /// A command that must exit 0 for a solution to count
    #[arg(long, value_name = "CMD")]
    test_cmd: Option<String>,
    /// A linter in which a solution may cause no new fault
    #[arg(long, value_name = "CMD")]
    lint_cmd: Option<String>,
    /// A command whose running time goes into the score
    #[arg(long, value_name = "CMD")]
    bench_cmd: Option<String>,
    /// More files that no solution may change, as in .gitignore; '!PATH' frees one; may be repeated
    #[arg(long, value_name = "PATTERN")]
    protect: Vec<String>,
    /// Another folder that commands may read, such as a toolchain's; may be repeated
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// How many solutions compete
    #[arg(long, value_name = "N", default_value_t = Job::default().workers as u32, value_parser = value_parser!(u32).range(1..=i64::from(MAX_WORKERS)))]
    workers: u32,
    /// How many analysts read the directory first
    #[arg(long, value_name = "N", default_value_t = Job::default().analysts as u32, value_parser = value_parser!(u32).range(0..=i64::from(MAX_ANALYSTS)))]
    intel: u32,
    /// How often to try again if fewer than half are stable
    #[arg(long, value_name = "N", default_value_t = Job::default().reruns as u32, value_parser = value_parser!(u32).range(0..=i64::from(MAX_RERUNS)))]
    reruns: u32,
    /// Put the workers on the cheap tier
    #[arg(long)]
    cheap: bool,
    /// The limit on one command [default: from the first run of the tests, and at least 60]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=3000))]
    timeout: Option<u32>,
    /// Go on even if the tests look as if they cannot run, because the task is to mend that
    #[arg(long)]
    expect_failure: bool,
    /// The most that the run may cost [default: three phases' caps, 15]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_usd: Option<Usd>,
    /// Try the test command, show the estimate, and stop
    #[arg(long)]
    dry_run: bool,
    /// Also write the winner here: a folder, a .patch file, or the one file that it changes
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Apply the winner to this directory, unless that conflicts with edits made meanwhile
    #[arg(long)]
    apply: bool,
}

fn dollars(text: &str) -> Result<Usd, String> {
    Ok(text.trim_start_matches('$').parse::<f64>().map_err(|_| "give an amount, such as 2.50")?.try_into()?)
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let job = Job {
        task: args.text.join(" "),
        dir: ".".into(),
        test_cmd: args.test_cmd,
        lint_cmd: args.lint_cmd,
        bench_cmd: args.bench_cmd,
        protect: args.protect,
        read: args.read,
        workers: args.workers as usize,
        analysts: args.intel as usize,
        reruns: args.reruns as usize,
        is_cheap: args.cheap,
        timeout_seconds: args.timeout,
        expects_failure: args.expect_failure,
    };
    let solve = Solve { job, max_usd: args.max_usd, out: args.out, apply: args.apply };
    if args.dry_run {
        let estimate = terminal.call(EstimateSolve(solve)).await?;
        let tests = match estimate.tests_pass {
            Some(true) => " The tests pass as they are.",
            Some(false) => " The tests fail as they are.",
            None => "",
        };
        let output = estimate.test_output.as_deref().unwrap_or_default();
        terminal.screen.result(&format!("{estimate}{tests}\n\n{output}"), &estimate);
        return Ok(());
    }
    let solved = terminal.call(solve).await?;
    terminal.screen.result(&report(&solved), &solved);
    if let Some(error) = solved.error {
        bail!(error);
    }
    if solved.winner.is_none() {
        bail!(Error::check_failed());
    }
    Ok(())
}

fn report(solved: &Solved) -> String {
    let notes: String = solved.notes.iter().map(|note| format!("{}\n", one_line(note))).collect();
    let text = match &solved.patch {
        Some(path) => {
            let next =
                if solved.applied { "Applied.".to_owned() } else { format!("To take it: git apply {path}") };
            format!("{}\n{notes}\n{}\n{}\n\n{next}", columns(&solved.table), solved.patch_text, solved.why)
        }
        None => format!("{}\n\n{notes}\nSee {}", solved.why, solved.leaderboard_path),
    };
    format!("{text}\nCost: {}", solved.cost_usd)
}
