//! Layer normalisation and RMS normalisation.

use candle_core::{Result, Tensor, bail};
use rten_simd::SimdOp;
use rten_vecmath::{Sum, SumSquareSub};

use super::fused::{Backward, Grads, fused};
use crate::kernels::vector::{add_scaled, dot, multiply, vectorised};
use crate::kernels::{fill_rows, row};

/// Whether a norm subtracts the mean.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NormKind {
    Layer,
    Rms,
}

/// Normalises each row of `x`, multiplies it by `weight` and adds `bias`.
pub(crate) fn norm(
    x: &Tensor,
    weight: &Tensor,
    bias: &Tensor,
    kind: NormKind,
    eps: f32,
) -> Result<Tensor> {
    if !x.device().is_cpu() {
        return plain(x, weight, bias, kind, eps);
    }
    let (rows, width) = x.dims2()?;
    if weight.dims() != [width] || bias.dims() != [width] {
        bail!("a norm of {:?} got rows of {width}", weight.shape());
    }
    fused(
        [x, weight, bias],
        x.shape(),
        |[x, weight, bias]| {
            let out = fill_rows(rows, width, |i, out| {
                standardise(out, row(x, width, i), kind, eps);
                multiply(out, weight);
                add_scaled(out, 1.0, bias);
            });
            Ok((out, ()))
        },
        move |(), pass| Ok(backward(&pass, kind, eps)),
    )
}

pub(super) fn plain(
    x: &Tensor,
    weight: &Tensor,
    bias: &Tensor,
    kind: NormKind,
    eps: f32,
) -> Result<Tensor> {
    let x = match kind {
        NormKind::Layer => x.broadcast_sub(&x.mean_keepdim(1)?)?,
        NormKind::Rms => x.clone(),
    };
    let deviation = (x.sqr()?.mean_keepdim(1)? + f64::from(eps))?.sqrt()?;
    x.broadcast_div(&deviation)?
        .broadcast_mul(weight)?
        .broadcast_add(bias)
}

fn centre(x: &[f32], kind: NormKind) -> f32 {
    match kind {
        NormKind::Layer => Sum::new(x).dispatch() / x.len() as f32,
        NormKind::Rms => 0.0,
    }
}

vectorised! {
    /// Writes the normalised row, and returns what it was multiplied by.
    fn standardise(out: &mut [f32], x: &[f32], kind: NormKind, eps: f32) -> f32 {
        let mean = centre(x, kind);
        let gain = (SumSquareSub::new(x, mean).dispatch() / x.len() as f32 + eps).sqrt().recip();
        for (out, x) in out.iter_mut().zip(x) {
            *out = (x - mean) * gain;
        }
        gain
    }
}

fn backward(pass: &Backward<3>, kind: NormKind, eps: f32) -> Grads<3> {
    let [x, weight, _] = pass.inputs;
    let width = weight.len();
    let x_grad = fill_rows(x.len() / width, width, |i, out| {
        let gain = standardise(out, row(x, width, i), kind, eps);
        let mut grad = row(pass.grad, width, i).to_vec();
        multiply(&mut grad, weight);
        let (mean, along) = (centre(&grad, kind), dot(&grad, out) / width as f32);
        out.iter_mut()
            .zip(grad)
            .for_each(|(out, grad)| *out = (grad - mean - *out * along) * gain);
    });
    if !pass.wanted[1] && !pass.wanted[2] {
        return [Some(x_grad), None, None];
    }
    let [mut weight_grad, mut bias_grad, mut scratch] = [(); 3].map(|()| vec![0.0; width]);
    for (x, grad) in x.chunks(width).zip(pass.grad.chunks(width)) {
        standardise(&mut scratch, x, kind, eps);
        multiply(&mut scratch, grad);
        add_scaled(&mut weight_grad, 1.0, &scratch);
        add_scaled(&mut bias_grad, 1.0, grad);
    }
    [Some(x_grad), Some(weight_grad), Some(bias_grad)]
}
