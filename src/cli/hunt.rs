//! `unstuck hunt`

use std::num::NonZeroUsize;
use std::path::Path;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::add::BriefArgs;
use super::init::LabArgs;
use super::summary;
use super::terminal::Terminal;
use crate::error::Error;
use crate::ops::hunt::{CheckGates, EvidenceKind, GatesChecked, HuntOptions, RunRounds, StartHunt};
use crate::text::re;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    goal: GoalArgs,
    /// Run N rounds straight away [default: none]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    #[command(flatten)]
    place: LabArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a round now
    Round(RoundArgs),
    /// Finish an interrupted round, or take up a paused or stopped hunt, and run the next
    Resume {
        #[command(flatten)]
        rounds: RoundArgs,
        /// Drop what the interrupted round had done; its cost still counts
        #[arg(long)]
        discard: bool,
    },
    /// Test whether the hunt is fit to run unattended, on the four gates
    Gates(GateArgs),
    /// Let scheduled wakes run the hunt, once the gates pass
    Auto(GateArgs),
}

#[derive(clap::Args)]
struct RoundArgs {
    /// The hunt's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Run N rounds, one commit each
    #[arg(long, value_name = "N", default_value = "1")]
    rounds: NonZeroUsize,
    /// Commit without pushing
    #[arg(long)]
    no_push: bool,
}

#[derive(clap::Args)]
struct GateArgs {
    /// The hunt's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Accept what a round was measured to cost
    #[arg(long)]
    accept_cost: bool,
}

#[derive(clap::Args)]
#[group(skip)]
struct GoalArgs {
    #[command(flatten)]
    brief: Option<BriefArgs>,
    /// What would count as success, measurably
    #[arg(long, value_name = "TEXT")]
    criterion: Option<String>,
    /// A command that reads solution.txt, exits 0 if it meets the criterion, and may print a score last
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// The score that a candidate must reach
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    target: Option<f64>,
    /// A program to improve, as a file or a folder; the check finds it beside sources/
    #[arg(long, value_name = "PATH")]
    start: Option<PathBuf>,
    /// A second check on each new best program, which no agent sees
    #[arg(long, value_name = "CMD")]
    final_check: Option<String>,
    /// Rank candidates by the lowest score
    #[arg(long)]
    lower_is_better: bool,
    /// Another way to check the criterion: search or calculation; may be repeated
    #[arg(long, value_name = "KIND")]
    evidence: Vec<EvidenceKind>,
    /// What no idea may do; may be repeated
    #[arg(long, value_name = "TEXT")]
    constraint: Vec<String>,
    /// Go ahead though nothing can check the criterion; every report will say so
    #[arg(long)]
    hypotheses_only: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    match args.command {
        None => start(args, terminal).await,
        Some(Command::Round(args)) => run_rounds(&terminal.dir, args.into_command(), terminal).await,
        Some(Command::Resume { rounds, discard }) => {
            let command = RunRounds { resume: true, discard_journal: discard, ..rounds.into_command() };
            run_rounds(&terminal.dir, command, terminal).await
        }
        Some(Command::Gates(args)) => check_gates(args, false, terminal).await,
        Some(Command::Auto(args)) => check_gates(args, true, terminal).await,
    }
}

impl RoundArgs {
    fn into_command(self) -> RunRounds {
        RunRounds {
            problem: self.problem,
            rounds: self.rounds.get(),
            no_push: self.no_push,
            resume: false,
            discard_journal: false,
        }
    }
}

async fn start(
    Args { goal, rounds, place: LabArgs { lab, no_push }, .. }: Args,
    terminal: &Terminal,
) -> Result<()> {
    let Some(brief) = goal.brief else {
        bail!(Error::usage("a hunt needs a goal", "try `unstuck hunt \"cut our CI time in half\"`"));
    };
    let options = HuntOptions {
        criterion: goal.criterion,
        check: goal.check,
        lower_is_better: goal.lower_is_better,
        target: goal.target,
        start: goal.start,
        final_check: goal.final_check,
        evidence: goal.evidence,
        constraints: goal.constraint,
        hypotheses_only: goal.hypotheses_only,
    };
    let started = terminal.call(StartHunt { brief: brief.into_input()?, options, lab, no_push }).await?;
    let mut text = format!("The brief is {}.\n", started.lab.join(&started.path).display());
    text.extend(started.remarks.iter().map(|remark| format!("{remark}\n")));
    if let Some(rounds) = rounds {
        terminal.screen.print(&text);
        return run_rounds(
            &started.lab,
            RoundArgs { problem: started.slug, rounds, no_push }.into_command(),
            terminal,
        )
        .await;
    }
    let elsewhere = if terminal.dir.starts_with(&started.lab) {
        String::new()
    } else {
        format!(" -C {}", started.lab.display())
    };
    terminal
        .screen
        .result(&format!("{text}\nNext: unstuck{elsewhere} hunt round {}", started.slug), &started);
    Ok(())
}

async fn run_rounds(lab: &Path, command: RunRounds, terminal: &Terminal) -> Result<()> {
    let result = terminal.call_in(lab, command).await?;
    let text =
        result.status_page.as_ref().map(|page| format!("\nSee {}", page.display())).unwrap_or_default();
    terminal.screen.result(&text, &result);
    summary::finish(result.batch, terminal).await
}

async fn check_gates(
    GateArgs { problem, accept_cost }: GateArgs,
    make_autonomous: bool,
    terminal: &Terminal,
) -> Result<()> {
    let checked = terminal.call(CheckGates { problem, accept_cost, make_autonomous }).await?;
    terminal.screen.result(&describe_gates(&checked), &checked);
    checked.error.map_or(Ok(()), |error| Err(error.into()))
}

fn describe_gates(checked: &GatesChecked) -> String {
    let (slug, mut text) = (&checked.slug, String::new());
    for (gate, number) in checked.gates.iter().zip(1..) {
        text += &format!(
            "{number}. {:8} {}  {}\n",
            gate.name,
            if gate.pass { "pass" } else { "FAIL" },
            gate.detail
        );
    }
    if let Some(other) = &checked.carried_from {
        text += &format!("These carry over from {other}, which has the same models and agents.\n");
    }
    if checked.scheduled.is_some() {
        text += &format!("\n{slug} is autonomous. {}", describe_schedule(checked.cron.as_deref()));
    } else if checked.ok && !checked.autonomous {
        text += &format!("\nAll pass. `unstuck hunt auto {slug}` hands it to scheduled wakes.");
    }
    text
}

fn describe_schedule(cron: Option<&str>) -> String {
    let Some(cron) = cron else {
        return "But nothing is known to wake it: push this lab to GitHub with its workflow and a key, or keep \
                `unstuck run --every 1h` running. A message may then wait up to an hour."
            .into();
    };
    let is_hourly = re!(r"^\d+ \* \* \* \*$").is_match(cron);
    let wait = if is_hourly { "up to an hour".to_owned() } else { format!("until the next wake ({cron})") };
    format!(
        "Push, and the workflow wakes it. A message may wait {wait}, and a wake more for each other active problem."
    )
}
