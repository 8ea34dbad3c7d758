//! When published problems were last checked against their sources, and how often that is done.
//!
//! This is kept on the control ref, since a check that finds nothing is not worth a commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use time::serde::rfc3339;
use time::{Duration, OffsetDateTime};

use super::files::Files;
use super::problem::{self, SOURCES};
use super::watch_days::WatchDays;

/// A check that failed, or that could not read a source, is made again after this time.
pub const SECOND_LOOK: Duration = Duration::days(2);
const LONG_UNREADABLE: Duration = Duration::days(14);
/// These limits keep a lab with many reports from spending its wakes on them, or flooding its owner.
const ROUTINE_CHECKS_AN_HOUR: usize = 5;
const ROUTINE_COMMITS_A_DAY: usize = 3;

/// The last check of one problem. Publishing it counts as one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    #[serde(with = "rfc3339")]
    pub at: OffsetDateTime,
    /// Hashes of its `sources/` and of its whole folder. While the second holds, the folder need not be opened.
    sources: String,
    folder: String,
    /// What its brief says, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub days: Option<WatchDays>,
    /// Whether it rests only on its own `sources/`, so that it can go stale only by a push.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_self_contained: bool,
    /// The sources that could not be read, each with the time at which that began.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub missed: Missed,
    /// Why the check could not be made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Unix times, by link.
pub type Missed = BTreeMap<String, i64>;

/// Why a check is due, the most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WatchReason {
    Asked,
    SourcesChanged,
    /// It has never been checked, and its folder has changed since it was published.
    FirstAfterEdit,
    Routine,
    /// It was published by a release that watched nothing.
    First,
}

impl WatchReason {
    /// Whether it counts toward the limits.
    pub fn is_routine(self) -> bool {
        self > Self::SourcesChanged
    }
}

/// Short, since every write of the control ref carries one for each published problem.
fn short_id(files: &dyn Files, path: &str) -> String {
    format!("{:.12}", crate::text::sha256(files.id(path).unwrap_or_default().as_bytes()))
}

fn days_in_brief(files: &dyn Files, slug: &str) -> Option<WatchDays> {
    // It is the check that reports a mistake in the brief, so then one is due soon.
    problem::brief(files, slug)
        .and_then(|brief| brief.settings)
        .map_or(Some(WatchDays(1)), |settings| settings.watch)
}

impl Watch {
    pub fn new(files: &dyn Files, slug: &str, at: OffsetDateTime) -> Self {
        Self {
            at,
            sources: short_id(files, &problem::path(slug, SOURCES)),
            folder: short_id(files, &problem::folder(slug)),
            days: days_in_brief(files, slug),
            is_self_contained: false,
            missed: Missed::new(),
            error: None,
        }
    }

    /// Why its report is not being checked in full: the check failed, or a source has stayed unreadable.
    pub fn trouble(&self) -> Option<String> {
        let is_old = |since: i64| self.at.unix_timestamp() - since >= LONG_UNREADABLE.whole_seconds();
        let unread = self.missed.iter().find(|(_, since)| is_old(**since));
        self.error.clone().or(unread.map(|(link, _)| format!("{link} has not been readable for weeks")))
    }

    /// Follows a commit to the problem's folder, unless its sources are no longer those that were checked.
    pub fn follow(&mut self, files: &dyn Files, slug: &str) {
        let now = Self::new(files, slug, self.at);
        if now.sources == self.sources {
            (self.folder, self.days) = (now.folder, now.days);
        }
    }

    /// `usual` is the config's interval.
    pub fn due(
        &self,
        files: &dyn Files,
        slug: &str,
        usual: WatchDays,
        now: OffsetDateTime,
    ) -> Option<WatchReason> {
        let is_edited = short_id(files, &problem::folder(slug)) != self.folder;
        let current = if is_edited { &Self::new(files, slug, self.at) } else { self };
        let days = current.days.unwrap_or(usual);
        if days == WatchDays::OFF {
            return None;
        } else if current.sources != self.sources {
            return Some(WatchReason::SourcesChanged);
        }
        let has_new_miss =
            self.missed.values().any(|since| self.at.unix_timestamp() - since < SECOND_LOOK.whole_seconds());
        let mut wait = Duration::days(days.0.into());
        if has_new_miss || self.error.is_some() {
            wait = wait.min(SECOND_LOOK);
        } else if self.is_self_contained {
            return None;
        }
        // A clock that was once far ahead must not put checks off until then.
        ((now - self.at).abs() >= wait).then_some(WatchReason::Routine)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watches {
    pub problems: BTreeMap<String, Watch>,
    /// The Unix times of the last routine checks, and of the last commits that came of one.
    checks: Vec<i64>,
    commits: Vec<i64>,
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_room_for_routine(&self, now: OffsetDateTime) -> bool {
        let is_today = |time: &&i64| {
            OffsetDateTime::from_unix_timestamp(**time).map(OffsetDateTime::date) == Ok(now.date())
        };
        // A little under an hour, since hourly wakes are not punctual.
        let is_recent = |time: &&i64| (now.unix_timestamp() - **time).abs() < 45 * 60;
        self.checks.iter().filter(is_recent).count() < ROUTINE_CHECKS_AN_HOUR
            && self.commits.iter().filter(is_today).count() < ROUTINE_COMMITS_A_DAY
    }

    pub fn note(&mut self, slug: &str, watch: Watch, reason: WatchReason, has_committed: bool) {
        if reason.is_routine() {
            self.checks.insert(0, watch.at.unix_timestamp());
            self.checks.truncate(ROUTINE_CHECKS_AN_HOUR);
            if has_committed {
                self.commits.insert(0, watch.at.unix_timestamp());
                self.commits.truncate(ROUTINE_COMMITS_A_DAY);
            }
        }
        self.problems.insert(slug.to_owned(), watch);
    }

    /// Takes over the later check of each problem.
    pub fn merge(&mut self, other: Self) {
        for (slug, watch) in other.problems {
            if self.problems.get(&slug).is_none_or(|own| own.at <= watch.at) {
                self.problems.insert(slug, watch);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use time::macros::datetime;

    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    #[test]
    fn a_check_is_due_after_its_interval_or_a_change_to_the_sources_and_the_brief_overrules_the_config() {
        let start = datetime!(2026-03-01 12:00 UTC);
        let files =
            MemoryFiles::default().with("problems/a/problem.md", "A").with("problems/a/sources/a", "1");
        let watch = Watch::new(&files, "a", start);
        let due =
            |files: &MemoryFiles, usual, days| watch.due(files, "a", usual, start + Duration::days(days));
        let changed = files.clone().with("problems/a/sources/a", "2");
        let brief = |value: &str| {
            files.clone().with("problems/a/problem.md", &format!("---\nwatch: {value}\n---\nA"))
        };
        assert_eq!(due(&files, WatchDays::DEFAULT, 29), None);
        assert_eq!(due(&files, WatchDays::DEFAULT, 30), Some(WatchReason::Routine));
        assert_eq!(due(&changed, WatchDays::DEFAULT, 0), Some(WatchReason::SourcesChanged));
        assert_eq!(due(&changed, WatchDays::OFF, 99), None);
        assert_eq!(due(&brief("off"), WatchDays::DEFAULT, 99), None);
        assert_eq!(due(&brief("7d"), WatchDays::OFF, 6), None);
        assert_eq!(due(&brief("7d"), WatchDays::OFF, 7), Some(WatchReason::Routine));
    }
}
