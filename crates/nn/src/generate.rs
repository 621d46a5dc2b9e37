//! Decoding. A [`Generator`] or a [`BeamSearch`] is an iterator that asks a [`Decoder`] for logits
//! and passes them through a chain of [`Filter`]s.

mod beam;
mod filter;
mod generator;
mod sampler;
#[cfg(test)]
mod tests;

pub use beam::{BeamSearch, Continuation};
pub use filter::{
    Ban, Filter, MinTokens, NoRepeatNgram, RepetitionPenalty, Temperature, TopK, TopP,
};
pub use generator::Generator;
pub use sampler::Sampler;

use crate::{Batch, Result};

/// A model that predicts the next token.
pub trait Decoder {
    /// What it remembers of one sequence.
    type State: Clone;

    /// Feeds each sequence of `batch` to its state, and gives the logits of the token after it.
    fn next_logits(&self, batch: &Batch, states: &mut [Self::State]) -> Result<Vec<Vec<f32>>>;
}

/// A sequence to continue.
#[derive(Clone)]
pub struct Prompt<S> {
    /// What the decoder has seen already.
    pub state: S,
    /// What it has yet to read: at least one token.
    pub tokens: Vec<u32>,
}

/// When a sequence ends.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// After this token.
    pub token: u32,
    /// Or after this many new tokens.
    pub max_tokens: usize,
}

/// What a sequence has been so far, as a filter sees it.
#[derive(Clone, Debug)]
pub struct History {
    tokens: Vec<u32>,
    prompt: usize,
}

impl History {
    fn new(prompt: Vec<u32>) -> Self {
        Self {
            prompt: prompt.len(),
            tokens: prompt,
        }
    }

    /// The prompt's tokens and the new ones.
    pub fn all(&self) -> &[u32] {
        &self.tokens
    }

    /// The new tokens, which include the stop token once it is chosen.
    pub fn generated(&self) -> &[u32] {
        &self.tokens[self.prompt..]
    }

    /// The tokens that the decoder has not read.
    fn unread(&self) -> &[u32] {
        let generated = self.generated();
        if generated.is_empty() {
            &self.tokens
        } else {
            &generated[generated.len() - 1..]
        }
    }

    fn is_over(&self, stop: Stop) -> bool {
        let generated = self.generated();
        generated.len() >= stop.max_tokens || generated.last() == Some(&stop.token)
    }
}
