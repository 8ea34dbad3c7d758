//! A lab as one commit has it, and the scheduler's input made from that.

use std::cell::OnceCell;

use anyhow::{Result, bail};
use time::OffsetDateTime;

use super::lab::Lab;
use super::options::WakeOptions;
use super::scheduler::{self, Decision, Price, Readiness, SchedulerInput};
use super::tally_store::load_tally_and_statuses;
use crate::error::{Error, suggest};
use crate::git::{Oid, Snapshot};
use crate::lab::agent::{Agent, ModelChoice};
use crate::lab::config::{self, Config, Tier};
use crate::lab::control::Control;
use crate::lab::problem;
use crate::lab::state::Status;
use crate::lab::tally::{Statuses, Tally};
use crate::model::ModelConfig;
use crate::modes::job::AdHocJob;
use crate::modes::review::audit::{self, AuditFiles, AuditItem};
use crate::modes::{PhaseSpec, Trigger};

/// The files and folders that bear on every problem.
const SHARED_SETTINGS: [&str; 6] =
    [config::PATH, "PREFERENCES.md", "agents/", "rubrics/", "skills/", ".claude/skills/"];

pub struct LabSnapshot<'l> {
    pub lab: &'l Lab,
    pub head: Oid,
    pub files: Snapshot<'l>,
    pub config: Config,
    pub tally: Tally,
    pub(super) statuses: Statuses,
    audits: OnceCell<AuditFiles>,
}

impl Lab {
    pub fn snapshot(&self) -> Result<LabSnapshot<'_>> {
        self.snapshot_at(self.head()?)
    }

    pub(super) fn snapshot_at(&self, head: Oid) -> Result<LabSnapshot<'_>> {
        let _span = tracing::debug_span!("snapshot").entered();
        let (files, config) = (self.repo.snapshot(Some(head))?, self.config_at(head)?);
        let (tally, statuses) = load_tally_and_statuses(&self.repo, head)?;
        self.repo.check_intact()?;
        Ok(LabSnapshot { lab: self, head, files, config, tally, statuses, audits: OnceCell::new() })
    }
}

