//! The saved state from which a killed run resumes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hearken::internals::Recipe;
use hearken_nn::{Storage, WeightFile};
use serde::{Deserialize, Serialize};

use super::AdamW;

/// How far a run has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub steps: usize,
    pub tokens: usize,
    /// Time spent in steps, which leaves out loading and validation.
    pub seconds: f64,
    /// The run's time limit.
    pub minutes: Option<f64>,
    /// The validation loss and the SHA-256 of the weights that were last written.
    pub best: Option<(f64, String)>,
}

pub(super) struct Checkpoint {
    pub path: PathBuf,
}

impl Checkpoint {
    /// The checkpoint, in `folder`, of the run that follows `recipe` and writes to `out`.
    pub(super) fn new(folder: &Path, recipe: &Recipe, out: &Path) -> Result<Self> {
        let run = serde_json::to_vec(&(recipe, out.to_string_lossy()))?;
        let name = format!(
            "{}-{}.safetensors",
            recipe.stage,
            &hearken_files::sha256_hex(&run)[..16]
        );
        Ok(Self {
            path: folder.join(name),
        })
    }

    /// Restores `optimiser` if `resume` is set. A new run never replaces an unfinished one.
    pub(super) fn start(&self, resume: Option<bool>, optimiser: &mut AdamW) -> Result<Progress> {
        let path = self.path.display();
        match (resume.unwrap_or(self.path.exists()), self.path.exists()) {
            (false, false) => Ok(Progress::default()),
            (false, true) => bail!(
                "{path}: this run was left unfinished; add --resume, or delete that file to start again"
            ),
            (true, false) => bail!(
                "{path}: no checkpoint to resume; give the data and options of the unfinished run, or leave out --resume"
            ),
            (true, true) => {
                let file = WeightFile::<Progress>::read(&self.path)?;
                optimiser
                    .restore(&file.tensors)
                    .with_context(|| path.to_string())?;
                Ok(file.about)
            }
        }
    }

    pub(super) fn save(&self, progress: &Progress, optimiser: &AdamW) -> Result<()> {
        Ok(WeightFile {
            about: progress,
            tensors: optimiser.state(),
        }
        .write(&self.path, Storage::F32)?)
    }

    pub(super) fn remove(self) -> Result<()> {
        std::fs::remove_file(&self.path).with_context(|| self.path.display().to_string())
    }
}
