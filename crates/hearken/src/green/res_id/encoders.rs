//! GREEN eq. 5: φ and ψ, which take a dialogue and a reply into one space, where the dot product
//! is their semantic similarity.

use hearken_dialogue::Strategy;
use hearken_nn::ops::{gelu, residual};
use hearken_nn::{
    Dropout, Init, Linear, Params, Result, Tensor, Transformer, TransformerShape, select_rows,
};

use super::features::{Course, utterance_width};
use crate::vectors::{matrix, unit_rows};

/// The size of a state, and of the shared space.
pub const WIDTH: usize = 128;

fn thinned(x: &Tensor, dropout: &Dropout) -> Result<Tensor> {
    Ok(residual(&x.zeros_like()?, x, dropout)?)
}

/// What the query encoder makes of some moments of dialogues, a row for each.
pub struct Queries {
    /// Its top states.
    pub states: Tensor,
    /// φ(h_q), of length 1.
    pub matching: Tensor,
    /// The context vectors.
    pub contexts: Tensor,
}

impl Queries {
    /// One of them.
    pub fn row(&self, row: usize) -> Result<Self> {
        Ok(Self {
            states: self.states.narrow(0, row, 1)?,
            matching: self.matching.narrow(0, row, 1)?,
            contexts: self.contexts.narrow(0, row, 1)?,
        })
    }
}

/// A causal transformer with one position for each turn.
pub struct QueryEncoder {
    input: Linear,
    layers: Transformer,
    output: Linear,
    device: hearken_nn::Device,
}

impl QueryEncoder {
    /// For sentence vectors of `width`.
    pub fn new(params: &Params, width: usize) -> Result<Self> {
        let shape = TransformerShape {
            width: WIDTH,
            layers: 2,
            causal: true,
        };
        Ok(Self {
            input: Linear::new(params, "query.input", Course::width(width), WIDTH)?,
            layers: Transformer::new(params, "query.layers", shape)?,
            output: Linear::new(params, "query.output", WIDTH, WIDTH)?,
            device: params.device().clone(),
        })
    }

    /// The queries after the given turns of each course.
    pub fn forward(&self, moments: &[(&Course, &[usize])], dropout: &Dropout) -> Result<Queries> {
        let (mut rows, mut contexts, mut start) = (Vec::new(), Vec::new(), 0);
        for (course, turns) in moments {
            rows.extend(turns.iter().map(|turn| (start + turn) as u32));
            contexts.extend(turns.iter().map(|&turn| &course.contexts[turn]));
            start += course.inputs.len();
        }
        let inputs = moments.iter().flat_map(|(course, _)| &course.inputs);
        let x = self
            .input
            .forward(&thinned(&matrix(inputs, &self.device)?, dropout)?)?;
        let lengths = moments.iter().map(|(course, _)| course.inputs.len());
        let states = select_rows(&self.layers.forward(&x, lengths, dropout)?, &rows)?;
        // The input goes round the layers too, so that the last turn's topic is not lost in them.
        let matching = (self.output.forward(&states)? + select_rows(&x, &rows)?)?;
        Ok(Queries {
            states,
            matching: unit_rows(&matching)?,
            contexts: matrix(contexts, &self.device)?,
        })
    }
}

/// A transformer over `[STRATEGY] strategy [RESPONSE] reply`, each a single position.
pub struct ReplyEncoder {
    strategies: Tensor,
    input: Linear,
    layers: Transformer,
    output: Linear,
}

impl ReplyEncoder {
    /// For sentence vectors of `width`.
    pub fn new(params: &Params, width: usize) -> Result<Self> {
        let shape = TransformerShape {
            width: WIDTH,
            layers: 1,
            causal: false,
        };
        Ok(Self {
            strategies: params.get(
                "reply.strategies",
                &[Strategy::ALL.len(), WIDTH],
                Init::Uniform(0.2),
            )?,
            input: Linear::new(params, "reply.input", utterance_width(width), WIDTH)?,
            layers: Transformer::new(params, "reply.layers", shape)?,
            output: Linear::new(params, "reply.output", WIDTH, WIDTH)?,
        })
    }

    /// ψ(h_r), of length 1, for rows of [`utterance`](super::features::utterance) features.
    pub fn forward(
        &self,
        replies: &Tensor,
        strategies: &[Strategy],
        dropout: &Dropout,
    ) -> Result<Tensor> {
        let indices: Vec<u32> = strategies
            .iter()
            .map(|strategy| strategy.index() as u32)
            .collect();
        let texts = self.input.forward(&thinned(replies, dropout)?)?;
        let x = Tensor::cat(&[&select_rows(&self.strategies, &indices)?, &texts], 1)?;
        let lengths = std::iter::repeat_n(2, strategies.len());
        let states = self
            .layers
            .forward(&x.reshape(((), WIDTH))?, lengths, dropout)?;
        let pooled = states.reshape(((), 2, WIDTH))?.mean(1)?;
        unit_rows(&(self.output.forward(&pooled)? + texts)?)
    }
}

/// Tells a reply's strategy from its text.
pub struct Classifier {
    hidden: Linear,
    output: Linear,
}

impl Classifier {
    /// For sentence vectors of `width`.
    pub fn new(params: &Params, width: usize) -> Result<Self> {
        Ok(Self {
            hidden: Linear::new(params, "classifier.hidden", utterance_width(width), WIDTH)?,
            output: Linear::new(params, "classifier.output", WIDTH, Strategy::ALL.len())?,
        })
    }

    /// `[replies, strategies]`, for rows of [`utterance`](super::features::utterance) features.
    pub fn logits(&self, replies: &Tensor, dropout: &Dropout) -> Result<Tensor> {
        let hidden = gelu(&self.hidden.forward(&thinned(replies, dropout)?)?)?;
        self.output.forward(&thinned(&hidden, dropout)?)
    }
}
