//! Putting the site together: the front page, and a page for each problem.

use std::cmp::Reverse;

use anyhow::Result;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::{Date, Duration};

use super::history::History;
use super::problem::ProblemPages;
use super::targets::{Targets, page_of};
use super::templates::Site;
use super::{chart, prose};
use crate::lab::problem::path;
use crate::lab::readme::link_target;
use crate::lab::trail;
use crate::text;
use crate::text::re;
use crate::wake::{ActionItem, ActionKind, LabOverview, ProblemOverview, WakeOptions};

const FEWEST_RESULTS: usize = 5;
const MOST_RESULTS: usize = 40;

pub fn build(overview: &LabOverview, now: OffsetDateTime) -> Result<Site> {
    let snapshot = &overview.snapshot;
    let name = snapshot.lab.repo.root().file_name().unwrap_or_default().to_string_lossy();
    let commit = format!("{:.7}", snapshot.head.to_string());
    let mut site = Site::new(json!({ "name": name, "made": text::minute(now), "commit": commit }))?;
    let (mut history, winces) = (History::read(snapshot)?, snapshot.audits().winces());
    let problems = overview.problems();
    let items = overview.action_items(&overview.decide(&WakeOptions::default())?, &problems, now);

    let mut rows = Vec::new();
    for ProblemOverview { slug, readiness, loaded, .. } in &problems {
        let mut vars = match loaded {
            Some((problem, mode)) => ProblemPages {
                site: &mut site,
                targets: Targets::new(snapshot, problem, Some(*mode)),
                mode: *mode,
                winces: &winces,
            }
            .write()?,
            None => json!({ "progress": "Its files cannot be read", "title": slug, "mode": null }),
        };
        let (account, status) = (snapshot.tally.account(slug), readiness.status());
        vars["status"] = json!(status);
        vars["cost"] = json!(account.usd);
        vars["page"] = link_target(&path(slug, "index.html")).into();
        let row = ["title", "mode", "status", "cost", "page", "progress", "share"]
            .map(|key| (key, vars[key].clone()));
        rows.push((status.is_inactive(), Reverse(account.last_wake), Value::from_iter(row)));

        let own = items.iter().filter(|item| {
            item.problem.as_ref() == Some(slug)
                && ![ActionKind::Result, ActionKind::Stale].contains(&item.kind)
        });
        vars["needs"] = own.map(|item| describe(item, &problems)).collect();
        vars["steps"] = history.steps.remove(slug).unwrap_or_default().into();
        let trails = trail::read(&snapshot.files, &snapshot.tally.names_of(slug));
        let trails = trails.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
        vars["traced"] = trails.iter().map(|trail| trail.wake.as_str()).collect();
        if !trails.is_empty() {
            let vars = json!({ "title": "How it was made", "problem": vars["title"], "trails": trails });
            site.page(&path(slug, "trail.html"), "trail", vars)?;
        }
        site.page(&path(slug, "index.html"), "problem", vars)?;
    }
    rows.sort_by_key(|(is_inactive, recency, _)| (*is_inactive, *recency));
    let vars = json!({
        "needs": items.iter().map(|item| describe(item, &problems)).collect::<Vec<_>>(),
        "problems": rows.into_iter().map(|(.., row)| row).collect::<Vec<_>>(),
        "week": history.spend.iter().filter(|(date, _)| now.date() - *date < Duration::WEEK).map(|(_, [usd, _])| usd).sum::<f64>(),
        "results": results(&history, &problems, now.date()),
        "today": snapshot.tally.spent_on(now.date()),
        "budget": snapshot.config.budget.day_usd,
        "total": snapshot.tally.total_usd,
        "spend": chart::chart(&history.spend, now.date()),
        "verdicts": chart::chart(&history.verdicts, now.date()),
        "is_shallow": snapshot.lab.repo.is_shallow(),
    });
    site.page("index.html", "front", vars)?;
    snapshot.lab.repo.check_intact()?;
    Ok(site)
}

/// All results of the last two weeks, and at least the last few however old they are.
fn results(history: &History, problems: &[ProblemOverview], today: Date) -> Vec<Value> {
    let mut shown: Vec<Value> = Vec::new();
    for (date, record, file) in &history.results {
        if shown.len() >= MOST_RESULTS
            || (shown.len() >= FEWEST_RESULTS && today - *date > 2 * Duration::WEEK)
        {
            break;
        }
        let Some(problem) = problems.iter().find(|problem| record.problem.as_ref() == Some(&problem.slug))
        else {
            continue;
        };
        let finding = re!(r" See problems/\S+$").replace(record.why.trim_end(), "");
        let page = page_for(problem, Some(&path(&problem.slug, file)));
        let (title, date) = (title_of(problem), date.to_string());
        shown.push(json!({ "date": date, "tag": record.tag, "title": title, "page": page, "finding": text::clip(&finding, 600) }));
    }
    shown
}

fn title_of(problem: &ProblemOverview) -> &str {
    problem.loaded.as_ref().map_or(&problem.slug, |(loaded, _)| &loaded.brief.title)
}

/// The file's own page if it has one, and else the problem's.
fn page_for(problem: &ProblemOverview, file: Option<&str>) -> String {
    let name = file.and_then(|file| file.strip_prefix(&path(&problem.slug, "")));
    let own = name.zip(problem.loaded.as_ref()).and_then(|(name, (_, mode))| page_of(name, *mode));
    link_target(&path(&problem.slug, own.as_deref().unwrap_or("index.html")))
}

fn describe(item: &ActionItem, problems: &[ProblemOverview]) -> Value {
    let problem = problems.iter().find(|problem| item.problem.as_ref() == Some(&problem.slug));
    let page = problem.map(|problem| page_for(problem, item.to_judge.as_deref().or(item.file.as_deref())));
    let mut what = item.what.replace('`', "");
    // A problem is called by its title, as on its card. A command keeps the slug.
    if let Some(problem) = problem {
        for lead in ["", "The audit of "] {
            if let Some(rest) = what.strip_prefix(&format!("{lead}{} ", problem.slug)) {
                what = format!("{lead}“{}” {rest}", title_of(problem));
            }
        }
    }
    let critique =
        item.critique.as_ref().map(|critique| prose::render(critique, &[], 3, &|_| None, &|_| None));
    json!({ "kind": item.kind, "what": what, "file": item.file, "page": page, "critique": critique })
}
