//! A phase's trail: what each agent searched for, read and ran, what was sent back, and what it cost.
//!
//! Trails are kept outside the problem's folder, since a phase's inputs must not change when an `[error]` lands.

use serde::{Deserialize, Serialize};

use super::changes::Changes;
use super::files::{self, Files};
use super::money::Usd;
use crate::error::FileError;

const FOLDER: &str = ".unstuck/trails";
const MAX_BYTES: usize = 20_000;
/// Older trails of a problem are only in the history.
const MAX_KEPT: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    pub wake: String,
    pub time: String,
    pub phase: String,
    pub tag: String,
    pub summary: String,
    /// As the commit has it. The steps may also hold calls that an earlier wake paid for.
    pub cost_usd: Usd,
    pub steps: Vec<TrailStep>,
}

/// One agent's work on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrailStep {
    pub agent: String,
    pub calls: usize,
    pub tokens_in: u64,
    pub tokens_out: u64,
    pub cost_usd: Usd,
    pub events: Vec<TrailEvent>,
    /// How many events were left out for want of room.
    pub omitted: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrailEvent {
    /// A tool's name, `sent back` or `remark`.
    pub action: String,
    /// The query, address, path, command or reason.
    pub subject: String,
    /// A command's exit, or why a call failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub result: String,
}

impl Trail {
    /// Adds this trail to those of `subject`, which is a problem or a job.
    pub fn write(&self, subject: &str, files: &dyn Files) -> serde_json::Result<Changes> {
        let (folder, mut changes) = (format!("{FOLDER}/{subject}"), Changes::default());
        let names = files.list(&folder);
        let last = names.iter().filter_map(|name| name.split('-').next()?.parse::<u32>().ok()).max();
        for name in &names[..(names.len() + 1).saturating_sub(MAX_KEPT)] {
            changes.delete(format!("{folder}/{name}"));
        }
        let number = last.unwrap_or(0).saturating_add(1);
        changes.write(format!("{folder}/{number:06}-{}.json", self.phase), self.clone().fitted()?);
        Ok(changes)
    }

    /// As JSON within the limit. All calls and costs stay, and the steps with the most events lose their middle ones.
    fn fitted(mut self) -> serde_json::Result<String> {
        let mut is_merged = false;
        loop {
            let json = serde_json::to_string_pretty(&self)? + "\n";
            if json.len() <= MAX_BYTES {
                return Ok(json);
            }
            let has_many_steps = self.steps.len() > 40 && !is_merged;
            match self.steps.iter_mut().max_by_key(|step| step.events.len()) {
                Some(_) if has_many_steps => {
                    self.steps = merged_by_agent(self.steps);
                    is_merged = true;
                }
                Some(step) if !step.events.is_empty() => {
                    let cut = step.events.len().div_ceil(8);
                    let start = (step.events.len() - cut) / 2;
                    step.events.drain(start..start + cut);
                    step.omitted += cut;
                }
                _ => return Ok(json),
            }
        }
    }
}

fn merged_by_agent(steps: Vec<TrailStep>) -> Vec<TrailStep> {
    let mut merged: Vec<TrailStep> = Vec::new();
    for step in steps {
        let Some(same) = merged.iter_mut().find(|other| other.agent == step.agent) else {
            merged.push(step);
            continue;
        };
        same.calls += step.calls;
        same.tokens_in += step.tokens_in;
        same.tokens_out += step.tokens_out;
        same.cost_usd += step.cost_usd;
        same.omitted += step.omitted;
        same.events.extend(step.events);
    }
    merged
}

/// The trails that are kept under these names of one problem, oldest first.
pub fn read(files: &dyn Files, names: &[String]) -> Result<Vec<Trail>, FileError> {
    let paths = names.iter().flat_map(|name| files.walk(&format!("{FOLDER}/{name}")));
    paths.filter_map(|path| files::read_json(files, &path).transpose()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    #[test]
    fn a_large_trail_loses_events_and_keeps_every_call_and_cost() {
        let event = TrailEvent { action: "run".into(), subject: "é".repeat(200), result: "Exit 1".into() };
        for (steps, events) in [(1, 500), (30, 20), (400, 3)] {
            let step = |number: usize| TrailStep {
                agent: format!("agent {}", number % 3),
                calls: 2,
                cost_usd: Usd::whole(1),
                events: vec![event.clone(); events],
                ..TrailStep::default()
            };
            let json = Trail { steps: (0..steps).map(step).collect(), ..Trail::default() }.fitted().unwrap();
            assert!((MAX_BYTES / 2..=MAX_BYTES).contains(&json.len()), "{}", json.len());
            let kept = serde_json::from_str::<Trail>(&json).unwrap().steps;
            let sum = |of: fn(&TrailStep) -> usize| kept.iter().map(of).sum::<usize>();
            assert_eq!(sum(|step| step.calls), 2 * steps);
            assert_eq!(sum(|step| f64::from(step.cost_usd) as usize), steps);
            assert_eq!(sum(|step| step.events.len() + step.omitted), steps * events);
        }
    }

    #[test]
    fn the_oldest_trail_makes_room() {
        let name = |number: usize| format!("{FOLDER}/p/{number:06}-round.json");
        let files = (7..107).fold(MemoryFiles::default(), |files, number| files.with(&name(number), "{}"));
        let changes = Trail { phase: "round".into(), ..Trail::default() }.write("p", &files).unwrap();
        assert_eq!(changes.paths().collect::<Vec<_>>(), [name(7), name(107)]);
    }
}
