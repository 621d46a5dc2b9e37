//! The `commonsense` stage: BART learns ATOMIC's inferences, for events as ATOMIC words them, for
//! the same retold in the first person, and for chat messages of our own.

pub(crate) mod first_person;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hearken::internals::green::commonsense::{
    Commonsense, MAX_INFERENCE_TOKENS, STAGE, Tail, VOCABULARY, tokens,
};
use hearken::internals::guard::mentions_harm;
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tokenizer, Tuning};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::baseline::{BACKBONE, TUNING};
use super::{Options, Saving, Task, Usual, Validated, Validation, fit};
use crate::atomic::{self, Event};
use crate::progress::note;
use crate::sample::{SHORT, spread};

const USUAL: Usual = Usual {
    stage: STAGE,
    backbone: BACKBONE,
    tuning: TUNING,
    epochs: 1.0,
    batch_size: 24,
    learning_rate: 8e-4,
};
const DROPOUT: f32 = 0.05;
/// The share of ATOMIC's events that are retold in the first person.
const RETOLD: f64 = 0.6;
/// Inferences that share one reading of their event.
const GROUP: usize = 6;
/// No more groups are taken of one event, since `dev.tsv` has many inferences for few events.
const GROUPS: usize = 2;
/// How often our own messages come up in a pass.
const CHAT_REPEATS: usize = 3;
/// Of `dev.tsv`'s events and our own, one in this many is held out for validation.
const HELD_OUT: usize = 20;

struct Example {
    head: Vec<u32>,
    /// A relation, and an inference's tokens.
    tails: Vec<(usize, Vec<u32>)>,
}

impl Example {
    fn targets(&self) -> usize {
        self.tails.iter().map(|(_, tokens)| tokens.len() + 1).sum()
    }
}

