//! The two inner loops, each in AVX2 (chosen at run time) and in plain Rust that the compiler
//! vectorises for NEON or SSE2. All `unsafe` of the runtime is here.
//!
//! These are our own because candle 0.11 has no batched 8-bit kernel for CPUs without VNNI: there it
//! computes a prompt one dot product at a time, and prompts are most of our work.
//!
//! A token's result never depends on what else is in the batch, down to the last bit.

use super::block::{Inputs, Lanes, PANEL, Weights};

/// Queries that [`weighted_sums`] serves with one pass over the cache.
pub const QUERIES: usize = 4;

/// Adds each panel of weights times each token to `sums`, which is ordered by panel, then by token.
/// `inputs` is ordered by block, then by token.
pub fn multiply(panels: &[Weights], inputs: &[Inputs], tokens: usize, sums: &mut [[f32; PANEL]]) {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the CPU has the features that the function enables.
        return unsafe { avx2::multiply(panels, inputs, tokens, sums) };
    }
    for_each_block(panels, inputs, tokens, sums, portable::multiply_block);
}

/// Advances through all panels together, as memory serves several streams faster than one.
#[inline(always)]
fn for_each_block(
    panels: &[Weights],
    inputs: &[Inputs],
    tokens: usize,
    sums: &mut [[f32; PANEL]],
    block: impl Fn(&Weights, &[Inputs], &mut [[f32; PANEL]]),
) {
    let (blocks, count) = (inputs.len() / tokens, sums.len() / tokens);
    for at in 0..blocks {
        for panel in 0..count {
            block(
                &panels[panel * blocks + at],
                &inputs[at * tokens..][..tokens],
                &mut sums[panel * tokens..][..tokens],
            );
        }
    }
}

/// Asks for huge pages behind memory that is yet to be written. Each token reads every weight, and
/// with small pages much of that time goes on address translation.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(memory: &mut [std::mem::MaybeUninit<Weights>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    if let Some(length) = size_of_val(memory).checked_sub(skip) {
        // SAFETY: the range starts and ends within `memory`, and this advice changes no contents. If it
        // is refused, the pages stay small.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

/// For each query, the sum of the bfloat16 `rows` weighted by its `factors`, one for each row.
pub fn weighted_sums(factors: [&[f32]; QUERIES], rows: &[Lanes]) -> [[f32; 16]; QUERIES] {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the CPU has the features that the function enables.
        return unsafe { avx2::weighted_sums(factors, rows) };
    }
    portable::weighted_sums(factors, rows)
}

mod portable {
    use super::super::block::slot;
    use super::super::math::from_bf16;
    use super::{Inputs, Lanes, PANEL, QUERIES, Weights};

    #[inline]
    pub fn multiply_block(weights: &Weights, inputs: &[Inputs], sums: &mut [[f32; PANEL]]) {
        for token in 0..inputs.len() {
            let (input, sums) = (&inputs[token], &mut sums[token]);
            let dots = dots(weights, input);
            for (row, sum) in sums.iter_mut().enumerate() {
                let scale = from_bf16(weights.scales[row / 16][slot(row)]) * input.scale;
                *sum += (i32::from(dots[row / 16 * 16 + slot(row)]) << 16) as f32 * scale;
            }
        }
    }

    /// Inlined, this loop is vectorised in the caller's row order, which is far slower.
    #[inline(never)]
    fn dots(weights: &Weights, input: &Inputs) -> [i16; PANEL] {
        let mut dots = [input.start as i16; PANEL];
        for column in 0..weights.pairs.len() {
            let (rows, pair) = (&weights.pairs[column], input.pairs[column]);
            let (first, second) = (i16::from(pair as i8), pair as i16 >> 8);
            // SAFETY: both types are 32 integers of 16 bits.
            let rows = unsafe { std::mem::transmute::<&[Lanes; 2], &[u16; PANEL]>(rows) };
            for row in 0..PANEL {
                let (dot, both) = (&mut dots[row], rows[row]);
                let product = ((both & 0xff) as i16).wrapping_mul(first);
                *dot = dot.wrapping_add(product).wrapping_add(((both >> 8) as i16).wrapping_mul(second));
            }
        }
        dots
    }

