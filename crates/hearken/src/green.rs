//! The `green` model: "GREEN: Generative Retrieval-Enhanced Emotional Support Conversations"
//! (Yang et al. 2025). `docs/green.md` maps each equation to its code.

// Only training and evaluation call some of it.
#![cfg_attr(not(feature = "internals"), allow(dead_code, unused_imports))]

pub mod commonsense;
pub mod fusion;
pub mod habits;
pub mod heal;
pub mod index;
pub mod planner;
pub mod query;
pub mod res_id;
mod retriever;

use hearken_dialogue::{Strategy, Turn};
use hearken_nn::{Dropout, Error, Init, Result};

use crate::baseline::{Prepared, Speech};
use crate::choice::Setting;
use crate::decoding::Decoding;
use crate::recipe::Recipe;
use crate::shelf::Shelf;
use crate::vectors::matrix;
use crate::{Model, Reply, ReplyOptions};
use fusion::{Fusion, Input, STRATEGY_SHARES, pieces};
use planner::{Plan, Planner, Sources};
pub use retriever::Retriever;

/// The training stage that makes the fusion decoder's weights.
pub const STAGE: &str = "green";
/// Every stage whose weights it loads.
pub const STAGES: &[&str] = &[STAGE, res_id::STAGE, commonsense::STAGE];

/// The decoding of the published figures. It and the weights below were chosen on validation.
const DECODING: Decoding = Decoding {
    temperature: 0.6,
    top_k: 30,
    top_p: 0.9,
    repetition_penalty: 1.03,
    samples: 16,
    scored: false,
};
/// The shares of ResID and of the habits in a geometric mean with the head's strategies. The head has
/// seen its training dialogues twice before, and so learns to trust itself too much.
const RES_ID_SHARE: f32 = 0.15;
const HABITS_SHARE: f32 = 0.4;
/// Strategies are divided by their usual shares to this power, so that the rare ones get chosen.
const BALANCE: f32 = 0.35;
/// What the matcher's similarity counts for in ranking, beside a sample's agreement with the rest.
const MATCHER_WEIGHT: f32 = 0.05;

/// GREEN's knowledge sources and its decoder.
pub struct Green {
    /// The sources.
    pub planner: Planner,
    /// The decoder.
    pub fusion: Fusion,
}

/// Refuses a decoder that was trained on the vectors of another backbone than `sentences`.
fn check_sentences(recipe: &Recipe, sentences: &str) -> Result<()> {
    match &recipe.sentences {
        Some(trained) if trained != sentences => Err(Error::Invalid(format!(
            "they read the vectors of {trained}, and res-id gives those of {sentences}; train the stage green again"
        ))),
        _ => Ok(()),
    }
}

impl Green {
    pub(crate) fn load(shelf: &mut Shelf, sources: &Sources) -> Result<Self> {
        let planner = Planner::load(shelf, sources)?;
        let fusion = shelf.take(STAGE)?.build(|stage| {
            let shares = stage
                .params
                .get(STRATEGY_SHARES, &[Strategy::ALL.len()], Init::Zeros)?;
            let sentences = &planner.retriever.sentences;
            check_sentences(&stage.recipe, sentences.name())?;
            let width = sentences.width();
            Fusion::load(
                &stage.backbone,
                &stage.params,
                stage.recipe.tuning,
                width,
                &shares,
            )
        })?;
        Ok(Self { planner, fusion })
    }

    /// Plans a reply to each history, and reads the history with its plan.
    pub fn prepare(&self, histories: &[&[Turn]]) -> Result<(Prepared, Vec<Plan>)> {
        let plans = self.planner.plan(histories)?;
        let pieces: Vec<_> = plans.iter().map(|plan| pieces(&plan.knowledge)).collect();
        let texts: Vec<_> = pieces
            .iter()
            .flatten()
            .flatten()
            .map(|&(_, text)| text)
            .collect();
        let sentences = &self.planner.retriever.sentences;
        let vectors = sentences.encode(&texts)?;
        let (mut vectors, mut inputs) = (vectors.iter(), Vec::new());
        for (plan, pieces) in plans.iter().zip(&pieces) {
            inputs.push(Input {
                context: self.fusion.network.layout.context(&plan.turns)?,
                history: &plan.turns,
                pieces: pieces.each_ref().map(|pieces| {
                    (pieces.iter().zip(vectors.by_ref()))
                        .map(|(&(kind, _), vector)| (kind, &vector[..]))
                        .collect()
                }),
                strategies: plan.res_id.as_ref().map(|(strategies, _)| &strategies[..]),
            });
        }
        let mut memory = self.fusion.memory(&inputs, &Dropout::off())?;

        let share = if self.planner.generates {
            RES_ID_SHARE
        } else {
            0.0
        };
        let habits =
            (self.planner.retriever.habits).predict(inputs.iter().map(|input| input.history))?;
        let shift = inputs.iter().zip(habits).map(|(input, habits)| {
            let usual = self.fusion.shares();
            let others = input
                .strategies
                .unwrap_or(usual)
                .iter()
                .zip(habits)
                .zip(usual);
            others
                .map(|((res_id, habit), usual)| {
                    share * res_id.ln() + HABITS_SHARE * habit - BALANCE * usual.ln()
                })
                .collect::<Vec<_>>()
        });
        memory.strategy_mix = Some((
            f64::from(1.0 - share - HABITS_SHARE),
            matrix(shift, sentences.device())?,
        ));
        let contexts = inputs.into_iter().map(|input| input.context).collect();
        Ok((Prepared { contexts, memory }, plans))
    }

    /// A reply to each history, with the knowledge behind it.
    pub(crate) fn replies(
        &self,
        histories: &[&[Turn]],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>> {
        let (prepared, plans) = self.prepare(histories)?;
        let fit =
            |index: usize, strategy, samples: &[&str]| self.fit(&plans[index], strategy, samples);
        let speech = Speech {
            model: Model::Green,
            network: &self.fusion.network,
            decoding: DECODING,
            fit: Some(&fit),
            options,
            setting,
        };
        let labelled: Vec<_> = plans.iter().map(|plan| &plan.turns[..]).collect();
        let replies = speech.replies(&labelled, &prepared)?.into_iter().zip(plans);
        Ok(replies
            .map(|(reply, plan)| Reply {
                knowledge: plan.knowledge,
                ..reply
            })
            .collect())
    }

    /// What eq. 5's similarity adds to each sample's rank.
    fn fit(&self, plan: &Plan, strategy: Strategy, samples: &[&str]) -> Result<Vec<f32>> {
        let Some((_, query)) = &plan.res_id else {
            return Ok(vec![0.0; samples.len()]);
        };
        let Retriever {
            sentences, res_id, ..
        } = &*self.planner.retriever;
        let vectors = sentences.encode(samples)?;
        let replies: Vec<_> = samples
            .iter()
            .zip(&vectors)
            .map(|(&text, vector)| (text, &vector[..]))
            .collect();
        Ok(
            (res_id.similarities(&replies, strategy, query)? * f64::from(MATCHER_WEIGHT))?
                .to_vec1()?,
        )
    }
}
