//! Rounds vectors so that the AVX2 kernel can add 32 products in 16 bits.
//!
//! Those 32 are of one *group*: half of a chunk of 64 channels, the first two of each four or the
//! last two. By Cauchy-Schwarz their sum is at most the product of the two groups' lengths, so a
//! vector's scale is chosen to keep each group's length within a bound. After the rotation, that
//! costs little more precision than keeping the largest value within its byte.

use crate::kernels::hadamard::{BLOCK, GAIN, Rotator};
use crate::kernels::vector::vectorised;

/// The largest value, and the greatest length of a group.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    value: f32,
    length: f32,
}

const INPUTS: Bounds = Bounds {
    value: 127.0,
    length: 255.0,
};
/// Seven bits, so that two products of a weight plus 64 and an input never saturate.
const WEIGHTS: Bounds = Bounds {
    value: 63.0,
    length: 128.0,
};
const _: () = assert!(INPUTS.length * WEIGHTS.length <= i16::MAX as f32);
/// More than rounding can add to a group's length, which is √32 / 2.
const SLACK: f32 = 2.9;
/// 1.5 × 2²³. Adding it leaves a small float's nearest integer in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;

/// Rotates and rounds vectors of one length.
pub(super) struct Rounder {
    rotator: Rotator,
    values: Vec<[i8; BLOCK]>,
    bounds: Bounds,
}

impl Rounder {
    fn new(len: usize, bounds: Bounds) -> Self {
        Self {
            rotator: Rotator::new(len),
            values: vec![[0; BLOCK]; len.div_ceil(BLOCK)],
            bounds,
        }
    }

    pub(super) fn for_inputs(len: usize) -> Self {
        Self::new(len, INPUTS)
    }

    pub(super) fn for_weights(len: usize) -> Self {
        Self::new(len, WEIGHTS)
    }

    /// The values, and what one of them stands for.
    pub(super) fn round(&mut self, x: &[f32]) -> (&[[i8; BLOCK]], f32) {
        let scale = round(
            self.rotator.rotate(x),
            self.bounds,
            self.values.as_flattened_mut(),
        );
        (&self.values, scale / GAIN)
    }
}

vectorised! {
    fn round(x: &[f32], bounds: Bounds, out: &mut [i8]) -> f32 {
        // Without their signs, floats order as their bits do, and NaN stays on top.
        let largest = f32::from_bits(x.iter().fold(0, |largest, x| x.abs().to_bits().max(largest)));
        if !(largest / bounds.value).is_normal() {
            out.fill(0);
            return largest;
        }
        // Squares of values from -1 to 1 neither overflow nor vanish.
        let (unit, mut longest) = (largest.recip(), 0.0_f32);
        for chunk in x.as_chunks::<BLOCK>().0 {
            let mut squares = [0.0; 8];
            for eight in chunk.as_chunks::<8>().0 {
                for (square, x) in squares.iter_mut().zip(eight) {
                    *square += (x * unit) * (x * unit);
                }
            }
            let [a, b, c, d, e, f, g, h] = std::hint::black_box(squares);
            longest = longest.max((a + b + e + f).max(c + d + g + h));
        }
        let scale = largest * bounds.value.recip().max(longest.sqrt() / (bounds.length - SLACK));
        let inverse = scale.recip();
        for (out, x) in out.iter_mut().zip(x) {
            *out = (x * inverse + ROUNDER).to_bits() as i8;
        }
        scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_groups_keep_their_bounds_and_one_of_them_is_reached() {
        let spike = |i: usize| f32::from(i == 70);
        let shapes: [&dyn Fn(usize) -> f32; 4] =
            [&|i| (i as f32 * 0.7).sin(), &|_| -3e30, &spike, &|i| {
                1e-30 * (i % 4 / 2) as f32
            }];
        for (shape, bounds) in shapes
            .iter()
            .flat_map(|shape| [(shape, INPUTS), (shape, WEIGHTS)])
        {
            let (x, mut out): (Vec<_>, _) = ((0..192).map(shape).collect(), [0; 192]);
            let scale = round(&x, bounds, &mut out);
            assert!(
                x.iter()
                    .zip(out)
                    .all(|(x, value)| (x / scale - f32::from(value)).abs() < 0.501)
            );
            let length = |group: usize| {
                let own = (0..192).filter(|i| 2 * (i / BLOCK) + i % 4 / 2 == group);
                own.map(|i| f32::from(out[i]).powi(2)).sum::<f32>().sqrt() / bounds.length
            };
            let values = out.map(|value| f32::from(value).abs() / bounds.value);
            let worst = (0..6).map(length).chain(values).fold(0.0, f32::max);
            assert!((0.95..=1.0).contains(&worst), "{worst}");
        }
    }

    #[test]
    fn nothing_stays_nothing_and_nan_stays_nan() {
        let mut rounder = Rounder::for_inputs(2);
        assert_eq!(rounder.round(&[0.0; 2]), (&[[0; BLOCK]][..], 0.0));
        assert!(rounder.round(&[1.0, f32::NAN]).1.is_nan());
    }
}
