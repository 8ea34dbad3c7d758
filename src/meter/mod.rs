//! One phase's spend, against its cap.

mod prices;

use std::cell::RefCell;

pub use prices::{Rates, Usage};

use crate::error::Fault;
use crate::lab::config::ModelName;
use crate::lab::money::Usd;
use crate::lab::record::Spend;
use crate::progress::{self, Event};

/// A reply with less room than this is not worth asking for.
const FEWEST_OUTPUT_TOKENS: u64 = 256;

pub struct Meter {
    cap: Usd,
    spend: RefCell<Spend>,
}

impl Meter {
    pub fn new(cap: Usd) -> Self {
        Self { cap, spend: RefCell::default() }
    }

    pub fn spend(&self) -> Spend {
        self.spend.borrow().clone()
    }

    pub fn left(&self) -> Usd {
        self.cap - self.spend.borrow().cost_usd
    }

    /// Whether it is time to finish with what is at hand.
    pub fn is_near_cap(&self) -> bool {
        self.spend.borrow().cost_usd > Usd::ZERO && self.left() < self.cap.share(3)
    }

    /// The most output, up to `wanted` tokens, that a call may ask for and stay within the cap.
    pub fn allow(&self, rates: &Rates, prompt_tokens: u64, wanted: u64) -> Result<u64, Fault> {
        match rates.affordable(self.left(), prompt_tokens) {
            tokens if tokens >= FEWEST_OUTPUT_TOKENS.min(wanted) => Ok(tokens.min(wanted)),
            _ => Err(Fault::outside(
                "cap",
                format!("the next call would pass this phase's cap of {}", self.cap),
                "raise `phase_usd` (or the budget that limits it) under [budget] in unstuck.toml",
            )),
        }
    }

    pub fn charge(&self, model: &ModelName, rates: &Rates, usage: &Usage) {
        if *usage == Usage::default() {
            return;
        }
        let mut spend = self.spend.borrow_mut();
        if !spend.models.contains(&model.to_string()) {
            spend.models.push(model.to_string());
        }
        spend.tokens_in = spend.tokens_in.saturating_add(usage.prompt());
        spend.tokens_out = spend.tokens_out.saturating_add(usage.output);
        spend.cost_usd += rates.cost(usage);
        progress::emit(Event::Spent(format!(
            "{}, {} in, {} out",
            spend.cost_usd, spend.tokens_in, spend.tokens_out
        )));
    }
}
