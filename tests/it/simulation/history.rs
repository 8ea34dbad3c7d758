//! What the owner does to the history, and to a runner's checkout.

use fastrand::Rng;

use super::invariants::{Books, PRIVATE, ensure};
use crate::support::{Lab, Ran};

const FORCE_PUSH: &str = "commits force-pushed away";
const STALE_WAKE: &str = "wakes in a checkout that has such a commit";
const SQUASH: &str = "squashes";
const REWORD: &str = "rewordings in mid-wake";
const SWITCH: &str = "switches to a private branch in mid-wake";
pub const EVENTS: [&str; 5] = [FORCE_PUSH, STALE_WAKE, SQUASH, REWORD, SWITCH];

pub struct History {
    rng: Rng,
    /// A checkout that still has a commit which was force-pushed away. Nobody ever resets it.
    stale: Option<Lab>,
    was_rewritten: bool,
}

impl History {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed).fork(), stale: None, was_rewritten: false }
    }

    /// Gives the event, if there was one.
    pub fn between_wakes(
        &mut self,
        owner: &Lab,
        books: &mut Books,
        clock: &str,
    ) -> Result<Option<&'static str>, String> {
        let event = match (self.rng.u8(..100), &self.stale) {
            (0..10, None) => {
                owner.git(&["pull", "--quiet"]);
                owner.push(&[(PRIVATE, "a password")]);
                self.stale = Some(owner.fresh_clone(&[]));
                owner.git(&["reset", "--quiet", "--hard", "HEAD~"]);
                owner.git(&["push", "--quiet", "--force"]);
                FORCE_PUSH
            }
            (0..10, Some(stale)) => {
                let ran = stale.clone().with("UNSTUCK_NOW", clock).run(&["run"]);
                ensure!(ran.code == 2 && ran.err.contains("rewritten"), "{ran:#?}");
                STALE_WAKE
            }
            (10..12, _) => {
                owner.git(&["pull", "--quiet"]);
                owner.git(&["reset", "--quiet", "--soft", "HEAD~"]);
                self.amend_and_force_push(owner, books);
                SQUASH
            }
            _ => return Ok(None),
        };
        Ok(Some(event))
    }

    /// Gives the event, if there was one.
    pub fn in_mid_wake(&mut self, owner: &Lab, runner: &Lab, books: &mut Books) -> Option<&'static str> {
        match self.rng.u8(..100) {
            0..12 => {
                owner.git(&["pull", "--quiet"]);
                self.amend_and_force_push(owner, books);
                Some(REWORD)
            }
            12..32 => {
                runner.git(&["switch", "--quiet", "--create", "private"]);
                runner.commit(&[(PRIVATE, "a diary")]);
                Some(SWITCH)
            }
            _ => None,
        }
    }

    fn amend_and_force_push(&mut self, owner: &Lab, books: &mut Books) {
        let message = format!("Tidy up {}", self.rng.u32(..));
        owner.git(&["commit", "--quiet", "--amend", "--allow-empty", "--message", &message]);
        owner.git(&["push", "--quiet", "--force"]);
        books.accept_rewrite(&owner.git(&["rev-parse", "HEAD"]));
        self.was_rewritten = true;
    }

    /// Leaves the private branch, and tells whether the runner's checkout was on it.
    pub fn switch_back(runner: &Lab) -> bool {
        let is_private = runner.read(".git/HEAD").contains("private");
        if is_private {
            runner.git(&["switch", "--quiet", "main"]);
            runner.git(&["branch", "--quiet", "-D", "private"]);
        }
        is_private
    }

    /// Whether a wake rightly stopped at a rewritten remote. Its checkout is then reset, as the hint says.
    pub fn follow_hint(&self, runner: &Lab, ran: &Ran) -> bool {
        let has_stopped = self.was_rewritten && ran.code == 2 && ran.err.contains("rewritten");
        if has_stopped {
            runner.git(&["reset", "--quiet", "--hard", "origin/main"]);
        }
        has_stopped
    }
}
