//! The `baseline` stage: BART learns each supporter turn's strategy and text from what preceded it.

use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::baseline::{Network, STAGE};
use hearken_dialogue::protocol::instances_of;
use hearken_dialogue::{Conversation, Role, Strategy};

use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::conversations::Conversations;
use super::replies::{Example, examples, loss, validation};
use super::{Options, Saving, Task, Usual, Validated, Validation, fit};
use crate::progress::note;

pub(crate) const BACKBONE: &str = "facebook/bart-base";
pub(crate) const TUNING: Tuning = Tuning::Lora {
    rank: 16,
    alpha: 32.0,
};
pub(crate) const BATCH_SIZE: usize = 16;
pub(crate) const DROPOUT: f32 = 0.1;
const USUAL: Usual = Usual {
    stage: STAGE,
    backbone: BACKBONE,
    tuning: TUNING,
    epochs: 2.0,
    batch_size: BATCH_SIZE,
    learning_rate: 7e-4,
};

/// The share of examples whose past strategies are hidden, as they are in most users' files.
const HIDDEN_STRATEGIES: f64 = 0.15;

/// Trains the baseline, and returns the path of its weights.
pub fn train(options: &Options) -> Result<PathBuf> {
    let mut conversations = Conversations::read(options)?;
    label_the_rest(
        conversations
            .train
            .iter_mut()
            .chain(&mut conversations.valid),
    );
    let (backbone, tuning) = (USUAL.backbone(options)?, options.tuning.unwrap_or(TUNING));
    let params = Params::trainable(Tensors::new(), options.seed, backbone.device())?;
    let network = Network::load(&backbone, &params, tuning)?;
    let train = examples(
        &network.layout,
        &instances_of(&conversations.train),
        "training",
    )?;
    let valid = examples(
        &network.layout,
        &instances_of(&conversations.valid),
        "validation",
    )?;
    let recipe = USUAL.recipe(
        options,
        &train.iter().map(Example::identity).collect::<Vec<_>>(),
    )?;
    let task = Replies {
        backbone: &backbone,
        tuning,
        network,
        train,
        valid,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

/// Gives every reply without a strategy the strategy `other`, as the trained model will.
fn label_the_rest<'a>(conversations: impl Iterator<Item = &'a mut Conversation>) {
    let turns = conversations.flat_map(|conversation| &mut conversation.turns);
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

pub(crate) struct Replies<'a> {
    pub backbone: &'a Backbone,
    pub tuning: Tuning,
    pub network: Network,
    pub train: Vec<Example>,
    pub valid: Vec<Example>,
}

impl Task for Replies<'_> {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, example: usize) -> usize {
        self.train[example].tokens()
    }

    fn weight(&self, example: usize) -> f64 {
        self.train[example].weight()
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
        loss(
            &self.network,
            &self.network.encode(&contexts, &dropout)?,
            &examples,
            &dropout,
        )
    }
}

impl Validated for Replies<'_> {
    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let network = Network::load(self.backbone, &params, self.tuning)?;
        validation(&network, &self.valid, |examples| {
            let contexts = self.valid[examples].iter().map(|example| &example.context);
            Ok(network.encode(contexts, &Dropout::off())?)
        })
    }
}
