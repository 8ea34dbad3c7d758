//! The one place where work that calls models is set up and run: for a lab's phases, `solve` and `verify`.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tracing::Instrument;

use super::interrupt::Interrupt;
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::Agent;
use crate::lab::agent::Role;
use crate::lab::files::Files;
use crate::lab::tally::Tally;
use crate::meter::Meter;
use crate::model::{ModelConfig, Models};
use crate::modes::PublishedProblems;
use crate::modes::{Context, PhaseSpec};
use crate::sandbox::Sandbox;
use crate::text::count;
use crate::web::{SearchService, Web};

pub struct PhaseRunner<'a> {
    /// Where the agents and other settings are read from.
    pub files: &'a dyn Files,
    pub root: &'a Path,
    /// The lab's page on the web, if it has one.
    pub lab_address: Option<String>,
    pub model_config: ModelConfig<'a>,
    pub tally: &'a Tally,
    pub services: &'a [SearchService],
    /// The phases that will run, in order. Usually there is one.
    pub phases: &'a [PhaseSpec],
    pub time_limit_minutes: Option<u32>,
    pub interrupt: &'a Interrupt,
}

impl PhaseRunner<'_> {
    /// Gets the agents' models ready, which for the built-in one may mean a long download. It spends nothing.
    pub async fn prepare(&self) -> Result<(), Error> {
        self.interruptible(async {
            for role in self.phases.iter().flat_map(|phase| phase.roles) {
                self.model_config.prepare(&Agent::load(self.files, *role)?.model).await?;
            }
            Ok(())
        })
        .await
    }

    /// Gets the sandbox ready, which may mean running the owner's `setup`. It spends nothing.
    pub async fn open_sandbox(&self) -> Result<Sandbox, Error> {
        let ModelConfig { config, env, .. } = self.model_config;
        config.hide_keys(env);
        self.interruptible(Sandbox::open(&config.sandbox, env, self.root, self.files)).await
    }

    /// Runs `work` within the time limit. However that ends, `meter` holds what it has cost.
    pub async fn run<T>(
        &self,
        meter: &Meter,
        sandbox: &Sandbox,
        work: impl AsyncFnOnce(&Context) -> Result<T>,
    ) -> Result<T, Error> {
        let names: Vec<&str> = self.phases.iter().map(|phase| phase.name).collect();
        let span = tracing::debug_span!("phase", name = names.join(", "));
        self.interruptible(self.within_time_limit(self.with_context(meter, sandbox, work)))
            .instrument(span)
            .await
    }

    async fn with_context<T>(
        &self,
        meter: &Meter,
        sandbox: &Sandbox,
        work: impl AsyncFnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        let ModelConfig { config, env, .. } = self.model_config;
        // A phase that calls no model has no role. It is given an agent all the same, and never asks it.
        let leading_role = self.phases.iter().flat_map(|phase| phase.roles).next();
        let agent = match leading_role {
            Some(role) => Agent::load(self.files, *role)?,
            None => Agent::blank(Role::FactChecker),
        };
        let mut web = Web::new(env, config, Rc::clone(&meter.journal))?;
        web.lab_address = self.lab_address.clone();
        let models = Models::new(self.model_config, meter);
        if let Some(name) = leading_role.and_then(|_| models.small(&agent.model)) {
            tracing::info!(
                "{name} is a small model: expect short, shallow work. For a strong one, set ANTHROPIC_API_KEY or OPENAI_API_KEY."
            );
        }
        let now = env.now()?;
        let context = Context {
            files: self.files,
            root: self.root,
            config,
            tally: self.tally,
            now,
            today: now.date(),
            began: meter.journal.began.unwrap_or(now).date(),
            agent: &agent,
            models: &models,
            sandbox,
            web: &web,
            services: self.services,
            published: &PublishedProblems::new(self.files, self.tally),
            remarks: None,
        };
        work(&context).await
    }

    async fn within_time_limit<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(minutes) = self.time_limit_minutes else { return work.await };
        tokio::time::timeout(Duration::from_secs(u64::from(minutes) * 60), work).await.map_err(|_| {
            Error::external(
                Cause::Deadline,
                format!("the phase ran past {}", count(minutes as usize, "minute")),
                "the next run carries on from the journal; if it repeats, raise `phase_minutes` under [limits]",
            )
        })?
    }

    async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T, Error> {
        // On the heap, since the work of a phase is a very large future.
        self.interrupt.unless_interrupted(Box::pin(work)).await?.map_err(|error| Error::of(&error))
    }
}
