//! `programs/`: every program's parent and score, and the code of the few that may still be built on.
//!
//! The list is cut into files of a hundred, so that a round rewrites little. A program that has left the pool keeps only
//! its diff, and that only while it is an ancestor of one in the pool.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::candidate::Solution;
use crate::error::FileError;
use crate::lab::changes::Changes;
use crate::lab::files::{self, Files};
use crate::lab::money::Usd;
use crate::lab::problem::Problem;
use crate::modes::hunt::check_command::Measured;
use crate::modes::hunt::state::ProgramState;
use crate::modes::hunt::state::program_id;
use crate::text;

const FOLDER: &str = "programs";
const PER_FILE: usize = 100;
const LONGEST_DIFF: usize = 12_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// It has no score, or did not get the same result again.
    #[default]
    Failed,
    /// Its code is that of an earlier program, so it was not run.
    Copy,
    Scored,
    /// It was the best in its time, was run again, and passed the critic.
    Leader,
    /// The critic or the owner says that its score is not earned.
    Gamed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    pub number: usize,
    pub parent: Option<usize>,
    pub round: usize,
    pub standing: Standing,
    pub score: Option<f64>,
    /// Whether the check exited 0.
    pub passes: bool,
    pub hash: String,
    /// The hunt's evaluations and cost by the end of its round.
    pub evaluations: usize,
    pub usd: Usd,
    /// What its worker says that it changed.
    pub note: String,
    /// What the engine or the critic found. Workers are shown it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub why: String,
    /// For a leader. No agent is shown the final check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_check: Option<FinalCheck>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub meets_criterion: bool,
    /// Whether the owner has overruled the critic.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cleared: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FinalCheck {
    pub passes: bool,
    pub score: Option<f64>,
}

/// A program of the pool.
#[derive(Clone, Serialize, Deserialize)]
pub struct Code {
    pub files: Solution,
    pub measured: Measured,
}

#[derive(Default)]
pub struct Archive {
    /// By their numbers, from 0.
    pub programs: Vec<Program>,
    pub pool: BTreeMap<usize, Code>,
    /// From its parent, for each program of this round.
    new_diffs: BTreeMap<usize, String>,
}

impl Program {
    pub fn id(&self) -> String {
        program_id(self.number)
    }

    /// Whether it may be a parent or the leader.
    pub fn counts(&self) -> bool {
        matches!(self.standing, Standing::Scored | Standing::Leader)
    }
}

fn list_path(problem: &Problem, first: usize) -> String {
    problem.path(&format!("{FOLDER}/{first:05}.jsonl"))
}

fn code_path(problem: &Problem, number: usize) -> String {
    problem.path(&format!("{FOLDER}/pool/{}.json", program_id(number)))
}

fn diff_path(problem: &Problem, number: usize) -> String {
    problem.path(&format!("{FOLDER}/diffs/{}.diff", program_id(number)))
}

/// The numbers of the programs that have a file in a folder below `programs/`.
fn numbers_in(folder: &str, files: &dyn Files, problem: &Problem) -> Vec<usize> {
    let names = files.list(&problem.path(&format!("{FOLDER}/{folder}")));
    names.iter().filter_map(|name| name.strip_prefix('P')?.split('.').next()?.parse().ok()).collect()
}

