//! A model's `config.json`, checked against what the decoder can run.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::block::WIDTH;
use crate::model::local::folder::read_json;

/// Longer prompts take too long on a CPU, whatever the model allows.
const MAX_CONTEXT: usize = 8192;
/// Far above any real dimension, and low enough that products of dimensions cannot overflow.
const MAX_DIMENSION: usize = 1 << 20;

#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    rope_theta: Option<f32>,
    /// Where transformers 5 keeps `rope_theta`.
    #[serde(default)]
    rope_parameters: Value,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    /// One id or a list.
    #[serde(default)]
    eos_token_id: Value,
    /// SmolLM3: despite the name, 1 for each layer that has rotary encoding.
    #[serde(default)]
    no_rope_layers: Vec<u8>,
    // Granite's four scale factors.
    attention_multiplier: Option<f32>,
    #[serde(default = "one")]
    pub embedding_multiplier: f32,
    #[serde(default = "one")]
    pub residual_multiplier: f32,
    #[serde(default = "one")]
    pub logits_scaling: f32,
}

fn one() -> f32 {
    1.0
}

impl Config {
    pub fn load(dir: &Path) -> Result<Self> {
        let path = dir.join("config.json");
        Self::parse(read_json(&path)?).with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(json: Value) -> Result<Self> {
        let kind = &json["model_type"];
        ensure!(
            matches!(kind.as_str(), Some("llama" | "smollm3" | "granite")),
            "the model type is {kind}; the built-in runtime supports llama, smollm3 and granite"
        );
        for (pointer, supported) in [
            ("/hidden_act", Value::from("silu")),
            ("/attention_bias", false.into()),
            ("/mlp_bias", false.into()),
            ("/use_sliding_window", false.into()),
            ("/rope_scaling", Value::Null),
            ("/rope_parameters/rope_type", "default".into()),
            ("/quantization_config", Value::Null),
        ] {
            let value = json.pointer(pointer).unwrap_or(&supported);
            ensure!(*value == supported, "the built-in runtime does not support {} = {value}", &pointer[1..]);
        }
        let config: Self = serde_json::from_value(json)?;
        config.check_dimensions()?;
        Ok(config)
    }

    fn check_dimensions(&self) -> Result<()> {
        let check = |name: &str, size: usize, unit: usize| {
            ensure!((1..=MAX_DIMENSION).contains(&size), "{name} is out of range: {size}");
            ensure!(size.is_multiple_of(unit), "{name} is {size}, which is not a multiple of {unit}");
            Ok(())
        };
        check("vocab_size", self.vocab_size, 1)?;
        check("num_hidden_layers", self.num_hidden_layers, 1)?;
        check("hidden_size", self.hidden_size, WIDTH)?;
        check("intermediate_size", self.intermediate_size, WIDTH)?;
        check("num_key_value_heads", self.kv_heads(), 1)?;
        check("num_attention_heads", self.num_attention_heads, self.kv_heads())?;
        check("head_dim", self.head_size(), 16)?;
        check("head_dim times num_attention_heads", self.head_size() * self.num_attention_heads, WIDTH)
    }

    pub fn context(&self) -> usize {
        self.max_position_embeddings.min(MAX_CONTEXT)
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub fn attention_scale(&self) -> f32 {
        self.attention_multiplier.unwrap_or((self.head_size() as f32).sqrt().recip())
    }

    pub fn rope_theta(&self) -> f32 {
        let nested = self.rope_parameters["rope_theta"].as_f64().map(|theta| theta as f32);
        self.rope_theta.or(nested).unwrap_or(10_000.0)
    }

    pub fn rotates(&self, layer: usize) -> bool {
        self.no_rope_layers.get(layer) != Some(&0)
    }

    pub fn end_tokens(&self) -> Vec<u32> {
        let ids = self.eos_token_id.as_array().map_or(std::slice::from_ref(&self.eos_token_id), |ids| ids);
        ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect()
    }
}
