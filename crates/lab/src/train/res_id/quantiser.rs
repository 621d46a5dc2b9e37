//! ResID's second phase: the RQ-VAE, level by level, with the earlier codebooks frozen.
//!
//! Each level starts from k-means. Where a level brings a new part of the latent vector into use,
//! the encoder first trains with that level unquantised, so that there is something to cluster.

use anyhow::Result;
use hearken::internals::green::res_id::CODE_STRATEGIES;
use hearken::internals::green::res_id::encoders::WIDTH;
use hearken::internals::green::res_id::quantiser::{
    LATENT, Latent, codebook_name, distances, nearest, quantise, strategy_level,
};
use hearken::internals::vectors::{matrix, unit_rows};
use hearken::internals::{Codes, Recipe};
use hearken_dialogue::Strategy;
use hearken_nn::ops::cross_entropy;
use hearken_nn::{Init, Linear, Params, Tensor, Tensors, select_rows};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::examples::Items;
use super::k_means::k_means;
use super::losses::{BETA, semantic_weights, sinkhorn, spread_penalty};
use super::{Task, fit_in_memory};

/// Replies in a step, for each code. Sinkhorn-Knopp needs more rows than codes.
const ROWS_PER_CODE: usize = 2;
const LEARNING_RATE: f64 = 5e-3;
const COMMITMENT: f64 = 0.25;
const SPREAD: f64 = 0.05;
/// The weights of the problem type, the emotion type and the strategy, at levels 1 to 3.
const AUXILIARY: [f64; 3] = [0.1, 0.1, 0.5];
/// Labels that an auxiliary head can tell apart.
pub(crate) const LABELS: usize = 32;
/// Lets a head on a unit vector become sure.
const HEAD_GAIN: f64 = 8.0;
/// Each code counts as having this many more replies, spread evenly over the strategies.
const SMOOTHING: f32 = 0.1;

/// The replies, a row for each.
struct Rows {
    topics: Tensor,
    matching: Tensor,
    labels: Vec<[Option<u32>; 3]>,
}

/// One level in training.
struct Level<'a> {
    rows: &'a Rows,
    frozen: &'a [Tensor],
    /// `None` while the level is unquantised.
    codebook: Option<Tensor>,
    latent: Latent,
    topic_decoder: Linear,
    reply_decoder: Option<Linear>,
    /// The level that each auxiliary head reads, and the label that it predicts.
    heads: Vec<(usize, usize, Linear)>,
    sinkhorn: bool,
}

/// The encoder, the codebooks and [`CODE_STRATEGIES`], for items whose ψ(h_r) is `matching`.
pub(super) fn train(
    items: &Items,
    matching: &Tensor,
    codes: Codes,
    recipe: &Recipe,
) -> Result<Tensors> {
    let device = matching.device();
    let rows = Rows {
        topics: items.topics(device)?,
        matching: matching.detach(),
        labels: items.labels(),
    };
    let recipe = Recipe {
        batch_size: ROWS_PER_CODE * codes.size,
        learning_rate: LEARNING_RATE,
        ..recipe.clone()
    };
    let mut rng = ChaCha8Rng::seed_from_u64(recipe.seed);
    let (mut tensors, mut frozen) = (Tensors::new(), Vec::new());
    let mut latents = None;
    for level in 0..codes.length {
        let mut fit = |start: Option<Tensor>| -> Result<(Tensor, Option<Tensor>)> {
            let params = Params::trainable(std::mem::take(&mut tensors), recipe.seed, device)?;
            let task = Level::new(&params, &rows, &frozen, start, codes)?;
            fit_in_memory(&task, &params, &recipe, "quantising")?;
            tensors = params.tensors();
            let codebook = tensors
                .remove(&codebook_name(level))
                .map(|codebook| codebook.detach());
            Ok((
                task.latent.forward(&rows.topics, &rows.matching)?.detach(),
                codebook,
            ))
        };
        let before = match latents.filter(|_| level != strategy_level(codes)) {
            Some(latents) => latents,
            None => fit(None)?.0,
        };
        let left = |residual: Tensor, codebook: &Tensor| -> Result<Tensor> {
            Ok((&residual - select_rows(codebook, &nearest(&residual, codebook)?)?)?)
        };
        let (after, codebook) = fit(Some(k_means(
            &frozen.iter().try_fold(before, left)?,
            codes.size,
            &mut rng,
        )?))?;
        latents = Some(after);
        frozen.extend(codebook);
    }

    let mut counts =
        vec![[SMOOTHING / Strategy::ALL.len() as f32; Strategy::ALL.len()]; codes.size];
    for (id, item) in quantise(&latents.expect("there is a level"), &frozen)?
        .iter()
        .zip(&items.0)
    {
        counts[id[strategy_level(codes)] as usize][item.strategy.index()] += 1.0;
    }
    let counts = matrix(counts, device)?;
    tensors.retain(|name, _| name.starts_with("quantiser."));
    tensors.insert(
        CODE_STRATEGIES.into(),
        counts.broadcast_div(&counts.sum_keepdim(1)?)?,
    );
    tensors.extend((0..).map(codebook_name).zip(frozen));
    Ok(tensors)
}

