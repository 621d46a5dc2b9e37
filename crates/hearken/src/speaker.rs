//! The loaded networks of one model.

use hearken_dialogue::{Conversation, Turn};
use hearken_nn::{Result, on_pool};

use crate::baseline::{self, Network, Prepared, Speech};
use crate::choice::Setting;
use crate::green::planner::{Plan, Sources};
use crate::green::{self, Green};
use crate::shelf::Shelf;
use crate::{Model, Reply, ReplyOptions};

/// What writes an engine's replies.
pub enum Speaker {
    /// [`Model::Baseline`]
    Baseline(Box<Network>),
    /// [`Model::Green`]
    Green(Box<Green>),
}

impl Speaker {
    /// The stages whose weights `model` loads.
    pub(crate) fn stages(model: Model) -> &'static [&'static str] {
        match model {
            Model::Baseline => &[baseline::STAGE],
            Model::Green => green::STAGES,
        }
    }

    pub(crate) fn load(model: Model, shelf: &mut Shelf, sources: &Sources) -> Result<Self> {
        Ok(match model {
            Model::Baseline => {
                let stage = shelf.take(baseline::STAGE)?;
                let network = stage.build(|stage| {
                    Network::load(&stage.backbone, &stage.params, stage.recipe.tuning)
                })?;
                Self::Baseline(Box::new(network))
            }
            Model::Green => Self::Green(Box::new(Green::load(shelf, sources)?)),
        })
    }

    /// Its BART.
    pub fn network(&self) -> &Network {
        match self {
            Self::Baseline(network) => network,
            Self::Green(green) => &green.fusion.network,
        }
    }

    /// Reads each history, none of which is empty. The baseline makes no plans.
    pub fn prepare(&self, histories: &[&[Turn]]) -> Result<(Prepared, Vec<Plan>)> {
        match self {
            Self::Baseline(network) => Ok((network.prepare(histories)?, Vec::new())),
            Self::Green(green) => green.prepare(histories),
        }
    }

    /// A reply to each conversation, which no guard has seen.
    pub(crate) fn speak(
        &self,
        conversations: &[Conversation],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>> {
        let mut replies = on_pool(|| {
            let histories: Vec<_> = conversations
                .iter()
                .map(|conversation| &conversation.turns[..])
                .collect();
            let (prepared, plans) = self.prepare(&histories)?;
            let plain = Speech {
                model: Model::Baseline,
                network: self.network(),
                decoding: baseline::DECODING,
                fit: None,
                options,
                setting,
            };
            let Self::Green(green) = self else {
                return plain.replies(&histories, &prepared);
            };
            let fit = |index: usize, strategy, samples: &[&str]| {
                green.fit(&plans[index], strategy, samples)
            };
            let speech = Speech {
                model: Model::Green,
                decoding: green::DECODING,
                fit: Some(&fit),
                ..plain
            };
            let labelled: Vec<_> = plans.iter().map(|plan| &plan.turns[..]).collect();
            let replies = speech.replies(&labelled, &prepared)?.into_iter().zip(plans);
            Ok(replies
                .map(|(reply, plan)| Reply {
                    knowledge: plan.knowledge,
                    ..reply
                })
                .collect())
        })?;
        for (reply, conversation) in replies.iter_mut().zip(conversations) {
            reply.id.clone_from(&conversation.id);
        }
        Ok(replies)
    }
}
