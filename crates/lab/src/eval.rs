//! Scores a model on a protocol's turns, through the same path as any other reply.

pub(crate) mod annotator;
mod apologies;
mod commonsense;
mod emp_rft;
mod floor;
mod fresh;
pub mod green;
mod judge;
mod perplexity;
mod plan;
mod retrieval;
pub(crate) mod risk;
mod voice;

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use hearken::internals::{Setting, Speaker};
use hearken::{Conversation, Engine, Model, Reply, ReplyOptions, Strategy};
use hearken_dialogue::protocol::Instance;
use rayon::prelude::*;

use crate::metrics::{Row, Scores, score};
use crate::progress::Bar;
pub use annotator::annotator;
pub use apologies::apologies;
pub use commonsense::commonsense;
pub use floor::floor;
pub use fresh::fresh;
pub(crate) use perplexity::Surprise;
pub use plan::plan;
pub use retrieval::retrieval;
pub use risk::risk;
pub use voice::voice;

/// Turns that are decoded together.
const CHUNK: usize = 16;

/// Replies to each instance's history with the model's own choice of strategy, and scores the
/// replies against the human ones. `perplexity` adds the likelihood of the human replies.
pub fn evaluate(
    engine: &Engine,
    instances: &[Instance],
    options: &ReplyOptions,
    perplexity: bool,
) -> Result<(Vec<Row>, Scores)> {
    let (bar, done) = (Bar::new("evaluating"), AtomicUsize::new(0));
    let answer = |chunk: &[Instance]| {
        let history = |instance: &Instance| instance.history.iter().cloned().collect();
        let histories: Vec<Conversation> = chunk.iter().map(history).collect();
        let replies = engine.reply_in(Setting::Evaluation, &histories, options)?;
        bar.count(
            chunk.len() + done.fetch_add(chunk.len(), Ordering::Relaxed),
            instances.len(),
        );
        Ok(replies)
    };
    let replies = instances
        .par_chunks(CHUNK)
        .map(answer)
        .collect::<Result<Vec<_>>>()?
        .concat();
    drop(bar);
    let row = |(instance, reply): (&Instance, &Reply)| Row {
        id: instance.id.clone(),
        reply: reply.text.clone(),
        reference: instance.target.text.clone(),
        // One of the guard's fixed replies has no strategy of its own.
        strategy: reply
            .strategy
            .or((engine.model() != Model::EmpRft).then_some(Strategy::Other)),
        reference_strategy: instance.target.strategy,
        ..Row::default()
    };
    let mut rows: Vec<_> = instances.iter().zip(&replies).map(row).collect();
    let mut scores = score(&rows)?;
    let within = |count: usize| {
        let hit = |(row, reply): &(&Row, &Reply)| {
            reply
                .strategies
                .iter()
                .take(count)
                .any(|&(strategy, _)| Some(strategy) == row.reference_strategy)
        };
        let hits = rows.iter().zip(&replies).filter(hit).count();
        scores
            .accuracy
            .map(|_| 100.0 * hits as f64 / rows.len() as f64)
    };
    (scores.accuracy_top2, scores.accuracy_top3) = (within(2), within(3));
    if let Speaker::EmpRft(model) = engine.speaker() {
        scores.more = emp_rft::detection(model, instances, &replies)?;
    }
    if perplexity {
        let (bar, mut surprise, mut done) =
            (Bar::new("measuring perplexity"), Surprise::default(), 0);
        for chunk in instances.chunks(4 * CHUNK) {
            surprise.add(engine, chunk)?;
            done += chunk.len();
            bar.count(done, instances.len());
        }
        (rows.iter_mut().zip(surprise.losses()))
            .for_each(|(row, loss)| row.measures.loss = Some(loss));
        scores.ppl = Some(surprise.perplexity());
        scores.ppl_given_strategy = surprise.perplexity_given_strategy();
        scores.nats_per_word = Some(surprise.nats_per_word());
    }
    Ok((rows, scores))
}
