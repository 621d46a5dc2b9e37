//! The `emp-rft` stage: the network learns the reply, its emotion and its keywords together.

pub(super) mod examples;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use hearken::internals::annotate::Annotator;
use hearken::internals::emp_rft::appended::{CENTRE, WordVectors};
use hearken::internals::emp_rft::network::{Network, Understanding};
use hearken::internals::emp_rft::next::{Cue, Next, THRESHOLD};
use hearken::internals::emp_rft::pairs::Limits;
use hearken::internals::emp_rft::{Design, Form, STAGE};
use hearken::internals::{Recipe, Shelf};
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::baseline::{BACKBONE, DROPOUT, TUNING};
use super::{Options, Saving, Task, Usual, Validated, Validation, fit, make_folder, weighted_loss};
use crate::metrics::Overlap;
use crate::progress::note;
use examples::{Annotated, Example, Target};

const USUAL: Usual = Usual {
    stage: STAGE,
    backbone: BACKBONE,
    tuning: TUNING,
    epochs: 1.0,
    batch_size: 16,
    learning_rate: 7e-4,
};
const LIMITS: Limits = Limits { count: 4, tails: 6 };

/// The next emotion and each appended node count in the loss as this many tokens of the reply.
const EMOTION_WEIGHT: f32 = 2.0;
const NODE_WEIGHT: f32 = 0.25;
/// A keyword counts this many times as much as another node. Few nodes are keywords, and without
/// this none would reach the threshold.
const KEYWORD_WEIGHT: f32 = 20.0;
/// How often the generator is given the reply's own cue rather than the predicted one, which is all
/// that it has in use.
const TRUE_CUES: f64 = 0.25;
const VALIDATED_TOGETHER: usize = 4;

/// Trains a network of this `form`, and returns the path of its weights. Its annotator is the one
/// in the output folder, or else the embedded one.
pub fn train(options: &Options, form: Form) -> Result<PathBuf> {
    make_folder(&options.out)?;
    let annotator = Annotator::take(&mut Shelf::new(
        vec![options.out.clone()],
        options.precision,
    ))?;
    let [train, valid] = Annotated::read(options, &annotator)?;
    let design = Design {
        form,
        pairs: train.pairs(LIMITS),
    };
    let (backbone, tuning) = (USUAL.backbone(options)?, options.tuning.unwrap_or(TUNING));
    let (words, vocabulary) = (
        Arc::new(WordVectors::load(&backbone)?),
        design.pairs.vocabulary(),
    );
    note(&format!(
        "{} words can be keywords of a reply",
        vocabulary.len()
    ));
    let centre = words.centre(&vocabulary)?;
    let params = Params::trainable(Tensors::new(), options.seed, backbone.device())?;
    let network = Network::load(
        (&backbone, &params, tuning),
        &design,
        Arc::clone(&words),
        Some(&centre),
    )?;
    let task = Responding {
        train: train.examples(&network.layout, "training")?,
        valid: valid.examples(&network.layout, "validation")?,
        backbone: &backbone,
        design: &design,
        tuning,
        words,
        centre,
        network,
    };
    let recipe = Recipe {
        emp_rft: Some(design.clone()),
        ..USUAL.recipe(options, &task.train)?
    };
    let path = fit(&task, &params, &recipe, options, &Saving::in_cache()?)?;
    if form.nekd {
        note(
            "these weights reply without contrastive PPLM until you train the stage discriminator with the same --out",
        );
    }
    Ok(path)
}

struct Responding<'a> {
    backbone: &'a Backbone,
    tuning: Tuning,
    design: &'a Design,
    words: Arc<WordVectors>,
    centre: Tensor,
    network: Network,
    train: Vec<Example>,
    valid: Vec<Example>,
}

/// What `network` makes of the examples' contexts, and a target for each.
pub(super) fn understand<'a>(
    network: &Network,
    examples: &[&'a Example],
    dropout: &Dropout,
) -> Result<(Understanding, Vec<&'a Target>)> {
    let dialogues: Vec<_> = examples.iter().map(|example| example.dialogue()).collect();
    Ok((
        network.understand(&dialogues, dropout)?,
        examples
            .iter()
            .flat_map(|example| &example.targets)
            .collect(),
    ))
}

pub(super) fn tokens<'a>(targets: &[&'a Target]) -> Vec<&'a [u32]> {
    targets.iter().map(|target| &target.tokens[..]).collect()
}