    pub fn weighted_sums(factors: [&[f32]; QUERIES], rows: &[Lanes]) -> [[f32; 16]; QUERIES] {
        let mut all_sums = [[0.0; 16]; QUERIES];
        for query in 0..QUERIES {
            let (factors, mut sums) = (&factors[query][..rows.len()], [0.0; 16]);
            for i in 0..rows.len() {
                let (row, factor) = (&rows[i], factors[i]);
                for lane in 0..8 {
                    let word = u32::from(row[2 * lane]) | u32::from(row[2 * lane + 1]) << 16;
                    sums[lane] += factor * f32::from_bits(word << 16);
                    sums[lane + 8] += factor * f32::from_bits(word & 0xffff_0000);
                }
            }
            all_sums[query] = sums;
        }
        all_sums
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Inputs, Lanes, PANEL, QUERIES, Weights};

    #[inline]
    pub fn available() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn multiply(panels: &[Weights], inputs: &[Inputs], tokens: usize, sums: &mut [[f32; PANEL]]) {
        super::for_each_block(panels, inputs, tokens, sums, |weights, inputs, sums| {
            let (inputs, last_inputs) = inputs.as_chunks::<4>();
            let (sums, last_sums) = sums.as_chunks_mut::<4>();
            for tile in 0..inputs.len() {
                multiply_tile::<4>(weights, &inputs[tile], &mut sums[tile]);
            }
            match last_inputs.len() {
                1 => multiply_tile::<1>(weights, last_inputs, last_sums),
                2 => multiply_tile::<2>(weights, last_inputs, last_sums),
                3 => multiply_tile::<3>(weights, last_inputs, last_sums),
                _ => {}
            }
        });
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn multiply_tile<const TOKENS: usize>(weights: &Weights, inputs: &[Inputs], sums: &mut [[f32; PANEL]]) {
        let (inputs, sums) = (&inputs[..TOKENS], &mut sums[..TOKENS]);
        let mut dots = [[_mm256_setzero_si256(); 2]; TOKENS];
        for token in 0..TOKENS {
            dots[token] = [_mm256_set1_epi32(inputs[token].start as i32); 2];
        }
        for (column, lanes) in weights.pairs.iter().enumerate() {
            let rows = [load(&lanes[0]), load(&lanes[1])];
            for token in 0..TOKENS {
                let pair = _mm256_set1_epi32(inputs[token].pairs[column] as i32);
                for half in 0..2 {
                    let products = _mm256_maddubs_epi16(rows[half], pair);
                    dots[token][half] = _mm256_add_epi16(dots[token][half], products);
                }
            }
        }
        for token in 0..TOKENS {
            let input_scale = _mm256_set1_ps(inputs[token].scale);
            for (eighth, sums) in sums[token].as_chunks_mut().0.iter_mut().enumerate() {
                let dot = _mm256_cvtepi32_ps(widen(dots[token][eighth / 2])[eighth % 2]);
                let scale = _mm256_castsi256_ps(widen(load(&weights.scales[eighth / 2]))[eighth % 2]);
                // SAFETY: both types are eight floats.
                let before = unsafe { transmute::<[f32; 8], __m256>(*sums) };
                let after = _mm256_fmadd_ps(dot, _mm256_mul_ps(scale, input_scale), before);
                // SAFETY: as above.
                *sums = unsafe { transmute::<__m256, [f32; 8]>(after) };
            }
        }
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn weighted_sums(factors: [&[f32]; QUERIES], rows: &[Lanes]) -> [[f32; 16]; QUERIES] {
        let mut sums = [[_mm256_setzero_ps(); 2]; QUERIES];
        // Cut to one length, they need no bounds checks in the loop.
        let ([a, b, c, d], count) = (factors, rows.len());
        let factors = [&a[..count], &b[..count], &c[..count], &d[..count]];
        for row in 0..count {
            let [low, high] = widen(load(&rows[row]));
            for query in 0..QUERIES {
                let (sums, factor) = (&mut sums[query], _mm256_set1_ps(factors[query][row]));
                sums[0] = _mm256_fmadd_ps(factor, _mm256_castsi256_ps(low), sums[0]);
                sums[1] = _mm256_fmadd_ps(factor, _mm256_castsi256_ps(high), sums[1]);
            }
        }
        // SAFETY: both types are sixteen floats per query.
        unsafe { transmute::<[[__m256; 2]; QUERIES], [[f32; 16]; QUERIES]>(sums) }
    }

    #[inline]
    fn load(lanes: &Lanes) -> __m256i {
        // SAFETY: both types are 32 bytes, and any bits are valid in either.
        unsafe { transmute::<Lanes, __m256i>(*lanes) }
    }

    /// The first and the last eight values, each in the high half of a 32-bit word.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn widen(lanes: __m256i) -> [__m256i; 2] {
        [_mm256_slli_epi32::<16>(lanes), _mm256_and_si256(lanes, _mm256_set1_epi32(-1 << 16))]
    }
}

#[cfg(test)]
mod tests {
    use super::super::block::{WIDTH, slot};
    use super::super::math::{from_bf16, to_bf16};
    use super::*;

