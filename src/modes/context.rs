//! What a running phase is given.

use anyhow::Result;
use serde_json::Value;
use time::{Date, OffsetDateTime};

use crate::agent::{PublishedWork, Remarks};
use crate::agent::{Search, Task, Toolbox};
use crate::check::{CheckContext, IndexedSources};
use crate::lab::agent::Agent;
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::lab::tally::Tally;
use crate::model::{Models, Profile};
use crate::sandbox::Sandbox;
use crate::web::{SearchService, Web};

/// All that a phase may use.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub files: &'a dyn Files,
    /// Where the lab is on disk, for what is installed there and never committed.
    pub root: &'a std::path::Path,
    pub config: &'a Config,
    pub tally: &'a Tally,
    pub now: OffsetDateTime,
    pub today: Date,
    /// The date that prompts give: that of the first wake on this phase, whose requests a later one repeats.
    pub began: Date,
    /// The agent that [`Context::task`] asks. At first it is that of the phase's first role.
    pub agent: &'a Agent,
    pub models: &'a Models<'a>,
    pub sandbox: &'a Sandbox,
    pub web: &'a Web,
    pub services: &'a [SearchService],
    pub published: &'a dyn PublishedWork,
    /// `None` for work that nobody can add a remark to.
    pub remarks: Option<&'a dyn Remarks>,
}

impl<'a> Context<'a> {
    /// A new set of tools, with an empty workspace of its own, for [`Context::task`].
    ///
    /// With a `problem`, the agent can read and search that problem's files, and its commands see a copy of
    /// `sources/`. With `None` it has only the web. Which of the tools it is offered is up to its file in `agents/`.
    /// Keep the toolbox after the task to learn what the agent did: see [`Toolbox::summary`] and
    /// [`Toolbox::workspace_outputs`].
    pub(super) fn toolbox(&self, problem: Option<&'a Problem>) -> Toolbox<'a> {
        Toolbox::new(
            Search::new(self.files, problem, self.web, self.services, self.models),
            self.published,
            self.sandbox,
        )
    }

    /// A job for this context's agent. Nothing is sent until you await [`Task::write`] for a Markdown document, or
    /// [`Task::ask`] for a typed reply. Both take a function that accepts the reply or sends it back with an
    /// objection. Retries, the cap on spend and the journal are taken care of.
    ///
    /// `template` is a minijinja template, usually from [`embed!`](crate::prompt::embed), and `vars` is a JSON object
    /// of its variables. The engine adds `today`, `small`, `tools` and `room`. Pass text that a person or a page wrote
    /// through the filter `data`, and long background through `fit`. A later wake replays only identical requests, so
    /// `vars` must hold no clock time and nothing random.
    ///
    /// ```ignore
    /// let tools = context.toolbox(Some(problem));
    /// let task = context.task(Some(&tools), embed!("summarise/write"), json!({ "brief": problem.brief.text }));
    /// let summary: String = task.write(async |text, _tries| Ok(text)).await?;
    /// ```
    pub(super) fn task(
        &self,
        tools: Option<&'a Toolbox<'a>>,
        template: &'static str,
        mut vars: Value,
    ) -> Task<'a> {
        vars["today"] = self.began.to_string().into();
        vars["small"] = self.profile().short_prompts.into();
        Task { tools, remarks: self.remarks, ..Task::new(self.agent, self.models, template, vars) }
    }

    /// What a document in `folder` is checked against, if it may cite any file and builds on no earlier work.
    pub(super) fn for_checks(&self, folder: &'a str, indexed: &'a IndexedSources) -> CheckContext<'a> {
        let Self { files, sandbox, web, config, .. } = *self;
        CheckContext { files, folder, barred: &|_| None, sandbox, web, indexed, config, passed: &[] }
    }

    /// The sizes and switches that suit the model which this context's agent would call now.
    pub(super) fn profile(&self) -> &'static Profile {
        self.models.profile(&self.agent.model)
    }

    /// Runs `work` with a context for `agent`. If one of that agent's models fails, only this work moves on to the
    /// next model of the tier; other agents that run beside it are not affected.
    ///
    /// A task is written for one [`Profile`]. So if the next model has another, the work starts again.
    pub(super) async fn with_agent<T>(
        &self,
        agent: &Agent,
        work: impl AsyncFn(&Context) -> Result<T>,
    ) -> Result<T> {
        let models = self.models.fork();
        let agent_context = Context { agent, models: &models, ..*self };
        loop {
            let profile = agent_context.profile();
            let result = work(&agent_context).await;
            let has_switched = agent_context.profile() != profile && !models.is_exhausted(&agent.model);
            if result.is_ok() || !has_switched {
                return result;
            }
        }
    }
}
