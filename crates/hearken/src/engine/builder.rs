//! Chooses what an engine loads.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use hearken_nn::{Precision, on_pool};

use super::Engine;
use crate::guard::{Guard, detector};
use crate::shelf::Shelf;
use crate::speaker::{Settings, Speaker};
use crate::voice::{self, remote::Address};
use crate::{Error, Model};

/// Chooses what an [`Engine`] loads.
#[derive(Clone)]
#[must_use]
pub struct EngineBuilder {
    model: Model,
    weights: Option<PathBuf>,
    /// Weights that come before those.
    variant: Option<PathBuf>,
    settings: Settings,
    guarded: bool,
    precision: Precision,
}

impl EngineBuilder {
    pub(super) fn new() -> Self {
        Self {
            model: Model::default(),
            weights: None,
            variant: None,
            settings: Settings::default(),
            guarded: true,
            precision: Precision::Int8,
        }
    }

    /// Loads this model rather than the default.
    pub fn model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    /// Takes trained weights from a folder that `hearken train` wrote, rather than the embedded ones.
    /// A stage that the folder lacks keeps its embedded weights.
    pub fn weights(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            weights: Some(folder.into()),
            ..self
        }
    }

    /// Retrieves from the index that `hearken index build` wrote to a folder, rather than from the
    /// embedded reply library. The models baseline and emp-rft retrieve nothing.
    pub fn index(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.sources.index = Some(folder.into());
        self
    }

    /// Looks stressors up in HEAL, whose `nodes` and `edges` are in a folder, rather than in the
    /// small graph of the replies.
    pub fn heal(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.sources.heal = Some(folder.into());
        self
    }

    /// Has an OpenAI-compatible server say the default model's plans, such as
    /// `http://localhost:11434`. **Each conversation is sent there.**
    pub fn voice(mut self, url: impl Into<String>) -> Self {
        self.remote().url = url.into();
        self
    }

    /// Asks the [voice](Self::voice) for this model, rather than the first that it lists.
    pub fn voice_model(mut self, name: impl Into<String>) -> Self {
        self.remote().model = Some(name.into());
        self
    }

    /// Sends the [voice](Self::voice) this API key.
    pub fn voice_key(mut self, key: impl Into<String>) -> Self {
        self.remote().key = Some(key.into());
        self
    }

    /// Gives each of a request's three tries at the [voice](Self::voice) this long, rather than a minute.
    pub fn voice_timeout(mut self, timeout: Duration) -> Self {
        self.remote().timeout = timeout;
        self
    }

    fn remote(&mut self) -> &mut Address {
        self.settings.voice.remote.get_or_insert_default()
    }

    /// Refuses a choice that the model would ignore.
    fn check(&self) -> Result<(), Error> {
        let (model, Settings { sources, voice, .. }) = (self.model, &self.settings);
        let retrieves = matches!(model, Model::Hearken | Model::Green);
        let cause = match &voice.remote {
            _ if !retrieves && (sources.index.is_some() || sources.heal.is_some()) => {
                format!(
                    "the model {model} reads no index and no graph; choose the model hearken or green"
                )
            }
            Some(_) if model != Model::Hearken => {
                format!("the model {model} takes no other voice; choose the model hearken")
            }
            Some(Address { url, .. })
                if !(url.starts_with("http://") || url.starts_with("https://")) =>
            {
                "the voice needs an address that starts with http:// or https://".into()
            }
            _ => return Ok(()),
        };
        Err(Error::InvalidOption(cause))
    }

    /// Loads the engine. The first time, this downloads the model's backbones, with a progress bar
    /// on standard error, unless the folder that `HEARKEN_BACKBONES` names is to supply them.
    ///
    /// # Errors
    /// A choice does not suit the model, a backbone cannot be downloaded, a file is missing, damaged
    /// or of a newer format, or the voice's server does not list its models when it is asked to.
    pub fn load(self) -> Result<Engine, Error> {
        self.check()?;
        if let Some(folder) = &self.weights {
            let stages = [Speaker::stages(self.model), &detector::STAGES].concat();
            Shelf::check(folder, &stages).map_err(Error::model)?;
        }
        let mut shelf = Shelf::new(
            self.variant.into_iter().chain(self.weights).collect(),
            self.precision,
        );
        let (model, settings) = (self.model, self.settings);
        let stages = [Speaker::stages(model), &detector::STAGES]
            .concat()
            .into_iter();
        let is_needed = |stage: &&str| match *stage {
            voice::STAGE => settings.voice.remote.is_none() && settings.voice.untuned.is_none(),
            _ => self.guarded || !detector::STAGES.contains(stage),
        };
        shelf
            .prepare(&stages.filter(is_needed).collect::<Vec<_>>())
            .map_err(Error::model)?;
        let loaded = on_pool(|| {
            Ok::<_, hearken_nn::Error>((
                Speaker::load(model, &mut shelf, settings)?,
                self.guarded
                    .then(|| shelf.shared(Guard::load))
                    .transpose()?,
            ))
        });
        let (speaker, guard) = loaded.map_err(Error::model)?;
        Ok(Engine {
            model,
            speaker,
            guard,
            analyzer: OnceLock::new(),
            shelf,
        })
    }
}

#[cfg(feature = "internals")]
#[doc(hidden)]
impl EngineBuilder {
    pub fn ablation(
        mut self,
        without: crate::green::planner::Without,
        variant: Option<PathBuf>,
    ) -> Self {
        self.settings.sources.without = without;
        Self { variant, ..self }
    }

    pub fn emp_rft(mut self, settings: crate::emp_rft::Settings) -> Self {
        self.settings.emp_rft = settings;
        self
    }

    pub fn untuned(mut self, untuned: Option<String>) -> Self {
        self.settings.voice.untuned = untuned;
        self
    }

    pub fn other_plans(mut self, other_plans: bool) -> Self {
        self.settings.voice.other_plans = other_plans;
        self
    }

    pub fn guarded(self, guarded: bool) -> Self {
        Self { guarded, ..self }
    }

    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

/// Leaves the voice's key out.
impl fmt::Debug for EngineBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("EngineBuilder")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
