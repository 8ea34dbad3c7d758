//! A wake: sync, pick one phase, run it, land one commit, and tell the owner.

mod land;
mod person;
mod run;
mod sync;
pub mod table;
mod view;

use std::path::Path;

use anyhow::{Result, bail};
pub use land::Landed;
pub use run::{INTERRUPTED, Interrupt};
use sync::{Overlap, sync};
use table::Pick;

use crate::env::Env;
use crate::error::{Fault, Kind};
use crate::git::{Oid, Pushed, Repo, Upstream};
use crate::lab::files::Files;
use crate::lab::money::Usd;
use crate::lab::record::{Phase, Record, Tag};
use crate::lab::tally::{self, Tally};
use crate::lab::{config, problem, takeover};
use crate::meter::Meter;
use crate::modes::Outcome;
use crate::notify::{Hook, Notice};
use crate::progress::{self, Event};

pub struct Lab {
    pub repo: Repo,
    pub env: Env,
}

#[derive(Default, Clone)]
pub struct Options {
    pub problem: Option<String>,
    pub no_push: bool,
    /// Whether this is one wake of an endless series.
    pub repeating: bool,
}

pub struct Woken {
    pub pick: Pick,
    pub landed: Option<Landed>,
    /// What stopped the phase or the push.
    pub fault: Option<Fault>,
}

impl Lab {
    /// The lab that holds `dir`. One that was run by hand has problems or agents, and no config.
    pub fn find(dir: &Path, env: &Env) -> Result<Option<Self>> {
        let Some(repo) = Repo::discover(dir)? else { return Ok(None) };
        let files = repo.snapshot(repo.head()?)?;
        let marks = [config::PATH, tally::PATH, takeover::EVALUATOR];
        let is_lab = marks.iter().any(|path| files.exists(path)) || !problem::slugs(&files).is_empty();
        drop(files);
        Ok(is_lab.then(|| Self { repo, env: env.clone() }))
    }

    pub fn open(dir: &Path, env: &Env) -> Result<Self> {
        Self::find(dir, env)?.ok_or_else(|| {
            let message = format!(
                "{} is not in a lab: no git repository there has a committed unstuck.toml or problem",
                dir.display()
            );
            Fault::usage(message, "run `unstuck init` to make one, or point to one with `-C DIR`").into()
        })
    }

    pub fn head(&self) -> Result<Oid> {
        self.repo
            .head()?
            .ok_or_else(|| Fault::usage("this branch has no commits", "run `unstuck init`").into())
    }

    pub async fn wake(&self, options: &Options, interrupt: &mut Interrupt) -> Result<Woken> {
        let upstream = self.repo.upstream()?;
        if upstream.is_none() && self.repo.has_remote() && !options.no_push {
            progress::note(
                "this branch follows no remote branch, so nothing is pushed; run `git push -u` once",
            );
        }
        let Some(_lock) = self.repo.lock()? else {
            return Ok(Woken {
                pick: Pick::idle("another wake is running in this checkout"),
                landed: None,
                fault: None,
            });
        };
        match upstream
            .as_ref()
            .map(|upstream| sync(self, upstream, Overlap::Refuse).map_err(|error| Fault::of(&error)))
        {
            Some(Err(fault)) if options.no_push && fault.cause == "remote" => {
                progress::warn(format!("{fault}; going on without it"))
            }
            Some(Err(fault)) => bail!(fault),
            _ => {}
        }
        // A tally can only be rebuilt from the whole log.
        let lost = self.repo.is_shallow() && view::stored_tally(&self.repo, self.head()?)?.is_none();
        let deep =
            upstream.as_ref().filter(|_| lost).map(|upstream| self.repo.deepened(upstream)).transpose()?;
        let deep = deep.map(|repo| Self { repo, env: self.env.clone() });
        deep.as_ref().unwrap_or(self).work(upstream.filter(|_| !options.no_push), options, interrupt).await
    }

    async fn work(
        &self,
        upstream: Option<Upstream>,
        options: &Options,
        interrupt: &mut Interrupt,
    ) -> Result<Woken> {
        let view = self.view()?;
        let hook = Hook::configured(&self.env, &view.config)?;
        if let Some(upstream) = &upstream {
            self.push_waiting(upstream, hook.as_ref()).await?;
        }
        let pick = view.pick(options)?;
        if pick.phase == Phase::Idle {
            return Ok(Woken { pick, landed: None, fault: None });
        }

        let meter = Meter::new(pick.cap);
        progress::emit(Event::Begin(format!(
            "{} {}",
            pick.phase,
            pick.problem.as_deref().unwrap_or_default()
        )));
        let result = tokio::select! {
            biased;
            fault = interrupt.arrives() => Err(fault),
            result = run::phase(&view, &pick, options, &meter) => result.map_err(|error| Fault::of(&error)),
        };
        progress::emit(Event::End);
        let spend = meter.spend();
        let (outcome, fault) = match result {
            Ok(outcome) => (outcome, None),
            Err(fault) if spend.cost_usd == Usd::ZERO && !is_news(&fault, &view.tally) => {
                return Ok(Woken { pick, landed: None, fault: Some(fault) });
            }
            Err(fault) => {
                let why = format!("{}; {}.", fault.message, fault.hint);
                let summary = format!("{} stopped ({})", pick.phase, fault.cause);
                (
                    Outcome::new(Tag::Error, pick.problem.as_deref(), summary, why).because(&fault.cause),
                    Some(fault),
                )
            }
        };
        let Outcome { tag, problem, summary, why, cause, changes } = outcome;
        let (wake, phase) = (ulid::Ulid::generate().to_string(), pick.phase.to_string());
        let record = Record {
            wake,
            tag: tag.to_string(),
            phase,
            problem,
            summary,
            why: self.env.scrub(&why),
            cause,
            spend,
        };
        let landed = land::land(&view, pick.phase, &record, &changes, upstream.as_ref())?;
        if landed.unpushed.is_none() {
            self.announce(hook.as_ref(), landed.commit).await?;
        }
        Ok(Woken { pick, fault: landed.unpushed.clone().or(fault), landed: Some(landed) })
    }

    /// Pushes what earlier runs and people left unpushed, before anything more is spent.
    async fn push_waiting(&self, upstream: &Upstream, hook: Option<&Hook>) -> Result<()> {
        let head = self.head()?;
        let waiting = self.repo.since(self.repo.remote_tip(upstream), head)?;
        if !waiting.is_empty() && matches!(self.repo.push(upstream, head)?, Pushed::Done) {
            for commit in waiting {
                self.announce(hook, commit.id).await?;
            }
        }
        Ok(())
    }

    async fn announce(&self, hook: Option<&Hook>, commit: Oid) -> Result<()> {
        let Some(hook) = hook else { return Ok(()) };
        let mut log = self.repo.log(commit)?.flatten();
        let Some(record) = log.next().and_then(|commit| commit.record()) else { return Ok(()) };
        let halt = Tally::read(&self.repo.snapshot(log.next().map(|parent| parent.id))?)
            .and_then(|tally| tally.halt);
        if let Some(notice) = Notice::about(&record, commit.to_string(), halt.as_deref())
            && let Err(why) = hook.send(&notice).await
        {
            progress::warn(format!("the notice \"{}\" was not sent: {why}", notice.title));
        }
        Ok(())
    }
}

/// Whether a fault that cost nothing is worth a commit: not a slip of the owner's, nor the same fault again.
fn is_news(fault: &Fault, tally: &Tally) -> bool {
    fault.kind == Kind::Outside && fault.cause != INTERRUPTED && tally.halt.as_ref() != Some(&fault.cause)
}
