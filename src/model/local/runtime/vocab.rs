//! The tokenizer, which keeps plain text apart from control tokens such as `<|im_end|>`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::config::Config;
use crate::model::local::folder::read_json;

#[derive(Deserialize)]
pub struct ControlToken {
    pub id: u32,
    pub content: String,
}

pub struct Vocab {
    /// Knows no control tokens, so no text can produce one.
    plain: Tokenizer,
    trie: TokTrie,
    pub controls: Vec<ControlToken>,
    /// The tokens that end a reply.
    pub end_tokens: Vec<u32>,
}

impl Vocab {
    /// `end` is the end-of-turn token of the chat template, which `config` does not always list.
    pub fn load(dir: &Path, config: &Config, end: &str) -> Result<Self> {
        let path = dir.join("tokenizer.json");
        Self::parse(read_json(&path)?, config, end).with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(mut json: Value, config: &Config, end: &str) -> Result<Self> {
        ensure!(json["decoder"]["type"] == "ByteLevel", "only byte-level tokenizers are supported");
        let size = config.vocab_size;
        let too_large = format!("it has tokens beyond the vocab_size of config.json, {size}");
        let controls = Vec::<ControlToken>::deserialize(&json["added_tokens"])?;
        ensure!(controls.iter().all(|control| !control.content.is_empty()), "an added token is empty");
        let ids = json["model"]["vocab"].as_object().context("it has no vocabulary")?.values();
        let ids = ids.filter_map(Value::as_u64).chain(controls.iter().map(|control| control.id.into()));
        ensure!(ids.max() < Some(size as u64), too_large);

        json["added_tokens"] = json!([]);
        json["truncation"] = Value::Null;
        json["padding"] = Value::Null;
        let mut bytes = llguidance::token_bytes_from_tokenizer_json(&json)?;
        bytes.resize(size, Vec::new());
        for control in &controls {
            bytes[control.id as usize] =
                [&[TokTrie::SPECIAL_TOKEN_MARKER], control.content.as_bytes()].concat();
        }
        let mut end_tokens = config.end_tokens();
        end_tokens.extend(controls.iter().filter(|control| control.content == end).map(|control| control.id));
        end_tokens.retain(|&id| (id as usize) < size);
        end_tokens.dedup();
        let first_end = *end_tokens.first().context("it lacks the end token that config.json names")?;
        let trie =
            TokTrie::from(&TokRxInfo::new(size as u32, first_end), &bytes).with_eos_tokens(&end_tokens);
        let plain = Tokenizer::from_bytes(json.to_string()).map_err(|error| anyhow!(error))?;
        Ok(Self { plain, trie, controls, end_tokens })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.plain.encode_fast(text, false).map_err(|error| anyhow!(error));
        Ok(encoding.context("cannot tokenize the prompt")?.get_ids().to_vec())
    }

    /// Empty for a control token, and for an id that only pads the embedding.
    pub fn bytes(&self, token: u32) -> &[u8] {
        if self.trie.is_special_token(token) { &[] } else { self.trie.token(token) }
    }
}

impl TokenizerEnv for Vocab {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            self.encode(text).unwrap_or_else(|_| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }
}
