//! The `baseline` stage: BART learns each supporter turn's strategy and text from what preceded it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hearken::internals::Recipe;
use hearken::internals::baseline::{Context, Layout, Likelihood, Network, STAGE, Target};
use hearken_dialogue::protocol::{Corpus, Instance, Protocol, Split, instances_of};
use hearken_dialogue::{Conversation, ReadOptions, Role, Strategy, read_path};
use hearken_nn::ops::cross_entropy;
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{Options, Saving, Source, Task, Validation, fit};
use crate::progress::note;

pub(crate) const BACKBONE: &str = "facebook/bart-base";
pub(crate) const TUNING: Tuning = Tuning::Lora {
    rank: 16,
    alpha: 32.0,
};
pub(crate) const BATCH_SIZE: usize = 16;
pub(crate) const DROPOUT: f32 = 0.1;
const EPOCHS: f64 = 2.0;
const LEARNING_RATE: f64 = 7e-4;
const FULL_LEARNING_RATE: f64 = 3e-5;

/// A strategy counts in the loss as this many tokens of the reply.
const STRATEGY_WEIGHT: f64 = 4.0;
/// The share of examples whose past strategies are hidden, as they are in most users' files.
const HIDDEN_STRATEGIES: f64 = 0.15;
/// Longer replies are left out.
const MAX_REPLY_TOKENS: usize = 256;
/// Of a user's conversations, one in this many is held out for validation.
const HELD_OUT: usize = 10;

/// Trains the baseline, and returns the path of its weights.
pub fn train(options: &Options) -> Result<PathBuf> {
    let name = options.backbone.as_deref().unwrap_or(BACKBONE);
    let tuning = options.tuning.unwrap_or(TUNING);
    let start = |train: &[Instance], valid: &[Instance]| {
        let backbone = Backbone::fetch(name, options.precision, &hearken_nn::default_device()?)?;
        let params = Params::trainable(Tensors::new(), options.seed, backbone.device())?;
        let network = Network::load(&backbone, &params, tuning)?;
        let train = examples(&network.layout, train, "training")?;
        let valid = examples(&network.layout, valid, "validation")?;
        let usual_rate = if tuning == Tuning::Full {
            FULL_LEARNING_RATE
        } else {
            LEARNING_RATE
        };
        let recipe = Recipe {
            stage: STAGE.into(),
            backbone: lasting_name(name),
            tuning,
            precision: options.precision,
            data_sha256: digest(&train)?,
            seed: options.seed,
            epochs: options.epochs.unwrap_or(EPOCHS),
            batch_size: BATCH_SIZE,
            learning_rate: options.learning_rate.unwrap_or(usual_rate),
            steps: 0,
            res_id: None,
        };
        let task = Replies {
            backbone: &backbone,
            tuning,
            network,
            train,
            valid,
        };
        fit(&task, &params, &recipe, options, &Saving::in_cache()?)
    };
    match &options.source {
        Source::Data(folder) => {
            let corpus = |split| Corpus::load(folder, Protocol::Liu, split);
            start(
                &corpus(Split::Train)?.instances(),
                &corpus(Split::Valid)?.instances(),
            )
        }
        Source::File(path) => {
            let mut all = read_path(path, &ReadOptions::default())?;
            all.retain(|conversation| !instances_of(std::slice::from_ref(conversation)).is_empty());
            ensure!(
                all.len() >= 2,
                "{}: training needs at least 2 conversations in which a supporter replies, and it has {}",
                path.display(),
                all.len()
            );
            label_the_rest(&mut all);
            let (train, valid) = all.split_at(all.len() - all.len().div_ceil(HELD_OUT));
            start(&instances_of(train), &instances_of(valid))
        }
    }
}

/// A name that finds the backbone from any working directory.
fn lasting_name(backbone: &str) -> String {
    let folder = std::fs::canonicalize(backbone).ok();
    folder.map_or_else(|| backbone.into(), |folder| folder.display().to_string())
}

/// Gives every reply without a strategy the strategy `other`, as the trained model will.
fn label_the_rest(conversations: &mut [Conversation]) {
    let turns = conversations
        .iter_mut()
        .flat_map(|conversation| &mut conversation.turns);
    let unlabelled = turns.filter(|turn| turn.role == Role::Supporter && turn.strategy.is_none());
    let count = unlabelled
        .map(|turn| turn.strategy = Some(Strategy::Other))
        .count();
    if count > 0 {
        note(&format!(
            "{count} replies have no strategy, and count as \"other\""
        ));
    }
}

pub(crate) struct Example {
    pub context: Context,
    pub strategy: Strategy,
    pub reply: Vec<u32>,
}

