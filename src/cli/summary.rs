//! The step summary of a GitHub Actions job.

use std::fs::File;
use std::io::Write;

use super::run::Series;
use crate::lab::record::sanitize_commit_text;
use crate::progress;
use crate::text::markdown::escape;
use crate::wake::Lab;

pub fn write(series: &Series, lab: &Lab) {
    let Some(path) = lab.env.get("GITHUB_STEP_SUMMARY") else { return };
    let plain = |text: &str| escape(&sanitize_commit_text(&lab.env.scrub(text)).replace('<', "‹"));
    let mut parts = Vec::new();
    for woken in &series.wakes {
        parts.extend(match &woken.landed {
            Some(landed) => {
                let (record, spend) = (&landed.record, &landed.record.spend);
                Some(format!(
                    "### [{}] {}{}\n\n{}\n\n{} for {} tokens in and {} out, in commit {}",
                    record.tag,
                    record.problem.as_ref().map(|slug| plain(slug) + ": ").unwrap_or_default(),
                    plain(&record.summary),
                    plain(&record.why),
                    spend.cost_usd,
                    spend.tokens_in,
                    spend.tokens_out,
                    landed.commit
                ))
            }
            None => series.fault.is_none().then(|| format!("### idle\n\n{}", plain(&woken.pick.reason))),
        });
    }
    parts.extend(
        series
            .fault
            .iter()
            .map(|fault| format!("### Stopped\n\n{}\n\nNext: {}", plain(&fault.message), plain(&fault.hint))),
    );
    if let Ok((view, now)) = lab.view().and_then(|view| Ok((view, lab.env.now()?))) {
        let (today, budget) = (view.tally.spent_on(now.date()), view.config.budget.day_usd);
        parts.push(format!("Spent today: {today} of {budget}. In all: {}.", view.tally.total_usd));
    }
    let file = File::options().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| writeln!(file, "{}\n", parts.join("\n\n"))) {
        progress::warn(format!("the step summary cannot be written to {path}: {error}"));
    }
}
