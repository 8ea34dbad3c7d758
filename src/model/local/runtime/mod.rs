//! Runs a small chat model on the CPU, optionally under a JSON Schema.
//!
//! Text goes through `chat` and `vocab` to the `decoder`, and `reply` picks tokens from its logits.
//! The same job gives the same reply, whatever ran before it and however many threads there are.

mod attention;
mod block;
mod chat;
mod config;
mod decoder;
mod kernel;
mod math;
mod matrix;
mod repeats;
mod reply;
mod tensors;
#[cfg(test)]
mod tests;
#[cfg(test)]
pub mod tiny;
mod vocab;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use llguidance::ParserFactory;
use llguidance::toktrie::TokEnv;
use rayon::{ThreadPool, ThreadPoolBuilder};

use chat::Chat;
use config::Config;
use decoder::Decoder;
use reply::Reply;
use vocab::Vocab;

pub struct Message {
    /// `system`, `user` or `assistant`.
    pub role: &'static str,
    pub content: String,
}

pub struct Job {
    pub messages: Vec<Message>,
    /// Constrains the reply. The model is not shown it, so the messages should describe it.
    pub schema: Option<serde_json::Value>,
    pub max_tokens: usize,
    /// Zero is greedy.
    pub temperature: f32,
    pub seed: u64,
}

#[derive(Debug)]
pub struct Output {
    pub text: String,
    pub tokens_in: u64,
    pub tokens_out: u64,
    /// False if `max_tokens` or the end of the context cut the reply short.
    pub finished: bool,
}

/// The prompt leaves no room for a reply.
#[derive(Debug)]
pub struct TooLong {
    pub tokens: usize,
    pub context: usize,
}

impl fmt::Display for TooLong {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the prompt has {} tokens, but the model's context holds {}", self.tokens, self.context)
    }
}

impl std::error::Error for TooLong {}

pub struct Engine {
    chat: Chat,
    vocab: Arc<Vocab>,
    grammars: ParserFactory,
    decoder: Decoder,
    threads: ThreadPool,
}

impl Engine {
    /// Loads and quantizes a model folder in the Hugging Face layout.
    pub fn load(dir: &Path) -> Result<Engine> {
        let config = Config::load(dir)?;
        let chat = Chat::load(dir)?;
        let vocab = Arc::new(Vocab::load(dir, &config, &chat.end)?);
        let mut grammars = ParserFactory::new_simple(&(vocab.clone() as TokEnv))?;
        grammars.quiet();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = ThreadPoolBuilder::new().num_threads(cores).build()?;
        let decoder = threads.install(|| Decoder::load(dir, config))?;
        Ok(Engine { chat, vocab, grammars, decoder, threads })
    }

    /// Fails soon after `cancel` is set, and the engine stays usable.
    pub fn generate(&mut self, job: &Job, cancel: &AtomicBool) -> Result<Output> {
        let prompt = self.chat.prompt(&self.vocab, &job.messages)?;
        let context = self.decoder.config.context();
        if prompt.len() >= context {
            return Err(TooLong { tokens: prompt.len(), context }.into());
        }
        let grammar = job.schema.as_ref().map(|schema| reply::grammar(&self.grammars, schema)).transpose()?;
        let mut reply = Reply::new(&self.vocab, job, grammar, prompt, context);
        while reply.room() > 0 {
            let (known, guess) = (reply.tokens.len(), repeats::guess(&reply.tokens));
            let guess = guess[..guess.len().min(reply.room() - 1)].to_vec();
            let tokens = [&reply.tokens[..], &guess].concat();
            let logits = self.threads.install(|| self.decoder.logits(&tokens, 1 + guess.len(), cancel))?;
            let rows: Vec<_> = logits.chunks_exact(self.decoder.config.vocab_size).collect();
            // Further rows are valid for as long as the reply agrees with the guess.
            while reply.room() > 0 && guess.starts_with(&reply.tokens[known..]) {
                reply.advance(rows[reply.tokens.len() - known])?;
            }
        }
        Ok(reply.into_output())
    }
}