/// Tokenises `instances`, and tells on standard error what became of them.
fn examples(layout: &Layout, instances: &[Instance], purpose: &str) -> Result<Vec<Example>> {
    let example = |instance: &Instance| {
        Ok(Example {
            context: layout.context(instance.history)?,
            strategy: instance.target.strategy.unwrap_or(Strategy::Other),
            reply: layout.text(&instance.target.text)?,
        })
    };
    let mut examples = instances
        .par_iter()
        .map(example)
        .collect::<Result<Vec<_>>>()?;
    examples.retain(|example| (1..=MAX_REPLY_TOKENS).contains(&example.reply.len()));
    note(&format!("{purpose}: {} replies", examples.len()));
    let left_out = instances.len() - examples.len();
    if left_out > 0 {
        note(&format!(
            "  {left_out} more are empty or over {MAX_REPLY_TOKENS} tokens, and are left out"
        ));
    }

    ensure!(!examples.is_empty(), "no reply is left for {purpose}");
    Ok(examples)
}

fn digest(examples: &[Example]) -> Result<String> {
    let parts: Vec<_> = examples
        .iter()
        .map(|e| (&e.context.tokens, e.strategy, &e.reply))
        .collect();
    Ok(hearken_files::sha256_hex(&serde_json::to_vec(&parts)?))
}

pub(crate) struct Replies<'a> {
    pub backbone: &'a Backbone,
    pub tuning: Tuning,
    pub network: Network,
    pub train: Vec<Example>,
    pub valid: Vec<Example>,
}

/// The summed losses of the examples' tokens and of their strategies, and the strategy logits.
fn losses(
    network: &Network,
    examples: &[&Example],
    contexts: &[Context],
    dropout: &Dropout,
) -> Result<[Tensor; 3]> {
    let targets: Vec<_> = (examples.iter().enumerate())
        .map(|(context, example)| Target {
            context,
            strategy: example.strategy,
            tokens: &example.reply,
        })
        .collect();
    let Likelihood {
        strategy_logits,
        token_losses,
    } = network.likelihood(contexts, &targets, dropout)?;
    let strategies: Vec<u32> = examples
        .iter()
        .map(|example| example.strategy.index() as u32)
        .collect();
    Ok([
        token_losses.sum_all()?,
        cross_entropy(&strategy_logits, &strategies)?.sum_all()?,
        strategy_logits,
    ])
}

impl Task for Replies<'_> {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, example: usize) -> usize {
        self.train[example].context.tokens.len() + self.train[example].reply.len() + 1
    }

    fn weight(&self, example: usize) -> f64 {
        self.train[example].reply.len() as f64 + 1.0 + STRATEGY_WEIGHT
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let examples: Vec<_> = examples.iter().map(|&index| &self.train[index]).collect();
        let mut contexts: Vec<_> = examples
            .iter()
            .map(|example| example.context.clone())
            .collect();
        for context in contexts
            .iter_mut()
            .filter(|_| rng.random_bool(HIDDEN_STRATEGIES))
        {
            self.network.layout.hide_strategies(context);
        }
        let dropout = Dropout::new(DROPOUT, rng.random());
        let [tokens, strategies, _] = losses(&self.network, &examples, &contexts, &dropout)?;
        Ok((tokens + (strategies * STRATEGY_WEIGHT)?)?)
    }

    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let network = Network::load(self.backbone, &params, self.tuning)?;
        let score = |examples: &[Example]| -> Result<[f64; 3]> {
            let contexts: Vec<_> = examples
                .iter()
                .map(|example| example.context.clone())
                .collect();
            let examples: Vec<_> = examples.iter().collect();
            let [tokens, strategies, logits] =
                losses(&network, &examples, &contexts, &Dropout::off())?;
            let chosen = logits
                .argmax(1)?
                .to_vec1::<u32>()?
                .into_iter()
                .zip(examples);
            let right =
                chosen.filter(|(index, example)| *index as usize == example.strategy.index());
            Ok([
                tokens.to_scalar::<f32>()?.into(),
                strategies.to_scalar::<f32>()?.into(),
                right.count() as f64,
            ])
        };
        let parts = self
            .valid
            .par_chunks(4)
            .map(score)
            .collect::<Result<Vec<_>>>()?;
        let [token_loss, strategy_loss, right] =
            [0, 1, 2].map(|i| parts.iter().map(|part| part[i]).sum::<f64>());
        let replies = self.valid.len() as f64;
        let tokens = self
            .valid
            .iter()
            .map(|example| example.reply.len() + 1)
            .sum::<usize>() as f64;
        Ok(Validation {
            loss: (token_loss + STRATEGY_WEIGHT * strategy_loss)
                / (tokens + STRATEGY_WEIGHT * replies),
            summary: format!(
                "perplexity {:.2} given the strategy, strategy loss {:.3}, accuracy {:.1}%",
                (token_loss / tokens).exp(),
                strategy_loss / replies,
                100.0 * right / replies,
            ),
        })
    }
}
