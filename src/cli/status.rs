//! `unstuck status`

use anyhow::Result;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::screen::columns;
use super::{Session, next};
use crate::lab::brief::Mode;
use crate::lab::money::Usd;
use crate::lab::problem;
use crate::lab::record::Phase;
use crate::lab::state::Status;
use crate::text;
use crate::wake::table::{self, Held, Pick, Standing};
use crate::wake::{Options, Sight};

#[derive(clap::Args)]
pub struct Args {
    /// Do not fetch first
    #[arg(long)]
    offline: bool,
}

/// A problem's status as the table sees it, and why it is blocked if it is.
pub fn describe(standing: &Standing) -> (Status, Option<String>) {
    match standing {
        Standing::Resting(status) => (*status, None),
        Standing::Waiting => (Status::InProgress, None),
        Standing::Blocked(why) => (Status::Blocked, Some(why.clone())),
        Standing::Unreadable(flaw) => (Status::Blocked, Some(flaw.to_string())),
        Standing::Ready(step) => (step.problem.state.status, None),
    }
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.fetched(args.offline)?;
    let sight = lab.sight()?;
    let view = &sight.view;
    let mut rows =
        vec![["PROBLEM", "MODE", "STATUS", "MILESTONE", "FAILS", "SPENT"].map(String::from).to_vec()];
    let (mut problems, mut needs) = (Vec::new(), String::new());
    for slug in problem::slugs(&view.files) {
        let standing = view.standing(&slug);
        let (status, why) = describe(&standing);
        let state = match standing {
            Standing::Ready(step) => step.problem.state,
            _ => problem::state(&view.files, &slug).unwrap_or_default(),
        };
        let brief = problem::brief(&view.files, &slug).ok();
        let mode = brief.as_ref().map_or(Mode::Research, |brief| brief.mode);
        let cost = view.tally.account(&slug).usd;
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
    let pick = sight.ask(&Options::default(), table::pick)?;
    let (next, next_json) = next::describe(&pick);
    let table = if problems.is_empty() {
        "No problems yet. Add one with `unstuck add \"your question\"`.\n".into()
    } else {
        columns(&rows)
    };
    let reserved = sight.claims()?.iter().fold(Usd::ZERO, |sum, held| sum + held.owed().cost_usd);
    let held = if reserved > Usd::ZERO { format!(", and {reserved} is reserved") } else { String::new() };
    let (alarms, mut json) = health(&sight, &pick, session.env.now()?)?;
    json["problems"] = problems.into();
    json["spend"] =
        json!({ "today_usd": today, "total_usd": total, "reserved_usd": reserved, "day_budget_usd": budget });
    json["next"] = next_json;
    session.screen.result(
        &format!(
            "{alarms}{needs}{table}\nSpent: {today} of {budget} today, {total} in all{held}\nNext:  {next}"
        ),
        &json,
    );
    Ok(())
}

/// What is wrong with the loop itself, in words and as JSON.
fn health(sight: &Sight, pick: &Pick, now: OffsetDateTime) -> Result<(String, Value)> {
    let (view, mut alarms) = (&sight.view, Vec::new());
    let last = view.last_wake(&sight.control);
    // A lab with no remote and nothing to do is waiting for nobody.
    let is_overdue = (now - last).whole_hours() >= view.config.notify.overdue_hours.get().into()
        && (sight.is_shared || pick.phase != Phase::Idle);
    if is_overdue {
        alarms.push(format!(
            "A wake is overdue: none has come since {}. Check the schedule; GitHub turns it off after 60 quiet days.",
            text::minute(last)
        ));
    }
    let mut faults = Vec::new();
    for (slug, stop) in view.tally.faults(&view.files) {
        alarms.push(format!("{} is held up ({}): {}", slug.unwrap_or("The scout"), stop.cause, stop.why));
        faults.push(json!({ "problem": slug, "cause": stop.cause, "why": stop.why }));
    }
    let unsent = sight.control.outbox.entries.iter().filter(|entry| entry.is_unsent()).count();
    if unsent > 0 {
        alarms
            .push(format!("Not sent yet: {}. The last wake's log says why.", text::count(unsent, "notice")));
    }
    let claim = |Held { claim, .. }: &Held| json!({ "problem": claim.problem(), "phase": claim.phase, "expires": claim.expires.format(&Rfc3339).ok() });
    let json = json!({
        "overdue": is_overdue,
        "last_wake": sight.control.pulse.and_then(|pulse| pulse.format(&Rfc3339).ok()),
        "faults": faults,
        "unsent_notices": unsent,
        "claims": sight.claims()?.iter().map(claim).collect::<Vec<_>>(),
    });
    Ok((alarms.iter().map(|alarm| format!("{alarm}\n\n")).collect(), json))
}
