//! `unstuck log`

use anyhow::Result;
use serde_json::{Value, json};
use time::format_description::well_known::{Iso8601, Rfc3339};
use time::{Date, OffsetDateTime};

use super::Session;
use super::screen::columns;
use crate::error::Error;
use crate::git::Commit;
use crate::lab::money::Usd;
use crate::lab::problem;
use crate::lab::record::{Tag, split_tag};

#[derive(clap::Args)]
pub struct Args {
    /// Only commits with this tag, such as pass or blocked
    #[arg(long, value_name = "T")]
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

fn since(text: &str, now: OffsetDateTime) -> Result<OffsetDateTime, Error> {
    let ago = || now.checked_sub(humantime::parse_duration(text).ok()?.try_into().ok()?);
    let day = || Some(Date::parse(text, &Iso8601::DATE).ok()?.midnight().assume_utc());
    (OffsetDateTime::parse(text, &Rfc3339).ok().or_else(day).or_else(ago)).ok_or_else(|| {
        Error::usage(
            format!("`--since {text}` is not a date or a length of time"),
            "write it like 2026-01-31 or 7d",
        )
    })
}

/// A commit's tag. In a lab that was run by hand, people's commits have tags too.
fn tag(commit: &Commit) -> Option<&str> {
    split_tag(commit.message.lines().next()?).map(|(tag, _)| tag)
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let since = args.since.map(|text| since(&text, session.env.now()?)).transpose()?;
    let known = |slug: String| {
        let view = lab.view()?;
        if view.tally.problems.contains_key(&slug) { Ok(slug) } else { view.slug(&slug) }
    };
    let slug = args.problem.map(known).transpose()?;
    let (mut rows, mut commits, mut total) = (Vec::new(), Vec::new(), Usd::ZERO);
    for commit in lab.repo.log(lab.head()?)? {
        let commit = commit?;
        let concerns = |slug: &String| match commit.record() {
            Some(record) => record.problem.as_ref() == Some(slug),
            None => lab.repo.touches(commit.id, &problem::folder(slug)).unwrap_or(false),
        };
        if Some(commits.len()) == args.max_count {
            break;
        } else if since.is_some_and(|since| commit.time < since)
            || args.tag.is_some_and(|wanted| tag(&commit) != Some(&wanted.to_string()))
            || !slug.as_ref().is_none_or(concerns)
        {
            continue;
        }
        let (record, subject) = (commit.record(), commit.message.lines().next().unwrap_or_default());
        let cost = record.as_ref().map(|record| record.spend.cost_usd);
        total += cost.unwrap_or_default();
        let when = format!("{} {:02}:{:02}", commit.time.date(), commit.time.hour(), commit.time.minute());
        rows.push(vec![
            format!("{:.7}", commit.id.to_string()),
            when,
            cost.map_or("by hand".into(), |cost| cost.to_string()),
            subject.to_owned(),
        ]);
        let why = record.as_ref().filter(|_| args.max_count.is_some()).map(|record| record.why.clone());
        rows.extend(why.map(|why| vec![String::new(), String::new(), String::new(), why]));

        let mut json = record
            .map_or(json!({ "wake": null, "tag": tag(&commit), "cost_usd": 0.0 }), |record| json!(record));
        json["commit"] = commit.id.to_string().into();
        json["time"] = commit.time.format(&Rfc3339).map_or(Value::Null, Value::from);
        json["author"] = commit.author.as_str().into();
        json["subject"] = subject.into();
        commits.push(json);
    }
    let text = format!("{}{}, {total}", columns(&rows), crate::text::count(commits.len(), "commit"));
    session.screen.result(&text, &json!({ "commits": commits, "cost_usd": total }));
    Ok(())
}
