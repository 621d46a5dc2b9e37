//! `x @ weightᵀ + bias`, with an optional low-rank update (Hu et al. 2021, "LoRA").

use std::sync::Arc;

use candle_core::{Result, Tensor, bail};

use super::Frozen;
use super::fused::fused;
use crate::kernels::gemm::{View, add_product, product};

/// The update `scale * x @ downᵀ @ up`.
#[derive(Clone)]
pub(crate) struct Lora {
    /// `[rank, inputs]`
    pub down: Tensor,
    /// `[rank, outputs]`
    pub up: Tensor,
    pub scale: f32,
}

/// The plain version, for a weight that trains or lives on a GPU.
pub(crate) fn dense_linear(
    x: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    lora: Option<&Lora>,
) -> Result<Tensor> {
    let mut out = x.matmul(&weight.t()?)?;
    if let Some(bias) = bias {
        out = out.broadcast_add(bias)?;
    }
    if let Some(Lora { down, up, scale }) = lora {
        out = (out + (x.matmul(&down.t()?)? * f64::from(*scale))?.matmul(up)?)?;
    }
    Ok(out)
}

/// The fused version, which computes no gradient for the weight or the bias.
pub(crate) fn frozen_linear(
    x: &Tensor,
    weight: &Arc<Frozen>,
    bias: Option<&[f32]>,
    lora: Option<&Lora>,
) -> Result<Tensor> {
    let (rows, inputs) = x.dims2()?;
    let outputs = weight.outputs;
    if inputs != weight.inputs {
        bail!("a layer of {} inputs got {inputs}", weight.inputs);
    }
    let kept = Arc::clone(weight);
    let Some(&Lora {
        ref down,
        ref up,
        scale,
    }) = lora
    else {
        return fused(
            [x],
            (rows, outputs),
            |[x]| Ok((weight.forward(x, bias), ())),
            move |(), pass| Ok([Some(kept.backward(pass.grad)?)]),
        );
    };
    let rank = down.dim(0)?;
    fused(
        [x, down, up],
        (rows, outputs),
        |[x, down, up]| {
            let mut out = weight.forward(x, bias);
            let low = product(scale, View::new(x, inputs), View::new(down, inputs).t());
            add_product(&mut out, 1.0, View::new(&low, rank), View::new(up, outputs));
            Ok((out, low))
        },
        move |low, pass| {
            let [x, down, up] = pass.inputs;
            let grad = View::new(pass.grad, outputs);
            let low_grad = product(scale, grad, View::new(up, outputs).t());
            let low_grad = View::new(&low_grad, rank);
            let mut x_grad = pass.wanted[0]
                .then(|| kept.backward(pass.grad))
                .transpose()?;
            if let Some(x_grad) = &mut x_grad {
                add_product(x_grad, 1.0, low_grad, View::new(down, inputs));
            }
            Ok([
                x_grad,
                pass.wanted[1].then(|| product(1.0, low_grad.t(), View::new(x, inputs))),
                pass.wanted[2].then(|| product(1.0, View::new(low, rank).t(), grad)),
            ])
        },
    )
}
