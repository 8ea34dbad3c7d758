//! `unstuck status`

use anyhow::Result;
use serde_json::json;

use super::screen::columns;
use super::{Session, next};
use crate::lab::problem;
use crate::lab::state::Status;
use crate::wake::Options;
use crate::wake::table::{Standing, standing};

/// A problem's status as the table sees it, and why it is blocked if it is.
pub fn describe(standing: &Standing) -> (Status, Option<String>) {
    match standing {
        Standing::Resting(status) => (*status, None),
        Standing::Blocked(why) => (Status::Blocked, Some(why.clone())),
        Standing::Unreadable(flaw) => (Status::Blocked, Some(flaw.to_string())),
        Standing::Ready(step) => (step.problem.state.status, None),
    }
}

pub fn run(session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let view = lab.view()?;
    let mut rows =
        vec![["PROBLEM", "MODE", "STATUS", "MILESTONE", "FAILS", "SPENT"].map(String::from).to_vec()];
    let (mut problems, mut needs) = (Vec::new(), String::new());
    for slug in problem::slugs(&view.files) {
        let standing = standing(&view.files, &view.tally, &slug);
        let (status, why) = describe(&standing);
        let state = match standing {
            Standing::Ready(step) => step.problem.state,
            _ => problem::state(&view.files, &slug).unwrap_or_default(),
        };
        let brief = problem::brief(&view.files, &slug).ok();
        let mode = brief.as_ref().map_or(crate::lab::brief::Mode::Research, |brief| brief.mode);
        let cost = view.tally.account(&slug).usd;
        let milestone = if state.milestone == 0 { "-".into() } else { format!("M{}", state.milestone) };
        rows.push(vec![
            slug.clone(),
            mode.to_string(),
            status.to_string(),
            milestone,
            state.attempt.to_string(),
            cost.to_string(),
        ]);
        needs.extend(why.as_ref().map(|why| format!("{slug} is blocked: {why}\n\n")));
        problems.push(json!({
            "slug": slug,
            "title": brief.map(|brief| brief.title),
            "mode": mode,
            "status": status,
            "milestone": state.milestone,
            "attempt": state.attempt,
            "cost_usd": cost,
            "blocked": why,
        }));
    }
    let (today, total, budget) =
        (view.tally.spent_on(session.env.now()?.date()), view.tally.total_usd, view.config.budget.day_usd);
    let (next, next_json) = next::describe(&view.pick(&Options::default())?);
    let table = if problems.is_empty() {
        "No problems yet. Add one with `unstuck add \"your question\"`.\n".into()
    } else {
        columns(&rows)
    };
    let halt = view
        .tally
        .halt
        .as_ref()
        .map(|cause| format!("The last wake stopped ({cause}); `unstuck log -n 1` has more.\n\n"));
    session.screen.result(
        &format!("{}{needs}{table}\nSpent: {today} of {budget} today, {total} in all\nNext:  {next}", halt.unwrap_or_default()),
        &json!({ "problems": problems, "spend": { "today_usd": today, "total_usd": total, "day_budget_usd": budget }, "next": next_json }),
    );
    Ok(())
}
