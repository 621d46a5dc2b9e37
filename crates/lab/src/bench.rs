//! `hearken bench`. The jobs `reply`, `voice` and `train` have twins in `bench/peers.py`, which have to do the same work.

mod memory;
mod precision;
mod turn;

use std::time::Instant;

use anyhow::Result;
use hearken::internals::baseline::{Context, Network};
use hearken::{Engine, Model, Strategy};
use hearken_nn::generate::{Decoder, Generator, MinTokens, Prompt, Sampler, Stop};
use hearken_nn::{
    Backbone, Batch, Cache, Dropout, Llama, Params, Precision, Scope, Tensors, Tuning,
};

use crate::Figures;
use crate::train::baseline::{BACKBONE, BATCH_SIZE, Replies, TUNING};
use crate::train::replies::Example;
use crate::train::voice::BACKBONE as VOICE;
use crate::train::{AdamW, step};
pub use precision::{perplexities, perplexities_of};
pub use turn::{start, turn};

const TOKENS_IN: usize = 128;
const TOKENS_OUT: usize = 32;
/// Timed runs of a job, after one that warms up.
const RUNS: usize = 7;

fn figures<const N: usize>(figures: [(&str, f64); N]) -> Figures {
    figures
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn median_seconds(mut work: impl FnMut(usize) -> Result<()> + Send) -> Result<f64> {
    let mut times = Vec::new();
    for run in 0..=RUNS {
        let started = Instant::now();
        hearken_nn::on_pool(|| work(run))?;
        times.push(started.elapsed().as_secs_f64());
    }
    Ok(median(times.split_off(1)))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Ordinary tokens. Which ones makes no difference to the time.
fn tokens(count: usize) -> Vec<u32> {
    (0..count as u32).map(|index| 100 + 37 * index).collect()
}

/// Writes exactly [`TOKENS_OUT`] tokens greedily.
fn write(decoder: &impl Decoder<State = Cache>, state: Cache, first: u32) -> Result<()> {
    let stop = Stop {
        token: 2,
        max_tokens: TOKENS_OUT,
    };
    let prompts = [(
        Prompt {
            state,
            tokens: vec![first],
        },
        Sampler::greedy(),
    )];
    Generator::new(
        decoder,
        prompts,
        MinTokens {
            stop: stop.token,
            count: TOKENS_OUT,
        },
        stop,
    )
    .finish()?;
    Ok(())
}

/// Times BART's reply with the baseline's adapter.
pub fn reply() -> Result<Figures> {
    let engine = Engine::builder()
        .model(Model::Baseline)
        .guarded(false)
        .load()?;
    let hearken::internals::Speaker::Baseline(network) = engine.speaker() else {
        anyhow::bail!("BART is timed in the model baseline");
    };
    let bart = &network.bart;
    let batch = Batch::new([tokens(TOKENS_IN)]);
    let reply = median_seconds(|_| {
        let mut caches = bart.start(&bart.encode(&batch, &Dropout::off())?, batch.rows())?;
        write(bart, caches.remove(0), bart.tokens().decoder_start)
    })?;
    Ok(figures([("bart_reply_ms", 1e3 * reply)]))
}

fn load_voice(precision: Precision) -> Result<(Backbone, Llama)> {
    let backbone = Backbone::fetch(VOICE, precision, &hearken_nn::default_device()?)?;
    let llama = Llama::load(&Scope::new(&backbone, &Params::none(), Tuning::Frozen))?;
    Ok((backbone, llama))
}

/// Times SmolLM2-360M's reading and writing.
pub fn voice() -> Result<Figures> {
    let (backbone, llama) = load_voice(Precision::Int8)?;
    let batch = Batch::new([tokens(TOKENS_IN)]);
    let mut caches = [llama.start()];
    let read = median_seconds(|_| {
        caches = [llama.start()];
        Ok(llama.next_logits(&batch, &mut caches).map(drop)?)
    })?;
    let written = median_seconds(|_| write(&llama, caches[0].clone(), 100))?;
    Ok(figures([
        ("voice_read_tps", TOKENS_IN as f64 / read),
        ("voice_write_tps", TOKENS_OUT as f64 / written),
        // Each token reads every weight once, and a weight is a byte.
        (
            "voice_write_gb_per_s",
            (TOKENS_OUT * backbone.frozen_weights()) as f64 / written / 1e9,
        ),
        ("memory_gb_per_s", memory::bandwidth()?),
    ]))
}

/// Times the baseline's training, with the backbone in 8 bits and in f32.
pub fn train() -> Result<Figures> {
    Ok(figures([
        ("train_tokens_per_s", training_speed(Precision::Int8)?),
        ("train_f32_tokens_per_s", training_speed(Precision::F32)?),
    ]))
}

/// Tokens a second through whole optimiser steps. Every example has the same length, so that a
/// peer that pads loses nothing by it.
fn training_speed(precision: Precision) -> Result<f64> {
    let backbone = Backbone::fetch(BACKBONE, precision, &hearken_nn::default_device()?)?;
    let params = Params::trainable(Tensors::new(), 0, backbone.device())?;
    let example = |instance| Example {
        instance,
        context: Context {
            tokens: tokens(TOKENS_IN),
            turns_left_out: 0,
        },
        strategy: Strategy::Question,
        reply: tokens(TOKENS_OUT - 1),
    };
    let network = Network::load(&backbone, &params, TUNING)?;
    let train = (0..BATCH_SIZE).map(example).collect();
    let task = Replies {
        backbone: &backbone,
        tuning: TUNING,
        network,
        train,
        valid: Vec::new(),
    };
    let mut optimiser = AdamW::new(params.tensors())?;
    let batch: Vec<usize> = (0..BATCH_SIZE).collect();
    let seconds =
        median_seconds(|run| step(&task, &mut optimiser, &batch, 1e-4, run, 0).map(drop))?;
    Ok((BATCH_SIZE * (TOKENS_IN + TOKENS_OUT)) as f64 / seconds)
}
