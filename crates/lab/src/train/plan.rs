//! The `plan` stage: the two heads that choose the default model's strategy.

use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::annotate::Annotator;
use hearken::internals::green::index::{Encode, turn_vectors};
use hearken::internals::green::{Retriever, res_id};
use hearken::internals::vectors::matrix;
use hearken::internals::voice::heads::{Heads, STAGE, features};
use hearken::internals::{Setting, Shelf};
use hearken_dialogue::protocol::instances_of;
use hearken_dialogue::{Conversation, Strategy};
use hearken_nn::{Device, Params, Tensor, Tensors, Tuning};

use super::conversations::{Conversations, library_exchanges};
use super::{Options, Saving, Task, Usual, Validated, Validation, fit, weighted_loss};
use crate::annotations::annotate_all;
use crate::sample::spread;
use crate::written::{Lesson, listener};

/// What a reply of the library counts for. Its rows were written to cover the strategies, and
/// were not chosen among them.
const LIBRARY_WEIGHT: f32 = 0.3;
/// The listener's conversations are few, so a pass has each this many times.
const LISTENER_TIMES: usize = 2;

/// The moment before a reply.
#[derive(Clone)]
pub(crate) struct Moment {
    pub features: Vec<f32>,
    strategy: Strategy,
    /// What it counts for with each head.
    weights: [f32; 2],
}

/// What turns conversations into [`Moment`]s.
pub(crate) struct Reader {
    pub retriever: Retriever,
    annotator: Annotator,
    transitions: bool,
}

impl Reader {
    pub(crate) fn load(shelf: &mut Shelf, transitions: bool) -> Result<Self> {
        Ok(Self {
            retriever: Retriever::load(shelf)?,
            annotator: Annotator::take(shelf)?,
            transitions,
        })
    }

    /// One for each instance of `conversations`. A reply without a strategy gets an inferred one.
    pub(crate) fn moments(
        &self,
        conversations: &[Conversation],
        public: bool,
        weights: [f32; 2],
    ) -> Result<Vec<Moment>> {
        let sentences = &self.retriever.sentences;
        let encode: Encode = &|texts| sentences.encode_as(public, texts);
        let read = turn_vectors(conversations, encode)?
            .into_iter()
            .zip(annotate_all(&self.annotator, conversations, public)?);
        let mut moments = Vec::new();
        for (conversation, (vectors, annotations)) in conversations.iter().zip(read) {
            let mut labelled = [conversation.clone()];
            self.retriever.label(&mut labelled[0].turns, &vectors)?;
            moments.extend(instances_of(&labelled).iter().map(|instance| {
                let count = instance.history.len();
                Moment {
                    features: features(
                        instance.history,
                        &annotations[..count],
                        &vectors[..count],
                        self.transitions,
                    ),
                    strategy: instance.target.strategy.unwrap_or(Strategy::Other),
                    weights,
                }
            }));
        }
        Ok(moments)
    }
}

/// Trains the heads, with or without the `transitions`, and returns the path of their weights.
pub fn train(options: &Options, transitions: bool) -> Result<PathBuf> {
    let conversations = Conversations::read(options)?;
    let mut shelf = Shelf::new(vec![options.out.clone()], options.precision);
    let (reader, public) = (
        Reader::load(&mut shelf, transitions)?,
        conversations.are_public(),
    );
    let weights = [1.0, f32::from(!public)];
    let mut train = reader.moments(&conversations.train, public, weights)?;
    let mut valid = reader.moments(&conversations.valid, public, weights)?;
    if public {
        let [own_train, own_valid] = listener()?.map(|lessons| {
            let conversations: Vec<_> = spread(&lessons, options.limit)
                .into_iter()
                .map(|lesson: Lesson| Conversation::from_iter(lesson.turns))
                .collect();
            reader.moments(&conversations, true, [0.0, 1.0])
        });
        train.extend(std::iter::repeat_n(own_train?, LISTENER_TIMES).flatten());
        valid.extend(own_valid?);
        train.extend(reader.moments(
            &library_exchanges(options.limit)?,
            true,
            [0.0, LIBRARY_WEIGHT],
        )?);
    }
    let stage = shelf.take(res_id::STAGE)?;
    let usual = Usual {
        stage: STAGE,
        backbone: &stage.recipe.backbone,
        tuning: Tuning::Frozen,
        epochs: 6.0,
        batch_size: 128,
        learning_rate: 4e-3,
    };
    let recipe = usual.recipe(
        options,
        &(conversations.identity(), train.len(), transitions),
    )?;
    let (device, width) = (
        stage.backbone.device().clone(),
        reader.retriever.sentences.width(),
    );
    let params = Params::trainable(Tensors::new(), options.seed, &device)?;
    let task = Choosing {
        heads: Heads::new(&params, width)?,
        device,
        width,
        train,
        valid,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

struct Choosing {
    heads: Heads,
    device: Device,
    width: usize,
    train: Vec<Moment>,
    valid: Vec<Moment>,
}

impl Task for Choosing {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, _: usize) -> usize {
        1
    }

    fn weight(&self, _: usize) -> f64 {
        1.0
    }

    fn loss(&self, examples: &[usize], _: u64) -> Result<Tensor> {
        let moments = || examples.iter().map(|&index| &self.train[index]);
        let features = matrix(moments().map(|moment| &moment.features), &self.device)?;
        let loss = |head: usize| {
            let targets =
                moments().map(|moment| (moment.strategy.index() as u32, moment.weights[head]));
            weighted_loss(&self.heads.layers[head].forward(&features)?, targets)
        };
        Ok((loss(0)? + loss(1)?)?)
    }
}

impl Validated for Choosing {
    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let heads = Heads::new(&Params::fixed(tensors, &self.device)?, self.width)?;
        let (mut loss, mut summary) = (0.0, Vec::new());
        for (head, (name, setting)) in [
            ("people", Setting::Evaluation),
            ("the listener", Setting::Conversation),
        ]
        .into_iter()
        .enumerate()
        {
            let own: Vec<_> = self
                .valid
                .iter()
                .filter(|moment| moment.weights[head] > 0.0)
                .collect();
            let predicted = heads.predict(
                &own.iter()
                    .map(|moment| (&moment.features[..], None))
                    .collect::<Vec<_>>(),
                setting,
            )?;
            let chances = own
                .iter()
                .zip(&predicted)
                .filter_map(|(moment, all)| all.iter().find(|found| found.0 == moment.strategy));
            loss -= chances
                .map(|&(_, chance)| f64::from(chance).ln())
                .sum::<f64>()
                / own.len() as f64;
            let right = own
                .iter()
                .zip(&predicted)
                .filter(|(moment, all)| all[0].0 == moment.strategy)
                .count();
            summary.push(format!(
                "agrees with {name} on {:.1}%",
                100.0 * right as f64 / own.len() as f64
            ));
        }
        Ok(Validation {
            loss,
            summary: format!("loss {loss:.3}, {}", summary.join(", ")),
        })
    }
}
