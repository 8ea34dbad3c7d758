//! `unstuck trail`

use anyhow::Result;

use super::terminal::Terminal;
use crate::ops::trail::{ShowTrail, Trail, TrailEvent, TrailStep};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Only the last N phases
    #[arg(short = 'n', long, value_name = "N")]
    max_count: Option<usize>,
}

pub async fn run(Args { problem, max_count }: Args, terminal: &Terminal) -> Result<()> {
    let trails = terminal.call(ShowTrail { problem, max_count }).await?;
    let mut text: String = trails.phases.iter().map(phase).collect();
    let steps = trails.phases.iter().flat_map(|trail| &trail.steps);
    text += &match trails.phases.len() {
        0 => format!("{} has no trail. Each phase that calls a model leaves one from now on.", trails.slug),
        phases => format!(
            "{}, {}.",
            count(phases, "phase"),
            count(steps.map(|step| step.calls).sum(), "model call")
        ),
    };
    if let Some(last) = trails.transcripts.last() {
        text += &format!(" The last full transcript is {}", last.display());
    }
    terminal.screen.result(&text, &trails);
    Ok(())
}

fn phase(Trail { time, phase, tag, summary, cost_usd, steps, .. }: &Trail) -> String {
    let mut text = format!("[{tag}] {summary}\n{time}, {phase}, {cost_usd}\n");
    for TrailStep { agent, calls, tokens_in, tokens_out, cost_usd, events, omitted } in steps {
        text += &format!("  {}", agent.replace('_', "-"));
        if *calls > 0 {
            text +=
                &format!(": {}, {tokens_in} tokens in, {tokens_out} out, {cost_usd}", count(*calls, "call"));
        }
        for TrailEvent { action, subject, result } in events {
            let arrow = if result.is_empty() { "" } else { " → " };
            text += format!("\n    {action} {subject}").trim_end();
            text += &format!("{arrow}{result}");
        }
        if *omitted > 0 {
            text += &format!("\n    ({omitted} more, from the middle, are left out)");
        }
        text.push('\n');
    }
    text + "\n"
}
