//! Lenses, and what a hunt does when its rounds stop finding anything.

use anyhow::Result;
use futures_util::future::OptionFuture;

use super::ideate::{NewLensesReply, ReformulationReply};
use super::round_context::Round;
use super::round_result::RoundResult;
use super::state::HuntState;
use crate::cause::Cause;
use crate::lab::agent::Role;
use crate::lab::pool::{self, LENSES, PROGRAM_LENSES};
use crate::text;

/// Dry rounds in a row before new lenses are forced, and before the user is asked.
const STALE: usize = 2;
const STUCK: usize = 4;
/// Most rounds do not beat a good program, so its owner is asked less often.
const STUCK_WITH_PROGRAMS: usize = 10;

impl Round<'_> {
    /// The pool's next lenses, or new ones if the search has gone stale.
    pub async fn lenses(&self, wanted: usize, hunt_state: &mut HuntState) -> Result<Vec<String>> {
        let improves_program = self.settings.start.is_some();
        let pool = pool::load(self.context.files, if improves_program { PROGRAM_LENSES } else { LENSES })?;
        let (ideator, dry) = (&self.agent(Role::Ideator)?, hunt_state.dry);
        // The usual lenses suit a new parent too, so with programs they keep every other round.
        let is_stale = dry >= STALE && !(improves_program && dry % 2 == 1);
        let rethink = is_stale.then(|| {
            self.with_role(ideator, async move |agent_context| {
                self.rethink::<NewLensesReply>(agent_context, dry, false).await
            })
        });
        let rethought = OptionFuture::from(rethink).await.flatten();
        hunt_state.assumption = rethought.as_ref().map(|it| text::clip(&text::one_line(&it.assumption), 400));
        let fresh = rethought
            .into_iter()
            .flat_map(|it| it.lenses)
            .map(|lens| text::clip(&text::one_line(&lens), 300));
        let mut lenses: Vec<String> = fresh.filter(|lens| !lens.is_empty()).take(wanted).collect();
        while lenses.len() < if improves_program { wanted } else { wanted.min(pool.len()) } {
            lenses.push(pool[hunt_state.lenses % pool.len()].clone());
            hunt_state.lenses += 1;
        }
        Ok(lenses)
    }

    /// Counts a dry round, unless a fault may be why it was dry, and now and then asks the owner.
    pub async fn update_stagnation(
        &self,
        is_dry: bool,
        hunt_state: &mut HuntState,
        round_result: &mut RoundResult,
    ) -> Result<()> {
        let stuck = if self.settings.start.is_some() { STUCK_WITH_PROGRAMS } else { STUCK };
        let is_excused = self.failures.borrow().iter().any(|(_, fault)| fault.cause != Cause::UnusableReply);
        round_result.is_dry = is_dry && !is_excused;
        hunt_state.dry = if is_dry { hunt_state.dry + usize::from(round_result.is_dry) } else { 0 };
        if round_result.is_dry && hunt_state.dry.is_multiple_of(stuck) {
            let (ideator, dry) = (self.agent(Role::Ideator)?, hunt_state.dry);
            let anew = self
                .with_role(&ideator, async |agent_context| {
                    self.rethink::<ReformulationReply>(agent_context, dry, true).await
                })
                .await;
            let line =
                |text: &str| Some(text::clip(&text::one_line(text), 500)).filter(|line| !line.is_empty());
            let fallback = "Is the criterion still right, and is there more data to test ideas on?";
            hunt_state.reformulation = anew.as_ref().and_then(|anew| line(&anew.reformulation));
            hunt_state.question = anew.and_then(|anew| line(&anew.question)).or(Some(fallback.into()));
            round_result.escalates = true;
        }
        let env = self.context.models.model_config.env;
        round_result.failures = self
            .failures
            .take()
            .iter()
            .map(|(role, fault)| env.scrub(&format!("One {role} failed: {fault}")))
            .collect();
        Ok(())
    }
}
