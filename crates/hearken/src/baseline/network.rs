//! The baseline's layers, and the likelihood that they give a reply.

use hearken_dialogue::Strategy;
use hearken_nn::ops::log_softmax;
use hearken_nn::{
    Backbone, Bart, Batch, Cache, Dropout, Init, Linear, Params, Result, Scope, Tensor, Tuning,
    select_rows,
};

use super::input::{Context, Layout, marker_texts};

/// BART with an adapter, the markers' vectors, and a head that chooses the strategy.
pub struct Network {
    /// The adapted backbone.
    pub bart: Bart,
    strategy_head: Linear,
    /// How it lays out its input.
    pub layout: Layout,
}

/// A reply whose likelihood is wanted.
pub struct Target<'a> {
    /// The index of its context.
    pub context: usize,
    /// The strategy that the decoder is given.
    pub strategy: Strategy,
    /// Its text, from [`Layout::text`].
    pub tokens: &'a [u32],
}

/// What the network makes of some targets.
pub struct Likelihood {
    /// `[targets, strategies]`, which do not depend on a target's own strategy or text.
    pub strategy_logits: Tensor,
    /// The negative log-likelihood of each target's tokens and then its end, all in a row.
    pub token_losses: Tensor,
}

/// The network's state once it has read a context, and before it is given a strategy.
pub(super) struct Reading {
    /// Each strategy's probability, the likeliest first.
    pub strategies: Vec<(Strategy, f32)>,
    pub cache: Cache,
}

impl Network {
    /// Builds the network from `params`.
    pub fn load(backbone: &Backbone, params: &Params, tuning: Tuning) -> Result<Self> {
        let (bart, tokenizer) = rayon::join(
            || Bart::load(&Scope::new(backbone, params, tuning)),
            || backbone.tokenizer(),
        );
        let (mut bart, tokenizer) = (bart?, tokenizer?);
        let start = |text: String| Ok(bart.token_vectors(&tokenizer.encode(&text)?)?.mean(0)?);
        let start = Tensor::stack(&marker_texts().map(start).collect::<Result<Vec<_>>>()?, 0)?;
        let markers = params.get("markers", start.dims(), Init::Copy(start.clone()))?;
        Ok(Self {
            strategy_head: Linear::new(params, "strategy_head", bart.width(), Strategy::ALL.len())?,
            layout: Layout {
                tokenizer,
                frame: bart.tokens(),
                first_marker: bart.add_tokens(markers)?,
            },
            bart,
        })
    }

    pub(super) fn read(&self, contexts: &[Context]) -> Result<Vec<Reading>> {
        let batch = Batch::new(contexts.iter().map(|context| &context.tokens));
        let mut caches = self
            .bart
            .start(&self.bart.encode(&batch, &Dropout::off())?, batch.rows())?;
        let openings = Batch::new(contexts.iter().map(|_| self.layout.decoder_opening()));
        let states = select_rows(
            &self.bart.extend(&openings, &mut caches)?,
            &openings.last_rows(),
        )?;
        let probabilities = log_softmax(&self.strategy_head.forward(&states)?)?
            .exp()?
            .to_vec2()?;
        let reading = |(probabilities, cache): (Vec<f32>, Cache)| {
            let mut strategies: Vec<_> = Strategy::ALL.into_iter().zip(probabilities).collect();
            strategies.sort_by(|a, b| b.1.total_cmp(&a.1));
            Reading { strategies, cache }
        };
        Ok(probabilities.into_iter().zip(caches).map(reading).collect())
    }

    /// Scores `targets`. A context is encoded once, however many targets it has.
    pub fn likelihood(
        &self,
        contexts: &[Context],
        targets: &[Target],
        dropout: &Dropout,
    ) -> Result<Likelihood> {
        let contexts = Batch::new(contexts.iter().map(|context| &context.tokens));
        let memory = self.bart.encode(&contexts, dropout)?;
        let memory_rows: Vec<_> = targets
            .iter()
            .map(|target| contexts.rows()[target.context].clone())
            .collect();
        let opening = self.layout.decoder_opening();
        let inputs = Batch::new(targets.iter().map(|target| {
            [
                &opening[..],
                &[self.layout.strategy(target.strategy)],
                target.tokens,
            ]
            .concat()
        }));
        let states = self.bart.decode(&inputs, &memory, &memory_rows, dropout)?;

        // The opening's last state chooses the strategy, and each state after it the next token.
        let (mut choosing, mut writing, mut next) = (Vec::new(), Vec::new(), Vec::new());
        for (rows, target) in inputs.rows().iter().zip(targets) {
            let marker = (rows.start + opening.len()) as u32;
            choosing.push(marker - 1);
            writing.extend(marker..rows.end as u32);
            next.extend(target.tokens.iter().chain([&self.layout.frame.end]));
        }
        Ok(Likelihood {
            strategy_logits: self
                .strategy_head
                .forward(&select_rows(&states, &choosing)?)?,
            token_losses: self
                .bart
                .lm_head()
                .losses(&select_rows(&states, &writing)?, &next)?,
        })
    }
}
