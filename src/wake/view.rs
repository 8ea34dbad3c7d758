//! A lab as one commit has it.

use std::cell::OnceCell;

use anyhow::{Result, bail};
use time::OffsetDateTime;

use super::board::Board;
use super::books::census;
use super::table::{self, Held, Pick, Price, Situation, Standing};
use super::{Lab, Options};
use crate::error::{Error, suggest};
use crate::git::{Oid, Snapshot};
use crate::lab::agent::{Agent, ModelChoice};
use crate::lab::config::{self, Config, Tier};
use crate::lab::control::Control;
use crate::lab::problem;
use crate::lab::record::Phase;
use crate::lab::state::Status;
use crate::lab::tally::{Statuses, Tally};
use crate::model::ModelConfig;
use crate::modes::Trigger;
use crate::modes::errand::AdHocJob;
use crate::modes::review::audit::{self, Audits};
use crate::{modes, progress};

/// The files and folders that steer every problem.
const STEERING: [&str; 6] =
    [config::PATH, "PREFERENCES.md", "agents/", "rubrics/", "skills/", ".claude/skills/"];

pub struct View<'l> {
    pub lab: &'l Lab,
    pub head: Oid,
    pub files: Snapshot<'l>,
    pub config: Config,
    pub tally: Tally,
    statuses: Statuses,
    audits: OnceCell<Audits>,
}

impl Lab {
    pub fn view(&self) -> Result<View<'_>> {
        self.view_of(self.head()?)
    }

    pub(super) fn config(&self) -> Result<Config> {
        self.config_of(self.head()?)
    }

    fn config_of(&self, head: Oid) -> Result<Config> {
        let config = Config::load(&self.repo.snapshot(Some(head))?)?;
        config.hide_keys(&self.env);
        Ok(config)
    }

    fn view_of(&self, head: Oid) -> Result<View<'_>> {
        let files = self.repo.snapshot(Some(head))?;
        let (config, (tally, statuses)) = (self.config_of(head)?, census(&self.repo, head)?);
        Ok(View { lab: self, head, files, config, tally, statuses, audits: OnceCell::new() })
    }

    /// The lab as the next wake would find it, going by the last fetch and without moving the branch.
    pub fn sight(&self) -> Result<Sight<'_>> {
        // A checkout that cannot be written to can still be looked at.
        let _turn = self.repo.lock_checkout().ok();
        let (upstream, mut head) = (self.repo.upstream().ok().flatten(), self.head()?);
        match upstream.as_ref().and_then(|upstream| Some((upstream, self.repo.remote_tip(upstream)?))) {
            Some((upstream, tip)) if tip != head && self.repo.contains(tip, head) => {
                progress::note(format!(
                    "this is {upstream}, which is ahead of this checkout; `git pull` catches up"
                ));
                head = tip;
            }
            Some((upstream, tip)) if !self.repo.contains(head, tip) => {
                progress::warn(format!(
                    "{upstream} has commits that this leaves out; run `git pull --rebase`"
                ));
            }
            _ => {}
        }
        let control = Board::new(self, upstream.as_ref()).read()?.control;
        let view = self.view_of(head)?;
        Ok(Sight { uncommitted: view.uncommitted()?, view, control, is_shared: upstream.is_some() })
    }
}

pub struct Sight<'l> {
    pub view: View<'l>,
    pub control: Control,
    uncommitted: Vec<String>,
    /// Whether the branch has a remote.
    pub is_shared: bool,
}

impl Sight<'_> {
    pub fn ask<T>(&self, options: &Options, question: fn(&Situation) -> T) -> Result<T> {
        self.view.ask(options, &self.control, &self.uncommitted, question)
    }

    pub fn claims(&self) -> Result<Vec<Held>> {
        Ok(self.view.lab.fates(&self.control, self.view.lab.env.now()?))
    }
}

