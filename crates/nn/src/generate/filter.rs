//! Filters change logits before a token is chosen. A token at minus infinity is never chosen.

use super::History;
use super::sampler::{best, top, weights};

/// One change to the next token's logits.
pub trait Filter {
    /// Changes `logits` in place.
    fn apply(&self, history: &History, logits: &mut [f32]);

    /// This filter, followed by `next`.
    fn then<F: Filter>(self, next: F) -> (Self, F)
    where
        Self: Sized,
    {
        (self, next)
    }
}

/// The empty chain.
impl Filter for () {
    fn apply(&self, _: &History, _: &mut [f32]) {}
}

impl<A: Filter, B: Filter> Filter for (A, B) {
    fn apply(&self, history: &History, logits: &mut [f32]) {
        self.0.apply(history, logits);
        self.1.apply(history, logits);
    }
}

impl<F: Filter> Filter for Option<F> {
    fn apply(&self, history: &History, logits: &mut [f32]) {
        if let Some(filter) = self {
            filter.apply(history, logits);
        }
    }
}

fn ban(logits: &mut [f32], token: u32) {
    // Tokens that a model can read but not write have no logit.
    if let Some(logit) = logits.get_mut(token as usize) {
        *logit = f32::NEG_INFINITY;
    }
}

fn ban_below(logits: &mut [f32], floor: f32) {
    for logit in logits {
        *logit = if *logit < floor {
            f32::NEG_INFINITY
        } else {
            *logit
        };
    }
}

/// Rules these tokens out.
pub struct Ban(pub Vec<u32>);

impl Filter for Ban {
    fn apply(&self, _: &History, logits: &mut [f32]) {
        self.0.iter().for_each(|&token| ban(logits, token));
    }
}

/// Rules out the stop token until there are enough new tokens.
pub struct MinTokens {
    /// The stop token.
    pub stop: u32,
    /// How many tokens come before it, at least.
    pub count: usize,
}

impl Filter for MinTokens {
    fn apply(&self, history: &History, logits: &mut [f32]) {
        if history.generated().len() < self.count {
            ban(logits, self.stop);
        }
    }
}

/// Divides logits by a positive number: below 1 sharpens, above 1 flattens.
pub struct Temperature(pub f32);

impl Filter for Temperature {
    fn apply(&self, _: &History, logits: &mut [f32]) {
        // Measured from the top, so that a tiny temperature cannot overflow.
        let top = top(logits);
        logits
            .iter_mut()
            .for_each(|logit| *logit = (*logit - top) / self.0);
    }
}

/// Keeps this many of the likeliest tokens.
pub struct TopK(pub usize);

impl Filter for TopK {
    fn apply(&self, _: &History, logits: &mut [f32]) {
        if let Some(&(_, floor)) = best(logits, self.0).last() {
            ban_below(logits, floor);
        }
    }
}

/// Keeps the fewest likeliest tokens whose probabilities add up to this (Holtzman et al. 2020).
pub struct TopP(pub f32);

impl Filter for TopP {
    fn apply(&self, _: &History, logits: &mut [f32]) {
        let mut weights = weights(logits);
        weights.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        let mut missing = self.0 * weights.iter().map(|(_, weight)| weight).sum::<f32>();
        for (token, weight) in weights {
            missing -= weight;
            if missing <= 0.0 {
                return ban_below(logits, logits[token as usize]);
            }
        }
    }
}

/// Makes tokens that occur in the history less likely, by a factor above 1 (Keskar et al. 2019).
pub struct RepetitionPenalty(pub f32);

impl Filter for RepetitionPenalty {
    fn apply(&self, history: &History, logits: &mut [f32]) {
        let mut seen = history.all().to_vec();
        seen.sort_unstable();
        seen.dedup();
        for token in seen {
            if let Some(logit) = logits.get_mut(token as usize) {
                *logit = if *logit > 0.0 {
                    *logit / self.0
                } else {
                    *logit * self.0
                };
            }
        }
    }
}

/// Rules out any token that would repeat a run of this many tokens. Zero rules out nothing.
pub struct NoRepeatNgram(pub usize);

impl Filter for NoRepeatNgram {
    fn apply(&self, history: &History, logits: &mut [f32]) {
        let Some(stem) = self.0.checked_sub(1) else {
            return;
        };
        for ngram in history.all().windows(self.0) {
            if history.all().ends_with(&ngram[..stem]) {
                ban(logits, ngram[stem]);
            }
        }
    }
}