    #[test]
    fn products_match_plain_arithmetic() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut vectors: Vec<[f32; WIDTH]> =
            (0..PANEL).map(|_| std::array::from_fn(|_| rng.f32() - 0.5)).collect();
        // Each vector also meets itself, so these reach the limits of a dot product and of one pair.
        vectors[0] = [1.0; WIDTH];
        vectors[1] = [-1.0; WIDTH];
        vectors[2] = std::array::from_fn(|i| if i < 2 { 9.0 } else { 0.0 });
        vectors[3] = [0.0; WIDTH];
        let mut weights = Weights::default();
        vectors.iter().enumerate().for_each(|(row, values)| weights.set_row(row, values));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();

        for tokens in [1, 2, 3, 4, 7, PANEL] {
            let inputs: Vec<_> = vectors[..tokens].iter().map(Inputs::new).collect();
            let (mut fast, mut plain) = (vec![[0.0; PANEL]; tokens], vec![[0.0; PANEL]; tokens]);
            multiply(std::slice::from_ref(&weights), &inputs, tokens, &mut fast);
            portable::multiply_block(&weights, &inputs, &mut plain);
            assert_eq!(fast, plain);
            for (x, sums) in vectors.iter().zip(fast) {
                for (w, sum) in vectors.iter().zip(sums) {
                    // The most that rounding both sides can cost.
                    assert!((sum - dot(x, w)).abs() <= 0.035 * (dot(x, x) * dot(w, w)).sqrt());
                }
            }
        }
    }

    #[test]
    fn weighted_sums_match_plain_arithmetic() {
        let mut rng = fastrand::Rng::with_seed(2);
        let rows: [Lanes; 19] = std::array::from_fn(|_| std::array::from_fn(|_| to_bf16(rng.f32() - 0.5)));
        let factors: [[f32; 19]; QUERIES] = std::array::from_fn(|_| std::array::from_fn(|_| rng.f32()));
        let factors = factors.each_ref().map(|factors| &factors[..]);
        for result in [weighted_sums(factors, &rows), portable::weighted_sums(factors, &rows)] {
            for (factors, sums) in factors.iter().zip(result) {
                for (lane, sum) in sums.iter().enumerate() {
                    let terms = rows.iter().zip(*factors).map(|(row, f)| from_bf16(row[slot(lane)]) * f);
                    assert!((sum - terms.sum::<f32>()).abs() < 1e-5);
                }
            }
        }
    }
}
