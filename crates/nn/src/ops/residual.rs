//! A residual connection, with dropout on its branch.

use std::cell::Cell;

use candle_core::{Result, Tensor, bail};

use super::fused::fused;
use crate::kernels::vector::vectorised;

/// The dropout of one forward pass. Its masks depend only on the seed and the order of use.
pub struct Dropout {
    rate: f32,
    state: Cell<u64>,
}

impl Dropout {
    /// Drops each value with probability `rate`, which is in `0.0..1.0`.
    pub fn new(rate: f32, seed: u64) -> Self {
        Self {
            rate,
            state: Cell::new(seed),
        }
    }

    /// Drops nothing.
    pub fn off() -> Self {
        Self::new(0.0, 0)
    }

    fn next_mask(&self) -> Mask {
        // Knuth's MMIX generator.
        let state = self.state.get().wrapping_mul(6_364_136_223_846_793_005);
        self.state
            .set(state.wrapping_add(1_442_695_040_888_963_407));
        Mask {
            rate: self.rate,
            key: (self.state.get() >> 32) as u32,
        }
    }
}

/// A mask that is computed from each value's index, and so never stored.
#[derive(Clone, Copy)]
struct Mask {
    rate: f32,
    key: u32,
}

vectorised! {
    fn add_masked(mut out: Vec<f32>, x: &[f32], mask: Mask) -> Vec<f32> {
        let threshold = (f64::from(mask.rate) * f64::from(u32::MAX)) as u32;
        let gain = (1.0 - mask.rate).recip();
        for (index, (out, x)) in out.iter_mut().zip(x).enumerate() {
            let hash = (index as u32).wrapping_mul(0x9e37_79b9) ^ mask.key;
            let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
            let hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
            *out += x * if hash < threshold { 0.0 } else { gain };
        }
        out
    }
}

/// `x + dropout(branch)`
pub fn residual(x: &Tensor, branch: &Tensor, dropout: &Dropout) -> Result<Tensor> {
    if !x.device().is_cpu() {
        return plain(x, branch, dropout);
    }
    if x.shape() != branch.shape() {
        bail!(
            "a branch of {:?} for values of {:?}",
            branch.shape(),
            x.shape()
        );
    }
    let mask = dropout.next_mask();
    fused(
        [x, branch],
        x.shape(),
        |[x, branch]| Ok((add_masked(x.to_vec(), branch, mask), ())),
        move |(), pass| {
            let branch_grad = add_masked(vec![0.0; pass.grad.len()], pass.grad, mask);
            Ok([Some(pass.grad.to_vec()), Some(branch_grad)])
        },
    )
}

pub(super) fn plain(x: &Tensor, branch: &Tensor, dropout: &Dropout) -> Result<Tensor> {
    if dropout.rate == 0.0 {
        return x + branch;
    }
    let count = x.elem_count();
    let mask = add_masked(vec![0.0; count], &vec![1.0; count], dropout.next_mask());
    x + (branch * Tensor::from_vec(mask, x.shape(), x.device())?)?
}
