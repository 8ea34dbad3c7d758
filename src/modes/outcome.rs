//! What a phase hands over to be committed.

use time::Date;

use crate::cause::Cause;
use crate::lab::changes::Changes;
use crate::lab::problem::{self, STATE};
use crate::lab::state::State;
use crate::lab::tag::Tag;

pub struct Outcome {
    pub tag: Tag,
    pub problem: Option<String>,
    /// The commit's subject, after the tag and the problem.
    pub summary: String,
    /// The commit's body.
    pub why: String,
    pub cause: Option<Cause>,
    pub changes: Changes,
}

impl Outcome {
    pub fn new(tag: Tag, problem: Option<&str>, summary: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            tag,
            problem: problem.map(str::to_owned),
            summary: summary.into(),
            why: why.into(),
            cause: None,
            changes: Changes::default(),
        }
    }

    pub fn with_cause(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub fn with_file(mut self, path: String, content: impl Into<Vec<u8>>) -> Self {
        self.changes.write(path, content);
        self
    }

    /// Moves the problem to `state`, and enters this outcome in its run log. `next` is the next action, in words.
    pub fn with_state(mut self, state: State, today: Date, next: impl Into<String>) -> Self {
        let (slug, next) = (self.problem.clone().unwrap_or_default(), next.into());
        let entry = format!("{}: {}", self.tag, self.summary);
        let path = problem::path(&slug, STATE);
        self.changes.edit(path, move |file| state.render(file, &slug, today, &entry, &next));
        self
    }
}
