//! The Walsh-Hadamard rotation that precedes int8 rounding (Ashkboos et al. 2024, "QuaRot").
//!
//! A few channels of a transformer's activations are far larger than the rest, and would leave the
//! rest only a handful of int8 levels. Rotating both sides of a dot product by one orthogonal
//! matrix keeps its value and spreads each outlier over [`BLOCK`] channels.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::vector::vectorised;

/// Channels that are mixed together. Vectors are padded with zeros to a multiple of it.
pub(super) const BLOCK: usize = 64;

/// What the unnormalised transform multiplies a vector's length by.
const GAIN: f32 = 8.0;

/// Room after a vector for the widest SIMD register to overhang it.
const OVERHANG: usize = 16;

/// 1.5 × 2²³. Adding it leaves a small float's nearest integer in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;

/// Rotates and rounds vectors of one length.
pub(super) struct Quantiser {
    input: Vec<f32>,
    rotated: Vec<f32>,
    limit: f32,
    offset: f32,
}

impl Quantiser {
    /// Rounds vectors of `len` values to `-limit..=limit`, and adds `offset`.
    pub(super) fn new(len: usize, limit: u8, offset: u8) -> Self {
        let input = vec![0.0; len.next_multiple_of(BLOCK) + OVERHANG];
        Self {
            rotated: input.clone(),
            input,
            limit: limit.into(),
            offset: offset.into(),
        }
    }

    /// The bytes that a vector becomes.
    pub(super) fn depth(&self) -> usize {
        self.input.len() - OVERHANG
    }

    /// Writes the bytes of `x` to `out`, and returns the size of one step.
    pub(super) fn quantise(&mut self, x: &[f32], out: &mut [u8]) -> f32 {
        self.input[..x.len()].copy_from_slice(x);
        Rotate(self).dispatch();
        round(&self.rotated[..self.depth()], self.limit, self.offset, out) / GAIN
    }
}

/// Takes the input as [`BLOCK`] rows, and transforms each column. Columns lie side by side in a
/// register, so no value changes lanes.
struct Rotate<'a>(&'a mut Quantiser);

impl SimdOp for Rotate<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let columns = self.0.depth() / BLOCK;
        // The last register of a row overhangs the next row. It goes first, so that what it
        // spills there is overwritten.
        for column in (0..columns).step_by(ops.len()).rev() {
            let mut rows = [ops.zero(); BLOCK];
            for (index, row) in rows.iter_mut().enumerate() {
                *row = ops.load(&self.0.input[index * columns + column..]);
            }
            // 64 = 8 × 8: transform each run of eight rows, then each eighth row.
            for (outer, inner) in [(8, 1), (1, 8)] {
                for group in 0..8 {
                    for stride in [1, 2, 4] {
                        for pair in 0..4 {
                            let low = group * outer
                                + (pair / stride * 2 * stride + pair % stride) * inner;
                            let high = low + stride * inner;
                            (rows[low], rows[high]) = (
                                ops.add(rows[low], rows[high]),
                                ops.sub(rows[low], rows[high]),
                            );
                        }
                    }
                }
            }
            for (index, row) in rows.iter().enumerate() {
                ops.store(*row, &mut self.0.rotated[index * columns + column..]);
            }
        }
    }
}

vectorised! {
    fn round(x: &[f32], limit: f32, offset: f32, out: &mut [u8]) -> f32 {
        // Without their signs, floats order as their bits do, and NaN stays on top.
        let largest = x.iter().fold(0, |largest, x| x.abs().to_bits().max(largest));
        let step = f32::from_bits(largest) / limit;
        let inverse = if step.is_normal() { step.recip() } else { 0.0 };
        for (out, x) in out.iter_mut().zip(x) {
            *out = (x * inverse + (ROUNDER + offset)).to_bits() as u8;
        }
        step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_hadamard_matrix() {
        for len in [50, 192, 700, 1024, 1200] {
            let x: Vec<f32> = (0..len).map(|i| (i as f32 * 0.7).sin()).collect();
            let mut quantiser = Quantiser::new(len, 127, 128);
            let mut bytes = vec![0; quantiser.depth()];
            let step = quantiser.quantise(&x, &mut bytes);
            let columns = bytes.len() / BLOCK;
            for (i, byte) in bytes.into_iter().enumerate() {
                let sign = |row: usize| 1.0 - 2.0 * (((i / columns) & row).count_ones() % 2) as f32;
                let column = x.iter().skip(i % columns).step_by(columns);
                let expected: f32 = column
                    .enumerate()
                    .map(|(row, x)| sign(row) * x / GAIN)
                    .sum();
                let found = (f32::from(byte) - 128.0) * step;
                assert!(
                    (found - expected).abs() <= step * 0.501,
                    "channel {i} of {len}"
                );
            }
        }
    }
}
