//! The quantized formats: a byte per value, and a scale per 32 values.
//!
//! A scale bounds its block's Euclidean norm as well as its largest value. By Cauchy-Schwarz the dot
//! product of two blocks then fits in an `i16`, so the kernels add up a whole block in 16-bit lanes,
//! with half the multiplications that 32-bit lanes need. Sums may wrap on the way; the result is exact.
//! The price is that weights use seven bits of their byte.

use super::math::{from_bf16, round, sum_by};

/// Values that share a scale.
pub const WIDTH: usize = 32;
/// Matrix rows that are stored side by side.
pub const PANEL: usize = 32;

const WEIGHT_NORM: f32 = 160.0;
const INPUT_NORM: f32 = 204.0;
const _: () = assert!(WEIGHT_NORM * INPUT_NORM <= i16::MAX as f32);
/// Rounding adds at most `sqrt(WIDTH) / 2` to a norm.
const ROUNDING: f32 = 3.0;
/// Makes weights unsigned, as `pmaddubsw` wants, and too small to saturate it.
const OFFSET: i16 = 64;

/// Sixteen 16-bit values, in [`slot`] order.
pub type Lanes = [u16; 16];

/// Where value `index` of sixteen is stored: the first eight in the low halves of 32-bit words and
/// the rest in the high halves, so that a shift and a mask widen them in order.
#[inline]
pub const fn slot(index: usize) -> usize {
    index % 8 * 2 + index % 16 / 8
}

/// `WIDTH` columns of `PANEL` rows.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Weights {
    /// For each two columns, both bytes of every row.
    pub pairs: [[Lanes; 2]; WIDTH / 2],
    /// One bfloat16 per row.
    pub scales: [Lanes; 2],
}

impl Weights {
    #[inline]
    pub fn set_row(&mut self, row: usize, values: &[f32; WIDTH]) {
        // Rounding the scale up keeps the bounds.
        let scale =
            smallest_scale(values, f32::from(OFFSET - 1), WEIGHT_NORM).to_bits().div_ceil(1 << 16) as u16;
        let mut bytes = [0; WIDTH];
        let quantized = quantize(values, from_bf16(scale));
        for i in 0..WIDTH {
            bytes[i] = quantized[i].wrapping_add(OFFSET) as u8;
        }
        self.scales[row / 16][slot(row)] = scale;
        for i in 0..WIDTH / 2 {
            self.pairs[i][row / 16][slot(row)] = u16::from_le_bytes([bytes[2 * i], bytes[2 * i + 1]]);
        }
    }

    pub fn row(&self, row: usize) -> [f32; WIDTH] {
        let scale = from_bf16(self.scales[row / 16][slot(row)]);
        std::array::from_fn(|column| {
            let byte = self.pairs[column / 2][row / 16][slot(row)].to_le_bytes()[column % 2];
            f32::from(i16::from(byte) - OFFSET) * scale
        })
    }
}

/// `WIDTH` activations of one token. Integers are stored twice over, because broadcasting 32 bits is
/// a plain load and broadcasting 16 is not.
#[derive(Clone, Default)]
pub struct Inputs {
    pub pairs: [u32; WIDTH / 2],
    /// What a dot product starts from, to cancel the offset of the weights.
    pub start: u32,
    /// Divided by 2^16, as kernels leave the dot product in the high half of a word.
    pub scale: f32,
}

impl Inputs {
    #[inline]
    pub fn new(values: &[f32; WIDTH]) -> Self {
        let twice = |half: u16| u32::from(half) * 0x1_0001;
        let scale = smallest_scale(values, 127.0, INPUT_NORM);
        let q = quantize(values, scale);
        let start = q.iter().fold(0i16, |sum, q| sum.wrapping_sub(q.wrapping_mul(OFFSET)));
        let mut pairs = [0; WIDTH / 2];
        for i in 0..WIDTH / 2 {
            pairs[i] = twice(u16::from_le_bytes([q[2 * i] as u8, q[2 * i + 1] as u8]));
        }
        Self { pairs, start: twice(start as u16), scale: scale / 65536.0 }
    }
}

/// The smallest scale that keeps the quantized values within `peak` and their norm within `norm`.
#[inline]
fn smallest_scale(values: &[f32; WIDTH], peak: f32, norm: f32) -> f32 {
    // Magnitudes order like their bits, and an integer maximum vectorises.
    let largest = values.iter().fold(0, |largest, v| largest.max(v.abs().to_bits() as i32));
    let by_norm = sum_by(values, |v| v * v).sqrt() / (norm - ROUNDING);
    // The floor keeps a block of zeros away from infinities and slow subnormals.
    (f32::from_bits(largest as u32) / peak).max(by_norm).max(1e-15)
}

#[inline]
fn quantize(values: &[f32; WIDTH], scale: f32) -> [i16; WIDTH] {
    let inverse = scale.recip();
    let mut quantized = [0; WIDTH];
    for i in 0..WIDTH {
        quantized[i] = round(values[i] * inverse) as i16;
    }
    quantized
}
