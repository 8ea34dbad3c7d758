//! The lab's history, with costs.

use anyhow::Result;
use serde::Serialize;
use time::format_description::well_known::{Iso8601, Rfc3339};
use time::serde::rfc3339;
use time::{Date, OffsetDateTime};

use super::request::Command;
use super::session::Session;
use crate::error::{Error, suggest};
use crate::git::Commit;
use crate::lab::money::Usd;
use crate::lab::record::{Record, split_tag};
use crate::lab::tag::Tag;
use crate::lab::{fields, problem};
use crate::modes::lab_phases::{all_tags, tag_named};
use crate::wake::Lab;

pub struct ShowLog {
    pub tag: Option<Tag>,
    pub problem: Option<String>,
    /// A date, a time, or a length of time such as `7d`.
    pub since: Option<String>,
    pub max_count: Option<usize>,
}

#[derive(Serialize)]
pub struct Log {
    pub commits: Vec<LogEntry>,
    pub cost_usd: Usd,
}

#[derive(Serialize)]
pub struct LogEntry {
    #[serde(flatten)]
    pub origin: Origin,
    pub commit: String,
    #[serde(with = "rfc3339")]
    pub time: OffsetDateTime,
    pub author: String,
    pub subject: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Origin {
    Wake(Record),
    /// `wake` is null and the cost is zero. They are here so that every entry has these keys.
    Person {
        wake: (),
        tag: Option<String>,
        cost_usd: Usd,
    },
}

/// The error is the next step: the nearest tag, or all of them.
pub fn parse_tag(word: &str) -> Result<Tag, String> {
    let word = fields::key(word);
    tag_named(&word).ok_or_else(|| suggest(&word, &all_tags().iter().map(|tag| tag.name).collect::<Vec<_>>()))
}

impl Command for ShowLog {
    type Output = Log;

    async fn run(self, session: &Session<'_>) -> Result<Log> {
        let lab = session.lab()?;
        let since = self.since.map(|text| parse_since(&text, lab.env.now()?)).transpose()?;
        let slug = self.problem.map(|given| resolve_past_slug(&lab, given)).transpose()?;
        let mut log = Log { commits: Vec::new(), cost_usd: Usd::ZERO };
        for commit in lab.repo.log(lab.head()?)? {
            let commit = commit?;
            if Some(log.commits.len()) == self.max_count {
                break;
            }
            let subject = commit.message.lines().next().unwrap_or_default();
            // In a lab that was run by hand, people's commits have tags too.
            let tag = split_tag(subject).map(|(tag, _)| tag);
            let is_wanted = since.is_none_or(|since| commit.time >= since)
                && self.tag.is_none_or(|wanted| tag == Some(wanted.name))
                && slug.as_ref().is_none_or(|slug| concerns(&lab, &commit, slug));
            if !is_wanted {
                continue;
            }
            let origin = match commit.record() {
                Some(record) => {
                    log.cost_usd += record.spend.cost_usd;
                    Origin::Wake(record)
                }
                None => Origin::Person { wake: (), tag: tag.map(str::to_owned), cost_usd: Usd::ZERO },
            };
            let subject = subject.to_owned();
            log.commits.push(LogEntry {
                origin,
                commit: commit.id.to_string(),
                time: commit.time,
                author: commit.author,
                subject,
            });
        }
        Ok(log)
    }
}

/// A problem that has been deleted is still in the log.
fn resolve_past_slug(lab: &Lab, given: String) -> Result<String> {
    let snapshot = lab.snapshot()?;
    if snapshot.tally.problems.contains_key(&given) { Ok(given) } else { snapshot.resolve_slug(&given) }
}

fn concerns(lab: &Lab, commit: &Commit, slug: &str) -> bool {
    match commit.record() {
        Some(record) => record.problem.as_deref() == Some(slug),
        None => lab.repo.touches(commit.id, &problem::folder(slug)).unwrap_or(false),
    }
}

fn parse_since(text: &str, now: OffsetDateTime) -> Result<OffsetDateTime, Error> {
    let ago = || now.checked_sub(humantime::parse_duration(text).ok()?.try_into().ok()?);
    let day = || Some(Date::parse(text, &Iso8601::DATE).ok()?.midnight().assume_utc());
    (OffsetDateTime::parse(text, &Rfc3339).ok().or_else(day).or_else(ago)).ok_or_else(|| {
        Error::usage(
            format!("`--since {text}` is not a date or a length of time"),
            "write it like 2026-01-31 or 7d",
        )
    })
}
