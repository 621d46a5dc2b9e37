//! AdamW (Loshchilov and Hutter 2019) with gradient clipping. Unlike candle's, its moments can be
//! saved, which an exact resume needs.

use anyhow::{Context, Result, ensure};
use candle_core::Var;
use hearken_nn::{Tensor, Tensors};
use rayon::prelude::*;

const BETAS: (f64, f64) = (0.9, 0.99);
const EPSILON: f64 = 1e-8;
/// Applied to matrices only.
const WEIGHT_DECAY: f64 = 0.01;
/// Gradients are scaled down to at most this length, all parameters together.
const MAX_NORM: f64 = 1.0;

struct Slot {
    name: String,
    value: Var,
    mean: Tensor,
    square: Tensor,
}

pub(crate) struct AdamW {
    slots: Vec<Slot>,
}

impl AdamW {
    /// An optimiser that updates `parameters` in place.
    pub(crate) fn new(parameters: Tensors) -> Result<Self> {
        let slot = |(name, tensor): (String, Tensor)| {
            let zeros = tensor.zeros_like()?;
            Ok(Slot {
                name,
                value: Var::from_tensor(&tensor)?,
                mean: zeros.clone(),
                square: zeros,
            })
        };
        Ok(Self {
            slots: parameters.into_iter().map(slot).collect::<Result<_>>()?,
        })
    }

    /// The parameters, in the order in which [`Self::update`] takes their gradients.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&String, &Tensor)> {
        self.slots
            .iter()
            .map(|slot| (&slot.name, slot.value.as_tensor()))
    }

    /// Takes a step, after `steps` earlier ones.
    pub(crate) fn update(
        &mut self,
        grads: Vec<Tensor>,
        learning_rate: f64,
        steps: usize,
    ) -> Result<()> {
        let squares = (grads.par_iter())
            .map(|grad| Ok(f64::from(grad.sqr()?.sum_all()?.to_scalar::<f32>()?)))
            .collect::<Result<Vec<_>>>()?;
        let norm = squares.iter().sum::<f64>().sqrt();
        ensure!(
            norm.is_finite(),
            "training diverged at step {}; lower --learning-rate",
            steps + 1
        );
        let clip = (MAX_NORM / norm).min(1.0);
        let unbias = |beta: f64| (1.0 - beta.powf(steps as f64 + 1.0)).recip();
        self.slots
            .par_iter_mut()
            .zip(grads)
            .try_for_each(|(slot, grad)| {
                slot.mean = ((&slot.mean * BETAS.0)? + (&grad * (clip * (1.0 - BETAS.0)))?)?;
                slot.square =
                    ((&slot.square * BETAS.1)? + (grad.sqr()? * (clip * clip * (1.0 - BETAS.1)))?)?;
                let spread = slot
                    .square
                    .sqrt()?
                    .affine(unbias(BETAS.1).sqrt(), EPSILON)?;
                let change = ((&slot.mean / spread)? * (learning_rate * unbias(BETAS.0)))?;
                let decay = if slot.value.rank() > 1 {
                    learning_rate * WEIGHT_DECAY
                } else {
                    0.0
                };
                Ok(slot
                    .value
                    .set(&((slot.value.as_detached_tensor() * (1.0 - decay))? - change)?)?)
            })
    }

    /// The parameters and their moments.
    pub(super) fn state(&self) -> Tensors {
        let entries = self.slots.iter().flat_map(|slot| {
            [
                ("value", slot.value.as_tensor()),
                ("mean", &slot.mean),
                ("square", &slot.square),
            ]
            .map(|(kind, tensor)| (format!("{kind}/{}", slot.name), tensor.detach()))
        });
        entries.collect()
    }

    /// Returns the parameters and their moments to an earlier [`Self::state`].
    pub(super) fn restore(&mut self, state: &Tensors) -> Result<()> {
        for slot in &mut self.slots {
            let saved = |kind: &str| -> Result<Tensor> {
                let name = format!("{kind}/{}", slot.name);
                let tensor = state
                    .get(&name)
                    .with_context(|| format!("it lacks {name}"))?;
                Ok(tensor.to_device(slot.value.device())?)
            };
            slot.value.set(&saved("value")?)?;
            (slot.mean, slot.square) = (saved("mean")?, saved("square")?);
        }
        Ok(())
    }
}
