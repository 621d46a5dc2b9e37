//! Rotary position embeddings (Su et al. 2021), pairing each half of a head with the other.

use std::sync::Arc;

use candle_core::{Result, Tensor, bail};

use super::fused::fused;
use crate::kernels::{fill_rows, row};

/// The angles of each token of a batch, computed once for all layers.
#[derive(Clone)]
pub(crate) struct Rotation {
    half: usize,
    /// `[tokens, half]`
    cos: Arc<[f32]>,
    sin: Arc<[f32]>,
}

impl Rotation {
    pub(crate) fn new(positions: &[u32], head_size: usize, theta: f32) -> Self {
        let half = head_size / 2;
        let rates: Vec<f32> = (0..half)
            .map(|i| theta.powf(i as f32 / half as f32).recip())
            .collect();
        let angles = || {
            positions
                .iter()
                .flat_map(|&at| rates.iter().map(move |rate| at as f32 * rate))
        };
        Self {
            half,
            cos: angles().map(f32::cos).collect(),
            sin: angles().map(f32::sin).collect(),
        }
    }

    /// Rotates every head of `x: [tokens, heads × head size]`.
    pub(crate) fn apply(&self, x: &Tensor) -> Result<Tensor> {
        if !x.device().is_cpu() {
            return self.plain(x);
        }
        let (rows, width) = x.dims2()?;
        if rows * self.half != self.cos.len() || width % (2 * self.half) != 0 {
            bail!("the rotation does not fit values of {:?}", x.shape());
        }
        let kept = self.clone();
        fused(
            [x],
            x.shape(),
            |[x]| Ok((self.turn(x, width, 1.0), ())),
            move |(), pass| Ok([Some(kept.turn(pass.grad, width, -1.0))]),
        )
    }

    pub(super) fn plain(&self, x: &Tensor) -> Result<Tensor> {
        let (rows, half) = (x.dim(0)?, self.half);
        let cos = Tensor::from_slice(&self.cos, (rows, 1, half), x.device())?;
        let sin = Tensor::from_slice(&self.sin, (rows, 1, half), x.device())?;
        let heads = x.reshape((rows, (), 2 * half))?;
        let (a, b) = (heads.narrow(2, 0, half)?, heads.narrow(2, half, half)?);
        let first = (a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?)?;
        let second = (b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?)?;
        Tensor::cat(&[first, second], 2)?.reshape(x.shape())
    }

    fn turn(&self, x: &[f32], width: usize, direction: f32) -> Vec<f32> {
        let half = self.half;
        fill_rows(x.len() / width, width, |token, out| {
            let (cos, sin) = (row(&self.cos, half, token), row(&self.sin, half, token));
            for (out, x) in out
                .chunks_mut(2 * half)
                .zip(row(x, width, token).chunks(2 * half))
            {
                let ((first, second), (a, b)) = (out.split_at_mut(half), x.split_at(half));
                for i in 0..half {
                    first[i] = a[i] * cos[i] - b[i] * sin[i] * direction;
                    second[i] = b[i] * cos[i] + a[i] * sin[i] * direction;
                }
            }
        })
    }
}
