//! `unstuck status`

use std::mem::ManuallyDrop;

use anyhow::Result;
use serde_json::json;
use time::format_description::well_known::Rfc3339;

use super::screen::columns;
use super::{Session, next};
use crate::lab::brief::Mode;
use crate::lab::money::Usd;
use crate::lab::problem;
use crate::wake::table::{self, Held, Standing};
use crate::wake::{Need, Options};

/// More reports than this that wait to be read are only counted.
const RESULTS_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Do not fetch first
    #[arg(long)]
    offline: bool,
}

fn opening(needs: &[Need]) -> String {
    let item = |need: &Need| {
        let critique =
            need.critique.iter().flat_map(|critique| critique.lines()).filter(|line| !line.trim().is_empty());
        let critique: String =
            critique.take(12).map(|line| format!("    {}\n", crate::text::clip(line, 400))).collect();
        let verb = if ["result", "question"].contains(&need.kind) { "See" } else { "Edit" };
        format!(
            "- {}\n{critique}{}",
            need.what,
            need.file.as_ref().map(|file| format!("  {verb}: {file}\n")).unwrap_or_default()
        )
    };
    let (results, rest): (Vec<&Need>, Vec<&Need>) = needs.iter().partition(|need| need.kind == "result");
    let more = results
        .len()
        .checked_sub(RESULTS_SHOWN + 1)
        .map(|more| format!("- And {} more from this week.\n", more + 1));
    let items: String =
        rest.into_iter().chain(results.into_iter().take(RESULTS_SHOWN)).map(item).chain(more).collect();
    if items.is_empty() { "Nothing needs you.\n\n".into() } else { format!("Needs you:\n{items}\n") }
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    // Every problem is read here, and to free those caches would only delay the exit.
    let lab = ManuallyDrop::new(session.fetched(args.offline)?);
    let (sight, now) = (lab.sight()?, session.env.now()?);
    let (view, standings) = (&sight.view, sight.view.standings());
    let mut rows =
        vec![["PROBLEM", "MODE", "STATUS", "MILESTONE", "FAILS", "SPENT"].map(String::from).to_vec()];
    let mut problems = Vec::new();
    for (slug, standing) in &standings {
        let state = match standing {
            Standing::Ready(step) => step.problem.state.clone(),
            _ => problem::state(&view.files, slug).unwrap_or_default(),
        };
        let (brief, status, cost) =
            (problem::brief(&view.files, slug).ok(), standing.status(), view.tally.account(slug).usd);
        let mode = brief.as_ref().map_or(Mode::Research, |brief| brief.mode);
        let milestone = match (state.milestone, mode) {
            (0, _) => "-".into(),
            (round, Mode::Hunt) => format!("round {round}"),
            (milestone, _) => format!("M{milestone}"),
        };
        rows.push(vec![
            slug.clone(),
            mode.to_string(),
            status.to_string(),
            milestone,
            state.attempt.to_string(),
            cost.to_string(),
        ]);
        problems.push(json!({
            "slug": slug,
            "title": brief.map(|brief| brief.title),
            "mode": mode,
            "status": status,
            "milestone": state.milestone,
            "attempt": state.attempt,
            "cost_usd": cost,
            "blocked": standing.block(),
        }));
    }
    let table = if problems.is_empty() {
        "No problems yet. Add one with `unstuck add \"your question\"`.\n".into()
    } else {
        columns(&rows)
    };
    let (today, total, budget) =
        (view.tally.spent_on(now.date()), view.tally.total_usd, view.config.budget.day_usd);
    let (pick, claims) = (sight.ask(&Options::default(), table::pick)?, sight.claims()?);
    let ((next, next_json), needs) = (next::describe(&pick), sight.needs(&pick, &standings, now));
    let reserved = claims.iter().fold(Usd::ZERO, |sum, held| sum + held.owed().cost_usd);
    let held = if reserved > Usd::ZERO { format!(", and {reserved} is reserved") } else { String::new() };
    let claim = |Held { claim, .. }: &Held| json!({ "problem": claim.problem(), "phase": claim.phase, "expires": claim.expires.format(&Rfc3339).ok() });
    let json = json!({
        "needs": needs,
        "problems": problems,
        "spend": { "today_usd": today, "total_usd": total, "reserved_usd": reserved, "day_budget_usd": budget },
        "next": next_json,
        "overdue": sight.is_overdue(&pick, now),
        "last_wake": sight.control.pulse.and_then(|pulse| pulse.format(&Rfc3339).ok()),
        "claims": claims.iter().map(claim).collect::<Vec<_>>(),
    });
    session.screen.result(
        &format!(
            "{}{table}\nSpent: {today} of {budget} today, {total} in all{held}\nNext:  {next}",
            opening(&needs)
        ),
        &json,
    );
    Ok(())
}