pub(super) fn true_cues(next: &Next, targets: &[&Target]) -> Vec<Cue> {
    (targets.iter().zip(&next.appended))
        .map(|(target, appended)| target.cue(appended))
        .collect()
}

/// The losses of eq. 14 and 15.
fn detection_loss(next: &Next, targets: &[&Target], truths: &[Cue]) -> Result<Tensor> {
    let mut nodes = vec![(0, 0.0); next.nodes.dim(0)?];
    (next.appended.iter().flatten()).for_each(|node| nodes[node.row] = (0, NODE_WEIGHT));
    (truths.iter().flat_map(|cue| &cue.keywords))
        .for_each(|node| nodes[node.row] = (1, NODE_WEIGHT * KEYWORD_WEIGHT));
    let emotions = targets
        .iter()
        .map(|target| (target.emotion.index() as u32, EMOTION_WEIGHT));
    Ok((weighted_loss(&next.emotion_logits, emotions)?
        + weighted_loss(&next.keyword_logits, nodes)?)?)
}

impl Task for Responding<'_> {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, example: usize) -> usize {
        self.train[example].tokens()
    }

    fn weight(&self, example: usize) -> f64 {
        self.train[example].scored() as f64
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let dropout = Dropout::new(DROPOUT, rng.random());
        let examples: Vec<_> = examples.iter().map(|&index| &self.train[index]).collect();
        let (understanding, targets) = understand(&self.network, &examples, &dropout)?;
        let (mut cues, mut detection) = (understanding.cues(THRESHOLD)?, None);
        if let Some(next) = &understanding.next {
            let truths = true_cues(next, &targets);
            detection = Some(detection_loss(next, &targets, &truths)?);
            (cues.iter_mut().zip(truths))
                .filter(|_| rng.random_bool(TRUE_CUES))
                .for_each(|(cue, truth)| *cue = truth);
        }
        let written = self
            .network
            .force(&understanding, &cues, &tokens(&targets), &dropout)?;
        let loss = self.network.losses(&written)?.sum_all()?;
        Ok(detection
            .into_iter()
            .try_fold(loss, |loss, more| loss + more)?)
    }
}

impl Validated for Responding<'_> {
    fn constants(&self) -> Tensors {
        [(CENTRE.into(), self.centre.clone())].into()
    }

    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let params = Params::fixed(tensors, self.backbone.device())?;
        let network = Network::load(
            (self.backbone, &params, self.tuning),
            self.design,
            Arc::clone(&self.words),
            None,
        )?;
        let score = |examples: &[Example]| -> Result<_> {
            let (understanding, targets) = understand(
                &network,
                &examples.iter().collect::<Vec<_>>(),
                &Dropout::off(),
            )?;
            let cues = understanding.cues(THRESHOLD)?;
            let written =
                network.force(&understanding, &cues, &tokens(&targets), &Dropout::off())?;
            let truths = understanding
                .next
                .iter()
                .flat_map(|next| true_cues(next, &targets));
            let nats = network.losses(&written)?.sum_all()?.to_scalar::<f32>()?;
            Ok((
                f64::from(nats),
                cues.into_iter().zip(truths).collect::<Vec<_>>(),
            ))
        };
        let parts = self
            .valid
            .par_chunks(VALIDATED_TOGETHER)
            .map(score)
            .collect::<Result<Vec<_>>>()?;
        let scored: usize = self.valid.iter().map(Example::scored).sum();
        let loss = parts.iter().map(|(nats, _)| nats).sum::<f64>() / scored as f64;
        let cues: Vec<_> = parts.into_iter().flat_map(|(_, cues)| cues).collect();
        let mut summary = format!("perplexity {:.2}", loss.exp());
        if !cues.is_empty() {
            let right = cues
                .iter()
                .filter(|(cue, truth)| cue.emotion == truth.emotion)
                .count();
            let mut keywords = Overlap::default();
            cues.iter()
                .for_each(|(cue, truth)| keywords.add_sets(&cue.keywords, &truth.keywords));
            let [emotion, precision, recall] = [
                right as f64 / cues.len() as f64,
                keywords.precision(),
                keywords.recall(),
            ]
            .map(|share| 100.0 * share);
            summary += &format!(
                ", next emotion {emotion:.1}%, keyword precision {precision:.1}% and recall {recall:.1}%"
            );
        }
        Ok(Validation { loss, summary })
    }
}
