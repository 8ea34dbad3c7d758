//! `unstuck run`

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep_until};

use super::summary;
use super::terminal::Terminal;
use crate::cause::Cause;
use crate::error::{Error, ErrorKind};
use crate::ops::Frontend;
use crate::ops::run::Run;

#[derive(clap::Args)]
pub struct Args {
    /// Work on this problem only
    #[arg(long, value_name = "S")]
    problem: Option<String>,
    /// Run up to N phases, one commit each, and stop early when idle
    #[arg(long, value_name = "N", default_value = "1")]
    phases: NonZeroUsize,
    /// Keep waking at this interval, such as 1h or 15m, until interrupted
    #[arg(long, value_name = "INTERVAL", value_parser = interval)]
    every: Option<Duration>,
    /// Obey the replies on issues, and run no phase
    #[arg(long, conflicts_with_all = ["problem", "phases", "every", "no_push"])]
    replies_only: bool,
    /// Commit without pushing
    #[arg(long)]
    no_push: bool,
}

fn interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text)
        .ok()
        .filter(|interval| (1..=366 * 86_400).contains(&interval.as_secs()));
    interval.ok_or("give a time from a second to a year, such as 1h or 15m".into())
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let Some(every) = args.every else { return run_once(&args, terminal).await };
    let (interrupt, mut is_first) = (terminal.interrupt()?, true);
    loop {
        let started = Instant::now();
        terminal.progress.forget_warnings();
        match run_once(&args, terminal).await.map_err(|error| Error::of(&error)) {
            Ok(()) => {}
            Err(error) if error.cause == Cause::Interrupted => return Ok(()),
            // Whoever starts a service is still there to see a mistake. Later on, a push may fix one.
            Err(error) if is_first && error.kind == ErrorKind::Usage => return Err(error.into()),
            Err(error) => terminal.screen.error(&error),
        }
        is_first = false;
        if interrupt.unless_interrupted(sleep_until(started + every)).await.is_err() {
            return Ok(());
        }
    }
}

async fn run_once(args: &Args, terminal: &Terminal) -> Result<()> {
    let run = Run {
        problem: args.problem.clone(),
        max_wakes: if args.replies_only { 0 } else { args.phases.get() },
        no_push: args.no_push,
        is_repeating: args.every.is_some(),
    };
    let batch = terminal.call(run).await?;
    terminal.screen.result("", &batch);
    summary::finish(batch, terminal).await
}
