//! Which published problem is to be checked against its sources. It opens none whose folder is unchanged.

use super::input::{SchedulerInput, Watching};
use crate::lab::state::Status;
use crate::lab::watch::WatchReason;
use crate::lab::watch_days::WatchDays;
use crate::modes::WatchJob;

impl SchedulerInput<'_> {
    /// The most pressing check among these problems, and of two alike the one that has waited longer.
    pub(super) fn due_watch<'s>(&self, slugs: impl Iterator<Item = &'s String>) -> Option<WatchJob> {
        let has_room = self.watches.has_room_for_routine(self.trigger.now);
        let published = slugs.filter(|slug| self.statuses[*slug] == Some(Status::Published));
        let due =
            published.filter_map(|slug| Some((self.why_due(slug)?, self.watches.problems.get(slug), slug)));
        let allowed = due.filter(|(reason, ..)| has_room || !reason.is_routine());
        let (reason, last, slug) =
            allowed.min_by_key(|(reason, last, _)| (*reason, last.map(|last| last.at)))?;
        let missed = last.map(|last| last.missed.clone()).unwrap_or_default();
        Some(WatchJob { slug: slug.clone(), reason, missed })
    }

    fn why_due(&self, slug: &str) -> Option<WatchReason> {
        match (self.watching, self.watches.problems.get(slug)) {
            (Watching::Done, _) => None,
            (Watching::Asked, _) => Some(WatchReason::Asked),
            (_, Some(last)) => last.due(self.files, slug, self.config.watch, self.trigger.now),
            // Only an edited brief can have turned the watch on for itself.
            (_, None) if self.tally.is_as_published(self.files, slug) == Some(false) => {
                Some(WatchReason::FirstAfterEdit)
            }
            (Watching::First, None) if self.config.watch != WatchDays::OFF => Some(WatchReason::First),
            (Watching::First | Watching::Last, None) => None,
        }
    }
}

pub(super) fn describe(reason: WatchReason) -> &'static str {
    match reason {
        WatchReason::Asked => "a check was asked for",
        WatchReason::SourcesChanged => "its sources have changed since it was checked",
        WatchReason::FirstAfterEdit => "its files have changed since it was published",
        WatchReason::Routine => "it is time to check it against its sources again",
        WatchReason::First => "it has not been checked since it was published",
    }
}
