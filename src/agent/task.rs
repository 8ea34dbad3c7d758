//! One job for one agent. `conversation.rs` runs it, through [`Task::write`] and [`Task::ask`].

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::toolbox::Toolbox;
use crate::lab::agent::Agent;
use crate::model::Models;

/// Why a reply goes back to the model, in words that tell it what to mend.
pub type Objection = String;

/// How many times a reply has gone back.
#[derive(Clone, Copy, Default)]
pub struct Tries(usize);

impl Tries {
    const MOST: usize = 2;

    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn is_first(self) -> bool {
        self.0 == 0
    }

    /// An objection to this reply ends the phase.
    pub fn is_last(self) -> bool {
        self.0 == Self::MOST
    }
}

/// What an agent's last message is, when it is text.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The work itself, which is saved.
    Document,
    /// The same, and its images are left for the caller to check.
    IllustratedDocument,
    /// A word on work that is in the agent's files.
    Remark,
    /// Whatever the template asks for.
    AsAsked,
}

/// What the owner has said about a problem since its phase began.
pub trait Remarks {
    /// Looks for new ones.
    fn look(&self) -> LocalBoxFuture<'_, ()>;

    /// All that have been found, oldest first.
    fn found(&self) -> Vec<String>;
}

/// One job for one agent, which starts blank.
pub struct Task<'a> {
    pub agent: &'a Agent,
    pub models: &'a Models<'a>,
    /// `None` for a job that needs none.
    pub tools: Option<&'a Toolbox<'a>>,
    pub template: &'static str,
    pub vars: Value,
    /// When it is told to finish with what it has.
    pub until: Option<std::time::Instant>,
    /// What it is told before the template, word for word as other agents are.
    pub shared: Option<String>,
    pub temperature: Option<f64>,
    /// A lower limit on output than the config's.
    pub max_tokens: Option<u64>,
    pub ending: Ending,
    /// `None` for an agent that is not shown the brief, such as the fact-checker.
    pub remarks: Option<&'a dyn Remarks>,
}

impl<'a> Task<'a> {
    pub fn new(agent: &'a Agent, models: &'a Models<'a>, template: &'static str, vars: Value) -> Self {
        Self {
            agent,
            models,
            tools: None,
            template,
            vars,
            until: None,
            shared: None,
            temperature: None,
            max_tokens: None,
            ending: Ending::Document,
            remarks: None,
        }
    }
}
