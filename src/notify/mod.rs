//! Telling the owner what landed.

mod webhook;

use serde::Serialize;
pub use webhook::Hook;

use crate::lab::record::{self, Record, Tag};

#[derive(Debug, Clone, Serialize)]
pub struct Notice {
    /// The wake's id, by which a receiver can drop a repeat.
    pub id: String,
    pub tag: String,
    pub problem: Option<String>,
    pub commit: String,
    pub title: String,
    pub body: String,
}

impl Notice {
    /// The notice that a landed commit calls for. `halt` is what the wake before it had ended on.
    pub fn about(record: &Record, commit: String, halt: Option<&str>) -> Option<Self> {
        let is_new = record.cause.as_deref() != halt;
        let wanted = [Tag::Blocked, Tag::Published, Tag::Paused].into_iter().any(|tag| record.is(tag))
            || (record.is(Tag::Error) && is_new && record.needs_person());
        wanted.then(|| Self {
            id: record.wake.clone(),
            tag: record.tag.clone(),
            problem: record.problem.clone(),
            commit,
            title: record.subject(),
            body: record::inert(&record.why),
        })
    }
}
