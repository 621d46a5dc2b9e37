//! Beam search, as in transformers with early stopping and a length penalty of 1.

use rten_simd::SimdOp;
use rten_vecmath::LogSoftmax;

use super::sampler::{best, no_token};
use super::{Decoder, Filter, History, Prompt, Stop};
use crate::{Batch, Result};

/// Some tokens, and their mean log-probability.
pub type Continuation = (Vec<u32>, f32);

/// Searches for the likeliest continuations of one prompt. Each item is one step. Filters see
/// log-probabilities.
pub struct BeamSearch<'a, D: Decoder, F> {
    decoder: &'a D,
    filter: F,
    stop: Stop,
    width: usize,
    /// The running beams with their summed log-probabilities, and their states.
    beams: Vec<(History, f32)>,
    states: Vec<D::State>,
    finished: Vec<Continuation>,
}

impl<'a, D: Decoder, F: Filter> BeamSearch<'a, D, F> {
    /// Starts a search that keeps `width` beams.
    pub fn new(
        decoder: &'a D,
        prompt: Prompt<D::State>,
        width: usize,
        filter: F,
        stop: Stop,
    ) -> Self {
        let beams = vec![(History::new(prompt.tokens), 0.0)];
        Self {
            decoder,
            filter,
            stop,
            width,
            beams,
            states: vec![prompt.state],
            finished: Vec::new(),
        }
    }

    /// Runs to the end, and gives from one to `width` continuations with their mean
    /// log-probability a token, the best first.
    pub fn finish(mut self) -> Result<Vec<Continuation>> {
        self.try_for_each(|step| step)?;
        self.results()
    }

    /// [`Self::finish`] for several searches on one decoder, whose steps share a batch.
    pub fn finish_together(mut searches: Vec<Self>) -> Result<Vec<Vec<Continuation>>> {
        loop {
            let mut running: Vec<_> = searches.iter_mut().filter(|search| search.runs()).collect();
            if running.is_empty() {
                return searches.into_iter().map(Self::results).collect();
            }
            Self::step(&mut running)?;
        }
    }

    fn runs(&self) -> bool {
        !self.beams.is_empty() && self.finished.len() < self.width
    }

    fn results(mut self) -> Result<Vec<Continuation>> {
        self.finished.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.finished.truncate(self.width);
        if self.finished.is_empty() {
            Err(no_token())
        } else {
            Ok(self.finished)
        }
    }

    fn step(searches: &mut [&mut Self]) -> Result<()> {
        let beams = searches.iter().flat_map(|search| &search.beams);
        let batch = Batch::new(beams.map(|(history, _)| history.unread()));
        let mut states: Vec<_> = searches
            .iter_mut()
            .flat_map(|search| search.states.drain(..))
            .collect();
        let logits = searches[0].decoder.next_logits(&batch, &mut states)?;
        let (mut logits, mut states) = (logits.into_iter(), states.into_iter());
        for search in searches {
            let count = search.beams.len();
            search.states.extend(states.by_ref().take(count));
            search.advance(logits.by_ref().take(count));
        }
        Ok(())
    }

    fn advance(&mut self, logits: impl Iterator<Item = Vec<f32>>) {
        // Twice the width, so that enough go on even if every beam could end here.
        let mut candidates = Vec::new();
        for (beam, ((history, score), mut logits)) in self.beams.iter().zip(logits).enumerate() {
            self.filter
                .apply(history, LogSoftmax::new_mut(&mut logits).dispatch());
            let tokens = best(&logits, 2 * self.width).into_iter();
            candidates.extend(tokens.map(|(token, gain)| (score + gain, beam, token)));
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

        let (mut beams, mut states) = (Vec::new(), Vec::new());
        for (rank, (score, beam, token)) in candidates.into_iter().enumerate() {
            let mut history = self.beams[beam].0.clone();
            history.tokens.push(token);
            if !history.is_over(self.stop) {
                beams.push((history, score));
                states.push(self.states[beam].clone());
            } else if rank < self.width {
                let tokens = history.generated();
                self.finished
                    .push((tokens.to_vec(), score / tokens.len() as f32));
            }
            if beams.len() == self.width {
                break;
            }
        }
        (self.beams, self.states) = (beams, states);
    }
}

impl<D: Decoder, F: Filter> Iterator for BeamSearch<'_, D, F> {
    type Item = Result<()>;

    fn next(&mut self) -> Option<Self::Item> {
        if !self.runs() {
            return None;
        }
        Some(Self::step(&mut [self]).inspect_err(|_| self.beams.clear()))
    }
}
