//! One phase's spend, against its cap.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;

use super::journal::Journal;
use super::prices::{Rates, Usage};
use super::recorder::Recorder;
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::config::ModelName;
use crate::lab::money::Usd;
use crate::lab::record::Spend;
use crate::progress;

/// A reply with less room than this is not worth asking for.
const FEWEST_OUTPUT_TOKENS: u64 = 256;

pub struct Meter {
    cap: Usd,
    spend: RefCell<Spend>,
    /// The most that the calls in flight can still come to.
    held: Cell<Usd>,
    freed: Notify,
    calls: Cell<u64>,
    pub journal: Rc<Journal>,
    pub recorder: Recorder,
}

/// The right to make one call.
pub struct Reservation<'m> {
    meter: &'m Meter,
    model: &'m ModelName,
    rates: Rates,
    number: u64,
    held: Usd,
    charged: RefCell<Spend>,
    pub max_tokens: u64,
    /// All that was left of the cap when it was issued.
    pub room: Usd,
}

impl Meter {
    pub fn new(cap: Usd) -> Self {
        Self::resumed(cap, cap, Rc::default())
    }

    /// A meter that goes on from a journal, and spends no more than is `reserved`.
    pub fn resumed(cap: Usd, reserved: Usd, journal: Rc<Journal>) -> Self {
        Self {
            cap: cap.min(journal.spent + reserved),
            spend: RefCell::default(),
            held: Cell::default(),
            freed: Notify::new(),
            calls: Cell::default(),
            journal,
            recorder: Recorder::default(),
        }
    }

    /// What this wake has spent. A replayed call adds its model and nothing else.
    pub fn spend(&self) -> Spend {
        self.spend.borrow().clone()
    }

    /// How many calls this wake has begun.
    pub fn calls(&self) -> u64 {
        self.calls.get()
    }

    pub fn replayed(&self, model: &str) {
        self.spend.borrow_mut().add(&Spend { models: vec![model.to_owned()], ..Spend::default() });
    }

    fn used(&self) -> Usd {
        self.journal.spent + self.spend.borrow().cost_usd
    }

    /// Whether it is time to finish with what is at hand.
    pub fn is_near_cap(&self) -> bool {
        self.used() > Usd::ZERO && self.cap - self.used() < self.cap.share(3)
    }

    /// Sets aside the most that a call can cost, cutting its output to what the cap still buys. `wanted` is the
    /// call at its dearest. If others are in flight and it does not fit, it waits for them.
    pub async fn reserve<'m>(
        &'m self,
        model: &'m ModelName,
        rates: Rates,
        wanted: Usage,
    ) -> Result<Reservation<'m>, Error> {
        loop {
            let room = self.cap - self.used() - self.held.get();
            let output = rates.affordable(room, &wanted).min(wanted.output);
            if output < wanted.output && self.held.get() > Usd::ZERO {
                self.freed.notified().await;
            } else if output < FEWEST_OUTPUT_TOKENS.min(wanted.output) {
                return Err(Error::external(
                    Cause::PhaseCap,
                    format!("the next call would exceed this phase's cap of {}", self.cap),
                    "raise `phase_usd` (or the budget that limits it) under [budget] in unstuck.toml",
                ));
            } else {
                let held = rates.cost(&Usage { output, ..wanted });
                self.held.set(self.held.get() + held);
                let number = self.calls.replace(self.calls.get() + 1);
                return Ok(Reservation {
                    meter: self,
                    model,
                    rates,
                    number,
                    held,
                    charged: RefCell::default(),
                    max_tokens: output,
                    room,
                });
            }
        }
    }
}

impl Reservation<'_> {
    fn note(&self, usage: &Usage) -> Spend {
        let spend = Spend {
            models: vec![self.model.to_string()],
            tokens_in: usage.prompt(),
            tokens_out: usage.output,
            cost_usd: self.rates.cost(usage),
        };
        self.meter.journal.charge(self.number, &spend);
        spend
    }

    /// Notes what the call is to count as if the process dies before it ends.
    pub fn record_estimate(&self, usage: Usage) {
        self.note(&Usage { output: usage.output.min(self.max_tokens), ..usage });
    }

    /// Frees what was set aside, and gives what the call was charged.
    pub fn release(self) -> Spend {
        self.charged.take()
    }

    pub fn charge(&self, usage: &Usage) {
        let cost = self.note(usage);
        if *usage != Usage::default() {
            let mut spend = self.meter.spend.borrow_mut();
            spend.add(&cost);
            self.charged.borrow_mut().add(&cost);
            let Spend { cost_usd, tokens_in, tokens_out, .. } = *spend;
            progress::spent(&format!("{cost_usd}, {tokens_in} in, {tokens_out} out"));
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.meter.held.set(self.meter.held.get() - self.held);
        self.meter.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::lab::config::Config;

    #[tokio::test]
    async fn calls_in_parallel_stay_within_the_cap_together() {
        let model = ModelName::try_from("anthropic/claude-sonnet-5-6".to_owned()).unwrap();
        let (meter, rates) = (Meter::new(Usd::whole(1)), Rates::of(&model, &Config::default()));
        let call = async |_| {
            let reservation =
                meter.reserve(&model, rates, Usage { output: 30_000, ..Usage::default() }).await.ok()?;
            tokio::task::yield_now().await;
            reservation.charge(&Usage { output: reservation.max_tokens, ..Usage::default() });
            Some(reservation.max_tokens)
        };
        let granted: Vec<u64> = join_all((0..6).map(call)).await.into_iter().flatten().collect();
        assert_eq!((granted, meter.spend().cost_usd), (vec![30_000, 30_000, 30_000, 10_000], Usd::whole(1)));
    }
}
