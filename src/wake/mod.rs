//! A wake: sync, pick one phase, claim it, run it, land one commit, and tell the owner.

mod board;
mod books;
mod claim;
mod land;
mod needs;
mod person;
mod post;
mod run;
mod sync;
pub mod table;
mod view;

use std::path::Path;

use anyhow::{Result, bail};
use board::Board;
pub use land::Landed;
pub use needs::Need;
pub use run::{INTERRUPTED, Interrupt};
use sync::Overlap;
use table::Pick;
pub use view::{Sight, View};

use crate::env::Env;
use crate::error::Error;
use crate::git::{Oid, REMOTE, Repo, Upstream};
use crate::lab::config::{self, Config};
use crate::lab::files::Files;
use crate::lab::record::Phase;
use crate::lab::{problem, takeover, tally};
use crate::modes::errand::AdHocJob;
use crate::progress;

/// An idle wake shows that it came if no other has for this long.
const PULSE: time::Duration = time::Duration::minutes(30);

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
    /// Whether a person is asking for a hunt's round.
    pub is_asked: bool,
    /// Whether to start the phase afresh, whatever a journal holds.
    pub discard: bool,
    pub errand: Option<AdHocJob>,
}

impl Options {
    fn is_unattended(&self, env: &Env) -> bool {
        self.repeating || env.is_on("CI")
    }
}

pub struct Woken {
    pub pick: Pick,
    pub landed: Option<Landed>,
    /// What stopped the phase.
    pub fault: Option<Error>,
}

impl Lab {
    /// The lab that holds `dir`. One that was run by hand has problems or agents, and no config.
    pub fn find(dir: &Path, env: &Env) -> Result<Option<Self>> {
        let Some(repo) = Repo::discover(dir, env)? else { return Ok(None) };
        let files = repo.snapshot(repo.head()?)?;
        let marks = [config::PATH, tally::PATH, takeover::EVALUATOR];
        let is_lab = marks.iter().any(|path| files.exists(path)) || !problem::slugs(&files).is_empty();
        match Config::load(&files) {
            Err(flaw) if config::is_newer(&files) => bail!(flaw),
            // Before the first `git` runs, which must not see them.
            config => config.unwrap_or_default().hide_keys(env),
        }
        drop(files);
        Ok(is_lab.then(|| Self { repo, env: env.clone() }))
    }

    pub fn open(dir: &Path, env: &Env) -> Result<Self> {
        Self::find(dir, env)?.ok_or_else(|| {
            let message = format!(
                "{} is not in a lab: no git repository there has a committed unstuck.toml or problem",
                dir.display()
            );
            Error::usage(message, "run `unstuck init` to make one, or point to one with `-C DIR`").into()
        })
    }

    pub fn head(&self) -> Result<Oid> {
        self.repo
            .head()?
            .ok_or_else(|| Error::usage("this branch has no commits", "run `unstuck init`").into())
    }

    /// However the wake ends, the notices that are waiting go out and the heartbeat is pinged.
    pub async fn wake(&self, options: &Options, interrupt: &mut Interrupt) -> Result<Woken> {
        let woken = async {
            let upstream = self.repo.upstream()?;
            let deep = self.sync(upstream.as_ref(), options)?;
            let board =
                Board::new(deep.as_ref().unwrap_or(self), upstream.as_ref().filter(|_| !options.no_push));
            post::vet(board.lab)?;
            step(&board, options, interrupt).await
        }
        .await;
        post::finish(self, options, &woken).await;
        woken
    }

    /// Fails if the remote would refuse a wake's commit. It changes nothing there.
    pub fn try_push(&self) -> Result<()> {
        let Some(upstream) = self.repo.upstream()? else { return Ok(()) };
        let tip = self
            .repo
            .lock_checkout()
            .and_then(|_turn| self.repo.quick_fetch(&upstream))?
            .map_or_else(|| self.head(), Ok)?;
        if let Some(said) = self.repo.dry_run_push(&upstream, tip)? {
            bail!(Error::external(
                REMOTE,
                format!("cannot push to {upstream}: {said}"),
                "give this checkout a token or a key that may write"
            ));
        }
        claim::preflight(&Board::new(self, Some(&upstream)), tip)
    }

