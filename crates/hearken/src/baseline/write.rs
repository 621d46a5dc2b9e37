//! Decodes tokens.

use hearken_nn::generate::{
    Ban, BeamSearch, Filter, Generator, MinTokens, NoRepeatNgram, Prompt, RepetitionPenalty,
    Sampler, Stop, Temperature, TopK, TopP,
};
use hearken_nn::{Cache, Result};

use super::Network;
use crate::ReplyOptions;

const NO_REPEAT: usize = 3;
const MAX_TOKENS: usize = 96;

/// A model's own values for the options that a caller leaves open.
#[derive(Clone, Copy)]
pub(crate) struct Decoding {
    pub temperature: f32,
    pub top_k: usize,
    pub top_p: f32,
    pub repetition_penalty: f32,
    pub samples: usize,
}

/// The tokens that follow each prompt, drawn with its seed.
pub(super) fn write(
    network: &Network,
    prompts: Vec<(Prompt<Cache>, u64)>,
    options: &ReplyOptions,
    usual: Decoding,
) -> Result<Vec<Vec<u32>>> {
    let frame = network.layout.frame;
    let stop = Stop {
        token: frame.end,
        max_tokens: options.max_tokens.unwrap_or(MAX_TOKENS),
    };
    let rules = || {
        Ban(vec![frame.begin])
            .then(MinTokens {
                stop: frame.end,
                count: 1,
            })
            .then(RepetitionPenalty(
                options
                    .repetition_penalty
                    .unwrap_or(usual.repetition_penalty),
            ))
            .then(NoRepeatNgram(NO_REPEAT))
    };
    if let Some(width) = options.beams {
        let search = |(prompt, _)| {
            Ok(BeamSearch::new(&network.bart, prompt, width, rules(), stop)
                .finish()?
                .remove(0)
                .0)
        };
        return prompts.into_iter().map(search).collect();
    }
    let temperature = options.temperature.unwrap_or(usual.temperature);
    let samples = temperature > 0.0;
    let narrowing = TopK(options.top_k.unwrap_or(usual.top_k))
        .then(Temperature(temperature))
        .then(TopP(options.top_p.unwrap_or(usual.top_p)));
    let sampler = |seed| {
        if samples {
            Sampler::random(seed)
        } else {
            Sampler::greedy()
        }
    };
    let prompts = prompts
        .into_iter()
        .map(|(prompt, seed)| (prompt, sampler(seed)));
    Generator::new(
        &network.bart,
        prompts,
        rules().then(samples.then_some(narrowing)),
        stop,
    )
    .finish()
}
