//! What a running phase is given.

use anyhow::Result;
use serde_json::Value;
use time::{Date, OffsetDateTime};

use crate::agent::{Search, Task, Toolbox};
use crate::lab::agent::Agent;
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::lab::tally::Tally;
use crate::model::Models;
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
    pub agent: &'a Agent,
    pub models: &'a Models<'a>,
    pub web: &'a Web,
    pub services: &'a [SearchService],
}

impl<'a> Context<'a> {
    pub(super) fn toolbox(&self, problem: Option<&'a Problem>) -> Toolbox<'a> {
        Toolbox::new(Search::new(self.files, problem, self.web, self.services, self.models))
    }

    pub(super) fn task(
        &self,
        tools: Option<&'a Toolbox<'a>>,
        template: &'static str,
        mut vars: Value,
    ) -> Task<'a> {
        vars["today"] = self.began.to_string().into();
        vars["small"] = self.is_small().into();
        Task { tools, ..Task::new(self.agent, self.models, template, vars) }
    }

    pub(super) fn is_small(&self) -> bool {
        self.small_model().is_some()
    }

    /// Runs `work` with a context for `agent`. If one of that agent's models fails, only this work moves on to the
    /// next model of the tier; other agents that run beside it are not affected.
    ///
    /// Small and large models are given different tasks. So if the move is from one kind to the other, the work
    /// starts again.
    pub(super) async fn with_agent<T>(
        &self,
        agent: &Agent,
        work: impl AsyncFn(&Context) -> Result<T>,
    ) -> Result<T> {
        let models = self.models.fork();
        let seat = Context { agent, models: &models, ..*self };
        loop {
            let (was_small, result) = (seat.is_small(), work(&seat).await);

            let switched = seat.is_small() != was_small && !models.is_exhausted(&agent.model);
            if result.is_ok() || !switched {
                return result;
            }
        }
    }

    pub(super) fn small_model(&self) -> Option<String> {
        self.models.small(&self.agent.model).map(|name| name.to_string())
    }
}