impl LabSnapshot<'_> {
    pub fn model_config(&self, options: &WakeOptions) -> ModelConfig<'_> {
        let env = &self.lab.env;
        ModelConfig { config: &self.config, env, unattended: options.is_unattended(env) }
    }

    /// The slug of an existing problem, from a name or a path that a person gave.
    pub fn resolve_slug(&self, given: &str) -> Result<String> {
        let given = given.trim_end_matches('/');
        let given = given.strip_prefix("problems/").unwrap_or(given);
        if self.statuses.contains_key(given) {
            return Ok(given.to_owned());
        }
        let slugs: Vec<&str> = self.statuses.keys().map(String::as_str).collect();
        let hint = if slugs.is_empty() {
            "add one with `unstuck add \"your question\"`".to_owned()
        } else {
            suggest(given, &slugs)
        };
        bail!(Error::usage(format!("there is no committed problem `{given}` under problems/"), hint))
    }

    /// Whether a scheduled wake could work on a problem.
    pub fn readiness(&self, slug: &str) -> Readiness {
        let now = self.lab.env.now().unwrap_or(OffsetDateTime::UNIX_EPOCH);
        scheduler::readiness(&self.files, &self.tally, slug, self.status(slug), &Trigger::scheduled(now))
    }

    /// What a problem's state says, if it has one that can be read.
    pub fn status(&self, slug: &str) -> Option<Status> {
        *self.statuses.get(slug)?
    }

    pub fn audits(&self) -> &AuditFiles {
        self.audits.get_or_init(|| AuditFiles::read(&self.files))
    }

    /// When a wake last came. Until one has, the clock runs from the last commit.
    pub fn last_wake(&self, control: &Control) -> OffsetDateTime {
        let committed = || Some(self.lab.repo.log(self.head).ok()?.next()?.ok()?.time);
        control.last_wake.or_else(committed).unwrap_or(OffsetDateTime::UNIX_EPOCH)
    }

    /// The edits that bear on a decision. Inactive problems are left out, since they are most of an old lab.
    pub(super) fn uncommitted_paths(&self) -> Result<Vec<String>> {
        let _span = tracing::debug_span!("uncommitted").entered();
        let mut slugs = self.lab.repo.names_on_disk(problem::FOLDER);
        slugs.extend(self.statuses.keys().cloned());
        let is_inactive = |slug: &str| {
            self.status(slug).is_some_and(Status::is_inactive)
                && matches!(self.readiness(slug), Readiness::Inactive(_))
        };
        slugs.retain(|slug| !is_inactive(slug));
        let folders = slugs.iter().map(|slug| problem::folder(slug)).chain([audit::FOLDER.into()]);
        let paths = folders.map(|folder| folder + "/").chain(SHARED_SETTINGS.map(String::from));
        self.lab.repo.uncommitted_in(&paths.collect::<Vec<_>>())
    }

    fn price(&self, phase: PhaseSpec, options: &WakeOptions) -> Price {
        let model_config = self.model_config(options);
        // For each agent, whether each of its models is free, in the order in which they are tried.
        let mut agents: Vec<Vec<bool>> = Vec::new();
        for role in phase.roles {
            let Ok(agent) = Agent::load(&self.files, *role) else { return Price::Paid };
            agents.push(model_config.are_free(&agent.model));
        }
        for name in options.job.iter().flat_map(AdHocJob::models) {
            let env = self.lab.env.with_model(Some(name));
            agents.push(ModelConfig { env: &env, ..model_config }.are_free(&ModelChoice::Tier(Tier::Strong)));
        }
        if agents.iter().any(|models| models.first() != Some(&true)) {
            Price::Paid
        } else if agents.iter().flatten().all(|is_free| *is_free) {
            Price::Free
        } else {
            Price::FreeFirst
        }
    }

    /// A quick guess, which leaves out the slow parts of a decision: the audits and the work tree.
    pub(super) fn is_paid_work_likely(&self, options: &WakeOptions, control: &Control) -> bool {
        self.ask_with(options, control, &[], None, scheduler::decide).is_ok_and(|decision| decision.is_paid())
    }

    pub(super) fn decide_for_wake(&self, options: &WakeOptions, control: &Control) -> Result<Decision> {
        let decision = self.ask_scheduler(options, control, &self.uncommitted_paths()?, scheduler::decide)?;
        for slug in &decision.skipped {
            tracing::warn!("skipping {slug}: {}/ has uncommitted edits", problem::folder(slug));
        }
        Ok(decision)
    }

    /// Gathers all that the scheduler depends on, and calls one of its pure functions with that.
    pub(super) fn ask_scheduler<T>(
        &self,
        options: &WakeOptions,
        control: &Control,
        uncommitted: &[String],
        question: fn(&SchedulerInput) -> T,
    ) -> Result<T> {
        let _span = tracing::debug_span!("schedule").entered();
        let may_audit = options.problem.is_none() && options.job.is_none();
        let audits = may_audit.then(|| self.audits().items.as_slice());
        let answer = self.ask_with(options, control, uncommitted, audits, question)?;
        self.lab.repo.check_intact()?;
        Ok(answer)
    }

    fn ask_with<T>(
        &self,
        options: &WakeOptions,
        control: &Control,
        uncommitted: &[String],
        audits: Option<&[AuditItem]>,
        question: fn(&SchedulerInput) -> T,
    ) -> Result<T> {
        let only = match options.problem.as_deref() {
            // The lease of a problem that has since been deleted must still be closed.
            Some(slug) if control.leases.iter().any(|lease| lease.subject == slug) => Some(slug.to_owned()),
            Some(given) => Some(self.resolve_slug(given)?),
            None => None,
        };
        for path in uncommitted {
            if SHARED_SETTINGS.iter().any(|name| path.starts_with(name)) {
                tracing::warn!("{path} has uncommitted edits, which a wake does not see; commit them");
            }
        }
        let now = self.lab.env.now()?;
        Ok(question(&SchedulerInput {
            files: &self.files,
            statuses: &self.statuses,
            config: &self.config,
            tally: &self.tally,
            leases: &self.lab.observe_leases(control, now),
            deferred: &control.deferred,
            trigger: Trigger { is_manual: options.is_manual, ..Trigger::scheduled(now) },
            only: only.as_deref(),
            job: options.job.as_ref(),
            audits,
            watches: &control.watches,
            watching: options.watching,
            uncommitted,
            price: &|phase| self.price(phase, options),
        }))
    }
}
