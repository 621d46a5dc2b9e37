//! Greedy decoding and sampling, for a batch of sequences.

use super::sampler::log_probability;
use super::{Continuation, Decoder, Filter, History, Prompt, Sampler, Stop};
use crate::{Batch, Result};

/// Continues several sequences at once. Each item is one step: the index and new token of every
/// sequence that was still running.
pub struct Generator<'a, D: Decoder, F> {
    decoder: &'a D,
    filter: F,
    stop: Stop,
    sequences: Vec<(History, Sampler)>,
    /// The indices of the running sequences, and their states.
    running: Vec<usize>,
    states: Vec<D::State>,
    /// Each sequence's summed log-probability before the filters, if it is wanted.
    scores: Option<Vec<f32>>,
    wanted: &'a dyn Fn(usize) -> bool,
}

impl<'a, D: Decoder, F: Filter> Generator<'a, D, F> {
    /// Starts on `prompts`, each with its sampler.
    pub fn new(
        decoder: &'a D,
        prompts: impl IntoIterator<Item = (Prompt<D::State>, Sampler)>,
        filter: F,
        stop: Stop,
    ) -> Self {
        let (states, sequences): (Vec<_>, Vec<_>) = (prompts.into_iter())
            .map(|(prompt, sampler)| (prompt.state, (History::new(prompt.tokens), sampler)))
            .unzip();
        Self {
            decoder,
            filter,
            stop,
            running: (0..sequences.len()).collect(),
            sequences,
            states,
            scores: None,
            wanted: &|_| true,
        }
    }

    /// Gives up on a sequence as soon as `wanted` is false for its index.
    #[must_use]
    pub fn while_wanted(self, wanted: &'a dyn Fn(usize) -> bool) -> Self {
        Self { wanted, ..self }
    }

    /// Runs to the end, and gives each sequence's new tokens.
    pub fn finish(mut self) -> Result<Vec<Vec<u32>>> {
        self.try_for_each(|step| step.map(drop))?;
        Ok(self
            .sequences
            .iter()
            .map(|(history, _)| history.generated().to_vec())
            .collect())
    }

    /// [`Self::finish`], with each sequence's mean log-probability before the filters.
    pub fn finish_scored(mut self) -> Result<Vec<Continuation>> {
        self.scores = Some(vec![0.0; self.sequences.len()]);
        self.try_for_each(|step| step.map(drop))?;
        let scored = |((history, _), score): (&(History, Sampler), &f32)| {
            let tokens = history.generated();
            (tokens.to_vec(), score / tokens.len().max(1) as f32)
        };
        Ok(self
            .sequences
            .iter()
            .zip(self.scores.iter().flatten())
            .map(scored)
            .collect())
    }

    fn step(&mut self) -> Result<Vec<(usize, u32)>> {
        let batch = Batch::new(
            self.running
                .iter()
                .map(|&index| self.sequences[index].0.unread()),
        );
        let logits = self.decoder.next_logits(&batch, &mut self.states)?;
        let mut chosen = Vec::with_capacity(logits.len());
        for (&index, mut logits) in self.running.iter().zip(logits) {
            let (history, sampler) = &mut self.sequences[index];
            let scored = self
                .scores
                .as_mut()
                .map(|scores| (&mut scores[index], logits.clone()));
            self.filter.apply(history, &mut logits);
            let token = sampler.choose(&logits)?;
            if let Some((score, plain)) = scored {
                *score += log_probability(plain, token);
            }
            history.tokens.push(token);
            chosen.push((index, token));
        }
        Ok(chosen)
    }
}

impl<D: Decoder, F: Filter> Iterator for Generator<'_, D, F> {
    type Item = Result<Vec<(usize, u32)>>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.running, self.states) = (self.running.drain(..).zip(self.states.drain(..)))
            .filter(|&(index, _)| {
                !self.sequences[index].0.is_over(self.stop) && (self.wanted)(index)
            })
            .unzip();
        if self.running.is_empty() {
            return None;
        }
        Some(self.step().inspect_err(|_| self.running.clear()))
    }
}