    /// Brings the checkout up to the remote, for a command that is about to commit. Offline, it only says so.
    pub fn catch_up(&self) -> Result<()> {
        self.sync(self.repo.upstream()?.as_ref(), &Options { no_push: true, ..Options::default() }).map(drop)
    }

    /// Catches up with the remote. Gives the lab anew if its whole history had to be fetched.
    fn sync(&self, upstream: Option<&Upstream>, options: &Options) -> Result<Option<Self>> {
        let _turn = self.repo.lock_checkout()?;
        let Some(upstream) = upstream else {
            if self.repo.has_remote() && !options.no_push {
                progress::note(
                    "this branch follows no remote branch, so nothing is pushed; run `git push -u` once",
                );
            }
            self.repo.collect_garbage();
            return Ok(None);
        };
        match self.repo.fetch(upstream).map_err(|error| Error::of(&error)) {
            Err(fault) if options.no_push && fault.cause == REMOTE => {
                progress::warn(format!("{fault}; going on without it"));
                return Ok(None);
            }
            Err(fault) => bail!(fault),
            Ok(_) => sync::catch_up(self, upstream, Overlap::Refuse)?,
        }
        self.deepened(upstream, self.head()?)
    }

    /// The lab with its whole history, if it is shallow and the tally at `tip` has to be rebuilt from the log.
    fn deepened(&self, upstream: &Upstream, tip: Oid) -> Result<Option<Self>> {
        if !self.repo.is_shallow() {
            return Ok(None);
        }
        let landed = Board::new(self, Some(upstream)).read()?.control.landed;
        let tally = books::stored_tally(&self.repo, tip)?
            .filter(|tally| landed.is_none_or(|last| last == tally.last_wake));
        let deep = tally.is_none().then(|| self.repo.with_full_history(upstream)).transpose()?;
        Ok(deep.map(|repo| Self { repo, env: self.env.clone() }))
    }

    /// The lab after a fetch, for a command that only looks. If the remote cannot be reached, it says so.
    pub fn fetched(self) -> Result<Self> {
        let Some(upstream) = self.repo.upstream().ok().flatten() else { return Ok(self) };
        let _turn = self.repo.lock_checkout().ok();
        match self.repo.quick_fetch(&upstream) {
            Ok(Some(tip)) => return Ok(self.deepened(&upstream, tip)?.unwrap_or(self)),
            Ok(None) => {}
            Err(error) => progress::warn(format!("{}; this may be out of date", Error::of(&error))),
        }
        Ok(self)
    }
}

/// Picks until a pick stands: whoever loses a race looks at the table again, having spent nothing.
async fn step(board: &Board<'_>, options: &Options, interrupt: &mut Interrupt) -> Result<Woken> {
    let lab = board.lab;
    loop {
        let turn = lab.repo.lock_checkout()?;
        board.catch_up(Overlap::Refuse)?;
        let (view, seen) = (lab.view()?, board.read()?);
        let pick = view.pick(options, &lab.with_remote_claims(seen.control.clone(), board)?)?;
        if pick.phase == Phase::Idle {
            let has_unpushed =
                board.upstream.is_some_and(|upstream| lab.repo.remote_tip(upstream) != Some(view.head));
            let is_quiet = (lab.env.now()? - view.last_wake(&seen.control)).abs() >= PULSE;
            let branch = has_unpushed.then_some((view.head, view.head));
            if (has_unpushed || is_quiet) && !board.swap(&seen, seen.control.clone(), branch)? {
                continue;
            }
            return Ok(Woken { pick, landed: None, fault: None });
        } else if !pick.is_work() {
            let Some(landed) = run::halt(&view, &pick)?.offer(board, &seen, view.head)? else { continue };
            return Ok(Woken { pick, landed: Some(landed), fault: None });
        }
        // A download may take long, so it neither holds up the checkout nor eats into the claim.
        drop(turn);
        let crew = tokio::select! {
            biased;
            fault = interrupt.arrives() => bail!(fault),
            crew = run::Crew::gather(&view, &pick, options) => crew,
        };
        if let Some(claimed) = claim::take(board, &seen, &view, &pick, options.discard)? {
            return run::work(board, &view, pick, claimed, crew, interrupt).await;
        }
    }
}
