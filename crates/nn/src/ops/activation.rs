//! GELU, and Llama's gated SiLU.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use candle_core::{Result, Tensor, bail};
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, Gelu, Sigmoid, Silu};

use super::fused::fused;
use crate::kernels::vector::multiply;
use crate::kernels::{fill_rows, row};

/// The exact GELU, `x Φ(x)`.
pub fn gelu(x: &Tensor) -> Result<Tensor> {
    if !x.device().is_cpu() {
        return x.gelu_erf();
    }
    let width = x.dims2()?.1;
    fused(
        [x],
        x.shape(),
        |[x]| Ok((map_times(&Gelu {}, x, width, &[]), ())),
        move |(), pass| {
            Ok([Some(map_times(
                &GeluSlope,
                pass.inputs[0],
                width,
                &[pass.grad],
            ))])
        },
    )
}

/// `silu(gate) * up`
pub(crate) fn swiglu(gate: &Tensor, up: &Tensor) -> Result<Tensor> {
    if !gate.device().is_cpu() {
        return gate.silu()? * up;
    }
    let width = gate.dims2()?.1;
    if gate.shape() != up.shape() {
        bail!(
            "a gate of {:?} for values of {:?}",
            gate.shape(),
            up.shape()
        );
    }
    fused(
        [gate, up],
        gate.shape(),
        |[gate, up]| Ok((map_times(&Silu {}, gate, width, &[up]), ())),
        move |(), pass| {
            let [gate, up] = pass.inputs;
            Ok([
                Some(map_times(&SiluSlope, gate, width, &[up, pass.grad])),
                Some(map_times(&Silu {}, gate, width, &[pass.grad])),
            ])
        },
    )
}

/// `function(x)`, multiplied value by value with each of `factors`.
fn map_times(
    function: &(impl SimdUnaryOp<f32> + Sync),
    x: &[f32],
    width: usize,
    factors: &[&[f32]],
) -> Vec<f32> {
    fill_rows(x.len() / width, width, |i, out| {
        out.copy_from_slice(row(x, width, i));
        function.map_mut(out);
        factors
            .iter()
            .for_each(|factor| multiply(out, row(factor, width, i)));
    })
}

/// `Φ(x) + x φ(x)`
struct GeluSlope;

impl SimdUnaryOp<f32> for GeluSlope {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        let half = ops.splat(0.5);
        let z = ops.mul(x, ops.splat(FRAC_1_SQRT_2));
        let cumulative = ops.mul_add(Erf::apply(isa, z), half, half);
        let bell = Exp::apply(isa, ops.neg(ops.mul(z, z)));
        ops.mul_add(
            ops.mul(z, ops.splat(FRAC_2_SQRT_PI / 2.0)),
            bell,
            cumulative,
        )
    }
}

/// `σ(x) (1 + x (1 − σ(x)))`
struct SiluSlope;

impl SimdUnaryOp<f32> for SiluSlope {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        let sigmoid = Sigmoid::apply(isa, x);
        ops.mul(
            sigmoid,
            ops.mul_add(x, ops.sub(ops.one(), sigmoid), ops.one()),
        )
    }
}
