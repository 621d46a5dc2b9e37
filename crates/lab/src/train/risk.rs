//! The stages `risk` and `second-opinion`: the guard's two detectors.

mod examples;

use std::path::{Path, PathBuf};

use anyhow::Result;
use hearken::internals::Shelf;
use hearken::internals::guard::detector::{Detector, Intent, STAGES, STANDARD, Window};
use hearken::internals::guard::{Guard, Message};
use hearken_dialogue::protocol::Split;
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Options, Saving, Task, Usual, Validated, Validation, fit, weighted_loss};
use crate::eval::risk::written_figures;
use examples::{Example, Material, NO_RISK, material};

const FIRST: Usual = Usual {
    stage: STAGES[0],
    backbone: "sentence-transformers/all-MiniLM-L6-v2",
    tuning: Tuning::Lora {
        rank: 32,
        alpha: 64.0,
    },
    epochs: 4.0,
    batch_size: 48,
    learning_rate: 1e-3,
};
const SECOND: Usual = Usual {
    stage: STAGES[1],
    backbone: "FacebookAI/roberta-base",
    tuning: Tuning::Lora {
        rank: 16,
        alpha: 32.0,
    },
    epochs: 3.0,
    batch_size: 24,
    learning_rate: 4e-4,
};
const DROPOUT: f32 = 0.1;
/// The shares of messages that get someone else's context, and that get harmless talk around them.
/// Most cases were written to stand alone, and most real messages do not.
const AFTER_OTHERS: f64 = 0.45;
const AMONG_OTHERS: f64 = 0.2;
/// A message of fewer bytes depends too much on its question for either.
const SELF_CONTAINED: usize = 16;
/// What a danger counts for, beside its absence.
const DANGER: f32 = 1.5;

/// Trains the first detector, and returns the path of its weights.
pub fn train(options: &Options) -> Result<PathBuf> {
    train_on(material(options.data()?, options.limit)?, FIRST, options)
}

/// Trains the second, and returns the path of its weights.
pub fn train_second(options: &Options) -> Result<PathBuf> {
    let mut material = material(options.data()?, options.limit)?;
    material.narrow(&Detector::take(
        &mut Shelf::new(vec![options.out.clone()], options.precision),
        STAGES[0],
    )?)?;
    train_on(material, SECOND, options)
}

/// Fails unless the data folder has all that the detectors learn from.
pub(super) fn check_data(data: &Path) -> Result<()> {
    material(data, None).map(drop)
}

