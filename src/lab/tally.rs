//! `.unstuck/tally.json`: the running summary of the log, so that the table needs no history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use time::{Date, Duration, OffsetDateTime};

use super::files::{self, Files};
use super::money::Usd;
use super::problem::{self, Inputs};
use super::record::{PAUSE_PHASE, Record, SCOUT_PHASE, SETTLE_PHASE};
use super::request;
use super::state::Status;
use super::tag::Tag;
use crate::cause::Cause;
use crate::error::FileError;

pub const PATH: &str = ".unstuck/tally.json";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Wakes landed so far. It orders runs where clocks cannot be trusted to.
    pub wakes: u64,
    /// The id of the last one, by which a tally that has fallen behind the log is known.
    pub last_wake: String,
    pub total_usd: Usd,
    /// Spend by UTC day, for yesterday and later: a runner's clock may be wrong in either direction.
    days: BTreeMap<String, Usd>,
    /// The budget that paused the lab, until money is spent again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused: Option<Cause>,
    /// When the last audit was drawn or, before any was, the first wake landed.
    #[serde(default, with = "time::serde::rfc3339::option")]
    audited: Option<OffsetDateTime>,
    #[serde(default)]
    scout: ScoutHistory,
    pub problems: BTreeMap<String, ProblemTally>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct ScoutHistory {
    /// The searches that ran to their end.
    #[serde(default)]
    searches: u64,
    /// Paid searches in a row that gave no brief.
    dry: u32,
    #[serde(with = "time::serde::rfc3339::option")]
    last: Option<OffsetDateTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "fault")]
    error: Option<LastError>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProblemTally {
    pub usd: Usd,
    /// The number of its last wake.
    pub last_wake: u64,
    /// Paid wakes in a row that made no progress.
    pub stalls: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<Block>,
    /// What stopped its last wake.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "fault")]
    pub error: Option<LastError>,
    /// The hash of its folder, if its last wake left it published with no request waiting. While that holds, the folder need not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    published: Option<String>,
    /// Otherwise the hashes of its brief, spec and state. By these or the one above, a renamed folder is recognised.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    known_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    former_names: Vec<String>,
}

/// What a tally says of money. The control ref has a copy, which outlasts commits that a person removes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    total_usd: Usd,
    days: BTreeMap<String, Usd>,
    /// The problems that are not published.
    problems: BTreeMap<String, Usd>,
}

impl Spent {
    pub fn keep_larger(&mut self, other: Self) {
        if other.total_usd > self.total_usd {
            *self = other;
        }
    }
}

fn identifying_hashes(files: &dyn Files, slug: &str) -> Vec<String> {
    [problem::BRIEF, problem::SPEC, problem::STATE]
        .iter()
        .filter_map(|name| files.id(&problem::path(slug, name)))
        .collect()
}

/// Every problem with the status that its state gives, unless that cannot be read.
pub type Statuses = BTreeMap<String, Option<Status>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LastError {
    pub cause: Cause,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub cause: Cause,
    pub why: String,
    pub inputs: Inputs,
}

impl Tally {
    /// `None` if there is no such file.
    pub fn read(files: &dyn Files) -> Result<Option<Self>, FileError> {
        files::read_json(files, PATH)
    }

    pub fn render(&self) -> serde_json::Result<Vec<u8>> {
        Ok(format!("{}\n", serde_json::to_string_pretty(self)?).into_bytes())
    }

    pub fn spent_on(&self, day: Date) -> Usd {
        self.days.get(&day.to_string()).copied().unwrap_or_default()
    }

    pub fn account(&self, slug: &str) -> ProblemTally {
        self.problems.get(slug).cloned().unwrap_or_default()
    }

    pub fn spent(&self) -> Spent {
        let open = self.problems.iter().filter(|(_, account)| account.published.is_none());
        let problems = open.map(|(slug, account)| (slug.clone(), account.usd)).collect();
        Spent { total_usd: self.total_usd, days: self.days.clone(), problems }
    }

    /// Takes in spend whose commits are no longer on the branch.
    pub fn raise_to(&mut self, spent: &Spent) {
        if spent.total_usd <= self.total_usd {
            return;
        }
        self.total_usd = spent.total_usd;
        for (day, usd) in &spent.days {
            let own = self.days.entry(day.clone()).or_default();
            *own = (*own).max(*usd);
        }
        for (slug, usd) in &spent.problems {
            let account = self.problems.entry(self.current_name(slug)).or_default();
            account.usd = account.usd.max(*usd);
        }
    }

