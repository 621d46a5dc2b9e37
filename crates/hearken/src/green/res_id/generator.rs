//! The decoder that writes a ResID for a dialogue, one code after another.
//!
//! A code's logit is its cosine with what is left of the query's own latent vector, plus what the
//! decoder adds. So an untrained decoder writes eq. 1's z_q, and a code that training seldom saw
//! can still be written.

use hearken_nn::{
    Dropout, Init, Linear, Params, Result, Tensor, Transformer, TransformerShape, select_rows,
};

use super::encoders::WIDTH;
use super::quantiser::LATENT;
use crate::vectors::{products, unit_rows};

/// The first weight of the cosine in a logit.
const SHARPNESS: f64 = 10.0;
/// Makes the few parameters that scale the logits learn as quickly as the rest.
const PACE: f64 = 3.0;

pub(super) struct Generator {
    code: Linear,
    levels: Tensor,
    layers: Transformer,
    output: Linear,
    sharpness: Tensor,
    codebooks: Vec<Tensor>,
    directions: Vec<Tensor>,
}

impl Generator {
    pub(super) fn new(params: &Params, codebooks: &[Tensor]) -> Result<Self> {
        let shape = TransformerShape {
            width: WIDTH,
            layers: 1,
            causal: true,
        };
        Ok(Self {
            code: Linear::new(params, "generator.code", LATENT, WIDTH)?,
            levels: params.get(
                "generator.levels",
                &[codebooks.len(), WIDTH],
                Init::Uniform(0.5),
            )?,
            layers: Transformer::new(params, "generator.layers", shape)?,
            output: Linear::new(params, "generator.output", WIDTH, LATENT)?,
            sharpness: params.get("generator.sharpness", &[codebooks.len()], Init::Zeros)?,
            directions: codebooks.iter().map(unit_rows).collect::<Result<_>>()?,
            codebooks: codebooks.to_vec(),
        })
    }

    /// The logits `[rows, codes]` of each level from `first` to the one after the `prefixes`, which
    /// are equally long. `states` and `latents` are the queries', a row for each prefix.
    pub(super) fn logits(
        &self,
        (states, latents): (&Tensor, &Tensor),
        prefixes: &[&[u32]],
        first: usize,
        dropout: &Dropout,
    ) -> Result<Vec<Tensor>> {
        let length = prefixes[0].len() + 1;
        let (mut read, mut residuals) = (vec![latents.clone()], vec![latents.clone()]);
        for level in 0..length - 1 {
            let codes: Vec<u32> = prefixes.iter().map(|prefix| prefix[level]).collect();
            let vectors = select_rows(&self.codebooks[level], &codes)?;
            residuals.push((&residuals[level] - &vectors)?);
            read.push(vectors);
        }
        // Each position has the query, its level, and the code before it or else the latent vector.
        let read = Tensor::stack(&read, 1)?.reshape(((), LATENT))?;
        let x = (self
            .code
            .forward(&(read * PACE)?)?
            .reshape(((), length, WIDTH))?)
        .broadcast_add(&states.unsqueeze(1)?)?
        .broadcast_add(&self.levels.narrow(0, 0, length)?)?;
        let lengths = std::iter::repeat_n(length, prefixes.len());
        let hidden = self
            .layers
            .forward(&x.reshape(((), WIDTH))?, lengths, dropout)?;
        let sharpness = ((&self.sharpness * PACE)?.exp()? * SHARPNESS)?;
        let level = |level: usize| {
            let rows: Vec<u32> = (0..prefixes.len())
                .map(|row| (row * length + level) as u32)
                .collect();
            let added = (self.output.forward(&select_rows(&hidden, &rows)?)? * PACE)?;
            let own =
                unit_rows(&residuals[level])?.broadcast_mul(&sharpness.narrow(0, level, 1)?)?;
            products(&(own + added)?, &self.directions[level])
        };
        (first..length).map(level).collect()
    }
}
