//! Decodes the baseline's replies.

use hearken_dialogue::{Conversation, Strategy};
use hearken_nn::generate::{
    Ban, BeamSearch, Filter, Generator, MinTokens, NoRepeatNgram, Prompt, RepetitionPenalty,
    Sampler, Stop, Temperature, TopK, TopP,
};
use hearken_nn::{Cache, Result, on_pool};

use super::Network;
use crate::choice::{Setting, allowed};
use crate::{Alternative, Model, Reply, ReplyOptions};

// The decoding of the published figures.
const TEMPERATURE: f32 = 0.6;
const TOP_K: usize = 30;
const TOP_P: f32 = 0.9;
const REPETITION_PENALTY: f32 = 1.03;
const NO_REPEAT: usize = 3;
const MAX_TOKENS: usize = 96;

/// A reply to each conversation. Further candidates take the next likeliest strategies.
pub(crate) fn speak(
    network: &Network,
    conversations: &[Conversation],
    options: &ReplyOptions,
    setting: Setting,
) -> Result<Vec<Reply>> {
    let layout = &network.layout;
    let contexts = conversations
        .iter()
        .map(|conversation| layout.context(&conversation.turns))
        .collect::<Result<Vec<_>>>()?;
    let readings = on_pool(|| network.read(&contexts))?;
    let candidates = options.candidates.unwrap_or(1);
    let seed = options.seed.unwrap_or_else(rand::random);

    let (mut strategies, mut prompts) = (Vec::new(), Vec::new());
    for ((conversation, context), reading) in conversations.iter().zip(&contexts).zip(&readings) {
        let choices = match options.strategy {
            Some(strategy) => vec![strategy],
            None => allowed(&reading.strategies, &conversation.turns, setting),
        };
        // Draws depend on the context, so one seed does not make every turn draw alike.
        let seed = context.tokens.iter().fold(seed, |seed, &token| {
            seed.wrapping_mul(0x0100_0000_01b3)
                .wrapping_add(token.into())
        });
        for (strategy, index) in choices.into_iter().cycle().take(candidates).zip(0..) {
            let prompt = Prompt {
                state: reading.cache.clone(),
                tokens: vec![layout.strategy(strategy)],
            };
            prompts.push((prompt, seed.wrapping_add(index)));
            strategies.push(strategy);
        }
    }

    let candidate = |(tokens, strategy): (Vec<u32>, Strategy)| {
        Ok(Alternative {
            text: layout.tokenizer.decode(&tokens)?.trim().to_owned(),
            strategy: Some(strategy),
            cut_off: tokens.last() != Some(&layout.frame.end),
        })
    };
    let written = write(network, prompts, options)?
        .into_iter()
        .zip(strategies);
    let written = written.map(candidate).collect::<Result<Vec<_>>>()?;
    let reply = |(index, written): (usize, &[Alternative])| Reply {
        id: conversations[index].id.clone(),
        model: Model::Baseline,
        text: written[0].text.clone(),
        strategy: written[0].strategy,
        strategies: readings[index].strategies.clone(),
        alternatives: (1..written.len())
            .filter(|&at| !written[..at].contains(&written[at]))
            .map(|at| written[at].clone())
            .collect(),
        turns_left_out: contexts[index].turns_left_out,
        cut_off: written[0].cut_off,
        refers: false,
    };
    Ok(written.chunks(candidates).enumerate().map(reply).collect())
}

/// The tokens that follow each prompt, drawn with its seed.
fn write(
    network: &Network,
    prompts: Vec<(Prompt<Cache>, u64)>,
    options: &ReplyOptions,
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
                options.repetition_penalty.unwrap_or(REPETITION_PENALTY),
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
    let temperature = options.temperature.unwrap_or(TEMPERATURE);
    let samples = temperature > 0.0;
    let narrowing = TopK(options.top_k.unwrap_or(TOP_K))
        .then(Temperature(temperature))
        .then(TopP(options.top_p.unwrap_or(TOP_P)));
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