impl<'a> Level<'a> {
    fn new(
        params: &Params,
        rows: &'a Rows,
        frozen: &'a [Tensor],
        start: Option<Tensor>,
        codes: Codes,
    ) -> Result<Self> {
        let (level, width) = (frozen.len(), rows.topics.dim(1)?);
        let with_reply = level >= strategy_level(codes);
        let head = |(reads, label)| {
            Ok((
                reads,
                label,
                Linear::new(params, &format!("head.{label}"), LATENT, LABELS)?,
            ))
        };
        let heads = [0, 1, strategy_level(codes)]
            .into_iter()
            .zip(0..)
            .filter(|&(reads, _)| reads <= level);
        let codebook = |start| {
            params.get(
                &codebook_name(level),
                &[codes.size, LATENT],
                Init::Copy(start),
            )
        };
        Ok(Self {
            rows,
            frozen,
            codebook: start.map(codebook).transpose()?,
            latent: Latent::new(params, width, with_reply)?,
            topic_decoder: Linear::new(params, "decoder.topic", LATENT, width)?,
            reply_decoder: with_reply
                .then(|| Linear::new(params, "decoder.reply", LATENT, WIDTH))
                .transpose()?,
            heads: heads.map(head).collect::<Result<_>>()?,
            sinkhorn: codes.sinkhorn,
        })
    }

    /// The codes' vectors for `residual` at the level in training, and that level's own losses.
    fn assign(&self, residual: &Tensor, codebook: &Tensor) -> Result<(Tensor, Tensor)> {
        let (codes, penalty) = if self.sinkhorn {
            let distances = distances(residual, codebook)?;
            let weights = semantic_weights(&distances, BETA)?;
            (
                sinkhorn(&weights.to_vec2()?),
                Some((spread_penalty(&distances, &weights)? * SPREAD)?),
            )
        } else {
            (nearest(residual, codebook)?, None)
        };
        let vectors = select_rows(codebook, &codes)?;
        let loss = (&vectors - residual.detach())?.sqr()?.sum_all()?;
        Ok((
            vectors.detach(),
            penalty
                .into_iter()
                .try_fold(loss, |loss, penalty| loss + penalty)?,
        ))
    }
}

/// The summed cosine distance of each row from its target, which has length 1.
fn reconstruction(decoded: &Tensor, targets: &Tensor) -> Result<Tensor> {
    Ok((unit_rows(decoded)? * targets)?
        .sum_all()?
        .affine(-1.0, targets.dim(0)? as f64)?)
}

impl Task for Level<'_> {
    fn examples(&self) -> usize {
        self.rows.labels.len()
    }

    /// A batch is never split, since codes are balanced over all of it.
    fn tokens(&self, _: usize) -> usize {
        0
    }

    fn weight(&self, _: usize) -> f64 {
        1.0
    }

    fn loss(&self, examples: &[usize], _: u64) -> Result<Tensor> {
        let picked: Vec<u32> = examples.iter().map(|&index| index as u32).collect();
        let (topics, matching) = (
            select_rows(&self.rows.topics, &picked)?,
            select_rows(&self.rows.matching, &picked)?,
        );
        let latent = self.latent.forward(&topics, &matching)?;
        let (mut residual, mut levels, mut losses) = (latent.clone(), Vec::new(), Vec::new());
        for level in 0..=self.frozen.len() {
            let vectors = match (self.frozen.get(level), &self.codebook) {
                (Some(codebook), _) => select_rows(codebook, &nearest(&residual, codebook)?)?,
                (None, Some(codebook)) => {
                    let (vectors, loss) = self.assign(&residual, codebook)?;
                    losses.push(loss);
                    vectors
                }
                (None, None) => residual.detach(),
            };
            let left = (&residual - vectors)?;
            losses.push((left.sqr()?.sum_all()? * COMMITMENT)?);
            // The codes' vectors, through which the gradient passes straight to the encoder.
            levels.push((&residual - left.detach())?);
            residual = left;
        }
        let quantised = (latent - residual.detach())?;
        losses.push(reconstruction(
            &self.topic_decoder.forward(&quantised)?,
            &topics,
        )?);
        if let Some(decoder) = &self.reply_decoder {
            losses.push(reconstruction(&decoder.forward(&quantised)?, &matching)?);
        }
        for &(level, label, ref head) in &self.heads {
            let labels = examples.iter().map(|&index| self.rows.labels[index][label]);
            let known = Tensor::from_iter(
                labels.clone().map(|label| f32::from(label.is_some())),
                topics.device(),
            )?;
            let logits = head.forward(&(unit_rows(&levels[level])? * HEAD_GAIN)?)?;
            let each = cross_entropy(
                &logits,
                &labels.map(Option::unwrap_or_default).collect::<Vec<_>>(),
            )?;
            losses.push(((each * known)?.sum_all()? * AUXILIARY[label])?);
        }
        Ok(Tensor::stack(&losses, 0)?.sum_all()?)
    }
}
