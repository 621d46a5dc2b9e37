//! The `hearken` model: Emp-RFT and GREEN plan a reply, and a small language model says it.
//! `docs/voice.md` describes it.

// Only training and evaluation call some of it.
#![cfg_attr(not(feature = "internals"), allow(dead_code))]

pub mod brief;
mod grounds;
pub mod heads;
pub mod layout;
pub mod local;
mod memory;
pub mod plan;
mod policy;
mod rank;
pub mod remote;
pub mod script;
mod transitions;

use hearken_dialogue::Strategy;
use hearken_nn::Result;

use crate::ask::{Ask, histories};
use crate::choice::Setting;
use crate::decoding::{Decoding, seed_for};
use crate::green::planner::Sources;
use crate::shelf::Shelf;
use crate::{Alternative, Model, Reply, ReplyOptions, annotate, emp_rft, green};
use brief::Brief;
use grounds::Grounds;
use heads::Heads;
use local::Local;
use plan::{Plan, Planner};
use remote::Remote;
use script::Script;

/// The training stage that makes the language model's adapter.
pub const STAGE: &str = "voice";
/// Every stage whose weights it loads.
pub const STAGES: &[&str] = &[
    STAGE,
    heads::STAGE,
    green::res_id::STAGE,
    green::commonsense::STAGE,
    emp_rft::STAGE,
    emp_rft::discriminator::STAGE,
    annotate::STAGE,
];

const DECODING: Decoding = Decoding {
    temperature: 0.3,
    top_k: 40,
    top_p: 0.9,
    repetition_penalty: 1.05,
    samples: 4,
    scored: true,
};

/// Which voice speaks, and what it is told.
#[derive(Clone, Default)]
pub struct Settings {
    /// A server that speaks in place of the local model.
    pub remote: Option<remote::Address>,
    /// For comparison: this backbone as it comes, with a prompt, no plan and no ranking.
    pub untuned: Option<String>,
    /// For comparison: each conversation of a batch gets another's plan.
    pub other_plans: bool,
}

/// What says a plan.
pub enum Voice {
    /// Our own.
    Local(Box<Local>),
    /// Any other.
    Remote(Box<Remote>),
}

/// The candidates that are wanted for one conversation.
struct Order<'a> {
    script: &'a Script,
    brief: &'a Brief,
    /// One for each candidate.
    strategies: Vec<Strategy>,
    seed: u64,
    ask: Ask<'a>,
}

/// A candidate, and its tokens' mean log-probability where the voice tells it.
type Written = (Alternative, f32);

/// The planners, the strategy heads and the voice.
pub struct Listener {
    /// Both papers' understanding.
    pub planner: Planner,
    /// They choose the strategy.
    pub heads: Heads,
    /// It speaks.
    pub voice: Voice,
    settings: Settings,
}

impl Listener {
    pub(crate) fn load(shelf: &mut Shelf, sources: &Sources, settings: Settings) -> Result<Self> {
        // A server that is down is better found out before the planners load.
        let remote = settings.remote.as_ref().map(Remote::connect).transpose()?;
        let planner = Planner::load(shelf, sources)?;
        Ok(Self {
            heads: Heads::take(shelf, planner.sentences())?,
            voice: match remote {
                Some(remote) => Voice::Remote(Box::new(remote)),
                None => Voice::Local(Box::new(Local::take(shelf, settings.untuned.as_deref())?)),
            },
            planner,
            settings,
        })
    }

    /// A reply to each history, whose alternatives are those of further strategies and then the other samples by rank.
    pub(crate) fn replies(
        &self,
        asks: &[Ask],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>> {
        let histories = &histories(asks);
        let (mut plans, understanding) = self.planner.plan(histories)?;
        if self.settings.other_plans {
            plans.rotate_left(histories.len() / 2);
        }
        let samples = match &self.voice {
            _ if self.settings.untuned.is_some() => 1,
            Voice::Local(_) => DECODING.samples(options),
            Voice::Remote(_) => remote::DECODING.samples(options),
        };
        let scripts: Vec<_> = histories
            .iter()
            .map(|history| Script::new(history))
            .collect();
        let likeliest = self.heads.strategies(&plans, setting)?;
        let order = |(index, plan): (usize, _)| {
            let Plan { brief, turns, .. }: &Plan = plan;
            let bytes: Vec<_> = scripts[index]
                .turns
                .iter()
                .flat_map(|turn| turn.text.bytes().map(u32::from))
                .collect();
            let seed = seed_for(asks[index].seed.unwrap_or_else(rand::random), &bytes);
            let choices = match (options.strategy, setting) {
                (Some(strategy), _) => vec![strategy],
                (None, Setting::Evaluation) => likeliest[index]
                    .iter()
                    .map(|&(strategy, _)| strategy)
                    .collect(),
                (None, Setting::Conversation) => policy::choose(
                    &likeliest[index],
                    turns,
                    asks[index].wishes,
                    options.draws().then_some(seed),
                ),
            };
            let further = choices
                .iter()
                .cycle()
                .skip(1)
                .take(options.candidates.unwrap_or(1) - 1);
            Order {
                script: &scripts[index],
                brief,
                strategies: std::iter::repeat_n(&choices[0], samples)
                    .chain(further)
                    .copied()
                    .collect(),
                seed,
                ask: asks[index],
            }
        };
        let orders: Vec<_> = plans.iter().enumerate().map(order).collect();
        let written = match &self.voice {
            Voice::Local(local) => local.write(&orders, options)?,
            Voice::Remote(remote) => remote.write(&orders, options)?,
        };

        let reply = |(index, mut drawn): (usize, Vec<Written>)| {
            let grounds = Grounds::new(histories[index]);
            if matches!(self.voice, Voice::Local(_)) && self.settings.untuned.is_none() {
                for (sample, _) in drawn.iter_mut().filter(|(sample, _)| !sample.cut_off) {
                    sample.text = grounds.trimmed(&sample.text);
                }
            }
            let further = drawn
                .split_off(samples)
                .into_iter()
                .map(|(candidate, _)| candidate);
            let mut ranked = rank::ranked(
                drawn,
                histories[index],
                &grounds,
                &plans[index],
                &self.planner,
                &understanding,
            )?
            .into_iter();
            let best = ranked.next().expect("there is a sample");
            Ok(Reply {
                strategies: likeliest[index].clone(),
                alternatives: further.chain(ranked).collect(),
                knowledge: plans[index].knowledge.clone(),
                turns_left_out: scripts[index].turns_left_out,
                last_turn_cut: scripts[index].last_turn_cut,
                ..Reply::new(Model::Hearken, best)
            })
        };
        written.into_iter().enumerate().map(reply).collect()
    }
}
