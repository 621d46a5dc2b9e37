//! The `res-id` stage, in four phases: the matcher, the quantiser, the habits and the generator. Only the last
//! keeps checkpoints. The others are short, and a resumed run repeats them with the same result.

pub(crate) mod examples;
pub(crate) mod generator;
mod k_means;
mod losses;
mod matcher;
mod quantiser;

use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::green::habits::{Habits, features};
use hearken::internals::green::res_id::STAGE;
use hearken::internals::green::res_id::encoders::ReplyEncoder;
use hearken::internals::vectors::matrix;
use hearken::internals::{Codes, Recipe, Sentences, Weights};
use hearken_dialogue::Conversation;
use hearken_dialogue::protocol::instances_of;
use hearken_nn::{Device, Dropout, Params, Storage, Tensors, Tuning};

use super::conversations::Conversations;
use super::{Options, Saving, Task, Usual, Validated, Validation, fit, fit_in_memory, regress};
use examples::{Items, examples};
use generator::Generating;
pub(super) use quantiser::LABELS;

const USUAL: Usual = Usual {
    stage: STAGE,
    backbone: "sentence-transformers/all-MiniLM-L6-v2",
    tuning: Tuning::Frozen,
    epochs: 6.0,
    batch_size: 16,
    learning_rate: 2e-3,
};
const DROPOUT: f32 = 0.2;

/// Trains ResID's networks for identifiers of this form, and returns the path of their weights.
pub fn train(options: &Options, codes: Codes) -> Result<PathBuf> {
    let conversations = Conversations::read(options)?;
    let recipe = Recipe {
        res_id: Some(codes),
        ..USUAL.recipe(options, &conversations.identity())?
    };
    let backbone = USUAL.backbone(options)?;
    let device = backbone.device();
    let read = conversations.encode(&Sentences::load(&backbone, &recipe.backbone)?)?;
    let (train, valid) = (
        examples(read.train.iter().chain(&read.library)),
        examples(&read.valid),
    );

    // Later phases build on the tensors as they will be stored.
    let stored = |tensors: Tensors| -> Result<Params> {
        let bytes = Weights {
            about: recipe.clone(),
            tensors,
        }
        .to_bytes(Storage::Int8)?;
        Ok(Params::fixed(
            Weights::from_bytes(&bytes, STAGE)?.tensors,
            device,
        )?)
    };
    let matcher = stored(matcher::train(&train, &recipe, device)?)?;
    let items = Items::of(&train);
    let encoder = ReplyEncoder::new(&matcher, items.0[0].vector.len())?;
    let matching = encoder.forward(
        &items.utterances(device)?,
        &items.strategies(),
        &Dropout::off(),
    )?;
    let mut tensors = quantiser::train(&items, &matching, codes, &recipe)?;
    tensors.extend(matcher.tensors());
    tensors.extend(habits(&conversations.train, &recipe, device)?);
    let answering = stored(tensors)?;

    let asking = Params::trainable(Tensors::new(), options.seed, device)?;
    let task = Generating::new(&asking, &answering, codes, &train, &valid)?;
    fit(&task, &asking, &recipe, options, &Saving::in_cache()?)
}

fn habits(conversations: &[Conversation], recipe: &Recipe, device: &Device) -> Result<Tensors> {
    let params = Params::trainable(Tensors::new(), recipe.seed, device)?;
    let instances = instances_of(conversations);
    let rows = instances.iter().map(|instance| features(instance.history));
    let strategies = instances.iter().map(|instance| instance.target.strategy);
    let layer = Habits::new(&params)?.layer;
    regress(
        (&layer, &params),
        &matrix(rows, device)?,
        strategies,
        recipe,
    )?;
    Ok(params.tensors())
}
