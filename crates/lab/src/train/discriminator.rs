//! The `discriminator` stage: eq. 17 on the states of a trained Emp-RFT, which stays as it is.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use hearken::internals::annotate::Annotator;
use hearken::internals::emp_rft::discriminator::{
    CENTRE, Discriminator, NEGATIVE_NODES, STAGE, own_logits,
};
use hearken::internals::emp_rft::network::Network;
use hearken::internals::emp_rft::next::THRESHOLD;
use hearken::internals::emp_rft::{self, Settings, load_network};
use hearken::internals::vectors::{blend, matrix, products};
use hearken::internals::{Recipe, Shelf};
use hearken_nn::ops::cross_entropy;
use hearken_nn::{Dropout, Params, Tensor, Tensors, Tuning};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::emp_rft::examples::{Annotated, Example};
use super::emp_rft::{tokens, true_cues, understand};
use super::{Options, Saving, Task, Usual, Validated, Validation, fit, hits, make_folder};
use crate::progress::Bar;

/// Beside the other replies' keywords, each reply has this many sets of its own context's other
/// nodes to reject. Otherwise the topic alone would tell the sets apart.
const OWN_NEGATIVES: usize = 4;
/// Replies that are each other's negatives.
const BATCH: usize = 64;
const READ_TOGETHER: usize = 8;

/// A reply that has keywords.
struct Item {
    /// The mean of its decoder states.
    reply: Vec<f32>,
    /// The sum of its keywords' nodes.
    keywords: Vec<f32>,
    /// Its context's other appended nodes: at least one.
    others: Vec<Vec<f32>>,
}

