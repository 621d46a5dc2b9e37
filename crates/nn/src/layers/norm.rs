//! A normalisation layer.

use candle_core::Tensor;

use crate::ops::{self, NormKind};
use crate::{Init, Params, Result, Scope};

pub(crate) struct Norm {
    weight: Tensor,
    bias: Tensor,
    kind: NormKind,
    eps: f32,
}

impl Norm {
    /// A new layer norm, whose parameters are `name.weight` and `name.bias`.
    pub(crate) fn new(params: &Params, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self {
            weight: params.get(&format!("{name}.weight"), &[width], Init::Constant(1.0))?,
            bias: params.get(&format!("{name}.bias"), &[width], Init::Zeros)?,
            kind: NormKind::Layer,
            eps,
        })
    }

    pub(crate) fn layer(scope: &Scope, width: usize, eps: f32) -> Result<Self> {
        let (weight, bias) = (
            scope.tensor("weight", &[width])?,
            scope.tensor("bias", &[width])?,
        );
        Ok(Self {
            weight,
            bias,
            kind: NormKind::Layer,
            eps,
        })
    }

    pub(crate) fn rms(scope: &Scope, width: usize, eps: f32) -> Result<Self> {
        let weight = scope.tensor("weight", &[width])?;
        Ok(Self {
            bias: weight.zeros_like()?,
            weight,
            kind: NormKind::Rms,
            eps,
        })
    }

    pub(crate) fn forward(&self, x: &Tensor) -> Result<Tensor> {
        Ok(ops::norm(x, &self.weight, &self.bias, self.kind, self.eps)?)
    }
}
