//! The loaded networks of one model.

use hearken_nn::{Result, on_pool};

use crate::ask::{Ask, histories};
use crate::baseline::{self, Network, Speech};
use crate::choice::Setting;
use crate::emp_rft::{self, EmpRft};
use crate::green::planner::Sources;
use crate::green::{self, Green};
use crate::shelf::Shelf;
use crate::voice::{self, Listener};
use crate::{Model, Reply, ReplyOptions};

/// What writes an engine's replies.
pub enum Speaker {
    /// [`Model::Hearken`]
    Hearken(Box<Listener>),
    /// [`Model::Baseline`]
    Baseline(Box<Network>),
    /// [`Model::Green`]
    Green(Box<Green>),
    /// [`Model::EmpRft`]
    EmpRft(Box<EmpRft>),
}

/// How each model is to be loaded.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub sources: Sources,
    pub emp_rft: emp_rft::Settings,
    pub voice: voice::Settings,
}

impl Speaker {
    /// The stages whose weights `model` loads.
    pub(crate) fn stages(model: Model) -> &'static [&'static str] {
        match model {
            Model::Hearken => voice::STAGES,
            Model::Baseline => &[baseline::STAGE],
            Model::Green => green::STAGES,
            Model::EmpRft => emp_rft::STAGES,
        }
    }

    pub(crate) fn load(model: Model, shelf: &mut Shelf, settings: Settings) -> Result<Self> {
        Ok(match model {
            Model::Hearken => Self::Hearken(Box::new(Listener::load(
                shelf,
                &settings.sources,
                settings.voice,
            )?)),
            Model::Baseline => {
                let stage = shelf.take(baseline::STAGE)?;
                let network = stage.build(|stage| {
                    Network::load(&stage.backbone, &stage.params, stage.recipe.tuning)
                })?;
                Self::Baseline(Box::new(network))
            }
            Model::Green => Self::Green(Box::new(Green::load(shelf, &settings.sources)?)),
            Model::EmpRft => Self::EmpRft(Box::new(EmpRft::load(shelf, settings.emp_rft)?)),
        })
    }

    /// That of the network that writes, or of the planner where another voice does.
    #[cfg(feature = "internals")]
    pub(crate) fn tokenizer(&self) -> &hearken_nn::Tokenizer {
        match self {
            Self::Hearken(listener) => match &listener.voice {
                voice::Voice::Local(local) => &local.layout.tokenizer,
                voice::Voice::Remote(_) => &listener.planner.emp_rft.network.layout.tokenizer,
            },
            Self::Baseline(network) => &network.layout.tokenizer,
            Self::Green(green) => &green.fusion.network.layout.tokenizer,
            Self::EmpRft(model) => &model.network.layout.tokenizer,
        }
    }

    /// A reply to each of `asks`, which no guard has seen. Only [`Model::Hearken`] heeds their wishes,
    /// and takes different seeds in one batch.
    pub(crate) fn speak(
        &self,
        asks: &[Ask],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>> {
        let together = |a: &Ask, b: &Ask| a.seed == b.seed || matches!(self, Self::Hearken(_));
        let speak = |asks: &[Ask]| {
            let (histories, options) = (
                &histories(asks),
                &ReplyOptions {
                    seed: asks[0].seed,
                    ..options.clone()
                },
            );
            match self {
                Self::Hearken(listener) => listener.replies(asks, options, setting),
                Self::Baseline(network) => {
                    let speech = Speech {
                        model: Model::Baseline,
                        network,
                        decoding: baseline::DECODING,
                        fit: None,
                        options,
                        setting,
                    };
                    speech.replies(histories, &network.prepare(histories)?)
                }
                Self::Green(green) => green.replies(histories, options, setting),
                Self::EmpRft(model) => model.replies(histories, options, setting),
            }
        };
        let all = || {
            asks.chunk_by(together)
                .map(speak)
                .collect::<Result<Vec<_>>>()
        };
        // A thread of the pool is not to wait for another server.
        let waits = matches!(self, Self::Hearken(listener) if matches!(listener.voice, voice::Voice::Remote(_)));
        Ok(if waits { all() } else { on_pool(all) }?.concat())
    }
}
