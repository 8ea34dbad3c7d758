//! Element-wise arithmetic, written so that the compiler vectorises it on any target.

/// Adding this pushes a small float's fraction out of the mantissa, leaving the integer in its bits.
const ROUNDER: f32 = 12_582_912.0;

/// The nearest integer, for magnitudes under 2^22. `f32::round` is a library call on baseline x86.
#[inline]
pub fn round(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

#[inline]
pub fn from_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline]
pub fn to_bf16(value: f32) -> u16 {
    (value.to_bits().saturating_add(0x8000) >> 16) as u16
}

/// Folds in eight independent lanes, as the compiler may not reorder float operations itself.
#[inline]
fn fold_in_lanes(values: &[f32], start: f32, fold: impl Fn(f32, f32) -> f32) -> [f32; 8] {
    let mut lanes = [start; 8];
    let (chunks, rest) = values.as_chunks::<8>();
    for chunk in chunks {
        for lane in 0..8 {
            lanes[lane] = fold(lanes[lane], chunk[lane]);
        }
    }
    for lane in 0..rest.len() {
        lanes[lane] = fold(lanes[lane], rest[lane]);
    }
    lanes
}

#[inline]
pub fn sum_by(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold_in_lanes(values, 0.0, |sum, value| sum + term(value)).iter().sum()
}

/// `e^x` to about five digits. Clamped so that products of the result stay normal numbers.
#[inline]
fn exp(x: f32) -> f32 {
    let x = x.clamp(-50.0, 50.0);
    let power = round(x * std::f32::consts::LOG2_E);
    let r = x - power as f32 * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    series * f32::from_bits((power.wrapping_add(127) as u32) << 23)
}

/// Turns scores into softmax numerators and returns their sum.
pub fn softmax_numerators(scores: &mut [f32]) -> f32 {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    let top = fold_in_lanes(scores, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
    for score in scores.iter_mut() {
        *score = exp(*score - top);
    }
    sum_by(scores, |score| score)
}

/// `gate = silu(gate) * up`.
pub fn swiglu(gate: &mut [f32], up: &[f32]) {
    let up = &up[..gate.len()];
    for i in 0..gate.len() {
        gate[i] = gate[i] / (1.0 + exp(-gate[i])) * up[i];
    }
}

/// Normalises each token's row of `states`.
pub fn rms_norm(states: &[f32], gain: &[f32], epsilon: f32) -> Vec<f32> {
    let mut out = Vec::with_capacity(states.len());
    for row in states.chunks_exact(gain.len()) {
        let scale = (sum_by(row, |v| v * v) / row.len() as f32 + epsilon).sqrt().recip();
        out.extend(row.iter().zip(gain).map(|(value, gain)| value * scale * gain));
    }
    out
}

pub fn add_scaled(states: &mut [f32], update: &[f32], scale: f32) {
    for (state, update) in states.iter_mut().zip(update) {
        *state += update * scale;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_is_close_to_the_library() {
        for x in (-490..490).map(|tenths| tenths as f32 / 10.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 2e-5, "{x}");
        }
    }
}
