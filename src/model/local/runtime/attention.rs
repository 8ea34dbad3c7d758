//! Causal grouped-query attention over a bfloat16 cache of keys and values.

use rayon::prelude::*;

use super::block::{Lanes, slot};
use super::config::Config;
use super::kernel::{QUERIES, weighted_sums};
use super::math::{softmax_numerators, to_bf16};

/// One key-value head. The two layouts let the same kernel compute scores and outputs.
#[derive(Clone)]
struct Head {
    /// For every sixteen positions, one row per dimension.
    keys: Vec<Lanes>,
    /// For every sixteen dimensions, one row per position.
    values: Vec<Vec<Lanes>>,
}

/// One layer's cache. Storing a position drops everything after it.
pub struct KeyValueCache {
    heads: Vec<Head>,
}

impl KeyValueCache {
    pub fn new(config: &Config) -> Self {
        let head = Head { keys: Vec::new(), values: vec![Vec::new(); config.head_size() / 16] };
        Self { heads: vec![head; config.kv_heads()] }
    }

    /// Stores the keys and values of consecutive tokens, the first at position `start`.
    pub fn store(&mut self, config: &Config, start: usize, keys: &[f32], values: &[f32]) {
        let (size, heads) = (config.head_size(), self.heads.len());
        for (at, (key, value)) in keys.chunks_exact(size).zip(values.chunks_exact(size)).enumerate() {
            let (head, position) = (&mut self.heads[at % heads], start + at / heads);
            head.keys.resize((position / 16 + 1) * size, [0; 16]);
            for (lanes, &key) in head.keys[position / 16 * size..].iter_mut().zip(key) {
                lanes[slot(position)] = to_bf16(key);
            }
            for (rows, values) in head.values.iter_mut().zip(value.chunks_exact(16)) {
                let mut lanes = [0; 16];
                values.iter().enumerate().for_each(|(lane, &value)| lanes[slot(lane)] = to_bf16(value));
                rows.truncate(position);
                rows.push(lanes);
            }
        }
    }

    /// Replaces the queries of stored tokens, the first at position `start`, with what they attend to.
    pub fn attend(&self, config: &Config, start: usize, queries: &mut [f32]) {
        let (heads, scale) = (config.num_attention_heads, config.attention_scale());
        let mut by_head: Vec<Vec<Query>> = self.heads.iter().map(|_| Vec::new()).collect();
        for (at, vector) in queries.chunks_exact_mut(config.head_size()).enumerate() {
            vector.iter_mut().for_each(|value| *value *= scale);
            let query = Query { vector, visible: start + at / heads + 1 };
            by_head[at % heads / (heads / self.heads.len())].push(query);
        }
        by_head.par_iter_mut().zip(&self.heads).for_each(|(queries, head)| {
            queries.par_chunks_mut(QUERIES).for_each(|queries| head.attend(queries));
        });
    }
}

struct Query<'a> {
    vector: &'a mut [f32],
    /// How many positions it may see.
    visible: usize,
}

impl Head {
    fn attend(&self, queries: &mut [Query]) {
        // A short group repeats its last query to fill the kernel.
        let last = queries.len() - 1;
        let visible = queries[last].visible;
        let mut scores: Vec<Vec<f32>> = queries.iter().map(|_| Vec::with_capacity(visible + 16)).collect();
        let vectors = std::array::from_fn(|query| &*queries[query.min(last)].vector);
        for keys in self.keys.chunks_exact(self.values.len() * 16).take(visible.div_ceil(16)) {
            let sums = weighted_sums(vectors, keys);
            for query in 0..queries.len() {
                scores[query].extend_from_slice(&sums[query]);
            }
        }
        let mut totals = [0.0; QUERIES];
        for ((scores, query), total) in scores.iter_mut().zip(&*queries).zip(&mut totals) {
            *total = softmax_numerators(&mut scores[..query.visible]);
            scores[query.visible..].fill(0.0);
        }
        let scores = std::array::from_fn(|query| &scores[query.min(last)][..]);
        for (part, rows) in self.values.iter().enumerate() {
            let sums = weighted_sums(scores, &rows[..visible]);
            for query in 0..queries.len() {
                let output = &mut queries[query].vector[part * 16..][..16];
                for lane in 0..16 {
                    output[lane] = sums[query][lane] / totals[query];
                }
            }
        }
    }
}

/// The rotary position encoding of a run of tokens.
pub struct Rotation {
    half: usize,
    /// Sine and cosine for each token and pair of dimensions.
    angles: Vec<(f32, f32)>,
}

impl Rotation {
    pub fn new(config: &Config, positions: std::ops::Range<usize>) -> Self {
        let (half, theta) = (config.head_size() / 2, config.rope_theta());
        let angle = |position: usize, pair: usize| position as f32 * theta.powf(-(pair as f32) / half as f32);
        let angles = positions.flat_map(|at| (0..half).map(move |pair| angle(at, pair).sin_cos())).collect();
        Self { half, angles }
    }

    /// Rotates `vectors`, which holds `heads` for each of the last tokens of the run.
    pub fn apply(&self, vectors: &mut [f32], heads: usize) {
        let tokens = vectors.rchunks_exact_mut(heads * 2 * self.half);
        for (token, angles) in tokens.zip(self.angles.rchunks_exact(self.half)) {
            for head in token.chunks_exact_mut(2 * self.half) {
                let (low, high) = head.split_at_mut(self.half);
                for ((x, y), (sin, cos)) in low.iter_mut().zip(high).zip(angles) {
                    (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                }
            }
        }
    }
}
