//! `hunt.json`: the counts and measurements that a hunt carries from round to round. The engine's own file.

use serde::{Deserialize, Serialize};
use time::serde::rfc3339;
use time::{Duration, OffsetDateTime};

use super::settings::HuntSettings;
use crate::error::FileError;
use crate::lab::changes::Changes;
use crate::lab::files::{self, Files};
use crate::lab::money::Usd;
use crate::lab::problem::{self, BRIEF, Problem};
use crate::lab::vocabulary;
use crate::text::count;

const FILE: &str = "hunt.json";

vocabulary!(Limit { Daily = "daily_limit", Total = "total_limit", Silence = "silence" });

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HuntState {
    pub autonomous: bool,
    /// The rounds that have landed.
    pub rounds: usize,
    /// The number of the last idea. No id is used twice, even if its row is deleted.
    pub ideas: usize,
    /// The dry rounds in a row.
    pub dry: usize,
    /// How many lenses have been taken from the pool.
    pub lenses: usize,
    /// How many of the user's messages have been read.
    pub read: usize,
    /// How many of those were "stop". Counted apart, so that deleting an old message hides no new one.
    pub stops: usize,
    /// The brief's hash, and when it was first seen: the user's last word.
    brief: String,
    #[serde(with = "rfc3339::option")]
    heard: Option<OffsetDateTime>,
    day: String,
    rounds_today: u32,
    /// The rounds that had landed when the user last said to go on past the total limit.
    granted: usize,
    /// Why it paused itself, if it did.
    pub pause: Option<Limit>,
    pub is_reported: bool,
    pub assumption: Option<String>,
    pub reformulation: Option<String>,
    pub question: Option<String>,
    /// The `check:` command that is known to start.
    pub tried: Option<String>,
    /// Only a hunt with a starting program has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub programs: Option<ProgramState>,
    #[serde(rename = "trial")]
    pub gate_stats: GateStats,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramState {
    /// A hash of the start, the check and the sources. Scores can be compared only while it stays the same.
    pub basis: String,
    /// The number of the first program that was scored on that basis. It is the start.
    pub first: usize,
    /// The best program that has been run again and has passed the critic, with its score.
    pub leader: Option<(usize, f64)>,
    pub count: usize,
    /// The engine's runs of the check, repeats included, and the time that they took.
    pub evaluations: usize,
    pub seconds: f64,
    pub usd: Usd,
    /// How many repeats have agreed with their first run. `None` once one has not.
    pub steady_repeats: Option<usize>,
    /// The files that the check leaves behind, which are no part of any program.
    pub generated_files: Vec<String>,
}

impl ProgramState {
    /// `41 in 52 evaluations; the best is P0037, with 2.61`
    pub fn summary(&self) -> String {
        let best =
            self.leader.map(|(number, score)| format!("; the best is {}, with {score}", program_id(number)));
        format!("{} in {}{}", self.count, count(self.evaluations, "evaluation"), best.unwrap_or_default())
    }
}

pub fn program_id(number: usize) -> String {
    format!("P{number:04}")
}

/// What the gates look at: the rounds on one set-up of models and agents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateStats {
    pub setup: String,
    pub last: Option<Cost>,
    pub accepted: bool,
    pub verdicts: usize,
    pub decisive: usize,
    /// In each of the last three rounds.
    pub without_test: [usize; 3],
    /// The ideas that more than one critic reported on, and those on which they all came to the same.
    pub compared: usize,
    pub agreed: usize,
    /// For each planted paraphrase, whether dedup caught it.
    pub planted: Vec<bool>,
    pub one_critic: bool,
    /// With programs: those that were copies, and whether a better one than the leader still waits for the critic.
    pub copies: usize,
    pub has_unreviewed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub tokens: u64,
    pub usd: Usd,
    pub seconds: u64,
}

impl HuntState {
    pub fn load(files: &dyn Files, slug: &str) -> Result<Self, FileError> {
        Ok(files::read_json(files, &problem::path(slug, FILE))?.unwrap_or_default())
    }

    pub fn write(&self, slug: &str, changes: &mut Changes) {
        changes.write(problem::path(slug, FILE), format!("{:#}\n", serde_json::json!(self)));
    }

    /// Whether a hunt that paused itself may go on.
    pub fn may_resume(&self, files: &dyn Files, problem: &Problem, now: OffsetDateTime) -> bool {
        let is_new_day = self.pause == Some(Limit::Daily) && self.day != now.date().to_string();
        is_new_day || (self.pause.is_some() && self.has_news(files, problem))
    }

    fn has_news(&self, files: &dyn Files, problem: &Problem) -> bool {
        files.id(&problem.path(BRIEF)).unwrap_or_default() != self.brief
    }

    /// Takes in the time, and any word from the user: a changed brief, a `resume`, or whatever `spoke` stands for.
    pub fn apply_user_activity(
        &mut self,
        files: &dyn Files,
        problem: &Problem,
        spoke: bool,
        now: OffsetDateTime,
    ) {
        let was_resumed = self.pause.is_some() && problem.state.status.is_working();
        if self.day != now.date().to_string() {
            (self.day, self.rounds_today) = (now.date().to_string(), 0);
        }
        if spoke || was_resumed || self.has_news(files, problem) {
            (self.brief, self.heard) = (files.id(&problem.path(BRIEF)).unwrap_or_default(), Some(now));
            match self.pause {
                Some(Limit::Daily) => self.rounds_today = 0,
                Some(Limit::Total) => self.granted = self.rounds,
                _ => {}
            }
        }
        self.pause = None;
    }

    pub fn limit(&self, settings: &HuntSettings, now: OffsetDateTime) -> Option<Limit> {
        let silence = Duration::hours(settings.silence_hours.into());
        let limits = [
            (Limit::Total, self.rounds.saturating_sub(self.granted) >= settings.rounds_in_all as usize),
            (Limit::Silence, self.heard.is_some_and(|heard| now - heard >= silence)),
            (Limit::Daily, self.rounds_today >= settings.rounds_a_day),
        ];
        limits.into_iter().find_map(|(limit, is_reached)| is_reached.then_some(limit))
    }

    pub fn count_round(&mut self) {
        self.rounds += 1;
        self.rounds_today += 1;
        self.is_reported = false;
    }
}
