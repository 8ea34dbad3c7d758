//! The control ref as a wake uses it: read it, then swap it, alone or together with the branch.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Lab;
use super::sync::{Overlap, catch_up};
use crate::error::Error;
use crate::git::{Author, Oid, REMOTE, Upstream};
use crate::lab::control::{self, Control};
use crate::lab::files::Files;
use crate::meter::journal::JournalState;
use crate::{chaos, progress};

/// Each lost race is another runner's progress, so this is reached only by a remote that never rests.
const MAX_RACES: u32 = 60;
/// Tries of a push that fails though nothing has moved.
const MAX_PUSHES: u32 = 3;

pub struct Board<'l> {
    pub lab: &'l Lab,
    /// `None` where the control ref is this checkout's own.
    pub upstream: Option<&'l Upstream>,
    races: Cell<u32>,
}

/// One version of the control ref.
pub struct Seen {
    id: Option<Oid>,
    pub control: Control,
    /// This checkout's own control ref, if it is taken into the remote's with the next swap.
    absorbed: Option<Oid>,
}

impl<'l> Board<'l> {
    pub fn new(lab: &'l Lab, upstream: Option<&'l Upstream>) -> Self {
        Self { lab, upstream, races: Cell::new(0) }
    }

    /// As it was last fetched or written.
    pub fn read(&self) -> Result<Seen> {
        let repo = &self.lab.repo;
        let id = repo.control(self.upstream);
        let mut seen = Seen { id, control: self.parse(id)?, absorbed: None };
        if let Some(own) = self.upstream.and(repo.control(None)) {
            let control = self.parse(Some(own))?;
            if !control
                .claims
                .iter()
                .any(|claim| matches!(self.lab.journals().find(&claim.id), JournalState::Running))
            {
                seen.control.merge(control);
                seen.absorbed = Some(own);
            }
        }
        Ok(seen)
    }

    fn parse(&self, id: Option<Oid>) -> Result<Control> {
        let Some(id) = id else { return Ok(Control::default()) };
        let bytes = self.lab.repo.snapshot(Some(id)).ok().and_then(|files| files.bytes(control::FILE));
        Ok(serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_else(|error| {
            progress::warn(format!("refs/unstuck/control cannot be read ({error}), and starts afresh"));
            Control::default()
        }))
    }

    /// Brings the branch up to the remote's, as that was last fetched.
    pub fn catch_up(&self, overlap: Overlap) -> Result<()> {
        self.upstream.map_or(Ok(()), |upstream| catch_up(self.lab, upstream, overlap))
    }

    /// Changes the control ref and nothing else. `change` may decline, and is asked again after a lost race.
    pub fn update<T>(&self, mut change: impl FnMut(&mut Control) -> Option<T>) -> Result<Option<T>> {
        let _turn = self.lab.repo.lock_checkout()?;
        loop {
            let seen = self.read()?;
            let mut next = seen.control.clone();
            let Some(result) = change(&mut next) else { return Ok(None) };
            if self.swap(&seen, next, None)? {
                return Ok(Some(result));
            }
        }
    }

    /// Replaces `seen` by `next`, provided that the branch can go from the first commit to the second with it.
    /// False if either has moved; both have then been fetched anew. The caller holds the checkout's turn.
    pub fn swap(&self, seen: &Seen, mut next: Control, branch: Option<(Oid, Oid)>) -> Result<bool> {
        let (Lab { repo, env }, stamp) = (self.lab, ulid::Ulid::generate().to_string());
        if repo.control(self.upstream) != seen.id
            || branch.is_some_and(|(from, _)| self.lab.head().ok() != Some(from))
        {
            return self.lost();
        }
        next.stamp(&stamp, env.now()?);
        let json = serde_json::to_string_pretty(&next)?;
        let files = repo.snapshot(None)?.with(&[(control::FILE.into(), json.into_bytes())])?;
        // No parent: only the last version matters, and a history would grow with every wake.
        let commit = repo.commit(&files, None, "Claims and notices\n", Author::Engine, env.now()?)?;
        let moves = branch.filter(|(from, to)| from != to);
        match (self.upstream, moves) {
            (None, None) => repo.set_control(None, Some(commit))?,
            (None, Some((from, to))) => repo.move_branch(Some(from), to, Some(commit))?,
            (Some(upstream), _) => {
                if !self.push(upstream, seen, (commit, &stamp), branch.map(|(_, to)| to))? {
                    return self.lost();
                }
                seen.absorbed.map(|_| repo.set_control(None, None)).transpose()?;
                moves.map(|(from, to)| repo.move_branch(Some(from), to, None)).transpose()?;
            }
        }
        self.races.set(0);
        Ok(true)
    }

    fn lost(&self) -> Result<bool> {
        if self.races.replace(self.races.get() + 1) == MAX_RACES {
            bail!(Error::external(
                "race",
                "the branch or the control ref keeps moving",
                "the next run tries again"
            ));
        }
        Ok(false)
    }

    /// Servers word a failed push in many ways, so a fetch tells what happened: it arrived, lost, or was refused.
    fn push(
        &self,
        upstream: &Upstream,
        seen: &Seen,
        (commit, stamp): (Oid, &str),
        tip: Option<Oid>,
    ) -> Result<bool> {
        let repo = &self.lab.repo;
        let before = (seen.id, repo.remote_tip(upstream));
        let mut tries = 1;
        loop {
            let started = Instant::now();
            let Err(said) = repo.push(upstream, seen.id, commit, tip)? else {
                chaos::point("pushed");
                repo.set_control(Some(upstream), Some(commit))?;
                return Ok(true);
            };
            // In units of a push, so that rivals fall into line on a fast remote and on a slow one.
            let rounds = f64::from((2 * self.races.get() + 4).min(8));
            let apart = started.elapsed().mul_f64(rounds * fastrand::f64()).min(Duration::from_secs(15));
            std::thread::sleep(apart + Duration::from_millis(250) * (tries - 1));
            let fetched = repo.fetch(upstream);
            if let Ok(remote) = fetched {
                let control = repo.control(Some(upstream));
                let is_stranded = tip.zip(remote).is_some_and(|(tip, remote)| !repo.contains(tip, remote));
                if (control, remote) != before || is_stranded {
                    return Ok(self.parse(control)?.has_stamp(stamp));
                }
            }
            // A rival holds the ref's lock on the server, and has not finished.
            if said.contains(".lock': File exists") && self.races.get() < MAX_RACES / 4 {
                return Ok(false);
            } else if tries == MAX_PUSHES {
                bail!(Error::external(
                    REMOTE,
                    format!("cannot push to {upstream}: {said}"),
                    "check the right to push to the branch and to refs/unstuck/control; \
                     any work that was paid for is kept, and the next run lands it",
                ));
            }
            tries += 1;
        }
    }
}