impl View<'_> {
    pub fn roster(&self, options: &Options) -> ModelConfig<'_> {
        ModelConfig {
            config: &self.config,
            env: &self.lab.env,
            unattended: options.is_unattended(&self.lab.env),
        }
    }

    /// The slug of an existing problem, as a person may give it.
    pub fn slug(&self, given: &str) -> Result<String> {
        let given = given.trim_end_matches('/');
        let given = given.strip_prefix("problems/").unwrap_or(given);
        let slugs: Vec<&str> = self.statuses.keys().map(String::as_str).collect();
        let hint = match slugs.as_slice() {
            _ if slugs.contains(&given) => return Ok(given.to_owned()),
            [] => "add one with `unstuck add \"your question\"`".to_owned(),
            _ => suggest(given, &slugs),
        };
        bail!(Error::usage(format!("there is no committed problem `{given}` under problems/"), hint))
    }

    /// Where a problem stands for a scheduled wake.
    pub fn standing(&self, slug: &str) -> Standing {
        let now = self.lab.env.now().unwrap_or(OffsetDateTime::UNIX_EPOCH);
        table::standing(&self.files, &self.tally, slug, self.status(slug), &Trigger { now, is_asked: false })
    }

    pub fn standings(&self) -> Vec<(String, Standing)> {
        self.statuses.keys().map(|slug| (slug.clone(), self.standing(slug))).collect()
    }

    /// What a problem's state says, if it has one that can be read.
    pub fn status(&self, slug: &str) -> Option<Status> {
        *self.statuses.get(slug)?
    }

    pub fn audits(&self) -> &Audits {
        self.audits.get_or_init(|| Audits::read(&self.files))
    }

    /// The edits that bear on the table. Problems at rest are left out, since they are most of an old lab.
    fn uncommitted(&self) -> Result<Vec<String>> {
        let mut slugs = self.lab.repo.names_on_disk(problem::FOLDER);
        slugs.extend(self.statuses.keys().cloned());
        slugs.retain(|slug| {
            !(self.status(slug).is_some_and(Status::is_inactive)
                && matches!(self.standing(slug), Standing::Resting(_)))
        });
        let folders = slugs.iter().map(|slug| problem::folder(slug)).chain([audit::FOLDER.into()]);
        let paths = folders.map(|folder| folder + "/").chain(STEERING.map(String::from));
        self.lab.repo.uncommitted_in(&paths.collect::<Vec<_>>())
    }

    /// When a wake last came. Until one has, the clock runs from the last commit.
    pub fn last_wake(&self, control: &Control) -> OffsetDateTime {
        let committed = || Some(self.lab.repo.log(self.head).ok()?.next()?.ok()?.time);
        control.pulse.or_else(committed).unwrap_or(OffsetDateTime::UNIX_EPOCH)
    }

    fn price(&self, phase: Phase, options: &Options) -> Price {
        let agents = modes::roles(phase).iter().map(|role| Agent::load(&self.files, *role).ok());
        let others = options.errand.iter().flat_map(AdHocJob::models).map(|name| {
            let env = self.lab.env.with_model(Some(name));
            ModelConfig { env: &env, ..self.roster(options) }.are_free(&ModelChoice::Tier(Tier::Strong))
        });
        let tiers: Vec<Vec<bool>> = agents
            .map(|agent| agent.map(|agent| self.roster(options).are_free(&agent.model)).unwrap_or_default())
            .chain(others)
            .collect();
        match tiers.iter().all(|tier| tier.first() == Some(&true)) {
            true if tiers.iter().flatten().all(|is_free| *is_free) => Price::Free,
            true => Price::FreeFirst,
            false => Price::Paid,
        }
    }

    pub(super) fn pick(&self, options: &Options, control: &Control) -> Result<Pick> {
        let pick = self.ask(options, control, &self.uncommitted()?, table::pick)?;
        for slug in &pick.skipped {
            progress::warn(format!("skipping {slug}: {}/ has uncommitted edits", problem::folder(slug)));
        }
        Ok(pick)
    }

    fn ask<T>(
        &self,
        options: &Options,
        control: &Control,
        uncommitted: &[String],
        question: fn(&Situation) -> T,
    ) -> Result<T> {
        // The claim of a problem that has since been deleted must still be settled.
        let is_claimed = |slug: &str| control.claims.iter().any(|claim| claim.subject == slug);
        let only = options
            .problem
            .as_deref()
            .map(|slug| if is_claimed(slug) { Ok(slug.to_owned()) } else { self.slug(slug) });
        let steers = |path: &&String| STEERING.iter().any(|name| path.starts_with(name));
        for path in uncommitted.iter().filter(steers) {
            progress::warn(format!("{path} has uncommitted edits, which a wake does not see; commit them"));
        }
        let now = self.lab.env.now()?;
        let is_open = options.problem.is_none() && options.errand.is_none();
        Ok(question(&Situation {
            files: &self.files,
            statuses: &self.statuses,
            config: &self.config,
            tally: &self.tally,
            claims: &self.lab.fates(control, now),
            deferred: &control.deferred,
            moment: Trigger { now, is_asked: options.is_asked },
            only: only.transpose()?.as_deref(),
            errand: options.errand.as_ref(),
            audited: is_open.then(|| self.audits().items.as_slice()),
            uncommitted,
            price: &|phase| self.price(phase, options),
        }))
    }
}
