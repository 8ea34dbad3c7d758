//! Agents: one loop for every role, its tools, and its typed replies.

pub mod command;
mod edit;
mod library;
mod log;
mod schema;
mod search;
mod talk;
mod tools;
mod view;
mod workspace;

use anyhow::Result;
pub use library::Excerpt;
pub use log::ToolCall;
pub use schema::schema_for;
pub use search::Search;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use tools::{DraftChecker, Toolbox};
pub use workspace::{Workspace, describe_exit};

use crate::lab::agent::Agent;
use crate::model::{Models, json_objects};
use crate::text::{self, markdown, re};

/// Why a reply goes back to the model, in words that tell it what to mend.
pub type Objection = String;

/// How many times a reply has gone back.
#[derive(Clone, Copy)]
pub struct Tries(usize);

impl Tries {
    const MOST: usize = 2;

    pub fn is_first(self) -> bool {
        self.0 == 0
    }

    /// An objection to this reply ends the phase.
    pub fn is_last(self) -> bool {
        self.0 == Self::MOST
    }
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
        }
    }

    /// Runs the agent to its final message, which is Markdown.
    pub async fn write<T>(&self, accept: impl AsyncFn(String, Tries) -> Result<T, Objection>) -> Result<T> {
        talk::run(self, None, async |message: &str, tries| accept(unfenced(message), tries).await).await
    }

    /// Runs the agent to a reply of the type `R`, whose schema is `schema`.
    pub async fn ask<R: DeserializeOwned, T>(
        &self,
        schema: Value,
        accept: impl AsyncFn(R, Tries) -> Result<T, Objection>,
    ) -> Result<T> {
        talk::run(self, Some(schema), async |message: &str, tries| accept(typed(message)?, tries).await).await
    }
}

/// Models like to hand over a whole document inside a code fence.
fn unfenced(message: &str) -> String {
    let message = text::printable(message.trim());
    let inner = re!(r"(?s)^`{3,}(?:markdown|md)[ \t]*\n(.*)\n`{3,}$")
        .captures(&message)
        .map(|found| found[1].trim().to_owned());
    markdown::escape_html_and_images(&inner.unwrap_or(message))
}

/// The last object that fits, since a model that corrects itself does so further down.
fn typed<R: DeserializeOwned>(message: &str) -> Result<R, Objection> {
    let mut attempts: Vec<_> =
        json_objects(message).into_iter().map(serde_path_to_error::deserialize::<_, R>).collect();
    let best = attempts.iter().rposition(Result::is_ok).unwrap_or(0);
    match attempts.drain(..).nth(best) {
        Some(attempt) => attempt.map_err(|error| error.to_string()),
        None => Err("there is no complete JSON object in it".into()),
    }
}
