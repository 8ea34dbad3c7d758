//! Quantized matrices, and their product with a batch of tokens on all threads.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::block::{Inputs, PANEL, WIDTH, Weights};
use super::kernel;

/// Quantizing fewer blocks than this is not worth waking another thread for.
const BLOCKS_PER_TASK: usize = 512;

pub struct Matrix {
    rows: usize,
    blocks_per_panel: usize,
    /// One panel after another. The last is padded with zeros.
    weights: Vec<Weights>,
}

/// Quantized activations, ordered by block, then by token.
pub struct Batch {
    tokens: usize,
    inputs: Vec<Inputs>,
}

impl Batch {
    /// `values` holds a row of `columns` for each token.
    pub fn new(values: &[f32], columns: usize) -> Self {
        let (tokens, per_token) = (values.len() / columns, columns / WIDTH);
        let blocks = values.as_chunks().0;
        let mut inputs = vec![Inputs::default(); blocks.len()];
        inputs.par_chunks_mut(BLOCKS_PER_TASK).enumerate().for_each(|(task, inputs)| {
            for i in 0..inputs.len() {
                let at = task * BLOCKS_PER_TASK + i;
                inputs[i] = Inputs::new(&blocks[at % tokens * per_token + at / tokens]);
            }
        });
        Self { tokens, inputs }
    }
}

impl Matrix {
    /// Quantizes a panel at a time, so the full-precision matrix is never in memory. `read` is given
    /// an offset and a count, in values.
    pub fn new(
        rows: usize,
        columns: usize,
        read: impl Fn(usize, usize) -> Result<Vec<f32>> + Sync,
    ) -> Result<Self> {
        let blocks_per_panel = columns / WIDTH;
        let blocks = rows.div_ceil(PANEL) * blocks_per_panel;
        let mut weights = Vec::new();
        weights.try_reserve_exact(blocks).context("not enough memory")?;
        #[cfg(target_os = "linux")]
        kernel::prefer_huge_pages(weights.spare_capacity_mut());
        weights.par_extend(rayon::iter::repeat_n(Weights::default(), blocks));
        weights.par_chunks_mut(blocks_per_panel).enumerate().try_for_each(|(index, panel)| {
            let first = index * PANEL;
            let values = read(first * columns, PANEL.min(rows - first) * columns)?;
            for (row, values) in values.chunks_exact(columns).enumerate() {
                for (weights, values) in panel.iter_mut().zip(values.as_chunks().0) {
                    weights.set_row(row, values);
                }
            }
            anyhow::Ok(())
        })?;
        Ok(Self { rows, blocks_per_panel, weights })
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let panel = &self.weights[row / PANEL * self.blocks_per_panel..][..self.blocks_per_panel];
        panel.iter().flat_map(move |weights| weights.row(row % PANEL))
    }

    /// One row of results for each token. The batch must not be empty.
    pub fn apply(&self, batch: &Batch) -> Vec<f32> {
        // A few tokens wait on memory and gain from more streams; many need the cache for their sums.
        let panels = if batch.tokens <= 16 { 4 } else { 1 };
        let mut sums = vec![[0.0; PANEL]; self.rows.div_ceil(PANEL) * batch.tokens];
        sums.par_chunks_mut(panels * batch.tokens)
            .zip(self.weights.par_chunks(panels * self.blocks_per_panel))
            .with_max_len(1)
            .for_each(|(sums, weights)| kernel::multiply(weights, &batch.inputs, batch.tokens, sums));
        let mut out = Vec::with_capacity(sums.len() * PANEL);
        for token in 0..batch.tokens {
            for panel in 0..self.rows.div_ceil(PANEL) {
                out.extend_from_slice(&sums[panel * batch.tokens + token]);
            }
            out.truncate((token + 1) * self.rows);
        }
        out
    }
}
