//! `unstuck status`

use anyhow::Result;

use super::next;
use super::screen::columns;
use super::terminal::Terminal;
use crate::lab::money::Usd;
use crate::lab::state::Status;
use crate::ops::status::{ActionItem, ActionKind, ProblemStatus, ShowStatus, Spending};
use crate::text::clip;

/// More results than this that wait to be read are only counted.
const RESULTS_SHOWN: usize = 5;
const CRITIQUE_LINES: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// Do not fetch first
    #[arg(long)]
    offline: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let status = terminal.call(ShowStatus { is_offline: args.offline }).await?;
    let Spending { today_usd, total_usd, reserved_usd, day_budget_usd } = status.spend;
    let reserved =
        if reserved_usd > Usd::ZERO { format!(", and {reserved_usd} is reserved") } else { String::new() };
    let text = format!(
        "{}\n{}\nSpent: {today_usd} of {day_budget_usd} today, {total_usd} in all{reserved}\nNext:  {}",
        action_items(&status.needs),
        table(&status.problems),
        next::describe(&status.next)
    );
    terminal.screen.result(&text, &status);
    Ok(())
}

fn action_items(items: &[ActionItem]) -> String {
    if items.is_empty() {
        return "Nothing needs you.\n".into();
    }
    let (results, urgent): (Vec<&ActionItem>, Vec<&ActionItem>) =
        items.iter().partition(|item| item.kind == ActionKind::Result);
    let mut text = "Needs you:\n".to_owned();
    for item in urgent.iter().chain(results.iter().take(RESULTS_SHOWN)) {
        text += &format!("- {}\n", item.what);
        let critique =
            item.critique.as_deref().unwrap_or_default().lines().filter(|line| !line.trim().is_empty());
        text.extend(critique.take(CRITIQUE_LINES).map(|line| format!("    {}\n", clip(line, 400))));
        if let Some(file) = &item.file {
            let verb = if matches!(item.kind, ActionKind::Result | ActionKind::Question | ActionKind::Stale) {
                "See"
            } else {
                "Edit"
            };
            text += &format!("  {verb}: {file}\n");
        }
    }
    if results.len() > RESULTS_SHOWN {
        text += &format!("- And {} more from this week.\n", results.len() - RESULTS_SHOWN);
    }
    text
}

fn table(problems: &[ProblemStatus]) -> String {
    if problems.is_empty() {
        return "No problems yet. Add one with `unstuck add \"your question\"`.\n".into();
    }
    let mut rows =
        vec![["PROBLEM", "MODE", "STATUS", "MILESTONE", "FAILS", "SPENT"].map(String::from).to_vec()];
    for problem in problems {
        rows.push(vec![
            problem.slug.clone(),
            problem.mode.to_owned(),
            if problem.status == Status::AwaitingReview {
                problem.status.in_words()
            } else {
                problem.status.to_string()
            },
            // A published problem's counter stands one past its last milestone.
            problem.position.clone().filter(|_| problem.status != Status::Published).unwrap_or("-".into()),
            problem.attempt.to_string(),
            problem.cost_usd.to_string(),
        ]);
    }
    columns(&rows)
}
