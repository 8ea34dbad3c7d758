//! The lab as a static site. Every value goes through the templates' escaping, or through `prose`.

mod chart;
mod claims;
mod problem;
mod prose;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};
use time::OffsetDateTime;

use crate::lab::money::Usd;
use crate::lab::problem::{Problem, path};
use crate::lab::readme::link_target;
use crate::lab::record::{Tag, split_tag};
use crate::text;
use crate::wake::table;
use crate::wake::{Need, Options, Sight};

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../templates/site/", $name))
    };
}

/// The newest steps that a problem's page lists.
const TIMELINE: usize = 200;

pub struct Site {
    templates: Environment<'static>,
    shared: Value,
    /// The owner's reasons, by the artifact's path.
    winces: BTreeMap<String, String>,
    /// By path.
    pub files: BTreeMap<String, String>,
}

impl Site {
    fn new(shared: Value) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        templates.add_filter("usd", |dollars: f64| Usd::try_from(dollars).unwrap_or_default().to_string());
        let sources = [
            ("base", asset!("base.html")),
            ("front", asset!("front.html")),
            ("problem", asset!("problem.html")),
            ("document", asset!("document.html")),
            ("parts", asset!("parts.html")),
        ];
        sources.into_iter().try_for_each(|(name, source)| templates.add_template(name, source))?;
        let files = [("site.css", asset!("site.css")), ("site.js", asset!("site.js"))]
            .map(|(name, text)| (name.to_owned(), text.to_owned()));
        Ok(Self { templates, shared, winces: BTreeMap::new(), files: files.into() })
    }

    fn page(&mut self, path: &str, template: &str, mut vars: Value) -> Result<()> {
        (vars["lab"], vars["root"]) = (self.shared.clone(), "../".repeat(path.matches('/').count()).into());
        let html = self
            .templates
            .get_template(template)?
            .render(Serde(&vars))
            .with_context(|| format!("cannot make the page {path}"))?;
        self.files.insert(path.to_owned(), text::printable(&html));
        Ok(())
    }
}

/// The log, read once: each problem's steps, and each day's spend and verdicts.
#[derive(Default)]
struct History {
    steps: BTreeMap<String, Vec<Value>>,
    spend: Vec<(time::Date, [f64; 2])>,
    verdicts: Vec<(time::Date, [f64; 2])>,
}

impl History {
    fn read(sight: &Sight) -> Result<Self> {
        let mut history = Self::default();
        for commit in sight.view.lab.repo.log(sight.view.head)? {
            let commit = commit?;
            let (record, subject) = (commit.record(), commit.message.lines().next().unwrap_or_default());
            let Some((tag, rest)) = split_tag(subject) else { continue };
            let is_fail = tag == Tag::Fail.to_string()
                || record.as_ref().is_some_and(|record| record.cause.as_deref() == Some("failed"));
            history
                .verdicts
                .push((commit.time.date(), [tag == Tag::Pass.to_string(), is_fail].map(f64::from)));
            history.spend.extend(
                record.iter().map(|record| (commit.time.date(), [record.spend.cost_usd.into(), 0.0])),
            );
            // In a lab that was run by hand, only the subject says which problem it was.
            let (slug, summary) = rest.split_once(": ").unwrap_or(("", rest));
            let steps = history
                .steps
                .entry(record.as_ref().and_then(|record| record.problem.clone()).unwrap_or(slug.to_owned()))
                .or_default();
            if steps.len() < TIMELINE {
                let (why, cost) = record.map(|record| (record.why, record.spend.cost_usd)).unzip();
                steps.push(json!({ "time": text::minute(commit.time), "tag": tag, "summary": summary, "why": why, "cost": cost }));
            }
        }
        Ok(history)
    }
}

pub fn build(sight: &Sight, now: OffsetDateTime) -> Result<Site> {
    let (view, standings) = (&sight.view, sight.view.standings());
    let name = view.lab.repo.root().file_name().unwrap_or_default().to_string_lossy();
    let mut site = Site::new(
        json!({ "name": name, "made": text::minute(now), "commit": format!("{:.7}", view.head.to_string()) }),
    )?;
    site.winces = view.audits().winces();
    let (mut history, pick) = (History::read(sight)?, sight.ask(&Options::default(), table::pick)?);
    let needs = sight.needs(&pick, &standings, now);
    let need = |need: &Need| {
        let own = need
            .problem
            .as_ref()
            .zip(need.file.as_ref())
            .and_then(|(slug, file)| problem::page_of(file.strip_prefix(&path(slug, ""))?));
        let page = need.problem.as_ref().filter(|slug| standings.iter().any(|(known, _)| known == *slug));
        let page = page.map(|slug| link_target(&path(slug, own.as_deref().unwrap_or("index.html"))));
        let critique = need.critique.as_ref().map(|critique| prose::render(critique, &[], 3, |_| None));
        json!({ "kind": need.kind, "what": need.what.replace('`', ""), "file": need.file, "page": page, "critique": critique })
    };
    let mut rows = Vec::new();
    for (slug, standing) in &standings {
        let (loaded, account) = (Problem::load(&view.files, slug).ok(), view.tally.account(slug));
        let pages = loaded
            .as_ref()
            .map(|problem| problem::Pages { site: &mut site, files: &view.files, problem }.build());
        let mut vars = pages.transpose()?.unwrap_or(json!({ "progress": "Its files cannot be read" }));
        vars["title"] = loaded.as_ref().map_or(slug, |problem| &problem.brief.title).as_str().into();
        (vars["mode"], vars["status"], vars["cost"]) =
            (json!(loaded.map(|problem| problem.brief.mode)), json!(standing.status()), json!(account.usd));
        vars["page"] = link_target(&path(slug, "index.html")).into();
        let row = ["title", "mode", "status", "cost", "page", "progress", "share"]
            .map(|key| (key, vars[key].clone()));
        rows.push((
            standing.status().is_inactive(),
            std::cmp::Reverse(account.last_wake),
            Value::from_iter(row),
        ));
        vars["needs"] = needs
            .iter()
            .filter(|need| need.problem.as_ref() == Some(slug) && need.kind != "result")
            .map(need)
            .collect();
        vars["steps"] = history.steps.remove(slug).unwrap_or_default().into();
        site.page(&path(slug, "index.html"), "problem", vars)?;
    }
    rows.sort_by_key(|(is_at_rest, recency, _)| (*is_at_rest, *recency));
    let vars = json!({
        "needs": needs.iter().map(need).collect::<Vec<_>>(),
        "problems": rows.into_iter().map(|(.., row)| row).collect::<Vec<_>>(),
        "today": view.tally.spent_on(now.date()),
        "budget": view.config.budget.day_usd,
        "total": view.tally.total_usd,
        "spend": chart::chart(&history.spend, now.date()),
        "verdicts": chart::chart(&history.verdicts, now.date()),
        "is_shallow": view.lab.repo.is_shallow(),
    });
    site.page("index.html", "front", vars)?;
    Ok(site)
}
