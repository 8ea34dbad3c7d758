//! The end of a batch of wakes: the step summary of a GitHub Actions job, and the exit code.

use std::fs::File;
use std::io::Write;

use anyhow::Result;

use super::terminal::Terminal;
use crate::lab::record::{Spend, sanitize_commit_text};
use crate::ops::WakeBatch;
use crate::ops::status::{ShowSpending, Spending};
use crate::text::markdown::escape;

/// Writes the summary if the job asks for one, and fails if the batch did.
pub async fn finish(batch: WakeBatch, terminal: &Terminal) -> Result<()> {
    // `run --replies-only` has no wake to tell of.
    let has_news = !batch.wakes.is_empty() || batch.error.is_some();
    if let Some(path) = terminal.env.get("GITHUB_STEP_SUMMARY").filter(|_| has_news) {
        let summary = render(&batch, terminal).await;
        let file = File::options().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| writeln!(file, "{summary}\n")) {
            tracing::warn!("the step summary cannot be written to {path}: {error}");
        }
    }
    batch.error.map_or(Ok(()), |error| Err(error.into()))
}

async fn render(batch: &WakeBatch, terminal: &Terminal) -> String {
    let plain = |text: &str| escape(&sanitize_commit_text(&terminal.env.scrub(text)).replace('<', "‹"));
    let mut parts = Vec::new();
    for wake in &batch.wakes {
        if let (Some(commit), Some(record)) = (&wake.commit, &wake.record) {
            let problem = record.problem.as_ref().map(|slug| plain(slug) + ": ").unwrap_or_default();
            let Spend { cost_usd, tokens_in, tokens_out, .. } = &record.spend;
            parts.push(format!("### [{}] {problem}{}", record.tag, plain(&record.summary)));
            parts.push(plain(&record.why));
            parts.push(format!(
                "{cost_usd} for {tokens_in} tokens in and {tokens_out} out, in commit {commit}"
            ));
        } else if batch.error.is_none() {
            parts.push(format!("### idle\n\n{}", plain(&wake.reason)));
        }
    }
    if let Some(error) = &batch.error {
        parts.push(format!("### Stopped\n\n{}\n\nNext: {}", plain(&error.message), plain(&error.hint)));
    }
    // If the lab cannot be read, the error above says why.
    if let Ok(Spending { today_usd, day_budget_usd, total_usd, .. }) =
        terminal.call_in(&batch.lab, ShowSpending).await
    {
        parts.push(format!("Spent today: {today_usd} of {day_budget_usd}. In all: {total_usd}."));
    }
    parts.join("\n\n")
}
