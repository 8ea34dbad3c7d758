//! What `refs/unstuck/control` holds: all that runners must agree on and that is not worth a commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use time::serde::rfc3339;

use super::inbox::Inbox;
use super::money::Usd;
use super::notice::{Outbox, UnknownFields};
use super::record::Spend;
use super::record::WATCH_PHASE;
use super::tally::Spent;
use super::watch::Watches;

pub const FILE: &str = "control.json";
/// The subject of a lease on the right to scout. No problem's name starts with `_`.
pub const SCOUT: &str = "_scout";
/// How many writes are remembered: far more than can fall between a push and the fetch after it.
const RECENT: usize = 40;
/// It goes up only when an older program must no longer write here. A new field needs no new version, since
/// unknown fields are kept. Version 2 gave each notice its `kind`.
pub const VERSION: u32 = 2;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Control {
    /// Version 1 wrote no such field, and so is read as 0.
    pub version: u32,
    #[serde(rename = "claims")]
    pub leases: Vec<Lease>,
    /// By subject: those whose last wakes met an error and landed no commit.
    pub deferred: BTreeMap<String, Deferral>,
    pub outbox: Outbox,
    /// When a wake last wrote here.
    #[serde(with = "rfc3339::option")]
    #[serde(rename = "pulse")]
    pub last_wake: Option<OffsetDateTime>,
    /// The id of the last wake that landed. By it, a shallow clone knows a tally that was reverted.
    pub landed: Option<String>,
    /// What the lab had spent when that wake landed.
    pub spent: Spent,
    #[serde(skip_serializing_if = "Watches::is_empty")]
    pub watches: Watches,
    #[serde(skip_serializing_if = "Inbox::is_empty")]
    pub inbox: Inbox,
    pub serial: u64,
    /// The ids of the last writes, by which a push whose answer was lost is known to have arrived.
    recent: Vec<String>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// The right to run one phase, and the money that is set aside for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    /// The wake's id.
    pub id: String,
    /// A problem, [`SCOUT`], or a job, whose name starts with `_` too.
    pub subject: String,
    pub phase: String,
    /// A hash of what the phase works from.
    pub inputs: String,
    pub reserved: Usd,
    /// What the dead wakes before it spent, which no commit records yet.
    pub carried: Spend,
    /// The wakes in a row before it that died without getting any further.
    pub deaths: u32,
    #[serde(with = "rfc3339")]
    pub expires: OffsetDateTime,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Deferral {
    /// Its place in the queue: the tally's count of wakes, then the serial of the write.
    pub place: (u64, u64),
    /// How many wakes in a row have ended so.
    pub strikes: u32,
    #[serde(flatten)]
    unknown: UnknownFields,
}

pub fn subject(problem: Option<&str>) -> &str {
    problem.unwrap_or(SCOUT)
}

impl Lease {
    /// A check of a published problem calls no model, and does not count toward `max_active`.
    pub fn is_watch(&self) -> bool {
        self.phase == WATCH_PHASE
    }

    pub fn problem(&self) -> Option<&str> {
        (!self.subject.starts_with('_')).then_some(&self.subject)
    }
}

impl Control {
    pub fn holds(&self, id: &str) -> bool {
        self.leases.iter().any(|lease| lease.id == id)
    }

    pub fn release(&mut self, id: &str) {
        self.leases.retain(|lease| lease.id != id);
    }

    /// Sends a subject to the back of the queue, and tells how often in a row that has happened.
    pub fn defer(&mut self, subject: &str, wakes: u64) -> u32 {
        let deferral = self.deferred.entry(subject.to_owned()).or_default();
        deferral.place = (wakes, self.serial + 1);
        deferral.strikes += 1;
        deferral.strikes
    }

    /// Marks this as a new write. No two are alike, so a swap cannot mistake a later one for the one it read.
    pub fn stamp(&mut self, id: &str, now: OffsetDateTime) {
        self.version = VERSION;
        self.serial += 1;
        self.last_wake = Some(now);
        self.recent.insert(0, id.to_owned());
        self.recent.truncate(RECENT);
    }

    pub fn has_stamp(&self, id: &str) -> bool {
        self.recent.iter().any(|known| known == id)
    }

    /// Takes over what was noted in a checkout while it did not push.
    pub fn merge(&mut self, other: Self) {
        let leases: Vec<Lease> = other.leases.into_iter().filter(|lease| !self.holds(&lease.id)).collect();
        self.leases.extend(leases);
        self.outbox.merge(other.outbox);
        self.watches.merge(other.watches);
        self.spent.keep_larger(other.spent);
        self.last_wake = self.last_wake.max(other.last_wake);
    }
}