impl Archive {
    /// It fails unless the files agree with `state`, since to go on would then lose the best program.
    pub fn load(files: &dyn Files, problem: &Problem, state: &ProgramState) -> Result<Self, FileError> {
        let (mut archive, count) = (Self::default(), state.count);
        for first in (0..count).step_by(PER_FILE) {
            let path = list_path(problem, first);
            let broken = |line: usize, what: String| {
                FileError::at(line, what, "restore the file from git").in_file(&path)
            };
            for (line, number) in files.text(&path)?.unwrap_or_default().lines().zip(1..) {
                let program: Program =
                    serde_json::from_str(line).map_err(|error| broken(number, error.to_string()))?;
                if program.number != archive.programs.len()
                    || program.parent.is_some_and(|parent| parent >= program.number)
                {
                    return Err(broken(number, "this program is out of order".into()));
                }
                archive.programs.push(program);
            }
            if archive.programs.len() != count.min(first + PER_FILE) {
                return Err(broken(1, "the list does not have the programs that hunt.json counts".into()));
            }
        }
        for number in numbers_in("pool", files, problem).into_iter().filter(|number| *number < count) {
            archive
                .pool
                .extend(files::read_json(files, &code_path(problem, number))?.map(|code| (number, code)));
        }
        let missing =
            state.leader.map(|(leader, _)| leader).filter(|leader| !archive.pool.contains_key(leader));
        let what = match missing {
            Some(leader) => format!("the code of its leader, {}, is missing", code_path(problem, leader)),
            None if count == 0 && files.exists(&list_path(problem, 0)) => {
                format!("it counts none of the programs in {FOLDER}/")
            }
            None if state.first > count.saturating_sub(1) => "its start is not among its programs".into(),
            None => return Ok(archive),
        };
        let fix = format!("restore it and {FOLDER}/ from git, or delete both to start again");
        Err(FileError::at(1, what, fix).in_file(&problem.path("hunt.json")))
    }

    /// Gives the program its number. `diff` is from its parent.
    pub fn add(&mut self, program: Program, code: Option<Code>, diff: &str) -> usize {
        let number = self.programs.len();
        self.programs.push(Program { number, ..program });
        self.pool.extend(code.map(|code| (number, code)));
        self.new_diffs.insert(number, text::clip(diff, LONGEST_DIFF));
        number
    }

    /// A program and its ancestors, the oldest last.
    pub fn descent(&self, number: usize) -> impl Iterator<Item = &Program> {
        std::iter::successors(self.programs.get(number), |program| self.programs.get(program.parent?))
    }

    pub fn diff(
        &self,
        number: usize,
        files: &dyn Files,
        problem: &Problem,
    ) -> Result<Option<String>, FileError> {
        match self.new_diffs.get(&number) {
            Some(diff) => Ok(Some(diff.clone())),
            None => files.text(&diff_path(problem, number)),
        }
    }

    /// Writes what differs from `before`, which is the list as it was loaded.
    pub fn write(
        &self,
        before: &[Program],
        files: &dyn Files,
        problem: &Problem,
        changes: &mut Changes,
    ) -> Result<()> {
        let mut old_lists = before.chunks(PER_FILE);
        for programs in self.programs.chunks(PER_FILE).filter(|programs| old_lists.next() != Some(programs)) {
            let lines = programs.iter().map(|program| Ok(serde_json::to_string(program)? + "\n"));
            changes.write(list_path(problem, programs[0].number), lines.collect::<Result<String>>()?);
        }
        for (number, code) in
            self.pool.iter().filter(|(number, _)| before.get(**number) != self.programs.get(**number))
        {
            changes.write(code_path(problem, *number), serde_json::to_string_pretty(code)? + "\n");
        }
        let left =
            numbers_in("pool", files, problem).into_iter().filter(|number| !self.pool.contains_key(number));
        left.for_each(|number| changes.delete(code_path(problem, number)));

        let mut ancestors = BTreeSet::new();
        for number in self.pool.keys() {
            self.descent(*number).take_while(|program| ancestors.insert(program.number)).for_each(drop);
        }
        for (number, diff) in
            self.new_diffs.iter().filter(|(number, diff)| ancestors.contains(number) && !diff.is_empty())
        {
            changes.write(diff_path(problem, *number), diff.as_str());
        }
        let dead_ends =
            numbers_in("diffs", files, problem).into_iter().filter(|number| !ancestors.contains(number));
        dead_ends.for_each(|number| changes.delete(diff_path(problem, number)));
        Ok(())
    }
}
