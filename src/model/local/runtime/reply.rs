//! A reply in the making: chooses each token, under the schema if there is one.

use anyhow::{Context, Result, ensure};
use llguidance::api::TopLevelGrammar;
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use super::job::{Job, Output};
use super::repeats;
use super::vocab::Vocab;

/// Sampling ignores tokens with less than this share of the best one's probability.
const MIN_P: f32 = 0.05;

pub struct PartialReply<'a> {
    vocab: &'a Vocab,
    grammar: Option<Matcher>,
    temperature: f32,
    rng: fastrand::Rng,
    /// The prompt, then the reply so far.
    pub tokens: Vec<u32>,
    prompt_tokens: usize,
    /// The most that `tokens` may hold.
    limit: usize,
    /// Where the open JSON string began, or the reply if it is free text. Loops are only broken within
    /// one passage, so a choice between booleans or enum values is never influenced.
    passage_start: Option<usize>,
    escaped: bool,
    finished: bool,
}

pub fn grammar(factory: &ParserFactory, schema: &Value) -> Result<Matcher> {
    let mut schema = if *schema == true { json!({}) } else { schema.clone() };
    // One line with a space after each separator: the layout that models have seen most, and no padding.
    let layout = json!({ "whitespace_flexible": false, "item_separator": ", ", "key_separator": ": " });
    schema.as_object_mut().context("the schema is not an object")?.insert("x-guidance".into(), layout);
    let parser = factory.create_parser(TopLevelGrammar::from_json_schema(schema));
    Ok(Matcher::new(Ok(parser.context("cannot decode under this schema")?)))
}

impl<'a> PartialReply<'a> {
    pub fn new(
        vocab: &'a Vocab,
        job: &Job,
        grammar: Option<Matcher>,
        prompt: Vec<u32>,
        context: usize,
    ) -> Self {
        let mut reply = Self {
            vocab,
            temperature: job.temperature,
            rng: fastrand::Rng::with_seed(job.seed),
            prompt_tokens: prompt.len(),
            limit: prompt.len().saturating_add(job.max_tokens).min(context),
            passage_start: grammar.is_none().then_some(prompt.len()),
            escaped: false,
            finished: false,
            tokens: prompt,
            grammar,
        };
        reply.push_forced();
        reply
    }

    /// How many more tokens it may take.
    pub fn tokens_left(&self) -> usize {
        if self.finished { 0 } else { self.limit - self.tokens.len() }
    }

    /// Adds one token chosen from `logits`, and any that the schema then dictates.
    pub fn advance(&mut self, logits: &[f32]) -> Result<()> {
        let token = self.choose(logits)?;
        if self.vocab.end_tokens.contains(&token) {
            self.finished = true;
            return Ok(());
        }
        if let Some(grammar) = &mut self.grammar {
            grammar.consume_token(token).context("decoding under the schema failed")?;
        }
        self.push(token);
        self.push_forced();
        Ok(())
    }

    pub fn into_output(self) -> Output {
        let reply = &self.tokens[self.prompt_tokens..];
        let bytes: Vec<u8> = reply.iter().flat_map(|&token| self.vocab.bytes(token)).copied().collect();
        Output {
            text: String::from_utf8_lossy(&bytes).into_owned(),
            tokens_in: self.prompt_tokens as u64,
            tokens_out: reply.len() as u64,
            finished: self.finished,
        }
    }

    fn choose(&mut self, logits: &[f32]) -> Result<u32> {
        let mask = self.grammar.as_mut().map(Matcher::compute_mask).transpose();
        let mask = mask.context("decoding under the schema failed")?;
        let mut candidates: Vec<(u32, f32)> = (0..).zip(logits.iter().copied()).collect();
        candidates.retain(|&(token, _)| match &mask {
            Some(mask) => mask.is_allowed(token),
            None => !self.vocab.bytes(token).is_empty() || self.vocab.end_tokens.contains(&token),
        });
        if let Some(start) = self.passage_start {
            let looping = repeats::looping_tokens(&self.tokens[..self.prompt_tokens], &self.tokens[start..]);
            if candidates.iter().any(|(token, _)| !looping.contains(token)) {
                candidates.retain(|(token, _)| !looping.contains(token));
            }
        }
        let best = candidates.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let &(best, top) = best.context("no token fits the schema")?;
        ensure!(top.is_finite(), "the model's output is not a number; its weights may be damaged");
        if self.temperature <= 0.0 {
            return Ok(best);
        }
        let odds = |&(token, logit): &(u32, f32)| (token, ((logit - top) / self.temperature).exp());
        let likely: Vec<_> = candidates.iter().map(odds).filter(|&(_, odds)| odds >= MIN_P).collect();
        let mut left = self.rng.f32() * likely.iter().map(|(_, odds)| odds).sum::<f32>();
        let drawn = likely.iter().find(|(_, odds)| {
            left -= odds;
            left < 0.0
        });
        Ok(drawn.map_or(best, |&(token, _)| token))
    }

    fn push_forced(&mut self) {
        let Some(grammar) = &mut self.grammar else { return };
        let forced = if grammar.is_stopped() { Vec::new() } else { grammar.consume_ff_tokens() };
        // A failed grammar counts as stopped; the next mask reports its error.
        let complete = grammar.is_stopped() && !grammar.is_error();
        let tokens_left = self.tokens_left();
        forced.iter().take(tokens_left).for_each(|&token| self.push(token));
        self.finished = complete && forced.len() <= tokens_left;
    }

    fn push(&mut self, token: u32) {
        self.tokens.push(token);
        if self.grammar.is_some() {
            for &byte in self.vocab.bytes(token) {
                if byte == b'"' && !self.escaped {
                    self.passage_start = self.passage_start.is_none().then_some(self.tokens.len());
                }
                self.escaped = byte == b'\\' && !self.escaped;
            }
        }
    }
}
