//! What must hold after every step, read from the remote without the product's help.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use git2::{Oid, Repository};
use serde_json::Value;

use super::provider::Provider;
use super::replies::STRANGE;
use crate::support::KEY;

/// A file that the owner has taken off the remote, or has never pushed.
pub const PRIVATE: &str = "private.txt";
pub const DAY_BUDGET: u64 = 160_000;
pub const PHASE_BUDGET: u64 = 50_000;

macro_rules! ensure {
    ($holds:expr, $($words:tt)+) => {
        if !$holds {
            return Err(format!($($words)+));
        }
    };
}
pub(super) use ensure;

#[derive(Default)]
pub struct Books {
    tip: Option<Oid>,
    wakes: HashSet<String>,
    /// The ids of the requests that have landed.
    pub requests: HashSet<String>,
    last_tags: BTreeMap<String, String>,
    recorded: u64,
    recorded_by_day: BTreeMap<i64, u64>,
    /// The most by which the record may exceed the bill: what was counted without being known.
    pub leeway: u64,
    failed_reviews: usize,
    pub tags: BTreeMap<String, usize>,
    /// The wakes whose commits call for a notice.
    pub to_announce: Vec<String>,
    /// Counts the commits after which a journal may rightly be of no more use.
    pub epoch: usize,
    pub control: Value,
    pub tally: Value,
}

fn millionths(dollars: &Value) -> u64 {
    (dollars.as_f64().unwrap_or_default() * 1e6).round() as u64
}

fn json(git: &Repository, spec: &str) -> Value {
    let blob = git.revparse_single(spec).and_then(|object| object.peel_to_blob());
    blob.map_or(Value::Null, |blob| serde_json::from_slice(blob.content()).unwrap())
}

impl Books {
    /// Takes in the commits since the last look, of which at most `wakes` may be the engine's.
    pub fn check(&mut self, remote: &Path, wakes: usize, provider: &Provider) -> Result<(), String> {
        provider.violation.clone().map_or(Ok(()), Err)?;
        let git = Repository::open(remote).unwrap();
        let (tip, landed) = (git.refname_to_id("refs/heads/main").unwrap(), self.wakes.len());
        let mut new = Vec::new();
        let mut commit = Some(git.find_commit(tip).unwrap());
        while let Some(older) = commit.take_if(|commit| Some(commit.id()) != self.tip) {
            commit = older.parent(0).ok();
            new.push(older);
        }
        ensure!(commit.is_some() || self.tip.is_none(), "the branch lost commits");
        self.tip = Some(tip);
        ensure!(
            git.revparse_single(&format!("main:{PRIVATE}")).is_err(),
            "a person's private file was pushed"
        );
        new.iter().rev().try_for_each(|commit| self.enter(&git, commit))?;
        ensure!(self.wakes.len() - landed <= wakes, "a wake landed more than one commit");

        (self.control, self.tally) =
            (json(&git, "refs/unstuck/control:control.json"), json(&git, "main:.unstuck/tally.json"));
        ensure!(!self.control.to_string().contains(KEY), "the key is on the control ref");
        ensure!(millionths(&self.tally["total_usd"]) == self.recorded, "the tally differs from the trailers");
        let claims = self.control["claims"].as_array().cloned().unwrap_or_default();
        let subjects: HashSet<_> = claims.iter().map(|claim| claim["subject"].to_string()).collect();
        ensure!(subjects.len() == claims.len(), "two wakes hold a claim on one subject");
        let held: u64 = claims
            .iter()
            .map(|it| millionths(&it["reserved"]) + millionths(&it["carried"]["cost_usd"]))
            .sum();
        let (bill, recorded) = (provider.bill, self.recorded);
        ensure!(
            recorded + held >= bill,
            "{bill} was billed, but only {recorded} is recorded and {held} reserved"
        );
        let most = bill + self.leeway + provider.broken * super::provider::CALL;
        ensure!(recorded <= most, "{recorded} is recorded for a bill of {bill}: a call counted twice");
        ensure!(self.failed_reviews <= provider.failed_reviews, "a fault counted as a FAIL");
        Ok(())
    }