/// Trains the commonsense model, and returns the path of its weights.
pub fn train(options: &Options) -> Result<PathBuf> {
    let data = options.data()?;
    let split = |events: Vec<Event>| -> (Vec<_>, Vec<_>) {
        let (held, rest): (Vec<_>, Vec<_>) =
            (events.into_iter().enumerate()).partition(|(index, _)| index % HELD_OUT == 0);
        [rest, held]
            .map(|part| part.into_iter().map(|(_, event)| event).collect())
            .into()
    };
    let (mut events, atomic_valid) = split(atomic::read(data, "dev")?);
    events.extend(atomic::read(data, "train")?);
    let (chat, chat_valid) = split(atomic::chat_train());
    events.extend(std::iter::repeat_n(chat, CHAT_REPEATS).flatten());

    let events = spread(&events, options.limit.map(|limit| SHORT * limit));
    let backbone = USUAL.backbone(options)?;
    let tokenizer = backbone.tokenizer()?;
    let mut rng = ChaCha8Rng::seed_from_u64(options.seed);
    let train = examples(&tokenizer, &events, &mut rng)?;
    let tails = train.iter().flat_map(|example| &example.tails);
    let mut known: BTreeSet<u32> = tails.flat_map(|(_, tokens)| tokens.clone()).collect();
    known.extend(tokenizer.encode_framed("")?.last());
    let mut held_out = |events: &[Event]| -> Result<Vec<Example>> {
        let mut examples = examples(&tokenizer, events, &mut rng)?;
        for example in &mut examples {
            example
                .tails
                .retain(|(_, tokens)| tokens.iter().all(|token| known.contains(token)));
        }
        examples.retain(|example| !example.tails.is_empty());
        ensure!(!examples.is_empty(), "no inference is left for validation");
        Ok(examples)
    };
    let valid = [held_out(&atomic_valid)?, held_out(&chat_valid)?];
    let count: usize = train.iter().map(|example| example.tails.len()).sum();
    note(&format!(
        "training: {count} inferences, over {} tokens",
        known.len()
    ));

    let vocabulary = Tensor::from_iter(known.iter().map(|&id| id as f32), backbone.device())?;
    let parts: Vec<_> = train
        .iter()
        .map(|example| (&example.head, &example.tails))
        .collect();
    let recipe = USUAL.recipe(options, &parts)?;
    let params = Params::trainable(Tensors::new(), options.seed, backbone.device())?;
    let task = Inferring {
        network: Commonsense::load(&backbone, &params, recipe.tuning, &vocabulary)?,
        backbone: &backbone,
        tuning: recipe.tuning,
        vocabulary,
        train,
        valid,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

/// Leaves out long inferences and those that mention harm, so that the model never learns them.
fn examples(tokenizer: &Tokenizer, events: &[Event], rng: &mut impl Rng) -> Result<Vec<Example>> {
    let mut examples = Vec::new();
    for event in events {
        let mut tails = Vec::new();
        for (relation, texts) in event.tails.iter().enumerate() {
            for text in texts.iter().filter(|text| !mentions_harm(text)) {
                tails.push((relation, tokens(tokenizer, text)?));
            }
        }
        tails.retain(|(_, tokens)| tokens.len() <= MAX_INFERENCE_TOKENS);
        tails.shuffle(rng);
        for tails in tails.chunks(GROUP).take(GROUPS) {
            let retold = event.head.starts_with("PersonX") && rng.random_bool(RETOLD);
            let head = if retold {
                first_person::retell(&event.head, rng)
            } else {
                event.head.clone()
            };
            examples.push(Example {
                head: tokens(tokenizer, &head)?,
                tails: tails.to_vec(),
            });
        }
    }
    Ok(examples)
}

fn summed_loss(network: &Commonsense, examples: &[&Example], dropout: &Dropout) -> Result<Tensor> {
    let heads: Vec<_> = examples.iter().map(|example| &example.head[..]).collect();
    let tails: Vec<_> = (examples.iter().enumerate())
        .flat_map(|(head, example)| {
            (example.tails.iter()).map(move |(relation, tokens)| Tail {
                head,
                relation: *relation,
                tokens,
            })
        })
        .collect();
    Ok(network.losses(&heads, &tails, dropout)?.sum_all()?)
}

struct Inferring<'a> {
    backbone: &'a Backbone,
    tuning: Tuning,
    vocabulary: Tensor,
    network: Commonsense,
    train: Vec<Example>,
    /// ATOMIC's events, and chat messages.
    valid: [Vec<Example>; 2],
}

impl Task for Inferring<'_> {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, example: usize) -> usize {
        let example = &self.train[example];
        example.head.len() + 2 + example.targets() + example.tails.len()
    }

    fn weight(&self, example: usize) -> f64 {
        self.train[example].targets() as f64
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let examples: Vec<_> = examples.iter().map(|&index| &self.train[index]).collect();
        summed_loss(&self.network, &examples, &Dropout::new(DROPOUT, seed))
    }
}

impl Validated for Inferring<'_> {
    fn constants(&self) -> Tensors {
        [(VOCABULARY.into(), self.vocabulary.clone())].into()
    }

    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let network = Commonsense::load(self.backbone, &params, self.tuning, &self.vocabulary)?;
        let mean = |examples: &[Example]| -> Result<f64> {
            let part = |part: &[Example]| -> Result<f64> {
                let part: Vec<_> = part.iter().collect();
                Ok(summed_loss(&network, &part, &Dropout::off())?
                    .to_scalar::<f32>()?
                    .into())
            };
            let parts = examples
                .par_chunks(8)
                .map(part)
                .collect::<Result<Vec<_>>>()?;
            Ok(parts.iter().sum::<f64>()
                / examples.iter().map(Example::targets).sum::<usize>() as f64)
        };
        let (events, chat) = (mean(&self.valid[0])?, mean(&self.valid[1])?);
        Ok(Validation {
            loss: (events + chat) / 2.0,
            summary: format!(
                "perplexity {:.2} on ATOMIC, {:.2} on chat",
                events.exp(),
                chat.exp()
            ),
        })
    }
}
