//! A model's folder, as the download and the runtime both read it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const WEIGHTS: &str = "model.safetensors";
pub const INDEX: &str = "model.safetensors.index.json";

/// Safe as one component of a path or a URL.
pub fn is_safe_name(name: &str) -> bool {
    let allowed = |b: u8| b.is_ascii_alphanumeric() || b"-_.".contains(&b);
    !name.is_empty() && !name.starts_with('.') && !name.contains("..") && name.bytes().all(allowed)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("cannot parse {}", path.display()))
}

/// The file that should list every tensor.
pub fn tensor_list_file(dir: &Path) -> &'static str {
    if dir.join(WEIGHTS).exists() || !dir.join(INDEX).exists() { WEIGHTS } else { INDEX }
}

pub fn weight_files(dir: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    if tensor_list_file(dir) == WEIGHTS {
        return Ok([WEIGHTS.into()].into());
    }
    let index: Index = read_json(&dir.join(INDEX))?;
    for shard in index.weight_map.values() {
        ensure!(
            is_safe_name(shard) && shard.ends_with(".safetensors"),
            "{INDEX} names an invalid file, {shard:?}"
        );
    }
    Ok(index.weight_map.into_values().collect())
}