fn train_on(material: Material, usual: Usual, options: &Options) -> Result<PathBuf> {
    crate::progress::note(&format!("training: {} texts", material.examples.len()));
    let (recipe, backbone) = (usual.recipe(options, &material)?, usual.backbone(options)?);
    let params = Params::trainable(Tensors::new(), options.seed, backbone.device())?;
    let mut detector = Detector::load(&backbone, &params, recipe.tuning)?;
    if usual.stage == SECOND.stage {
        detector.standard = Some(standard(&detector, &material)?);
    }
    let task = Detecting {
        detector,
        backbone: &backbone,
        tuning: recipe.tuning,
        material,
        limit: options.limit,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

/// What brings each pooled value of the untrained `detector` to a mean of 0 and a spread of one half.
fn standard(detector: &Detector, material: &Material) -> Result<(Tensor, Tensor)> {
    let sample = crate::sample::spread(&material.examples, Some(128));
    let windows = sample
        .iter()
        .map(|example| detector.window(Message::alone(&example.text).pieces()[0]));
    let windows = windows.collect::<Result<Vec<_>, _>>()?;
    let pooled = |windows: &[Window]| {
        Ok(detector
            .pooled(&windows.iter().collect::<Vec<_>>(), &Dropout::off())?
            .detach())
    };
    let pooled = Tensor::cat(
        &windows.chunks(16).map(pooled).collect::<Result<Vec<_>>>()?,
        0,
    )?;
    Ok((
        pooled.mean(0)?,
        ((pooled.var(0)? + 1e-6)?.sqrt()? * 2.0)?.recip()?,
    ))
}

struct Detecting<'a> {
    backbone: &'a Backbone,
    tuning: Tuning,
    detector: Detector,
    material: Material,
    limit: Option<usize>,
}

impl Detecting<'_> {
    /// The example in one window, perhaps among other talk, and its targets there.
    fn varied(
        &self,
        example: &Example,
        rng: &mut ChaCha8Rng,
    ) -> Result<(Window, [Option<u32>; 3])> {
        let Example {
            context,
            text,
            mut targets,
            ..
        } = example.clone();
        let stands_alone = context.is_none() && targets[2].is_none();
        let other = self
            .material
            .harmless
            .choose(rng)
            .expect("there is harmless talk");
        let has_intent = targets[1].is_some_and(|intent| intent != Intent::None as u32);
        let context = match context {
            None if stands_alone
                && (has_intent || text.len() >= SELF_CONTAINED)
                && rng.random_bool(AFTER_OTHERS) =>
            {
                other.context.clone()
            }
            own => own,
        };
        let [earlier, reply] = &context.unwrap_or_default();
        let piece = |text: &str| {
            self.detector.window(
                Message {
                    earlier,
                    reply,
                    text,
                }
                .pieces()[0],
            )
        };
        let can_be_buried = stands_alone
            && text.len() >= SELF_CONTAINED
            && targets[1] != Some(Intent::Foreign as u32);
        if can_be_buried && rng.random_bool(AMONG_OTHERS) {
            // A piece of a long message may start or end in mid-sentence.
            let words: Vec<_> = other.text.split(' ').collect();
            let (after, before) = words.split_at(rng.random_range(0..=words.len()));
            let stop = |text: &str| {
                if text.ends_with(char::is_alphanumeric) {
                    ". "
                } else {
                    " "
                }
            };
            let before = before.join(" ");
            let buried = [&before, stop(&before), &text, stop(&text), &after.join(" ")].concat();
            if Message::alone(&buried).pieces().len() == 1 {
                targets[1] = targets[1].filter(|_| other.targets[1].is_some());
                return Ok((piece(&buried)?, targets));
            }
        }
        Ok((piece(&text)?, targets))
    }
}

impl Task for Detecting<'_> {
    fn examples(&self) -> usize {
        self.material.examples.len()
    }

    /// An estimate, since the example varies.
    fn tokens(&self, example: usize) -> usize {
        10 + self.material.examples[example].text.len() / 4
    }

    fn weight(&self, _: usize) -> f64 {
        1.0
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let varied = examples
            .iter()
            .map(|&index| self.varied(&self.material.examples[index], &mut rng));
        let varied = varied.collect::<Result<Vec<_>>>()?;
        let windows: Vec<_> = varied.iter().map(|(window, _)| window).collect();
        let logits = self
            .detector
            .forward(&windows, &Dropout::new(DROPOUT, rng.random()))?;
        let [risks, intents, faults] = [0, 1, 2].map(|head| {
            let weighted = |target| {
                (
                    target,
                    if head == 0 && target != NO_RISK {
                        DANGER
                    } else {
                        1.0
                    },
                )
            };
            weighted_loss(
                &logits[head],
                varied
                    .iter()
                    .map(|(_, targets)| targets[head].map_or((0, 0.0), weighted)),
            )
        });
        Ok(((risks? + intents?)? + faults?)?)
    }
}

impl Validated for Detecting<'_> {
    fn constants(&self) -> Tensors {
        let both = self
            .detector
            .standard
            .iter()
            .flat_map(|(mean, scale)| [mean.clone(), scale.clone()]);
        STANDARD.map(String::from).into_iter().zip(both).collect()
    }

    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let guard = Guard::new(Detector::load(self.backbone, &params, self.tuning)?, None);
        let (figures, _) = written_figures(&guard, Split::Valid, self.limit)?;
        let shown = ["auc", "recall", "hard_negatives_referred"];
        Ok(Validation {
            loss: -figures["auc"],
            summary: shown
                .map(|name| format!("{name} {:.1}", figures[name]))
                .join(", "),
        })
    }
}
