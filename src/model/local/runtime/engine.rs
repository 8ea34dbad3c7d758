//! A loaded model, and the loop that generates a reply with it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use llguidance::ParserFactory;
use llguidance::toktrie::TokEnv;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::chat::ChatTemplate;
use super::config::Config;
use super::decoder::Decoder;
use super::job::{Job, Output, TooLong};
use super::repeats;
use super::reply::{self, PartialReply};
use super::vocab::Vocab;

pub struct Engine {
    pub(super) chat: ChatTemplate,
    pub(super) vocab: Arc<Vocab>,
    pub(super) grammars: ParserFactory,
    pub(super) decoder: Decoder,
    pub(super) threads: ThreadPool,
}

impl Engine {
    /// Loads and quantizes a model folder in the Hugging Face layout.
    pub fn load(dir: &Path) -> Result<Engine> {
        let config = Config::load(dir)?;
        let chat = ChatTemplate::load(dir)?;
        let vocab = Arc::new(Vocab::load(dir, &config, &chat.end_token)?);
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
        let mut reply = PartialReply::new(&self.vocab, job, grammar, prompt, context);
        while reply.tokens_left() > 0 {
            let (known, guess) = (reply.tokens.len(), repeats::guess_next_tokens(&reply.tokens));
            let guess = guess[..guess.len().min(reply.tokens_left() - 1)].to_vec();
            let tokens = [&reply.tokens[..], &guess].concat();
            let logits = self.threads.install(|| self.decoder.logits(&tokens, 1 + guess.len(), cancel))?;
            let rows: Vec<_> = logits.chunks_exact(self.decoder.config.vocab_size).collect();
            // Further rows are valid for as long as the reply agrees with the guess.
            while reply.tokens_left() > 0 && guess.starts_with(&reply.tokens[known..]) {
                reply.advance(rows[reply.tokens.len() - known])?;
            }
        }
        Ok(reply.into_output())
    }
}
