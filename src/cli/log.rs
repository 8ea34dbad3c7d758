//! `unstuck log`

use anyhow::Result;

use super::screen::columns;
use super::terminal::Terminal;
use crate::lab::tag::Tag;
use crate::ops::log::{LogEntry, Origin, ShowLog, parse_tag};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Only commits with this tag, such as pass or blocked
    #[arg(long, value_name = "T", value_parser = parse_tag)]
    tag: Option<Tag>,
    /// Only this problem's commits
    #[arg(long, value_name = "S")]
    problem: Option<String>,
    /// Only commits since a date (2026-01-31), a time, or so long ago (7d)
    #[arg(long, value_name = "D")]
    since: Option<String>,
    /// At most N commits, each with its reason
    #[arg(short = 'n', long, value_name = "N")]
    max_count: Option<usize>,
}

pub async fn run(Args { tag, problem, since, max_count }: Args, terminal: &Terminal) -> Result<()> {
    let log = terminal.call(ShowLog { tag, problem, since, max_count }).await?;
    let mut rows = Vec::new();
    for LogEntry { origin, commit, time, subject, .. } in &log.commits {
        let when = format!("{} {:02}:{:02}", time.date(), time.hour(), time.minute());
        let cost = match origin {
            Origin::Wake(record) => record.spend.cost_usd.to_string(),
            Origin::Person { .. } => "by hand".into(),
        };
        rows.push(vec![format!("{commit:.7}"), when, cost, subject.clone()]);
        if let (Origin::Wake(record), Some(_)) = (origin, max_count) {
            rows.push(vec![String::new(), String::new(), String::new(), record.why.clone()]);
        }
    }
    terminal
        .screen
        .result(&format!("{}{}, {}", columns(&rows), count(log.commits.len(), "commit"), log.cost_usd), &log);
    Ok(())
}
