//! A stage's own settings, and the recipe that they make with a user's options.

use anyhow::Result;
use hearken::internals::Recipe;
use hearken_nn::{Backbone, Tuning};
use serde::Serialize;

use super::{Options, Source};

/// The learning rate when every weight of a backbone trains.
const FULL_LEARNING_RATE: f64 = 3e-5;

/// A user's file is gone over until it has given so many steps, but no more often than this.
const LEAST_STEPS: usize = 30;
const MOST_PASSES: usize = 4;

/// What a stage does where the options are silent.
#[derive(Clone, Copy)]
pub(crate) struct Usual<'a> {
    pub stage: &'a str,
    pub backbone: &'a str,
    pub tuning: Tuning,
    pub epochs: f64,
    pub batch_size: usize,
    pub learning_rate: f64,
}

impl Usual<'_> {
    /// With the passes that `examples` need, if they are a user's own.
    pub(crate) fn for_examples(self, examples: usize, options: &Options) -> Self {
        let passes = (LEAST_STEPS * self.batch_size).div_ceil(examples.max(1));
        match options.source {
            Source::Data(_) => self,
            Source::File(_) => Self {
                epochs: passes.min(MOST_PASSES) as f64,
                ..self
            },
        }
    }

    pub(crate) fn backbone(&self, options: &Options) -> Result<Backbone> {
        let name = options.backbone.as_deref().unwrap_or(self.backbone);
        Ok(Backbone::fetch(
            name,
            options.precision,
            &hearken_nn::default_device()?,
        )?)
    }

    /// `data` is whatever tells one set of training examples from another.
    pub(crate) fn recipe(&self, options: &Options, data: &impl Serialize) -> Result<Recipe> {
        let tuning = options.tuning.unwrap_or(self.tuning);
        let usual_rate = if tuning == Tuning::Full {
            FULL_LEARNING_RATE
        } else {
            self.learning_rate
        };
        Ok(Recipe {
            stage: self.stage.into(),
            backbone: lasting_name(options.backbone.as_deref().unwrap_or(self.backbone)),
            tuning,
            precision: options.precision,
            data_sha256: digest(data)?,
            seed: options.seed,
            epochs: options.epochs.unwrap_or(self.epochs),
            batch_size: self.batch_size,
            learning_rate: options.learning_rate.unwrap_or(usual_rate),
            steps: 0,
            res_id: None,
            sentences: None,
            emp_rft: None,
            built_on: None,
        })
    }
}

/// A recipe's `data_sha256`.
pub(super) fn digest(data: &impl Serialize) -> Result<String> {
    Ok(hearken_files::sha256_hex(&serde_json::to_vec(data)?))
}

/// A name that finds the backbone from any working directory.
fn lasting_name(backbone: &str) -> String {
    let folder = std::fs::canonicalize(backbone).ok();
    folder.map_or_else(|| backbone.into(), |folder| folder.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_small_file_gets_more_passes() {
        let usual = Usual {
            stage: "",
            backbone: "",
            tuning: Tuning::Frozen,
            epochs: 0.6,
            batch_size: 2,
            learning_rate: 1.0,
        };
        let passes = |source, examples| {
            usual
                .for_examples(examples, &Options::new(source, "".into()))
                .epochs
        };
        assert_eq!(
            [5, 30, 900].map(|examples| passes(Source::File("".into()), examples)),
            [4.0, 2.0, 1.0]
        );
        assert_eq!(passes(Source::Data("".into()), 5), 0.6);
    }
}
