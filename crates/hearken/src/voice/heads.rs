//! Predicts the next strategy, from GREEN's view of the conversation and Emp-RFT's transitions.

use hearken_dialogue::{Strategy, Turn};
use hearken_nn::ops::log_softmax;
use hearken_nn::{Device, Error, Linear, Params, Result};

use super::plan::Plan;
use super::transitions::{self, transitions};
use crate::annotate::Annotation;
use crate::choice::Setting;
use crate::green::habits;
use crate::green::res_id::features::utterance;
use crate::sentences::Sentences;
use crate::shelf::Shelf;
use crate::vectors::{highest, matrix, softmax};

/// The training stage that makes their weights.
pub const STAGE: &str = "plan";

/// The shares of the two heads and of ResID in a geometric mean. People's choices are what a
/// protocol scores, but ESConv's supporters make small talk and tell of themselves.
fn shares(setting: Setting) -> [f32; 3] {
    match setting {
        Setting::Evaluation => [0.7, 0.0, 0.3],
        Setting::Conversation => [0.1, 0.75, 0.15],
    }
}

/// What the heads read. `annotations` and `vectors` end with those of the last of `turns`.
pub fn features(
    turns: &[Turn],
    annotations: &[Annotation],
    vectors: &[Vec<f32>],
    with_transitions: bool,
) -> Vec<f32> {
    let last = utterance(&turns[turns.len() - 1].text, &vectors[vectors.len() - 1]);
    let moved = if with_transitions {
        transitions(annotations, vectors)
    } else {
        vec![0.0; transitions::WIDTH]
    };
    [habits::features(turns), last, moved].concat()
}

/// Two logistic regressions on [`features`].
pub struct Heads {
    /// One has learnt what people did in ESConv, and the other what the model-written listener does.
    pub layers: [Linear; 2],
    device: Device,
}

impl Heads {
    /// For sentence vectors of `width`.
    pub fn new(params: &Params, width: usize) -> Result<Self> {
        let inputs = habits::features(&[]).len()
            + utterance("", &vec![0.0; width]).len()
            + transitions::WIDTH;
        let head = |name: &str| {
            params.get(
                &format!("{name}.weight"),
                &[Strategy::ALL.len(), inputs],
                hearken_nn::Init::Zeros,
            )?;
            Linear::new(params, name, inputs, Strategy::ALL.len())
        };
        Ok(Self {
            layers: [head("people")?, head("listener")?],
            device: params.device().clone(),
        })
    }

    /// Takes the weights of the stage `plan`.
    pub fn take(shelf: &mut Shelf, sentences: &Sentences) -> Result<Self> {
        shelf.take(STAGE)?.build(|stage| {
            if stage.recipe.backbone != sentences.name() {
                return Err(Error::Invalid(format!(
                    "res-id gives the vectors of {}; train the stage plan again",
                    sentences.name()
                )));
            }
            Self::new(&stage.params, sentences.width())
        })
    }

    /// Each strategy's probability for each plan, the likeliest first.
    pub fn strategies(
        &self,
        plans: &[Plan],
        setting: Setting,
    ) -> Result<Vec<Vec<(Strategy, f32)>>> {
        let inputs = plans.iter().map(|plan| {
            (
                &plan.features[..],
                plan.res_id.as_ref().map(|(own, _)| &own[..]),
            )
        });
        self.predict(&inputs.collect::<Vec<_>>(), setting)
    }

    /// The same, from [`features`] and any probabilities of ResID's.
    pub fn predict(
        &self,
        inputs: &[(&[f32], Option<&[f32]>)],
        setting: Setting,
    ) -> Result<Vec<Vec<(Strategy, f32)>>> {
        let features = matrix(inputs.iter().map(|(features, _)| features), &self.device)?;
        let [people, listener, res_id_share] = shares(setting);
        let part = |head: usize, share: f32| -> Result<_> {
            Ok((log_softmax(&self.layers[head].forward(&features)?)? * f64::from(share))?)
        };
        let mixed: Vec<Vec<f32>> = (part(0, people)? + part(1, listener)?)?.to_vec2()?;
        let ranked = |(mut logits, (_, res_id)): (Vec<f32>, &(_, Option<&[f32]>))| {
            for (logit, chance) in logits.iter_mut().zip(res_id.unwrap_or_default()) {
                *logit += res_id_share * chance.max(f32::MIN_POSITIVE).ln();
            }
            let chances = softmax(&logits);
            highest(&chances, chances.len())
                .into_iter()
                .map(|index| (Strategy::ALL[index], chances[index]))
                .collect()
        };
        Ok(mixed.into_iter().zip(inputs).map(ranked).collect())
    }
}
