//! Finds each stage's weights, and opens each backbone and shared network once.

use std::any::Any;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hearken_nn::{Backbone, Error, Params, Precision, Result, Tensors};
use rayon::prelude::*;

use crate::recipe::{Recipe, Weights, weight_path};

/// Each stage's name, with its file in `weights/`.
macro_rules! embed {
    ($($stage:literal),+) => {
        &[$(($stage, include_bytes!(concat!("../../../weights/", $stage, ".safetensors")))),+]
    };
}

const EMBEDDED: &[(&str, &[u8])] = embed!(
    "baseline",
    "res-id",
    "commonsense",
    "green",
    "annotator",
    "emp-rft",
    "discriminator",
    "risk",
    "second-opinion",
    "plan",
    "voice"
);

/// Folders of weights, with the embedded ones behind them.
#[derive(Clone)]
pub struct Shelf {
    folders: Vec<PathBuf>,
    precision: Precision,
    backbones: HashMap<String, Arc<Backbone>>,
    shared: Vec<Arc<dyn Any + Send + Sync>>,
    prepared: HashMap<String, Read>,
    /// The hash of each stage that has been taken.
    pub(crate) taken: BTreeMap<String, String>,
}

/// A weight file.
#[derive(Clone)]
struct Read {
    name: String,
    sha256: String,
    recipe: Recipe,
    tensors: Tensors,
}

/// A stage's weights, and their backbone.
pub struct Stage {
    /// What messages call the weights.
    pub name: String,
    /// Of their file.
    pub sha256: String,
    /// How they were made.
    pub recipe: Recipe,
    /// Their tensors.
    pub params: Params,
    /// What they were trained on top of.
    pub backbone: Arc<Backbone>,
}

impl Stage {
    /// A hash of the weights and their backbone, if what they compute may be cached under it.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        Some(hearken_files::sha256_hex(
            (self.backbone.fingerprint()? + &self.sha256).as_bytes(),
        ))
    }

    /// Builds a network, and names the weights if they do not fit it.
    pub fn build<T>(&self, build: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let (name, backbone) = (&self.name, &self.recipe.backbone);
        build(self)
            .map_err(|cause| Error::Invalid(format!("cannot load {name} on {backbone}: {cause}")))
    }
}

impl Shelf {
    /// Looks in each of `folders` in turn.
    pub fn new(folders: Vec<PathBuf>, precision: Precision) -> Self {
        Self {
            folders,
            precision,
            backbones: HashMap::new(),
            shared: Vec::new(),
            prepared: HashMap::new(),
            taken: BTreeMap::new(),
        }
    }

    /// The one network of its type, which `load` makes if it is new.
    pub(crate) fn shared<T: Any + Send + Sync>(
        &mut self,
        load: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(known) = self
            .shared
            .iter()
            .find_map(|one| Arc::clone(one).downcast().ok())
        {
            return Ok(known);
        }
        let new = Arc::new(load(self)?);
        self.shared.push(new.clone());
        Ok(new)
    }

    /// Refuses a folder that holds none of `stages`, which would be ignored without a word.
    pub fn check(folder: &Path, stages: &[&str]) -> Result<()> {
        let paths: Vec<_> = stages
            .iter()
            .map(|stage| weight_path(folder, stage))
            .collect();
        if paths.iter().any(|path| path.exists()) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{}: no such file; the folder has no weights of this model's stages ({})",
            paths[0].display(),
            stages.join(", ")
        )))
    }

    /// Reads `stages` and their tokenizers side by side, ahead of [`Self::take`], which reports any fault in them.
    pub(crate) fn prepare(&mut self, stages: &[&str]) -> Result<()> {
        let read: Vec<_> = stages
            .par_iter()
            .filter_map(|stage| self.read(stage).ok())
            .collect();
        for file in read {
            self.backbone(&file.recipe.backbone)?;
            self.prepared.insert(file.recipe.stage.clone(), file);
        }
        self.backbones
            .par_iter()
            .for_each(|(_, backbone)| drop(backbone.tokenizer()));
        Ok(())
    }

    fn read(&self, stage: &str) -> Result<Read> {
        let mut paths = self.folders.iter().map(|folder| weight_path(folder, stage));
        let (name, bytes) = match paths.find(|path| path.exists()) {
            Some(path) => {
                let name = path.display().to_string();
                let bytes = std::fs::read(&path)
                    .map_err(|cause| Error::Invalid(format!("{name}: {cause}")))?;
                (name, Cow::Owned(bytes))
            }
            None => {
                let missing = || {
                    Error::Invalid(format!(
                        "no weights of the stage {stage} are embedded; train it"
                    ))
                };
                let (_, bytes) = EMBEDDED
                    .iter()
                    .find(|(name, _)| *name == stage)
                    .ok_or_else(missing)?;
                (
                    format!("the embedded weights of {stage}"),
                    Cow::Borrowed(*bytes),
                )
            }
        };
        let Weights {
            about: recipe,
            tensors,
        } = Weights::from_bytes(&bytes, &name)?;
        if recipe.stage != stage {
            return Err(Error::Invalid(format!(
                "{name}: these are weights of the stage {:?}",
                recipe.stage
            )));
        }
        Ok(Read {
            name,
            sha256: hearken_files::sha256_hex(&bytes),
            recipe,
            tensors,
        })
    }

    /// Reads the weights of `stage`, and downloads their backbone unless it is cached.
    pub fn take(&mut self, stage: &str) -> Result<Stage> {
        let Read {
            name,
            sha256,
            recipe,
            tensors,
        } = self
            .prepared
            .remove(stage)
            .map_or_else(|| self.read(stage), Ok)?;
        let backbone = self.backbone(&recipe.backbone)?;
        self.taken.insert(stage.into(), sha256.clone());
        Ok(Stage {
            name,
            sha256,
            params: Params::fixed(tensors, backbone.device())?,
            recipe,
            backbone,
        })
    }

    pub(crate) fn backbone(&mut self, name: &str) -> Result<Arc<Backbone>> {
        if !self.backbones.contains_key(name) {
            let backbone = Backbone::fetch(name, self.precision, &hearken_nn::default_device()?)?;
            self.backbones.insert(name.into(), Arc::new(backbone));
        }
        Ok(Arc::clone(&self.backbones[name]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users' weights have the same names and shapes, so a change here needs a new format and a migration.
    #[test]
    fn each_stage_has_the_tensors_of_format_1() {
        let shelf = Shelf::new(Vec::new(), Precision::Int8);
        let layout = |&(stage, _): &(&str, _)| {
            let tensors: BTreeMap<_, _> = shelf.read(stage).unwrap().tensors.into_iter().collect();
            let listed = tensors
                .iter()
                .map(|(name, tensor)| format!("{name}{:?}", tensor.dims()));
            let sum = hearken_files::sha256_hex(listed.collect::<String>().as_bytes());
            format!("{stage} {}", &sum[..12])
        };
        assert_eq!(
            EMBEDDED.iter().map(layout).collect::<Vec<_>>(),
            [
                "baseline 441a59b78026",
                "res-id 8a7d883c80c2",
                "commonsense 11a16c850856",
                "green 15addacd6ac5",
                "annotator eac4a7ed56cc",
                "emp-rft 47e344d66111",
                "discriminator c573f5b99294",
                "risk a7126e01862e",
                "second-opinion 42cdd5b9c942",
                "plan 701ae72bdd04",
                "voice e90b7a73b41e"
            ]
        );
    }
}