    /// Moves the account of a folder that is gone to a new folder with the same brief, spec or state.
    pub fn follow_renames(&mut self, files: &dyn Files) {
        let folders = files.list(problem::FOLDER);
        let is_gone = |slug: &&String| folders.binary_search(slug).is_err();
        let mut gone: Vec<String> = self.problems.keys().filter(is_gone).cloned().collect();
        for new in &folders {
            if gone.is_empty() || self.problems.contains_key(new) {
                continue;
            }
            let mut hashes = identifying_hashes(files, new);
            hashes.extend(files.id(&problem::folder(new)));
            let likeness = |old: &String| {
                let account = &self.problems[old];
                account.known_by.iter().chain(&account.published).filter(|hash| hashes.contains(hash)).count()
            };
            let best = gone.iter().map(likeness).enumerate().max_by_key(|(_, likeness)| *likeness);
            let Some((at, 1..)) = best else { continue };
            let old = gone.remove(at);
            let mut account = self.problems.remove(&old).unwrap_or_default();
            if let Some(block) = &mut account.block {
                let (from, to) = (problem::path(&old, ""), problem::path(new, ""));
                let inputs = std::mem::take(&mut block.inputs).into_iter();
                block.inputs = inputs.map(|(path, hash)| (path.replacen(&from, &to, 1), hash)).collect();
            }
            account.former_names.push(old);
            self.problems.insert(new.clone(), account);
        }
    }

    fn current_name(&self, slug: &str) -> String {
        if self.problems.contains_key(slug) {
            return slug.to_owned();
        }
        let renamed =
            self.problems.iter().find(|(_, account)| account.former_names.iter().any(|old| old == slug));
        renamed.map_or(slug, |(new, _)| new).to_owned()
    }

    pub fn searches(&self) -> u64 {
        self.scout.searches
    }

    /// A clock that was once far ahead must not put audits off until then.
    pub fn is_audit_due(&self, now: OffsetDateTime) -> bool {
        self.audited.is_some_and(|last| (now - last).abs() >= Duration::WEEK)
    }

    pub fn is_scout_failing(&self) -> bool {
        self.scout.error.is_some() && self.scout.dry > 0
    }

    /// When the scout may search again: its wait doubles with each dry search, up to a week.
    pub fn next_scout(&self) -> Option<OffsetDateTime> {
        let wait = Duration::hours(1 << self.scout.dry.min(8)).min(Duration::WEEK);
        self.scout.last.filter(|_| self.scout.dry > 0)?.checked_add(wait)
    }

    /// Takes in one wake's commit, whose tree is `files`.
    pub fn apply(&mut self, record: &Record, time: OffsetDateTime, files: &dyn Files) {
        let cost = record.spend.cost_usd;
        let cause = record.cause.clone().unwrap_or(Cause::named(""));
        let why = super::record::sanitize_commit_text(&record.why);
        let stopped = record.is(Tag::ERROR);
        let error = (stopped && cause != Cause::Superseded)
            .then(|| LastError { cause: cause.clone(), why: why.clone() });
        self.wakes += 1;
        self.total_usd += cost;
        self.last_wake = record.wake.clone();
        *self.days.entry(time.date().to_string()).or_default() += cost;
        let yesterday = time.date().previous_day().map(|day| day.to_string());
        self.days.retain(|day, _| Some(day) >= yesterday.as_ref());
        if self.audited.is_none() || (record.is(Tag::AUDIT) && record.cause.is_none()) {
            self.audited = Some(time);
        }
        let is_pause = record.phase == PAUSE_PHASE;
        if is_pause || cost > Usd::ZERO {
            self.paused = is_pause.then(|| cause.clone());
        }
        if record.phase == SCOUT_PHASE
            || (stopped && record.problem.is_none() && record.phase == SETTLE_PHASE)
        {
            // One error is tried again at once. Paid errors in a row count as dry searches.
            if !stopped || (self.scout.error.is_some() && cost > Usd::ZERO) {
                self.scout.dry = if record.problem.is_some() { 0 } else { self.scout.dry + 1 };
                self.scout.last = Some(time);
            }
            self.scout.searches += u64::from(!stopped);
            self.scout.error = error.clone();
        } else if !stopped && !record.spend.models.is_empty() {
            // The scout rests while there is other work, so its error could not be seen to end.
            self.scout.error = None;
        }
        let Some(slug) = &record.problem else { return };
        if !self.problems.contains_key(slug) {
            self.follow_renames(files);
        }
        // The folder may have been renamed while the phase ran.
        let slug = &if files.exists(&problem::folder(slug)) { slug.clone() } else { self.current_name(slug) };
        let account = self.problems.entry(slug.clone()).or_default();
        account.usd += cost;
        account.last_wake = self.wakes;
        account.error = error;
        let is_published = problem::state(files, slug).is_ok_and(|state| state.status == Status::Published)
            && !request::has_pending(files, slug);
        account.published = files.id(&problem::folder(slug)).filter(|_| is_published);
        account.known_by = if is_published { Vec::new() } else { identifying_hashes(files, slug) };
        if stopped {
            // One that went on from a journal got further, and its phase's cap bounds them all together.
            account.stalls += u32::from(cost > Usd::ZERO && account.error.is_some() && !record.resumed);
            return;
        }
        account.stalls = 0;
        account.block =
            record.is(Tag::BLOCKED).then(|| Block { cause, why, inputs: problem::inputs(files, slug) });
    }

