//! Training. A stage describes its examples and loss as a [`Task`], and [`fit`] does the rest.

pub mod all;
pub mod annotator;
pub mod baseline;
mod checkpoint;
pub mod commonsense;
pub(crate) mod conversations;
pub mod discriminator;
pub mod emp_rft;
mod fit;
pub mod green;
mod optimiser;
pub mod plan;
mod regression;
pub(crate) mod replies;
pub mod res_id;
pub mod risk;
mod schedule;
mod step;
#[cfg(test)]
mod tests;
mod usual;
pub mod voice;

use std::path::{Path, PathBuf};

use anyhow::Result;
use hearken_nn::ops::cross_entropy;
use hearken_nn::{Precision, Tensor, Tensors, Tuning};

use fit::make_folder;
pub(crate) use fit::{Saving, fit, fit_in_memory};
pub(crate) use optimiser::AdamW;
pub(crate) use regression::regress;
pub(crate) use step::step;
use usual::{Usual, digest};

/// Where a stage's conversations come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// The stage's own data set, in this data folder.
    Data(PathBuf),
    /// A user's file of conversations.
    File(PathBuf),
}

/// How to train. A stage has its own value for whatever is `None`.
#[derive(Clone, Debug)]
pub struct Options {
    /// The conversations.
    pub source: Source,
    /// Who looks for support in a user's file, where its roles do not say.
    pub seeker: Option<String>,
    /// The folder that the weights go to.
    pub out: PathBuf,
    /// Ends the schedule after this much training time, if the passes are not done by then.
    pub minutes: Option<f64>,
    /// Whether to continue from the checkpoint of a run with the same options. `None` does if there is one.
    pub resume: Option<bool>,
    /// Takes only this many conversations or examples of each set, for a trial.
    pub limit: Option<usize>,
    /// The seed of initialisation, order and dropout.
    pub seed: u64,
    /// How the frozen backbone is held.
    pub precision: Precision,
    /// Another backbone of the stage's family.
    pub backbone: Option<String>,
    /// An adapter of another rank, or full fine-tuning.
    pub tuning: Option<Tuning>,
    /// Passes over the examples.
    pub epochs: Option<f64>,
    /// The peak learning rate.
    pub learning_rate: Option<f64>,
}

impl Options {
    /// The stage's own settings.
    pub fn new(source: Source, out: PathBuf) -> Self {
        Self {
            source,
            seeker: None,
            out,
            minutes: None,
            resume: Some(false),
            limit: None,
            seed: 0,
            precision: Precision::Int8,
            backbone: None,
            tuning: None,
            epochs: None,
            learning_rate: None,
        }
    }

    /// The data folder, for a stage that cannot learn from a user's conversations.
    fn data(&self) -> Result<&Path> {
        match &self.source {
            Source::Data(data) => Ok(data),
            Source::File(_) => anyhow::bail!("this stage needs the data sets"),
        }
    }
}

/// Examples, and a loss on them.
pub(crate) trait Task: Sync {
    /// How many training examples there are.
    fn examples(&self) -> usize;

    /// The tokens that the model reads for an example.
    fn tokens(&self, example: usize) -> usize;

    /// What an example counts for when losses are averaged, such as its number of targets.
    fn weight(&self, example: usize) -> f64;

    /// The summed loss of `examples`. Any randomness comes from `seed`.
    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor>;
}

/// A task whose weights are stored.
pub(crate) trait Validated: Task {
    /// Tensors that do not train, and are stored with those that do.
    fn constants(&self) -> Tensors {
        Tensors::new()
    }

    /// Scores `tensors`, in place of the training parameters, on held-out examples.
    fn validate(&self, tensors: Tensors) -> Result<Validation>;
}

/// A result on held-out examples.
pub(crate) struct Validation {
    /// The weights with the lowest are kept.
    pub loss: f64,
    /// The figures that a person wants to see.
    pub summary: String,
}

/// The summed cross-entropy of `logits`, with a target and a weight for each row.
fn weighted_loss(logits: &Tensor, targets: impl IntoIterator<Item = (u32, f32)>) -> Result<Tensor> {
    let (targets, weights): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
    Ok((cross_entropy(logits, &targets)? * Tensor::new(weights, logits.device())?)?.sum_all()?)
}

/// How many rows of `scores` are highest at their target.
fn hits(scores: &Tensor, targets: &[u32]) -> Result<usize> {
    let chosen = scores.argmax(1)?.to_vec1::<u32>()?;
    Ok(chosen.iter().zip(targets).filter(|(a, b)| a == b).count())
}
