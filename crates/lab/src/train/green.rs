//! The `green` stage: the baseline's adapter goes on to learn replies from fused knowledge.

mod folds;
mod plans;
mod prepare;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::green::fusion::{Fusion, Input, STRATEGY_SHARES, pieces};
use hearken::internals::green::{STAGE, res_id};
use hearken::internals::{Recipe, Shelf, baseline, weight_path};
use hearken_dialogue::Strategy;
use hearken_dialogue::protocol::{Instance, instances_of};
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};

use super::replies::{Example, examples, loss, validation};
use super::{Options, Saving, Source, Task, Usual, Validated, Validation, fit, make_folder};
use crate::progress::note;
use plans::Plan;
use prepare::{Planned, prepare};

/// The baseline has been over the same replies twice, so dropout is higher than its own.
const DROPOUT: f32 = 0.15;
/// For the same reason, its adapter starts at this share of its size.
const SHRINK: f64 = 0.9;

/// Trains the fusion decoder, and returns the path of its weights. It builds on the weights of
/// `baseline`, `res-id` and `commonsense` in the output folder, or else on the embedded ones. With a
/// user's file and neither of the first two, it goes on from the embedded decoder.
pub fn train(options: &Options) -> Result<PathBuf> {
    // Planning takes long, so this is not left to `fit`.
    make_folder(&options.out)?;
    let mut shelf = Shelf::new(vec![options.out.clone()], options.precision);
    let is_embedded = |stage: &&str| !weight_path(&options.out, stage).exists();
    let continues = matches!(options.source, Source::File(_))
        && [baseline::STAGE, res_id::STAGE].iter().all(is_embedded);
    let start = match continues {
        true => Shelf::new(Vec::new(), options.precision).take(STAGE)?,
        false => shelf.take(baseline::STAGE)?,
    };
    note(&format!("starting from {}", start.name));
    let prepared = prepare(&mut shelf, options, continues)?;

    let (backbone, tuning) = (&*start.backbone, start.recipe.tuning);
    let mut tensors = start.params.tensors();
    for (_, tensor) in tensors
        .iter_mut()
        .filter(|(name, _)| !continues && name.ends_with("lora_up"))
    {
        *tensor = (&*tensor * SHRINK)?;
    }
    let own = || {
        Tensor::new(
            &shares(&instances_of(&prepared.train.conversations)),
            backbone.device(),
        )
    };
    let shares = tensors.remove(STRATEGY_SHARES).map_or_else(own, Ok)?;
    let params = Params::trainable(tensors, options.seed, backbone.device())?;
    let fusion = Fusion::load(backbone, &params, tuning, prepared.width, &shares)?;
    let task = Fusing {
        train: Set::new(&fusion, &prepared.train, "training")?,
        valid: Set::new(&fusion, &prepared.valid, "validation")?,
        vectors: &prepared.vectors,
        width: prepared.width,
        backbone,
        tuning,
        fusion,
        shares,
    };
    let usual = Usual {
        stage: STAGE,
        backbone: &start.recipe.backbone,
        tuning,
        epochs: 0.6,
        batch_size: 16,
        learning_rate: 3e-4,
    };
    let examples: Vec<_> = task.train.examples.iter().map(Example::identity).collect();
    let knowledge: Vec<_> = prepared
        .train
        .plans
        .iter()
        .map(|plan| pieces(&plan.knowledge))
        .collect();
    let recipe = Recipe {
        sentences: Some(prepared.sentences.clone()),
        ..usual
            .for_examples(examples.len(), options)
            .recipe(options, &(&start.sha256, examples, knowledge))?
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

/// Each strategy's share, as if each had one reply more.
fn shares(instances: &[Instance]) -> [f32; Strategy::ALL.len()] {
    Strategy::ALL.map(|strategy| {
        let count = instances
            .iter()
            .filter(|instance| instance.target.strategy == Some(strategy))
            .count();
        (count + 1) as f32 / (instances.len() + Strategy::ALL.len()) as f32
    })
}

struct Set<'a> {
    instances: Vec<Instance<'a>>,
    plans: &'a [Plan],
    examples: Vec<Example>,
}

impl<'a> Set<'a> {
    fn new(fusion: &Fusion, planned: &'a Planned, purpose: &str) -> Result<Self> {
        let instances = instances_of(&planned.conversations);
        Ok(Self {
            examples: examples(&fusion.network.layout, &instances, purpose)?,
            instances,
            plans: &planned.plans,
        })
    }

    fn input(&self, example: &Example, vectors: &'a HashMap<String, Vec<f32>>) -> Input<'a> {
        let plan = &self.plans[example.instance];
        Input {
            context: example.context.clone(),
            history: self.instances[example.instance].history,
            pieces: pieces(&plan.knowledge).map(|pieces| {
                pieces
                    .into_iter()
                    .map(|(kind, text)| (kind, &vectors[text][..]))
                    .collect()
            }),
            strategies: plan.strategies.as_deref(),
        }
    }
}

struct Fusing<'a> {
    backbone: &'a Backbone,
    tuning: Tuning,
    width: usize,
    shares: Tensor,
    fusion: Fusion,
    vectors: &'a HashMap<String, Vec<f32>>,
    train: Set<'a>,
    valid: Set<'a>,
}

impl Task for Fusing<'_> {
    fn examples(&self) -> usize {
        self.train.examples.len()
    }

    fn tokens(&self, example: usize) -> usize {
        self.train.examples[example].tokens()
    }

    fn weight(&self, example: usize) -> f64 {
        self.train.examples[example].weight()
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let examples: Vec<_> = examples
            .iter()
            .map(|&index| &self.train.examples[index])
            .collect();
        let inputs: Vec<_> = examples
            .iter()
            .map(|example| self.train.input(example, self.vectors))
            .collect();
        let dropout = Dropout::new(DROPOUT, seed);
        loss(
            &self.fusion.network,
            &self.fusion.memory(&inputs, &dropout)?,
            &examples,
            &dropout,
        )
    }
}

impl Validated for Fusing<'_> {
    fn constants(&self) -> Tensors {
        [(STRATEGY_SHARES.into(), self.shares.clone())].into()
    }

    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let fusion = Fusion::load(
            self.backbone,
            &params,
            self.tuning,
            self.width,
            &self.shares,
        )?;
        let mut result = validation(&fusion.network, &self.valid.examples, |examples| {
            let inputs = self.valid.examples[examples]
                .iter()
                .map(|example| self.valid.input(example, self.vectors));
            Ok(fusion.memory(&inputs.collect::<Vec<_>>(), &Dropout::off())?)
        })?;
        result.summary += &format!(", λ {:.2?}", fusion.lambdas()?);
        Ok(result)
    }
}
