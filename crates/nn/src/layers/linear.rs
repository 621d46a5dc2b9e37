//! A linear layer: a backbone's, with or without an adapter, or a new one.

use std::sync::Arc;

use candle_core::Tensor;

use crate::ops::{self, Frozen, Lora};
use crate::{Backbone, Init, Params, Result, Scope, Tuning};

enum Base {
    Frozen {
        weight: Arc<Frozen>,
        bias: Option<Vec<f32>>,
    },
    Dense {
        weight: Tensor,
        bias: Option<Tensor>,
    },
}

/// `[rows, inputs]` to `[rows, outputs]`.
pub struct Linear {
    base: Base,
    lora: Option<Lora>,
}

impl Linear {
    /// A new layer, whose parameters are `name.weight` and `name.bias`.
    pub fn new(params: &Params, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let weight = params.get(
            &format!("{name}.weight"),
            &[outputs, inputs],
            fan_in(inputs),
        )?;
        let bias = params.get(&format!("{name}.bias"), &[outputs], Init::Zeros)?;
        Ok(Self {
            base: Base::Dense {
                weight,
                bias: Some(bias),
            },
            lora: None,
        })
    }

    /// The backbone's layer at `scope`, with an adapter if the scope has them.
    pub(crate) fn load(scope: &Scope, inputs: usize, outputs: usize) -> Result<Self> {
        let has_bias = scope.backbone.contains(&scope.path("bias"));
        let bias = has_bias
            .then(|| scope.tensor("bias", &[outputs]))
            .transpose()?;
        let mut layer = Self::without_adapter(scope, inputs, outputs, bias)?;
        layer.lora = adapter(scope, inputs, outputs)?;
        Ok(layer)
    }

    /// The matrix `[outputs, inputs]` of the layer at `scope`, with any adapter added into it.
    pub(crate) fn merged(scope: &Scope, inputs: usize, outputs: usize) -> Result<Tensor> {
        let weight = match scope.tuning {
            Tuning::Full => scope.tensor("weight", &[outputs, inputs])?,
            _ => scope
                .backbone
                .read(&scope.path("weight"), &[outputs, inputs])?,
        };
        Ok(match adapter(scope, inputs, outputs)? {
            Some(Lora { down, up, scale }) => {
                (weight + (up.t()? * f64::from(scale))?.matmul(&down)?)?
            }
            None => weight,
        })
    }

    /// The backbone's matrix at `scope`, such as an embedding that doubles as the output layer.
    pub(crate) fn without_adapter(
        scope: &Scope,
        inputs: usize,
        outputs: usize,
        bias: Option<Tensor>,
    ) -> Result<Self> {
        let base = if scope.backbone.device().is_cpu() && scope.tuning != Tuning::Full {
            Base::Frozen {
                weight: scope
                    .backbone
                    .frozen(&scope.path("weight"), [outputs, inputs])?,
                bias: bias.map(|bias| bias.to_vec1()).transpose()?,
            }
        } else {
            Base::Dense {
                weight: scope.tensor("weight", &[outputs, inputs])?,
                bias,
            }
        };
        Ok(Self { base, lora: None })
    }

    /// A layer of `weight: [outputs, inputs]`, which never trains, held as `backbone`'s are.
    pub(crate) fn constant(
        backbone: &Backbone,
        weight: Tensor,
        bias: Option<Tensor>,
    ) -> Result<Self> {
        let (weight, bias) = (weight.detach(), bias.map(|bias| bias.detach()));
        let base = if backbone.device().is_cpu() {
            let shape = weight.dims2()?.into();
            Base::Frozen {
                weight: Arc::new(Frozen::new(shape, backbone.precision(), None, move || {
                    Ok(weight.clone())
                })?),
                bias: bias.map(|bias| bias.to_vec1()).transpose()?,
            }
        } else {
            Base::Dense { weight, bias }
        };
        Ok(Self { base, lora: None })
    }

    /// The size of an input.
    pub fn inputs(&self) -> Result<usize> {
        Ok(match &self.base {
            Base::Frozen { weight, .. } => weight.inputs,
            Base::Dense { weight, .. } => weight.dim(1)?,
        })
    }

    /// Applies the layer to each row of `x`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let lora = self.lora.as_ref();
        Ok(match &self.base {
            Base::Frozen { weight, bias } => ops::frozen_linear(x, weight, bias.as_deref(), lora)?,
            Base::Dense { weight, bias } => ops::dense_linear(x, weight, bias.as_ref(), lora)?,
        })
    }

    /// Takes the outputs as logits, and gives the negative log-likelihood of each row's target.
    pub fn losses(&self, x: &Tensor, targets: &[u32]) -> Result<Tensor> {
        Ok(match (&self.base, &self.lora) {
            (Base::Frozen { weight, bias }, None) => {
                ops::frozen_cross_entropy(x, weight, bias.as_deref(), targets)?
            }
            _ => ops::cross_entropy(&self.forward(x)?, targets)?,
        })
    }
}

fn adapter(scope: &Scope, inputs: usize, outputs: usize) -> Result<Option<Lora>> {
    let Tuning::Lora { rank, alpha } = scope.tuning else {
        return Ok(None);
    };
    Ok(Some(Lora {
        down: scope.parameter("lora_down", &[rank, inputs], fan_in(inputs))?,
        up: scope.parameter("lora_up", &[rank, outputs], Init::Zeros)?,
        scale: alpha / rank as f32,
    }))
}

fn fan_in(inputs: usize) -> Init {
    Init::Uniform((inputs as f32).sqrt().recip())
}
