//! Our own voice: a Llama with an adapter.

use std::collections::BTreeSet;

use hearken_nn::generate::Prompt;
use hearken_nn::{
    Backbone, Batch, Cache, Dropout, Llama, Params, Result, Scope, Tensor, Tuning, select_rows,
};
use rayon::prelude::*;
use serde::Serialize;

use super::brief::{MANNERS, PERSONA};
use super::layout::Layout;
use super::memory::Memory;
use super::script::Script;
use super::{DECODING, Order, STAGE, Written};
use crate::ReplyOptions;
use crate::decoding::{candidate, write_while};
use crate::shelf::Shelf;

/// A conversation's tokens, with the replies that are to be scored along it.
#[derive(Clone, Default, Serialize)]
pub struct Tree {
    /// Its exchanges, end to end.
    pub trunk: Vec<u32>,
    /// The places where it is replied to.
    pub forks: Vec<Fork>,
}

/// One moment of a conversation.
#[derive(Clone, Serialize)]
pub struct Fork {
    /// How much of the trunk precedes it.
    pub after: usize,
    /// Its brief.
    pub brief: Vec<u32>,
    /// The cue and the text of each reply.
    pub replies: Vec<[Vec<u32>; 2]>,
}

/// The network of the stage `voice`.
pub struct Local {
    /// How it lays out its input.
    pub layout: Layout,
    llama: Llama,
    system: Vec<u32>,
    /// Whether it has learnt to follow plans.
    tuned: bool,
    memory: Memory<Cache>,
}

impl Local {
    /// Builds the network from `params`.
    pub fn load(backbone: &Backbone, params: &Params, tuning: Tuning) -> Result<Self> {
        let (layout, tuned) = (
            Layout::new(backbone.tokenizer()?)?,
            tuning != Tuning::Frozen,
        );
        Ok(Self {
            llama: Llama::load(&Scope::new(backbone, params, tuning))?,
            system: layout.system(&[PERSONA, if tuned { "" } else { MANNERS }].concat())?,
            memory: Memory::new(),
            layout,
            tuned,
        })
    }

    pub(super) fn take(shelf: &mut Shelf, untuned: Option<&str>) -> Result<Self> {
        match untuned {
            Some(name) => Self::load(&*shelf.backbone(name)?, &Params::none(), Tuning::Frozen),
            None => shelf
                .take(STAGE)?
                .build(|stage| Self::load(&stage.backbone, &stage.params, stage.recipe.tuning)),
        }
    }

    /// The negative log-likelihood of each token of each reply, in order.
    pub fn losses(&self, trees: &[Tree], dropout: &Dropout) -> Result<Tensor> {
        let (mut batch, mut rows, mut targets) = (Batch::default(), Vec::new(), Vec::new());
        let root = batch.branch(None, &self.system);
        for tree in trees {
            let trunk = batch.branch(Some((root, self.system.len())), &tree.trunk);
            for fork in &tree.forks {
                let brief = batch.branch(Some((trunk, fork.after)), &fork.brief);
                for [cue, reply] in &fork.replies {
                    batch.branch(
                        Some((brief, fork.brief.len())),
                        &[cue, &reply[..reply.len() - 1]].concat(),
                    );
                    rows.extend(
                        (batch.ids().len() - reply.len()..batch.ids().len()).map(|row| row as u32),
                    );
                    targets.extend(reply);
                }
            }
        }
        let states = select_rows(&self.llama.forward(&batch, dropout)?, &rows)?;
        self.llama.lm_head().losses(&states, &targets)
    }

    /// A cache that has read `script`. It reads exchange by exchange even when none is remembered,
    /// so that the arithmetic, and with it the reply, does not depend on what was.
    fn read(&self, script: &Script) -> Result<Cache> {
        let mut pieces = self.layout.exchanges(script)?;
        pieces[0].splice(..0, self.system.iter().copied());
        let (read, cache) = self
            .memory
            .recall(&pieces)
            .unwrap_or_else(|| (0, self.llama.start()));
        let mut caches = [cache];
        for piece in pieces[read..].iter().filter(|piece| !piece.is_empty()) {
            self.llama.extend(&Batch::new([piece]), &mut caches)?;
        }
        let [cache] = caches;
        self.memory.keep(pieces, cache.clone());
        Ok(cache)
    }

    /// A prompt for each candidate of `order`. Those of one strategy share their cache.
    fn prompts(&self, order: &Order) -> Result<Vec<(Prompt<Cache>, u64)>> {
        let distinct: Vec<_> = BTreeSet::from_iter(&order.strategies).into_iter().collect();
        let brief = if self.tuned {
            self.layout.brief(order.brief)?
        } else {
            Vec::new()
        };
        let plan = |&&strategy| {
            Ok([
                &brief[..],
                &self.layout.cue(self.tuned.then_some(strategy))?,
            ]
            .concat())
        };
        let plans = distinct.iter().map(plan).collect::<Result<Vec<_>>>()?;
        let mut caches = vec![self.read(order.script)?; plans.len()];
        self.llama.extend(
            &Batch::new(plans.iter().map(|plan| &plan[..plan.len() - 1])),
            &mut caches,
        )?;
        let prompt = |(strategy, sample)| {
            let place = distinct.partition_point(|&other| other < strategy);
            let tokens = plans[place][plans[place].len() - 1..].to_vec();
            (
                Prompt {
                    state: caches[place].clone(),
                    tokens,
                },
                order.seed.wrapping_add(sample),
            )
        };
        Ok(order.strategies.iter().zip(0..).map(prompt).collect())
    }

    /// Every order's candidates, decoded in one batch.
    pub(super) fn write(
        &self,
        orders: &[Order],
        options: &ReplyOptions,
    ) -> Result<Vec<Vec<Written>>> {
        let prompts = orders
            .par_iter()
            .map(|order| self.prompts(order))
            .collect::<Result<Vec<_>>>()?;
        let Layout { tokenizer, frame } = &self.layout;
        let asks: Vec<_> = orders
            .iter()
            .flat_map(|order| vec![order.ask; order.strategies.len()])
            .collect();
        let wanted = |sample: usize| asks[sample].is_wanted();
        let mut written = write_while(
            &self.llama,
            *frame,
            prompts.concat(),
            options,
            DECODING,
            &wanted,
        )?
        .into_iter();
        let own = |order: &Order| {
            let each = order.strategies.iter().zip(written.by_ref());
            each.map(|(&strategy, (tokens, likelihood))| {
                Ok((
                    candidate(tokenizer, *frame, &tokens, Some(strategy))?,
                    likelihood,
                ))
            })
            .collect()
        };
        orders.iter().map(own).collect()
    }
}

/// The voice on `shelf` as a GGUF file.
pub fn gguf(shelf: &mut Shelf) -> Result<Vec<u8>> {
    let about = [
        ("general.name", "Hearken voice"),
        ("general.license", "other"),
        ("general.license.name", "non-commercial research only"),
    ];
    shelf.take(STAGE)?.build(|stage| {
        Llama::gguf(
            &Scope::new(&stage.backbone, &stage.params, stage.recipe.tuning),
            &about,
        )
    })
}
