//! The `annotator` stage: one encoder learns emotions, cause words and mechanisms together.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::annotate::network::{FEELINGS, MARKS, MECHANISMS, Network, Part};
use hearken::internals::annotate::words::key;
use hearken::internals::annotate::{Annotator, STAGE};
use hearken_dialogue::Emotion;
use hearken_dialogue::protocol::Split;
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};

use super::{Options, Saving, Task, Usual, Validated, Validation, fit, weighted_loss};
use crate::eval::annotator::figures;
use crate::labelled::{Label, Labelled, labelled};
use crate::sample::{SHORT, spread};

const USUAL: Usual = Usual {
    stage: STAGE,
    backbone: "sentence-transformers/all-MiniLM-L6-v2",
    tuning: Tuning::Lora {
        rank: 32,
        alpha: 64.0,
    },
    epochs: 2.0,
    batch_size: 48,
    learning_rate: 1e-3,
};
const DROPOUT: f32 = 0.1;
/// What one word's cause, one word's mechanism and one level count for, beside an emotion.
const WEIGHTS: [f32; 3] = [0.2, 0.025, 0.3];
/// A mechanism's own words count this much more than others, as they are few.
const MARKED: f32 = 2.0;
/// The figures whose mean chooses among checkpoints.
const CHOOSING: [&str; 6] = [
    "situation_accuracy",
    "chat_none_recall",
    "cause_recall3",
    "reaction_f1",
    "interpretation_f1",
    "exploration_f1",
];

/// A target, and what it counts for: nothing where there is no label.
type Weighted = (u32, f32);

#[derive(Clone)]
struct Example {
    part: Part,
    feeling: Weighted,
    levels: [Weighted; MECHANISMS.len()],
    /// For each token.
    marks: Vec<[Weighted; MARKS]>,
}

impl Example {
    fn new(part: Part, Labelled { text, label }: &Labelled) -> Self {
        let mut marks = vec![[(0, 0.0); MARKS]; part.tokens.len()];
        let (mut feeling, mut levels) = ((0, 0.0), [(0, 0.0); MECHANISMS.len()]);
        match label {
            Label::Situation(emotion) | Label::Opening(emotion) => {
                feeling = (emotion.index() as u32, 1.0)
            }
            Label::Written(emotion) => {
                feeling = (emotion.map_or(FEELINGS - 1, Emotion::index) as u32, 1.0)
            }
            Label::Causes(causes) => {
                for (word, token) in &part.words {
                    marks[*token as usize][0] = (
                        causes.contains(&key(&text[word.clone()])).into(),
                        WEIGHTS[0],
                    );
                }
            }
            Label::Mechanisms(mechanisms) => {
                for (index, (level, spans)) in mechanisms.iter().enumerate() {
                    let marked =
                        |word: &Range<usize>| spans.iter().any(|span| span.contains(&word.start));
                    for (word, token) in &part.words {
                        let weight = WEIGHTS[1] * if marked(word) { MARKED } else { 1.0 };
                        marks[*token as usize][1 + index] = (marked(word).into(), weight);
                    }
                    // A long reply's level belongs to the parts that hold its rationales.
                    let shown = spans.is_empty() || part.words.iter().any(|(word, _)| marked(word));
                    levels[index] = (u32::from(*level) * u32::from(shown), WEIGHTS[2]);
                }
            }
        }
        Self {
            part,
            feeling,
            levels,
            marks,
        }
    }
}

/// Trains the annotator, and returns the path of its weights.
pub fn train(options: &Options) -> Result<PathBuf> {
    let data = options.data()?;
    let (train, valid) = (labelled(data, Split::Train)?, labelled(data, Split::Valid)?);
    let [train, valid] =
        [train, valid].map(|texts| spread(&texts, options.limit.map(|limit| SHORT * limit)));
    let recipe = USUAL.recipe(options, &train)?;
    let backbone = USUAL.backbone(options)?;
    let params = Params::trainable(Tensors::new(), options.seed, backbone.device())?;
    let network = Network::load(&backbone, &params, recipe.tuning)?;
    let mut examples = Vec::new();
    for text in &train {
        // The small sets are seen more often.
        let times = match text.label {
            Label::Written(_) => 3,
            Label::Causes(_) => 2,
            _ => 1,
        };
        for part in network.parts(&text.text)? {
            examples.extend(std::iter::repeat_n(Example::new(part, text), times));
        }
    }
    let task = Annotating {
        backbone: &backbone,
        tuning: recipe.tuning,
        network,
        examples,
        valid,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

struct Annotating<'a> {
    backbone: &'a Backbone,
    tuning: Tuning,
    network: Network,
    examples: Vec<Example>,
    valid: Vec<Labelled>,
}

impl Task for Annotating<'_> {
    fn examples(&self) -> usize {
        self.examples.len()
    }

    fn tokens(&self, example: usize) -> usize {
        self.examples[example].part.tokens.len()
    }

    fn weight(&self, _: usize) -> f64 {
        1.0
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let examples = || examples.iter().map(|&index| &self.examples[index]);
        let parts: Vec<_> = examples().map(|example| &example.part).collect();
        let logits = self.network.forward(&parts, &Dropout::new(DROPOUT, seed))?;
        let marks = logits.marks.flatten_all()?;
        let marks = Tensor::stack(&[marks.zeros_like()?, marks], 1)?;
        let feelings = weighted_loss(&logits.feelings, examples().map(|example| example.feeling))?;
        let levels = weighted_loss(
            &logits.levels,
            examples().flat_map(|example| example.levels),
        )?;
        let marks = weighted_loss(
            &marks,
            examples().flat_map(|example| example.marks.concat()),
        )?;
        Ok(((feelings + levels)? + marks)?)
    }
}

impl Validated for Annotating<'_> {
    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let network = Network::load(self.backbone, &params, self.tuning)?;
        let figures = figures(&Annotator::new(network), &self.valid, None)?;
        let chosen = || {
            CHOOSING
                .iter()
                .filter_map(|&name| figures.get_key_value(name))
        };
        Ok(Validation {
            loss: -chosen().map(|(_, value)| value).sum::<f64>(),
            summary: chosen()
                .map(|(name, value)| format!("{name} {value:.1}"))
                .collect::<Vec<_>>()
                .join(", "),
        })
    }
}
