//! Chooses one token from filtered logits.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::{Error, Result};

const RUN: usize = 64;

/// How one sequence's tokens are chosen. Each sequence has its own, so what it draws does not
/// depend on the rest of its batch.
#[derive(Clone)]
pub struct Sampler(Option<ChaCha8Rng>);

impl Sampler {
    /// Always takes the likeliest token.
    pub fn greedy() -> Self {
        Self(None)
    }

    /// Draws tokens by their probability.
    pub fn random(seed: u64) -> Self {
        Self(Some(ChaCha8Rng::seed_from_u64(seed)))
    }

    /// The index of the chosen logit.
    pub fn choose(&mut self, logits: &[f32]) -> Result<u32> {
        let chosen = match &mut self.0 {
            None => best(logits, 1).pop(),
            Some(rng) => {
                let weights = weights(logits);
                let mut left =
                    rng.random::<f32>() * weights.iter().map(|(_, weight)| weight).sum::<f32>();
                let drawn = weights.iter().find(|(_, weight)| {
                    left -= weight;
                    left < 0.0
                });
                drawn.or(weights.last()).copied()
            }
        };
        chosen.map(|(token, _)| token).ok_or_else(no_token)
    }
}

pub(super) fn no_token() -> Error {
    Error::Invalid(
        "no token can follow: the filters rule all out, or the weights are damaged".into(),
    )
}

pub(super) fn log_probability(mut logits: Vec<f32>, token: u32) -> f32 {
    Softmax::new_mut(&mut logits).dispatch()[token as usize]
        .max(f32::MIN_POSITIVE)
        .ln()
}

/// Runs of logits, each with the token of its first. Most runs can be passed over as a whole.
fn runs(logits: &[f32]) -> impl Iterator<Item = (u32, &[f32])> {
    (0..).step_by(RUN).zip(logits.chunks(RUN))
}

/// It does not stop early, so that it is vectorised.
fn any_above(run: &[f32], floor: f32) -> bool {
    run.iter().fold(false, |any, &logit| any | (logit > floor))
}

fn allowed((first, run): (u32, &[f32])) -> impl Iterator<Item = (u32, f32)> {
    (first..)
        .zip(run.iter().copied())
        .filter(|(_, logit)| logit.is_finite())
}

/// Up to `count` allowed tokens with their logits, the likeliest first.
pub(super) fn best(logits: &[f32], count: usize) -> Vec<(u32, f32)> {
    let mut best: Vec<(u32, f32)> = Vec::new();
    let floor = |best: &[(u32, f32)]| {
        best.last()
            .filter(|_| best.len() == count)
            .map_or(f32::NEG_INFINITY, |last| last.1)
    };
    for run in runs(logits) {
        if !any_above(run.1, floor(&best)) {
            continue;
        }
        for (token, logit) in allowed(run) {
            if logit > floor(&best) {
                best.insert(
                    best.partition_point(|&(_, other)| other >= logit),
                    (token, logit),
                );
                best.truncate(count);
            }
        }
    }
    best
}

/// The highest allowed logit.
pub(super) fn top(logits: &[f32]) -> f32 {
    best(logits, 1).pop().map_or(0.0, |(_, logit)| logit)
}

/// The tokens that can be drawn, with weights in proportion to their probabilities.
pub(super) fn weights(logits: &[f32]) -> Vec<(u32, f32)> {
    let (top, open) = (
        top(logits),
        runs(logits).filter(|run| any_above(run.1, f32::NEG_INFINITY)),
    );
    let weights = open
        .flat_map(allowed)
        .map(|(token, logit)| (token, (logit - top).exp()));
    weights.filter(|&(_, weight)| weight > 0.0).collect()
}
