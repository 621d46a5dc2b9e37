//! The Walsh-Hadamard rotation that precedes int8 rounding (Ashkboos et al. 2024, "QuaRot").
//!
//! A few channels of a transformer's activations are far larger than the rest, and would leave the
//! rest only a handful of int8 levels. Rotating both sides of a dot product by one orthogonal
//! matrix keeps its value and spreads each outlier over [`BLOCK`] channels.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

/// Channels that are mixed together. Vectors are padded with zeros to a multiple of it.
pub(super) const BLOCK: usize = 64;

/// What the unnormalised transform multiplies a vector's length by.
pub(super) const GAIN: f32 = 8.0;

/// Room after a vector for the widest SIMD register to overhang it.
const OVERHANG: usize = 16;

/// Rotates vectors of one length.
pub(super) struct Rotator {
    input: Vec<f32>,
    rotated: Vec<f32>,
}

impl Rotator {
    pub(super) fn new(len: usize) -> Self {
        let input = vec![0.0; len.next_multiple_of(BLOCK) + OVERHANG];
        Self {
            rotated: input.clone(),
            input,
        }
    }

    fn depth(&self) -> usize {
        self.input.len() - OVERHANG
    }

    /// `x`, padded, rotated, and [`GAIN`] times as long.
    pub(super) fn rotate(&mut self, x: &[f32]) -> &[f32] {
        self.input[..x.len()].copy_from_slice(x);
        Rotate(self).dispatch();
        &self.rotated[..self.depth()]
    }
}

/// Takes the input as [`BLOCK`] rows, and transforms each column. Columns lie side by side in a
/// register, so no value changes lanes.
struct Rotate<'a>(&'a mut Rotator);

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_hadamard_matrix() {
        for len in [50, 192, 700, 1024, 1200] {
            let x: Vec<f32> = (0..len).map(|i| (i as f32 * 0.7).sin()).collect();
            let rotated = Rotator::new(len).rotate(&x).to_vec();
            let columns = rotated.len() / BLOCK;
            for (i, found) in rotated.into_iter().enumerate() {
                let sign = |row: usize| 1.0 - 2.0 * (((i / columns) & row).count_ones() % 2) as f32;
                let column = x.iter().skip(i % columns).step_by(columns);
                let expected: f32 = column.enumerate().map(|(row, x)| sign(row) * x).sum();
                assert!((found - expected).abs() < 1e-4, "channel {i} of {len}");
            }
        }
    }
}
