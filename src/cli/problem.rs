//! The commands on one problem: `say`, `accept`, `unblock`, `pause`, `resume`, `stop` and `drop`.

use anyhow::Result;

use super::terminal::Terminal;
use crate::ops::problem::{Accept, ChangeStatus, ProblemUpdate, Say, Transition};

#[derive(clap::Args)]
pub struct Args {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Why; it goes into the brief, and the scout learns from a problem that you drop
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
pub struct SayArgs {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// What every later phase should know
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(clap::Args)]
pub struct AcceptArgs {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// The claim's number, as the verdict gives it [default: the whole verdict]
    #[arg(long, value_name = "N")]
    claim: Option<usize>,
    /// Why the finding is wrong; the receipt keeps it
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub async fn change(transition: Transition, args: Args, terminal: &Terminal) -> Result<()> {
    print(
        &terminal
            .call(ChangeStatus { problem: args.problem, transition, reason: args.reason.unwrap_or_default() })
            .await?,
        terminal,
    );
    Ok(())
}

pub async fn say(args: SayArgs, terminal: &Terminal) -> Result<()> {
    let update = terminal.call(Say { problem: args.problem, text: args.text.join(" ") }).await?;
    print(&update, terminal);
    if update.takes_requests {
        let slug = &update.slug;
        terminal.screen.print(&format!(
            "The remark is in its brief, but no work follows from it. For an answer, use `unstuck ask {slug} \"…\"`. \
             To change the report, use `unstuck revise {slug} \"…\"`."
        ));
    } else {
        terminal.screen.print("The remark is in its brief.");
    }
    Ok(())
}

pub async fn accept(AcceptArgs { problem, claim, reason }: AcceptArgs, terminal: &Terminal) -> Result<()> {
    print(&terminal.call(Accept { problem, claim, reason }).await?, terminal);
    Ok(())
}

fn print(update: &ProblemUpdate, terminal: &Terminal) {
    let mut text: String =
        update.objections.iter().map(|objection| format!("Still stands: {objection}\n")).collect();
    text += &format!("{} is {}.", update.slug, update.status);
    if update.owes_report {
        text += " The next `unstuck run` writes its final report.";
    }
    if update.needs_push {
        text += " Push, so that scheduled wakes see it.";
    }
    terminal.screen.result(&text, update);
}
