//! What a model's plan or write-up must pass, however it was written.

use super::spec::{self, Milestone, Spec};
use crate::agent::Objection;
use crate::evidence::additions;

const MAX_MILESTONES: usize = 8;

/// A plan is held to what a person's spec is, by being read back from the file that it would become.
pub fn plan(title: &str, objective: &str, milestones: &[Milestone]) -> Result<Spec, Objection> {
    if milestones.len() > MAX_MILESTONES {
        return Err(format!("there are more than {MAX_MILESTONES} milestones"));
    }
    self::milestones(milestones)?;
    Spec::parse(&spec::render(title, objective, milestones)).map_err(|file_error| file_error.what)
}

pub fn milestones(milestones: &[Milestone]) -> Result<(), Objection> {
    match milestones
        .iter()
        .find(|milestone| milestone.title.trim().is_empty() || milestone.task.trim().is_empty())
    {
        Some(empty) => Err(format!("M{} needs a title and a task", empty.number)),
        None => Ok(()),
    }
}

/// A write-up may hold no figure, quotation or link that the passed `work` lacks.
pub fn adds_nothing(writeup: &str, work: &str) -> Result<(), Objection> {
    match additions(writeup, work) {
        added if added.is_empty() => Ok(()),
        added => Err(format!(
            "no passed artifact holds these, so leave them out or use the artifacts' own: {}",
            added.join("; ")
        )),
    }
}
