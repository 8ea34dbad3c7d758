//! What a call costs.

use serde::{Deserialize, Serialize};

use crate::lab::config::{Config, ModelName};
use crate::lab::money::Usd;

/// What one call used. `input` leaves out the tokens that were written to or read from the cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub output: u64,
    pub searches: u64,
    /// The cost, where the provider states it.
    pub billed: Option<Usd>,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_write).saturating_add(self.cache_read)
    }
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rates {
    input: f64,
    output: f64,
    cache_write: f64,
    cache_read: f64,
    long: Option<LongPromptPrice>,
}

/// Past this many prompt tokens, input and output cost so many times more.
#[derive(Debug, Clone, Copy, PartialEq)]
struct LongPromptPrice(u64, f64, f64);

const SEARCH_MILLIONTHS: f64 = 10_000.0;
const OPENAI_LONG: Option<LongPromptPrice> = Some(LongPromptPrice(272_000, 2.0, 1.5));
const FREE: Rates = rates(0.0, 0.0, 0.0, None);

const fn rates(input: f64, output: f64, cache_read: f64, long: Option<LongPromptPrice>) -> Rates {
    Rates { input, output, cache_write: input * 1.25, cache_read, long }
}

/// List prices of December 2026.
const TABLE: [(&str, Rates); 12] = [
    ("claude-fable-5-2", rates(8.0, 40.0, 0.2, None)),
    ("claude-opus-5-6", rates(4.0, 20.0, 0.2, None)),
    ("claude-opus-5-5", rates(4.0, 20.0, 0.2, None)),
    ("claude-sonnet-5-6", rates(2.0, 10.0, 0.1, None)),
    ("claude-sonnet-5-5", rates(2.0, 10.0, 0.1, None)),
    ("claude-haiku-5-5", rates(0.1, 0.5, 0.01, Some(LongPromptPrice(100_000, 5.0, 5.0)))),
    ("gpt-6-3-astra", rates(8.0, 40.0, 0.4, OPENAI_LONG)),
    ("gpt-6-2-sol", rates(2.0, 10.0, 0.1, OPENAI_LONG)),
    ("gpt-6-luna", rates(0.1, 0.5, 0.01, OPENAI_LONG)),
    ("gemini-pro-latest", rates(2.0, 12.0, 0.2, Some(LongPromptPrice(200_000, 2.0, 1.5)))),
    ("gemini-flash-latest", rates(0.75, 3.75, 0.075, None)),
    ("gemini-flash-lite-latest", rates(0.3, 2.5, 0.03, None)),
];

/// Claude Code's names for the newest model of each size.
const ALIASES: [(&str, &str); 3] =
    [("opus", "claude-opus-5-6"), ("sonnet", "claude-sonnet-5-6"), ("haiku", "claude-haiku-5-5")];

impl Rates {
    /// The config's price, or else the built-in one.
    pub fn listed(model: &ModelName, config: &Config) -> Option<Self> {
        let name = model.to_string();
        if let Some((_, price)) = config.prices.iter().find(|(key, _)| key.eq_ignore_ascii_case(&name)) {
            let input = f64::from(price.input);
            let listed = rates(input, price.output.into(), price.cache_read.map_or(input, f64::from), None);
            return Some(Self {
                cache_write: price.cache_write.map_or(listed.cache_write, f64::from),
                ..listed
            });
        }
        // Ollama's `cloud` models run on its servers, for money.
        if model.provider == "local" || (model.provider == "ollama" && !model.model.ends_with("cloud")) {
            return Some(FREE);
        }
        let bare = model.model.rsplit('/').next()?.replace('.', "-");
        let bare = crate::text::re!(r"-\d{4}-?\d\d-?\d\d$").replace(&bare, "");
        let alias = ALIASES.iter().find(|(alias, _)| model.provider == "claude-code" && *alias == bare);
        let bare = alias.map_or(&*bare, |(_, name)| name);
        TABLE.iter().find(|(name, _)| *name == bare).map(|(_, rates)| *rates)
    }

    /// A model that nobody priced is counted at the dearest known rate, and never as free.
    pub fn of(model: &ModelName, config: &Config) -> Self {
        Self::listed(model, config).unwrap_or_else(|| {
            let dearest =
                |rate: fn(&Self) -> f64| TABLE.iter().map(|(_, rates)| rate(rates)).fold(0.0, f64::max);
            rates(dearest(|r| r.input), dearest(|r| r.output), dearest(|r| r.cache_read), None)
        })
    }

    pub fn is_known(model: &ModelName, config: &Config) -> bool {
        // These state what each call cost, so their rate only bounds a call in advance.
        ["claude-code", "openrouter"].contains(&model.provider.as_str())
            || Self::listed(model, config).is_some()
    }

    pub fn warn_if_unknown(model: &ModelName, config: &Config) {
        if !Self::is_known(model, config) {
            tracing::warn!(
                "{model} has no known price, so it is counted at the dearest known rate; \
                 set `input` and `output` under [prices.\"{model}\"] in unstuck.toml"
            );
        }
    }

    pub fn is_free(&self) -> bool {
        self.input == 0.0 && self.output == 0.0
    }

    fn factors(&self, prompt: u64) -> (f64, f64) {
        self.long.filter(|long| prompt > long.0).map_or((1.0, 1.0), |long| (long.1, long.2))
    }

    pub fn cost(&self, usage: &Usage) -> Usd {
        let (more_in, more_out) = self.factors(usage.prompt());
        let input = usage.input as f64 * self.input
            + usage.cache_write as f64 * self.cache_write
            + usage.cache_read as f64 * self.cache_read;
        let output = usage.output as f64 * self.output;
        let computed = input * more_in + output * more_out + usage.searches as f64 * SEARCH_MILLIONTHS;
        usage.billed.filter(|_| !self.is_free()).unwrap_or(Usd::from_millionths(computed))
    }

    /// How many output tokens `money` buys after the rest of `usage`.
    pub fn affordable(&self, money: Usd, usage: &Usage) -> u64 {
        let left = money - self.cost(&Usage { output: 0, ..*usage });
        match self.output * self.factors(usage.prompt()).1 {
            _ if self.is_free() => u64::MAX,
            _ if left == Usd::ZERO => 0,
            rate => (left.millionths() / rate) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(model: &str, config: &str, usage: Usage) -> f64 {
        Rates::of(&model.to_owned().try_into().unwrap(), &Config::parse(config).unwrap()).cost(&usage).into()
    }

    #[test]
    fn each_kind_of_token_has_its_rate() {
        let usage = Usage {
            input: 1000,
            cache_write: 2000,
            cache_read: 10_000,
            output: 500,
            searches: 1,
            billed: None,
        };
        assert_eq!(cost("anthropic/claude-sonnet-5-6", "", usage), 0.023);
        assert_eq!(cost("openrouter/anthropic/claude-sonnet-5.6-20261101", "", usage), 0.023);
        assert_eq!(cost("anthropic/claude-haiku-5-5", "", Usage { input: 200_000, ..Usage::default() }), 0.1);
    }

    #[test]
    fn an_unknown_model_is_dear_until_it_is_priced() {
        let usage = Usage { input: 1_000_000, output: 1_000_000, ..Usage::default() };
        assert_eq!(cost("openai/new", "", usage), 48.0);
        assert_eq!(cost("openai/new", "[prices.\"openai/new\"]\ninput = 3\noutput = 15.0", usage), 18.0);
        assert_eq!(cost("ollama/llama", "", usage), 0.0);
    }
}
