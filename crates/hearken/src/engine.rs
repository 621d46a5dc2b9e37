//! Loads a model, and runs the one path that every reply takes.

use std::fmt;
use std::path::PathBuf;

use hearken_nn::{Backbone, Params, Precision};

use crate::baseline::{self, Network};
use crate::choice::Setting;
use crate::recipe::{Weights, weight_path};
use crate::{Conversation, Error, Model, Reply, ReplyOptions, guard};

/// Candidates to choose from when the guard refuses the first reply.
const SECOND_TRY: usize = 7;

const BASELINE_WEIGHTS: &[u8] = include_bytes!("../../../weights/baseline.safetensors");

/// A loaded model. It can be shared between threads.
pub struct Engine {
    model: Model,
    network: Network,
}

/// Chooses what an [`Engine`] loads.
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineBuilder {
    model: Model,
    weights: Option<PathBuf>,

    precision: Precision,
}

impl EngineBuilder {
    /// Loads this model rather than the default.
    pub fn model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    /// Takes trained weights from a folder that `hearken train` wrote, rather than the embedded ones.
    pub fn weights(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            weights: Some(folder.into()),
            ..self
        }
    }

    #[cfg(feature = "internals")]
    #[doc(hidden)]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Loads the engine. The first time, this downloads the model's backbone, with a progress bar
    /// on standard error, unless the folder that `HEARKEN_BACKBONES` names is to supply it.
    ///
    /// # Errors
    /// The backbone cannot be downloaded, or a file is missing, damaged or of a newer format.
    pub fn load(self) -> Result<Engine, Error> {
        let (name, weights) = match &self.weights {
            Some(folder) => {
                let path = weight_path(folder, baseline::STAGE);
                (path.display().to_string(), Weights::read(&path))
            }
            None => (
                "the embedded weights".into(),
                Weights::from_bytes(BASELINE_WEIGHTS, "the embedded weights"),
            ),
        };
        let Weights {
            about: recipe,
            tensors,
        } = weights.map_err(Error::model)?;
        if recipe.stage != baseline::STAGE {
            return Err(Error::model(format!(
                "{name}: these are weights of the stage {:?}",
                recipe.stage
            )));
        }
        let backbone = hearken_nn::default_device()
            .and_then(|device| Backbone::fetch(&recipe.backbone, self.precision, &device))
            .map_err(Error::model)?;
        let network = Params::fixed(tensors, backbone.device())
            .and_then(|params| Network::load(&backbone, &params, recipe.tuning))
            .map_err(|cause| {
                Error::model(format!(
                    "cannot load {name} on {}: {cause}",
                    recipe.backbone
                ))
            })?;
        Ok(Engine {
            model: self.model,
            network,
        })
    }
}

impl Engine {
    /// Starts from the default model and its embedded weights.
    pub fn builder() -> EngineBuilder {
        EngineBuilder {
            model: Model::default(),
            weights: None,

            precision: Precision::Int8,
        }
    }

    /// The model that it runs.
    pub fn model(&self) -> Model {
        self.model
    }

    /// The supporter's next turn in `conversation`.
    ///
    /// # Errors
    /// An option is out of range, or the conversation has no text.
    pub fn reply(
        &self,
        conversation: &Conversation,
        options: &ReplyOptions,
    ) -> Result<Reply, Error> {
        Ok(self
            .run(
                std::slice::from_ref(conversation),
                options,
                Setting::Conversation,
            )?
            .remove(0))
    }

    fn run(
        &self,
        conversations: &[Conversation],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>, Error> {
        options.validate()?;
        if !conversations.iter().all(Conversation::has_text) {
            return Err(Error::EmptyConversation);
        }
        let speak = |conversations: &[Conversation], options: &ReplyOptions| {
            baseline::speak(&self.network, conversations, options, setting).map_err(Error::model)
        };
        if setting == Setting::Evaluation {
            return speak(conversations, options);
        }

        let fixed: Vec<_> = conversations
            .iter()
            .map(|conversation| guard::fixed_reply(conversation, self.model))
            .collect();
        let open = conversations
            .iter()
            .zip(&fixed)
            .filter(|(_, fixed)| fixed.is_none());
        let open: Vec<_> = open.map(|(conversation, _)| conversation.clone()).collect();
        let mut spoken = if open.is_empty() {
            Vec::new()
        } else {
            speak(&open, options)?
        }
        .into_iter();
        let wider = ReplyOptions {
            candidates: Some(SECOND_TRY),
            ..options.clone()
        };
        let reply = |(conversation, fixed): (&Conversation, Option<Reply>)| {
            let others = || Ok(speak(std::slice::from_ref(conversation), &wider)?.remove(0));
            if let Some(reply) = fixed {
                return Ok(reply);
            }
            let first = spoken.next().expect("each open conversation has a reply");
            guard::screen(first, &conversation.turns, others)
        };
        conversations.iter().zip(fixed).map(reply).collect()
    }
}

#[cfg(feature = "internals")]
#[doc(hidden)]
impl Engine {
    /// Replies to one batch of conversations.
    pub fn reply_in(
        &self,
        setting: Setting,
        conversations: &[Conversation],
        options: &ReplyOptions,
    ) -> Result<Vec<Reply>, Error> {
        self.run(conversations, options, setting)
    }

    pub fn network(&self) -> &Network {
        &self.network
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Engine")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
