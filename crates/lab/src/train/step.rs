//! One optimiser step.

use anyhow::{Context, Result};
use hearken_nn::Tensor;
use rayon::prelude::*;

use super::{AdamW, Task};

/// About how many tokens go through one graph. candle runs a graph's bookkeeping on one thread, so
/// several small graphs side by side keep the cores busier than one large one, in less memory.
const SHARD_TOKENS: usize = 700;

/// Trains on the examples of `batch`, after `steps` earlier steps, and returns their mean loss.
/// The result does not depend on the number of threads.
pub(crate) fn step(
    task: &impl Task,
    optimiser: &mut AdamW,
    batch: &[usize],
    learning_rate: f64,
    steps: usize,
    seed: u64,
) -> Result<f64> {
    let weight: f64 = batch.iter().map(|&example| task.weight(example)).sum();
    let differentiate = |(index, shard): (usize, &Vec<usize>)| -> Result<(f64, Vec<Tensor>)> {
        let loss = (task.loss(shard, seed.wrapping_add(index as u64))? / weight)?;
        let mut grads = loss.backward()?;
        let grads = optimiser.parameters().map(|(name, parameter)| {
            Ok(grads
                .remove(parameter)
                .with_context(|| format!("{name} got no gradient"))?
                .detach())
        });
        Ok((
            loss.to_scalar::<f32>()?.into(),
            grads.collect::<Result<_>>()?,
        ))
    };
    let shards = shards(task, batch);
    let results = shards
        .par_iter()
        .enumerate()
        .map(differentiate)
        .collect::<Result<Vec<_>>>()?;
    let sum = |index: usize| {
        (results[1..].iter()).try_fold(results[0].1[index].clone(), |sum, (_, grads)| {
            sum + &grads[index]
        })
    };
    let grads = (0..results[0].1.len())
        .into_par_iter()
        .map(sum)
        .collect::<Result<_, _>>()?;
    optimiser.update(grads, learning_rate, steps)?;
    Ok(results.iter().map(|(loss, _)| loss).sum())
}

/// Splits `batch` into an even number of shards of near-equal tokens, where it is large enough.
fn shards(task: &impl Task, batch: &[usize]) -> Vec<Vec<usize>> {
    let mut longest_first = batch.to_vec();
    longest_first.sort_by_key(|&example| std::cmp::Reverse(task.tokens(example)));
    let tokens: usize = batch.iter().map(|&example| task.tokens(example)).sum();
    let count = tokens
        .div_ceil(SHARD_TOKENS)
        .next_multiple_of(2)
        .clamp(1, batch.len());
    let mut shards = vec![(0, Vec::new()); count];
    for example in longest_first {
        let (tokens, examples) = shards
            .iter_mut()
            .min_by_key(|(tokens, _)| *tokens)
            .expect("there is a shard");
        *tokens += task.tokens(example);
        examples.push(example);
    }
    shards.into_iter().map(|(_, examples)| examples).collect()
}
