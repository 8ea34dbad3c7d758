//! The transformer: Llama's decoder, with switches for SmolLM3 and Granite.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::attention::{KeyValueCache, Rotation};
use super::config::Config;
use super::math::{add_scaled, rms_norm, swiglu};
use super::matrix::{Batch, Matrix};
use super::tensors::Tensors;

/// Tokens per pass: enough to hide the reading of the weights, and few enough to stay in cache.
const BATCH_TOKENS: usize = 64;

pub struct Decoder {
    pub config: Config,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// `None` if the embedding doubles as the output layer.
    output: Option<Matrix>,
    /// The tokens that every layer's cache holds.
    cached: Vec<u32>,
}

struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    output: Matrix,
    mlp_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
    cache: KeyValueCache,
}

impl Decoder {
    pub fn load(dir: &Path, config: Config) -> Result<Self> {
        let tensors = Tensors::open(dir)?;
        let table = |name| tensors.matrix(name, config.vocab_size, config.hidden_size);
        // Configs leave `tie_word_embeddings` out when it is the architecture's default.
        let untied = !config.tie_word_embeddings && tensors.contains("lm_head.weight");
        let layers = (0..config.num_hidden_layers).map(|index| Layer::load(&tensors, &config, index));
        Ok(Self {
            embedding: table("model.embed_tokens.weight")?,
            layers: layers.collect::<Result<_>>()?,
            norm: tensors.vector("model.norm.weight", config.hidden_size)?,
            output: untied.then(|| table("lm_head.weight")).transpose()?,
            cached: Vec::new(),
            config,
        })
    }

    /// The logits that follow each of the last `wanted` of `tokens`, one row after another. Only what
    /// differs from the previous call's tokens is computed.
    pub fn logits(&mut self, tokens: &[u32], wanted: usize, cancel: &AtomicBool) -> Result<Vec<f32>> {
        let first_wanted = tokens.len() - wanted;
        let shared = self.cached.iter().zip(&tokens[..first_wanted]).take_while(|(a, b)| a == b).count();
        self.cached.truncate(shared);
        let mut states = Vec::new();
        for batch in tokens[shared..].chunks(BATCH_TOKENS) {
            let wanted = (self.cached.len() + batch.len()).saturating_sub(first_wanted).min(batch.len());
            states.extend(self.forward_pass(batch, wanted, cancel)?);
            self.cached.extend(batch);
        }
        let states = rms_norm(&states, &self.norm, self.config.rms_norm_eps);
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        let mut logits = output.apply(&Batch::new(&states, self.config.hidden_size));
        logits.iter_mut().for_each(|logit| *logit /= self.config.logits_scaling);
        Ok(logits)
    }

    /// Adds `tokens` to the caches and returns the final states of the last `wanted`.
    fn forward_pass(&mut self, tokens: &[u32], wanted: usize, cancel: &AtomicBool) -> Result<Vec<f32>> {
        let (config, start) = (&self.config, self.cached.len());
        let end = start + tokens.len();
        let rotation = Rotation::new(config, start..end);
        let embeddings = tokens.iter().flat_map(|&token| self.embedding.row(token as usize));
        let mut states: Vec<f32> = embeddings.map(|value| value * config.embedding_multiplier).collect();
        for (index, layer) in self.layers.iter_mut().enumerate() {
            ensure!(!cancel.load(Ordering::Relaxed), "cancelled");
            let rotation = config.rotates(index).then_some(&rotation);
            let mut input = layer.normalise_for_attention(config, &states);
            layer.cache_keys_and_values(config, start, rotation, &input);
            // Of the other tokens, the last layer needs nothing but keys and values.
            if index + 1 == config.num_hidden_layers && wanted < tokens.len() {
                states.drain(..(tokens.len() - wanted) * config.hidden_size);
                if wanted == 0 {
                    break;
                }
                input = layer.normalise_for_attention(config, &states);
            }
            let attended = layer.attend(config, end - states.len() / config.hidden_size, rotation, &input);
            add_scaled(&mut states, &attended, config.residual_multiplier);
            let update = layer.mlp(config, &states);
            add_scaled(&mut states, &update, config.residual_multiplier);
        }
        Ok(states)
    }
}

impl Layer {
    fn load(tensors: &Tensors, config: &Config, index: usize) -> Result<Self> {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let queries = config.num_attention_heads * config.head_size();
        let keys = config.kv_heads() * config.head_size();
        let name = |part: &str| format!("model.layers.{index}.{part}.weight");
        Ok(Self {
            attention_norm: tensors.vector(&name("input_layernorm"), hidden)?,
            query: tensors.matrix(&name("self_attn.q_proj"), queries, hidden)?,
            key: tensors.matrix(&name("self_attn.k_proj"), keys, hidden)?,
            value: tensors.matrix(&name("self_attn.v_proj"), keys, hidden)?,
            output: tensors.matrix(&name("self_attn.o_proj"), hidden, queries)?,
            mlp_norm: tensors.vector(&name("post_attention_layernorm"), hidden)?,
            gate: tensors.matrix(&name("mlp.gate_proj"), inner, hidden)?,
            up: tensors.matrix(&name("mlp.up_proj"), inner, hidden)?,
            down: tensors.matrix(&name("mlp.down_proj"), hidden, inner)?,
            cache: KeyValueCache::new(config),
        })
    }

    fn normalise_for_attention(&self, config: &Config, states: &[f32]) -> Batch {
        Batch::new(&rms_norm(states, &self.attention_norm, config.rms_norm_eps), config.hidden_size)
    }

    fn cache_keys_and_values(
        &mut self,
        config: &Config,
        start: usize,
        rotation: Option<&Rotation>,
        input: &Batch,
    ) {
        let (mut keys, values) = rayon::join(|| self.key.apply(input), || self.value.apply(input));
        if let Some(rotation) = rotation {
            rotation.apply(&mut keys, config.kv_heads());
        }
        self.cache.store(config, start, &keys, &values);
    }

    fn attend(&self, config: &Config, start: usize, rotation: Option<&Rotation>, input: &Batch) -> Vec<f32> {
        let mut queries = self.query.apply(input);
        if let Some(rotation) = rotation {
            rotation.apply(&mut queries, config.num_attention_heads);
        }
        self.cache.attend(config, start, &mut queries);
        self.output.apply(&Batch::new(&queries, config.num_attention_heads * config.head_size()))
    }

    fn mlp(&self, config: &Config, states: &[f32]) -> Vec<f32> {
        let input = Batch::new(&rms_norm(states, &self.mlp_norm, config.rms_norm_eps), config.hidden_size);
        let (mut gate, up) = rayon::join(|| self.gate.apply(&input), || self.up.apply(&input));
        let inner = config.intermediate_size;
        gate.par_chunks_mut(inner).zip(up.par_chunks(inner)).for_each(|(gate, up)| swiglu(gate, up));
        self.down.apply(&Batch::new(&gate, inner))
    }
}
