//! A pretrained model's files. Its weights are loaded once and shared by every adapter on it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use candle_core::{Device, Tensor};
use serde::de::DeserializeOwned;

use crate::checkpoint::Checkpoint;
use crate::ops::{Frozen, Precision};
use crate::{Error, Result, Tokenizer};

const WEIGHTS: &str = "model.safetensors";

/// A pretrained model, from the Hugging Face hub or a folder.
pub struct Backbone {
    folder: PathBuf,
    pub(crate) checkpoint: Arc<Checkpoint>,
    precision: Precision,
    /// Where its matrices are kept in 8 bits, if it is from the hub.
    packed: Option<PathBuf>,
    device: Device,
    tokenizer: OnceLock<Tokenizer>,
    tensors: Mutex<HashMap<String, Tensor>>,
    matrices: Mutex<HashMap<String, Arc<Frozen>>>,
}

impl Backbone {
    /// Opens a folder, or a hub model by name, which is downloaded unless it is cached.
    pub fn fetch(name: &str, precision: Precision, device: &Device) -> Result<Self> {
        let opened = Self::open(hearken_files::hub::model_folder(name)?, precision, device)?;
        let from_hub = !std::path::Path::new(name).exists();
        let cache = hearken_files::cache_dir().ok().filter(|_| from_hub);
        Ok(Self {
            packed: cache.and_then(|cache| {
                crate::packed::folder(&cache, name, &opened.folder.join(WEIGHTS))
            }),
            ..opened
        })
    }

    /// Opens a folder that holds `config.json` and `model.safetensors`.
    pub fn open(folder: PathBuf, precision: Precision, device: &Device) -> Result<Self> {
        Ok(Self {
            checkpoint: Arc::new(Checkpoint::open(&folder.join(WEIGHTS))?),
            folder,
            precision,
            packed: None,
            device: device.clone(),
            tokenizer: OnceLock::new(),
            tensors: Mutex::default(),
            matrices: Mutex::default(),
        })
    }

    pub(crate) fn precision(&self) -> Precision {
        self.precision
    }

    /// What tells its file and its rounding from any other, if it was fetched by a hub name and is
    /// held in 8 bits. What it computes can be cached under that.
    pub fn fingerprint(&self) -> Option<String> {
        let folder = self
            .packed
            .as_ref()
            .filter(|_| self.precision == Precision::Int8 && self.device.is_cpu())?;
        Some(folder.file_name()?.to_string_lossy().into())
    }

    /// How many weights its frozen matrices have, of those that are loaded.
    pub fn frozen_weights(&self) -> usize {
        let matrices = self
            .matrices
            .lock()
            .expect("nothing panics under this lock");
        matrices
            .values()
            .map(|matrix| matrix.inputs * matrix.outputs)
            .sum()
    }

    /// Where its tensors live.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its tokenizer, which is loaded once.
    pub fn tokenizer(&self) -> Result<Tokenizer> {
        if let Some(tokenizer) = self.tokenizer.get() {
            return Ok(tokenizer.clone());
        }
        let opened = Tokenizer::open(&self.folder.join("tokenizer.json"))?;
        Ok(self.tokenizer.get_or_init(|| opened).clone())
    }

    /// Reads `config.json`, whose `model_type` has to be one of `families`.
    pub(crate) fn config<C: DeserializeOwned>(&self, families: &[&str]) -> Result<C> {
        let text =
            std::fs::read(self.folder.join("config.json")).map_err(|e| self.bad_config(e))?;
        let config: serde_json::Value =
            serde_json::from_slice(&text).map_err(|e| self.bad_config(e))?;
        let family = &config["model_type"];
        if !families.iter().any(|name| family == name) {
            let wanted = families.join(" or ");
            return Err(self.bad_config(format!("model_type is {family}, and {wanted} is needed")));
        }
        serde_json::from_value(config).map_err(|e| self.bad_config(e))
    }

    pub(crate) fn bad_config(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.folder.join("config.json").display(), cause)
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.checkpoint.contains(name)
    }

    pub(crate) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        shared(&self.tensors, name, || self.read(name, shape))
    }

    /// [`Self::tensor`] for one that is not to be kept.
    pub(crate) fn read(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        Ok(self.checkpoint.read(name, shape)?.to_device(&self.device)?)
    }

    pub(crate) fn frozen(&self, name: &str, shape: [usize; 2]) -> Result<Arc<Frozen>> {
        shared(&self.matrices, name, || {
            self.checkpoint.require(name, &shape)?;
            let kept = self.packed.as_ref().map(|folder| folder.join(name));
            let (checkpoint, name) = (Arc::clone(&self.checkpoint), name.to_owned());
            let read = move || {
                checkpoint
                    .read(&name, &shape)
                    .map_err(candle_core::Error::msg)
            };
            Ok(Arc::new(Frozen::new(shape, self.precision, kept, read)?))
        })
    }
}

/// The entry `name`, loaded if it is new. The lock is not held while loading, which is parallel.
fn shared<T: Clone>(
    entries: &Mutex<HashMap<String, T>>,
    name: &str,
    load: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let lock = || entries.lock().expect("nothing panics under this lock");
    if let Some(entry) = lock().get(name) {
        return Ok(entry.clone());
    }
    let entry = load()?;
    Ok(lock().entry(name.to_owned()).or_insert(entry).clone())
}
