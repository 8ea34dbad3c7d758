//! Taking a claim before any money is spent, and giving it back.

use std::rc::Rc;

use anyhow::{Result, bail};
use time::{Duration, OffsetDateTime};

use super::Lab;
use super::board::{Board, Seen};
use super::table::{Fate, Held, Pick};
use super::view::View;
use crate::chaos;
use crate::error::Error;
use crate::git::{Author, Oid, REMOTE};
use crate::lab::control::{Control, Lease, has_lapsed};
use crate::meter::Journal;
use crate::meter::journal::{JournalHeader, JournalState, Journals};

/// The time that a phase has for landing, after its deadline.
const MARGIN: Duration = Duration::minutes(5);

impl Lab {
    pub fn journals(&self) -> Journals {
        Journals(self.repo.private_path("journal"))
    }

    /// A wake that does not push cannot tell other runners of its claim, but it still keeps clear of theirs.
    pub(super) fn with_remote_claims(&self, mut control: Control, board: &Board) -> Result<Control> {
        if let Some(upstream) = self.repo.upstream()?.filter(|_| board.upstream.is_none()) {
            let remote = self.fates(&Board::new(self, Some(&upstream)).read()?.control, self.env.now()?);
            let running = remote
                .into_iter()
                .filter(|held| held.fate == Fate::Running && !control.holds(&held.claim.id));
            control.claims.extend(running.map(|held| held.claim).collect::<Vec<_>>());
        }
        Ok(control)
    }

    /// Each claim, with what the clock and this checkout's journals say has become of its wake.
    pub(super) fn fates(&self, control: &Control, now: OffsetDateTime) -> Vec<Held> {
        let held = |claim: &Lease| {
            let fate = match self.journals().find(&claim.id) {
                JournalState::Ended(left) => Fate::Died { spend: left.spend, got_further: left.got_further },
                _ if has_lapsed(claim.expires, now) => Fate::Vanished,
                _ => Fate::Running,
            };
            Held { claim: claim.clone(), fate }
        };
        control.claims.iter().map(held).collect()
    }
}

/// Claims the pick's subject, taking over from a dead wake if it had it. `None` if another runner was faster.
pub fn take(
    board: &Board,
    seen: &Seen,
    view: &View,
    pick: &Pick,
    afresh: bool,
) -> Result<Option<(Lease, Rc<Journal>)>> {
    let (lab, now) = (board.lab, board.lab.env.now()?);
    let claim = Lease {
        id: ulid::Ulid::generate().to_string(),
        subject: pick.subject(),
        phase: pick.phase.to_string(),
        inputs: pick.inputs.clone(),
        reserved: pick.reserved,
        carried: pick.heir_to.as_ref().map(Held::owed).unwrap_or_default(),
        deaths: pick.heir_to.as_ref().map_or(0, Held::deaths),
        expires: now + Duration::minutes(view.config.limits.phase_minutes.get().into()) + MARGIN,
    };
    // The journal comes first, so that no claim of this checkout is ever without one.
    let head = JournalHeader { subject: claim.subject.clone(), inputs: claim.inputs.clone(), began: now };
    let journal = lab.journals().start(&claim.id, head, afresh || chaos::is_set("no-journal"), &lab.env)?;
    chaos::point("journal-started");
    let mut next = seen.control.clone();
    pick.heir_to.iter().for_each(|dead| next.release(&dead.claim.id));
    next.claims.push(claim.clone());
    let _turn = lab.repo.lock_checkout()?;
    // The branch goes along, unmoved, so that a pick from a stale commit cannot win.
    if !board.swap(seen, next.clone(), Some((view.head, view.head)))? {
        journal.discard();
        return Ok(None);
    }
    chaos::point("claimed");
    lab.journals()
        .remove_stale(&claim.subject, &next.claims.iter().map(|claim| claim.id.as_str()).collect::<Vec<_>>());
    Ok(Some((claim, Rc::new(journal))))
}

/// The claim has shown that the token may write. This finds a branch that is protected.
pub fn preflight(board: &Board, tip: Oid) -> Result<()> {
    let (Lab { repo, env }, Some(upstream)) = (board.lab, board.upstream) else { return Ok(()) };
    let probe = repo.commit(
        &repo.snapshot(Some(tip))?,
        Some(tip),
        "Try the right to push\n",
        Author::Engine,
        env.now()?,
    )?;
    match repo.probe_branch_protection(upstream, probe)? {
        None => Ok(()),
        Some(said) => bail!(Error::external(
            REMOTE,
            format!("{upstream} refuses this runner's pushes, so nothing was spent: {said}"),
            "lift the branch's protection, or let this token pass it",
        )),
    }
}
