//! Negative log-likelihood of one target for each row.

use candle_core::{D, Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{MaxNum, Softmax};

use super::Frozen;
use super::fused::fused;
use crate::kernels::vector::add_scaled;
use crate::kernels::{fill_rows, row};

/// Rows whose logits exist at one time.
const ROWS: usize = 128;

/// Log-probabilities along the last dimension.
pub fn log_softmax(logits: &Tensor) -> Result<Tensor> {
    let shifted = logits.broadcast_sub(&logits.detach().max_keepdim(D::Minus1)?)?;
    shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(D::Minus1)?.log()?)
}

/// The loss of each row, `[rows]`, from `logits: [rows, classes]`.
pub fn cross_entropy(logits: &Tensor, targets: &[u32]) -> Result<Tensor> {
    let targets = Tensor::from_slice(targets, (targets.len(), 1), logits.device())?;
    log_softmax(logits)?.gather(&targets, 1)?.squeeze(1)?.neg()
}

/// [`cross_entropy`] of `hidden @ weightᵀ + bias`. The gradient is formed while a few rows' logits
/// are at hand, so no `[rows, vocabulary]` tensor enters the graph.
pub(crate) fn frozen_cross_entropy(
    hidden: &Tensor,
    weight: &Frozen,
    bias: Option<&[f32]>,
    targets: &[u32],
) -> Result<Tensor> {
    let (rows, width) = hidden.dims2()?;
    let classes = weight.outputs;
    if (rows, width) != (targets.len(), weight.inputs) {
        bail!(
            "{rows} states of {width} for {} targets from {}",
            targets.len(),
            weight.inputs
        );
    }
    if let Some(target) = targets.iter().find(|&&target| target as usize >= classes) {
        bail!("target {target} is not among the {classes} classes");
    }
    let trains = hidden.track_op();
    fused(
        [hidden],
        rows,
        |[hidden]| {
            let (mut losses, mut slopes) = (Vec::with_capacity(rows), Vec::new());
            for (hidden, targets) in hidden.chunks(ROWS * width).zip(targets.chunks(ROWS)) {
                let mut logits = weight.forward(hidden, bias);
                let rows = logits.par_chunks_mut(classes).zip(targets);
                losses.par_extend(rows.map(|(row, &target)| into_gradient(row, target as usize)));
                if trains {
                    slopes.extend(weight.backward(&logits)?);
                }
            }
            Ok((losses, slopes))
        },
        move |slopes, pass| {
            let scaled = |i, out: &mut [f32]| add_scaled(out, pass.grad[i], row(slopes, width, i));
            Ok([Some(fill_rows(rows, width, scaled))])
        },
    )
}

/// Returns the loss, and replaces `logits` with its gradient.
fn into_gradient(logits: &mut [f32], target: usize) -> f32 {
    // The target's probability can underflow; the largest one cannot.
    let gap = MaxNum::new(logits).dispatch() - logits[target];
    let probabilities = Softmax::new_mut(logits).dispatch();
    let loss = gap - MaxNum::new(probabilities).dispatch().ln();
    probabilities[target] -= 1.0;
    loss
}