/// Trains the discriminator for the weights of `emp-rft` in the output folder, or else for the
/// embedded ones, and returns the path of its own.
pub fn train(options: &Options) -> Result<PathBuf> {
    make_folder(&options.out)?;
    let mut shelf = Shelf::new(vec![options.out.clone()], options.precision);
    let stage = shelf.take(emp_rft::STAGE)?;
    let network = load_network(&stage, Settings::default().form)?;
    let [train, valid] = Annotated::read(options, &Annotator::take(&mut shelf)?)?;
    let examples = train.examples(&network.layout, "training")?;
    let usual = Usual {
        stage: STAGE,
        backbone: &stage.recipe.backbone,
        tuning: Tuning::Frozen,
        epochs: 8.0,
        batch_size: 2 * BATCH,
        learning_rate: 1e-3,
    };
    let recipe = Recipe {
        built_on: Some(stage.sha256.clone()),
        ..usual.recipe(options, &examples)?
    };
    let (train, valid) = (
        items(&network, &examples)?,
        items(&network, &valid.examples(&network.layout, "validation")?)?,
    );

    let device = stage.backbone.device();
    let centre = matrix(train.iter().map(|item| &item.reply), device)?.mean(0)?;
    let params = Params::trainable(Tensors::new(), options.seed, device)?;
    let task = Contrasting {
        discriminator: Discriminator::new(&params, network.bart.width(), Some(&centre))?,
        centre,
        train,
        valid,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

fn items(network: &Network, examples: &[Example]) -> Result<Vec<Item>> {
    let examples: Vec<_> = examples
        .iter()
        .filter(|example| example.has_keywords())
        .collect();
    let (bar, done) = (Bar::new("reading replies"), AtomicUsize::new(0));
    let read = |part: &[&Example]| -> Result<Vec<Item>> {
        let (understanding, targets) = understand(network, part, &Dropout::off())?;
        let next = understanding.next.as_ref().context(
            "these weights of emp-rft detect no keywords, so they need no discriminator",
        )?;
        let written = network.force(
            &understanding,
            &next.cues(THRESHOLD)?,
            &tokens(&targets),
            &Dropout::off(),
        )?;
        let (nodes, mut start, mut items) = (next.nodes.to_vec2::<f32>()?, 0, Vec::new());
        for ((target, cue), appended) in targets
            .iter()
            .zip(true_cues(next, &targets))
            .zip(&next.appended)
        {
            let states = written.states.narrow(0, start, target.tokens.len() + 1)?;
            start += target.tokens.len() + 1;
            if (1..appended.len()).contains(&cue.keywords.len()) {
                let others = appended.iter().filter(|node| !cue.keywords.contains(node));
                items.push(Item {
                    reply: states.mean(0)?.to_vec1()?,
                    keywords: sum(cue.keywords.iter().map(|node| &nodes[node.row])),
                    others: others.map(|node| nodes[node.row].clone()).collect(),
                });
            }
        }
        bar.count(
            part.len() + done.fetch_add(part.len(), Ordering::Relaxed),
            examples.len(),
        );
        Ok(items)
    };
    let parts = examples
        .par_chunks(READ_TOGETHER)
        .map(read)
        .collect::<Result<Vec<_>>>()?;
    let items: Vec<_> = parts.into_iter().flatten().collect();
    ensure!(
        !items.is_empty(),
        "no training or no validation reply has a keyword; the discriminator needs more conversations"
    );
    Ok(items)
}

/// Of at least one vector.
fn sum<'a>(vectors: impl Iterator<Item = &'a Vec<f32>>) -> Vec<f32> {
    vectors
        .cloned()
        .reduce(|sum, vector| blend(&sum, 1.0, &vector))
        .unwrap_or_default()
}

struct Contrasting {
    discriminator: Discriminator,
    centre: Tensor,
    train: Vec<Item>,
    valid: Vec<Item>,
}

impl Contrasting {
    /// Each item's logits for every item's keywords, and then for its own negatives.
    fn logits(&self, discriminator: &Discriminator, items: &[&Item], seed: u64) -> Result<Tensor> {
        let (mut rng, device) = (ChaCha8Rng::seed_from_u64(seed), self.centre.device());
        let replies =
            discriminator.replies(&matrix(items.iter().map(|item| &item.reply), device)?)?;
        let sets = discriminator.sets(&matrix(items.iter().map(|item| &item.keywords), device)?)?;
        let negatives = (items.iter().flat_map(|item| [item; OWN_NEGATIVES]))
            .map(|item| sum(item.others.choose_multiple(&mut rng, NEGATIVE_NODES)));
        let negatives = discriminator.sets(&matrix(negatives, device)?)?.reshape((
            items.len(),
            OWN_NEGATIVES,
            (),
        ))?;
        Ok(Tensor::cat(
            &[
                products(&replies, &sets)?,
                own_logits(&replies, &negatives)?,
            ],
            1,
        )?)
    }
}

fn diagonal(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

impl Task for Contrasting {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, _: usize) -> usize {
        1
    }

    fn weight(&self, _: usize) -> f64 {
        1.0
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let items: Vec<_> = examples.iter().map(|&index| &self.train[index]).collect();
        Ok(cross_entropy(
            &self.logits(&self.discriminator, &items, seed)?,
            &diagonal(items.len()),
        )?
        .sum_all()?)
    }
}

impl Validated for Contrasting {
    fn constants(&self) -> Tensors {
        [(CENTRE.into(), self.centre.clone())].into()
    }

    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let discriminator = Discriminator::new(
            &Params::fixed(tensors, self.centre.device())?,
            self.centre.dim(0)?,
            None,
        )?;
        let (mut loss, mut right) = (0.0, 0);
        for items in self.valid.chunks(BATCH) {
            let (logits, truth) = (
                self.logits(&discriminator, &items.iter().collect::<Vec<_>>(), 0)?,
                diagonal(items.len()),
            );
            loss += f64::from(
                cross_entropy(&logits, &truth)?
                    .sum_all()?
                    .to_scalar::<f32>()?,
            );
            right += hits(&logits, &truth)?;
        }
        let [loss, right] =
            [loss, 100.0 * right as f64].map(|total| total / self.valid.len() as f64);
        Ok(Validation {
            loss,
            summary: format!("loss {loss:.3}, the right keywords first {right:.1}%"),
        })
    }
}
