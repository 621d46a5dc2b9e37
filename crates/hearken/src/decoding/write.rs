//! Decodes tokens.

use hearken_nn::Result;
use hearken_nn::generate::{
    Ban, BeamSearch, Continuation, Decoder, Filter, Generator, MinTokens, NoRepeatNgram, Prompt,
    RepetitionPenalty, Sampler, Stop, Temperature, TopK, TopP,
};

use super::Decoding;
use crate::ReplyOptions;

const NO_REPEAT: usize = 3;
const MAX_TOKENS: usize = 96;

/// The tokens that follow each prompt, drawn with its seed. A reply lies between the tokens `begin` and `end`.
pub(crate) fn write<D: Decoder>(
    decoder: &D,
    frame: [u32; 2],
    prompts: Vec<(Prompt<D::State>, u64)>,
    options: &ReplyOptions,
    usual: Decoding,
) -> Result<Vec<Continuation>> {
    write_while(decoder, frame, prompts, options, usual, &|_| true)
}

/// The same, but a sample ends early once its index is not `wanted`.
pub(crate) fn write_while<D: Decoder>(
    decoder: &D,
    [begin, end]: [u32; 2],
    prompts: Vec<(Prompt<D::State>, u64)>,
    options: &ReplyOptions,
    usual: Decoding,
    wanted: &dyn Fn(usize) -> bool,
) -> Result<Vec<Continuation>> {
    let stop = Stop {
        token: end,
        max_tokens: options.max_tokens.unwrap_or(MAX_TOKENS),
    };
    let rules = || {
        Ban(vec![begin])
            .then(MinTokens {
                stop: end,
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
            Ok(BeamSearch::new(decoder, prompt, width, rules(), stop)
                .finish()?
                .remove(0))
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
    let generator = Generator::new(
        decoder,
        prompts,
        rules().then(samples.then_some(narrowing)),
        stop,
    )
    .while_wanted(wanted);
    if usual.scored {
        return generator.finish_scored();
    }
    Ok(generator
        .finish()?
        .into_iter()
        .map(|tokens| (tokens, 0.0))
        .collect())
}