    /// Takes the branch as a person has rewritten it. What was recorded before must still be in the tally.
    pub fn accept_rewrite(&mut self, tip: &str) {
        self.tip = Some(tip.parse().unwrap());
        self.epoch += 1;
    }

    fn enter(&mut self, git: &Repository, commit: &git2::Commit) -> Result<(), String> {
        let message = String::from_utf8_lossy(commit.message_bytes());
        let trailer = |key: &str| {
            message.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": ")).unwrap_or_default()
        };
        let (wake, tag) = (trailer("Wake"), message.split(' ').next().unwrap());
        // A scout whose problem the remote refused is to look for another, and not to replay that one.
        let is_refused_scout = trailer("Phase") == "scout" && trailer("Cause") == "rejected";
        self.epoch += usize::from(tag != "[error]" || trailer("Cause") == "reply" || is_refused_scout);
        ensure!(!message.contains(STRANGE), "a stranger was obeyed: {message}");
        let request = trailer("Request-Id");
        ensure!(
            request.is_empty() || self.requests.insert(request.to_owned()),
            "{request} was applied twice"
        );
        if wake.is_empty() {
            // A person's edit unblocks a problem, which may then be blocked again at once.
            // Each push to a published problem may likewise get its own answer.
            self.last_tags
                .retain(|_, tag| !["[blocked]", "[stale]", "[answer]", "[declined]"].contains(&tag.as_str()));
            return Ok(());
        }
        let diff = git
            .diff_tree_to_tree(
                commit.parent(0).unwrap().tree().ok().as_ref(),
                commit.tree().ok().as_ref(),
                None,
            )
            .unwrap();
        for delta in diff.deltas() {
            let path = delta.new_file().path().unwrap();
            let content =
                git.find_blob(delta.new_file().id()).map(|blob| blob.content().to_vec()).unwrap_or_default();
            let is_new_version = ["[published]", "[revised]"].contains(&tag);
            ensure!(!path.ends_with("report.md") || is_new_version, "{message} changed a report");
            ensure!(
                !format!("{message}{}", String::from_utf8_lossy(&content)).contains(KEY),
                "the key is in {message}"
            );
            ensure!(!path.ends_with("problem.md") || tag == "[scout]", "{message} overwrote a brief");
            ensure!(tag != "[error]" || path.starts_with(".unstuck"), "{message} changed {}", path.display());
        }
        ensure!(self.wakes.insert(wake.to_owned()), "two wakes' commits have the id of {message}");
        let cost = millionths(&trailer("Cost-USD").parse::<f64>().unwrap().into());
        let day = self.recorded_by_day.entry(commit.time().seconds() / 86_400).or_default();
        (*day, self.recorded) = (*day + cost, self.recorded + cost);
        ensure!(*day <= DAY_BUDGET, "{day} is over the day's budget");
        self.leeway += if message.contains("vanished") { cost } else { 0 };
        self.failed_reviews += usize::from(tag == "[fail]" || trailer("Cause") == "failed");
        ensure!(
            trailer("Phase") != "watch" || trailer("Model").is_empty(),
            "a check called a model: {message}"
        );
        *self.tags.entry(tag.to_owned()).or_default() += 1;
        if ["[blocked]", "[published]", "[paused]", "[stale]", "[answer]"].contains(&tag) {
            self.to_announce.push(wake.to_owned());
        }
        if tag != "[error]" && (tag == "[paused]" || !trailer("Problem").is_empty()) {
            let tag = if tag == "[paused]" {
                format!("{tag} {}", commit.time().seconds() / 86_400)
            } else {
                tag.to_owned()
            };
            let before = self.last_tags.insert(trailer("Problem").to_owned(), tag.clone());
            ensure!(
                before != Some(tag) || ["block", "answer"].contains(&trailer("Phase")),
                "two wakes in a row landed {message}"
            );
        }
        Ok(())
    }

    pub fn recorded(&self) -> u64 {
        self.recorded
    }
}
