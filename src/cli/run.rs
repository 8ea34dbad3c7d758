//! `unstuck run`

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Session;
use crate::error::Error;
use crate::lab::record::Phase;
use crate::modes::errand::AdHocJob;
use crate::wake::{INTERRUPTED, Interrupt, Lab, Landed, Options, Woken};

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

/// Some wakes in a row, and what ended them early.
#[derive(Default)]
pub struct Series {
    pub wakes: Vec<Woken>,
    pub fault: Option<Error>,
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let options = Options {
        problem: args.problem,
        no_push: args.no_push,
        repeating: args.every.is_some(),
        ..Options::default()
    };
    let mut interrupt = Interrupt::catch()?;
    let mut is_first = true;
    loop {
        let started = tokio::time::Instant::now();
        let series = Series::run(&lab, &options, args.phases.get(), &mut interrupt, session).await;
        session.screen.result("", &series.json(session));
        let Some(every) = args.every else { return series.fault.map_or(Ok(()), |fault| Err(fault.into())) };
        match series.fault {
            Some(fault) if fault.cause == INTERRUPTED => return Ok(()),
            // Whoever starts a service is still there to see a slip. Later, a push may mend one.
            Some(fault) if is_first && fault.exit_code() == 2 => return Err(fault.into()),
            Some(fault) => session.screen.fault(&fault),
            None => {}
        }
        is_first = false;
        tokio::select! {
            _ = interrupt.arrives() => return Ok(()),
            () = tokio::time::sleep_until(started + every) => {}
        }
    }
}

/// Runs an errand as a wake, so that it is claimed, journalled and counted.
pub async fn errand(lab: &Lab, errand: AdHocJob, no_push: bool) -> Result<Landed> {
    let (options, mut interrupt) =
        (Options { no_push, errand: Some(errand), ..Options::default() }, Interrupt::catch()?);
    loop {
        match lab.wake(&options, &mut interrupt).await? {
            Woken { fault: Some(fault), .. } => bail!(fault),
            Woken { pick, .. } if pick.phase == Phase::Settle => {}
            Woken { landed: Some(landed), .. } => return Ok(landed),
            Woken { pick, .. } => {
                bail!(Error::usage(format!("it cannot run now: {}", pick.reason), "see `unstuck status`"))
            }
        }
    }
}

impl Series {
    /// Wakes until one is idle or stopped, at most `most` times, and prints each as it lands.
    pub async fn run(
        lab: &Lab,
        options: &Options,
        most: usize,
        interrupt: &mut Interrupt,
        session: &Session,
    ) -> Self {
        let (mut series, mut options) = (Self::default(), options.clone());
        while series.wakes.len() < most && series.fault.is_none() {
            match lab.wake(&options, interrupt).await {
                Err(error) => series.fault = Some(Error::of(&error)),
                Ok(mut woken) => {
                    options.discard = false;
                    series.fault = woken.fault.take();
                    let is_idle = woken.landed.is_none();
                    match &woken.landed {
                        Some(landed) => session.screen.say(&format!(
                            "{:.7} {}",
                            landed.commit.to_string(),
                            landed.record.subject()
                        )),
                        None if series.fault.is_none() && series.wakes.is_empty() => {
                            session.screen.say(&format!("idle: {}", woken.pick.reason))
                        }
                        None => {}
                    }
                    // A fault is printed once, as the error.
                    if let Some(landed) = woken.landed.as_ref().filter(|_| series.fault.is_none()) {
                        session.screen.say(&format!("        {}", crate::text::one_line(&landed.record.why)));
                    }
                    series.wakes.push(woken);
                    if is_idle {
                        break;
                    }
                }
            }
        }
        super::summary::write(&series, lab);
        series
    }

    /// The last wake's fields at the top, and every wake under `wakes`.
    pub fn json(&self, session: &Session) -> Value {
        let wake = |woken: &Woken| {
            let record = woken.landed.as_ref().map(|landed| &landed.record);
            json!({
                "phase": woken.pick.phase,
                "problem": record.map_or(&woken.pick.problem, |record| &record.problem),
                "reason": woken.pick.reason,
                "tag": record.map(|record| &record.tag),
                "commit": woken.landed.as_ref().map(|landed| landed.commit.to_string()),
                "cost_usd": record.map(|record| record.spend.cost_usd).unwrap_or_default(),
            })
        };
        let mut json = self.wakes.last().map_or(json!({}), wake);
        json["wakes"] = self.wakes.iter().map(wake).collect();
        json["error"] = self.fault.as_ref().map(|fault| session.screen.describe(fault)).into();
        json
    }
}
