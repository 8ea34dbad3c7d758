//! Reads tensors from a folder's safetensors files.
//!
//! The files are read in pieces rather than mapped: they are twice the size of what we keep, and a
//! mapped file that shrinks kills the process.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::math::from_bf16;
use super::matrix::Matrix;
use crate::model::local::folder::{tensor_list_file, weight_files};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub struct Tensors {
    /// The file that should list every tensor.
    tensor_list_file: PathBuf,
    shards: Vec<Shard>,
}

struct Shard {
    path: PathBuf,
    file: Mutex<File>,
    data_start: u64,
    entries: HashMap<String, TensorHeader>,
}

#[derive(Deserialize)]
struct TensorHeader {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl Tensors {
    pub fn open(dir: &Path) -> Result<Self> {
        let open =
            |path: PathBuf| Shard::open(&path).with_context(|| format!("cannot read {}", path.display()));
        let shards =
            weight_files(dir)?.into_iter().map(|name| open(dir.join(name))).collect::<Result<_>>()?;
        Ok(Self { tensor_list_file: dir.join(tensor_list_file(dir)), shards })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.shards.iter().any(|shard| shard.entries.contains_key(name))
    }

    pub fn vector(&self, name: &str, size: usize) -> Result<Vec<f32>> {
        self.read_tensor(name, &[size], |shard, entry| shard.read(entry, 0, size))
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        self.read_tensor(name, &[rows, columns], |shard, entry| {
            Matrix::new(rows, columns, |offset, count| shard.read(entry, offset, count))
        })
    }

    fn read_tensor<T>(
        &self,
        name: &str,
        shape: &[usize],
        read: impl Fn(&Shard, &TensorHeader) -> Result<T>,
    ) -> Result<T> {
        let found = self.shards.iter().find_map(|shard| Some((shard, shard.entries.get(name)?)));
        let (shard, entry) =
            found.with_context(|| format!("{} has no {name}", self.tensor_list_file.display()))?;
        let result = entry.check(shape).and_then(|()| read(shard, entry));
        result.with_context(|| format!("cannot read {name} from {}", shard.path.display()))
    }
}

impl TensorHeader {
    fn value_bytes(&self) -> Result<usize> {
        match self.dtype.as_str() {
            "BF16" | "F16" => Ok(2),
            "F32" => Ok(4),
            other => bail!("its type is {other}, not BF16, F16 or F32"),
        }
    }

    fn check(&self, shape: &[usize]) -> Result<()> {
        ensure!(self.shape == shape, "its shape is {:?}, but config.json implies {shape:?}", self.shape);
        let bytes = shape.iter().product::<usize>() * self.value_bytes()?;
        let (start, end) = self.data_offsets;
        ensure!(end.checked_sub(start) == Some(bytes as u64), "its size does not match its shape");
        Ok(())
    }
}

impl Shard {
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut prefix = [0; 8];
        file.read_exact(&mut prefix).context("the file is cut short")?;
        let header_bytes = u64::from_le_bytes(prefix);
        ensure!(header_bytes <= MAX_HEADER_BYTES, "this is not a safetensors file");
        let mut header = vec![0; header_bytes as usize];
        file.read_exact(&mut header).context("the file is cut short")?;
        let mut header: serde_json::Map<String, Value> = serde_json::from_slice(&header)?;
        header.remove("__metadata__");
        let entries: HashMap<String, TensorHeader> = serde_json::from_value(header.into())?;
        let data_start = 8 + header_bytes;
        let fits = |entry: &TensorHeader| entry.data_offsets.1.saturating_add(data_start) <= size;
        ensure!(entries.values().all(fits), "the file is cut short");
        Ok(Self { path: path.into(), file: Mutex::new(file), data_start, entries })
    }

    fn read(&self, entry: &TensorHeader, offset: usize, count: usize) -> Result<Vec<f32>> {
        let width = entry.value_bytes()?;
        let mut bytes = vec![0; count * width];
        {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(self.data_start + entry.data_offsets.0 + (offset * width) as u64))?;
            file.read_exact(&mut bytes)?;
        }
        let halves = bytes.as_chunks().0.iter().map(|half| u16::from_le_bytes(*half));
        let values: Vec<f32> = match entry.dtype.as_str() {
            "BF16" => halves.map(from_bf16).collect(),
            "F16" => halves.map(from_f16).collect(),
            _ => bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word)).collect(),
        };
        // Without an early exit the check vectorises.
        ensure!(values.iter().fold(true, |ok, value| ok & value.is_finite()), "a value is not finite");
        Ok(values)
    }
}

#[inline]
fn from_f16(bits: u16) -> f32 {
    let (sign, magnitude) = (u32::from(bits >> 15) << 31, u32::from(bits & 0x7fff));
    // The factor makes up the difference between the exponent biases.
    if magnitude >= 0x7c00 {
        f32::NAN
    } else {
        f32::from_bits(sign | magnitude << 13) * (1u128 << 112) as f32
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_floats_widen() {
        assert_eq!(
            [0x3c00, 0xc100, 0x7bff, 1].map(super::from_f16),
            [1.0, -2.5, 65504.0, 1.0 / 16_777_216.0]
        );
    }
}