    /// The errors that no later wake has got past, each with its problem unless it is the scout's.
    pub fn open_errors<'t>(
        &'t self,
        files: &'t dyn Files,
    ) -> impl Iterator<Item = (Option<&'t str>, &'t LastError)> {
        let is_wanted = |slug: &str| {
            files.exists(&problem::folder(slug))
                && problem::state(files, slug)
                    .is_ok_and(|state| !state.status.is_inactive() || request::has_pending(files, slug))
        };
        let own =
            self.problems.iter().filter_map(|(slug, account)| Some((slug.as_str(), account.error.as_ref()?)));
        let own = own.filter(move |(slug, _)| is_wanted(slug)).map(|(slug, error)| (Some(slug), error));
        own.chain(self.scout.error.iter().map(|error| (None, error)))
    }

    /// Whether a problem's folder is as a wake left it published. `None` if no wake did.
    pub fn is_as_published(&self, files: &dyn Files, slug: &str) -> Option<bool> {
        let hash = self.problems.get(slug)?.published.as_ref()?;
        Some(files.id(&problem::folder(slug)).as_ref() == Some(hash))
    }

    /// The names that a problem has had, the present one last.
    pub fn names_of(&self, slug: &str) -> Vec<String> {
        [self.account(slug).former_names, vec![slug.to_owned()]].concat()
    }

    pub fn statuses(&self, files: &dyn Files) -> Statuses {
        let read = |slug: String| {
            if self.is_as_published(files, &slug) == Some(true) {
                return Some((slug, Some(Status::Published)));
            }
            let status = problem::state(files, &slug).ok().map(|state| state.status);
            problem::exists(files, &slug).then_some((slug, status))
        };
        files.list(problem::FOLDER).into_iter().filter_map(read).collect()
    }

    /// The problems that a person marked `blocked` and that this tally does not know as such.
    pub fn unknown_blocks<'s>(&self, statuses: &'s Statuses) -> Vec<&'s String> {
        let blocked =
            statuses.iter().filter(|(_, status)| **status == Some(Status::Blocked)).map(|(slug, _)| slug);
        blocked
            .filter(|slug| self.problems.get(*slug).is_none_or(|account| account.block.is_none()))
            .collect()
    }

    pub fn record_manual_block(&mut self, slug: &str, inputs: Inputs) {
        let block =
            Block { cause: Cause::BlockedByHand, why: "Its state says that it is blocked.".into(), inputs };
        self.problems.entry(slug.to_owned()).or_default().block = Some(block);
    }
}

#[cfg(test)]
mod tests {
    use time::macros::datetime;

    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    const NOON: OffsetDateTime = datetime!(2026-03-01 12:00 UTC);

    #[test]
    fn spend_adds_up_by_day_and_problem_and_survives_a_late_commit() {
        let mut tally = Tally::default();
        for (hours, dollars) in [(0, 1.0), (24, 2.0), (25, 3.0), (1, 4.0)] {
            tally.apply(
                &Record::sample(Tag::new("draft"), Some("a"), dollars),
                NOON + Duration::hours(hours),
                &MemoryFiles::default(),
            );
        }
        assert_eq!(tally.spent_on((NOON + Duration::DAY).date()), Usd::whole(5));
        assert_eq!((tally.total_usd, tally.account("a").usd), (Usd::whole(10), Usd::whole(10)));
        let stored = MemoryFiles::default().with(PATH, &String::from_utf8(tally.render().unwrap()).unwrap());
        assert_eq!(Tally::read(&stored), Ok(Some(tally)));
    }

    #[test]
    fn a_published_problem_is_read_again_once_its_folder_changes() {
        let (mut tally, state) = (Tally::default(), "problems/a/state.md");
        let files = MemoryFiles::default().with(state, "status: published");
        tally.apply(&Record::sample(Tag::new("published"), Some("a"), 0.0), NOON, &files);
        assert_eq!(tally.account("a").published, files.id("problems/a"));
        assert_eq!(tally.statuses(&files)["a"], Some(Status::Published));
        assert_eq!(tally.statuses(&files.with(state, "status: complete"))["a"], Some(Status::Complete));
        assert!(tally.statuses(&MemoryFiles::default()).is_empty());
    }

    #[test]
    fn the_scouts_wait_doubles_up_to_a_week_and_a_find_ends_it() {
        let mut tally = Tally::default();
        let mut scout = |found| {
            let record = Record { phase: "scout".into(), ..Record::sample(Tag::new("scout"), found, 0.1) };
            tally.apply(&record, NOON, &MemoryFiles::default());
            tally.next_scout().map(|time| (time - NOON).whole_hours())
        };
        let waits: Vec<_> = (0..9).filter_map(|_| scout(None)).collect();
        assert_eq!(waits, [2, 4, 8, 16, 32, 64, 128, 168, 168]);
        assert_eq!(scout(Some("a")), None);
    }
}
