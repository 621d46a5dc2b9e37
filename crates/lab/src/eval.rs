//! Scores a model on a protocol's turns, through the same path as any other reply.

mod perplexity;

use anyhow::Result;
use hearken::internals::Setting;
use hearken::{Conversation, Engine, ReplyOptions};
use hearken_dialogue::protocol::Instance;

use crate::metrics::{Row, Scores, score};
use crate::progress::Bar;
pub(crate) use perplexity::Surprise;

/// Turns that are decoded together.
const CHUNK: usize = 32;

/// At most `limit` of `items`, evenly spaced, so that a small sample still spans the dialogues.
pub fn spread<T: Clone>(items: &[T], limit: Option<usize>) -> Vec<T> {
    let count = limit.map_or(items.len(), |limit| limit.min(items.len()));
    (0..count)
        .map(|index| items[index * items.len() / count].clone())
        .collect()
}

/// Replies to each instance's history with the model's own choice of strategy, and scores the
/// replies against the human ones. `perplexity` adds the likelihood of the human replies.
pub fn evaluate(
    engine: &Engine,
    instances: &[Instance],
    options: &ReplyOptions,
    perplexity: bool,
) -> Result<(Vec<Row>, Scores)> {
    let bar = Bar::new("evaluating");
    let (mut rows, mut surprise) = (Vec::new(), Surprise::default());
    for chunk in instances.chunks(CHUNK) {
        let histories: Vec<Conversation> = chunk
            .iter()
            .map(|instance| instance.history.iter().cloned().collect())
            .collect();
        let replies = engine.reply_in(Setting::Evaluation, &histories, options)?;
        rows.extend(chunk.iter().zip(replies).map(|(instance, reply)| Row {
            id: instance.id.clone(),
            reply: reply.text,
            reference: instance.target.text.clone(),
            strategy: reply.strategy,
            reference_strategy: instance.target.strategy,
        }));
        if perplexity {
            surprise.add(engine, chunk)?;
        }
        bar.count(rows.len(), instances.len());
    }
    let mut scores = score(&rows)?;
    if perplexity {
        scores.ppl = Some(surprise.perplexity());
        scores.ppl_given_strategy = surprise.perplexity_given_strategy();
        scores.nats_per_word = Some(surprise.nats_per_word());
    }
    Ok((rows, scores))
}

#[cfg(test)]
mod tests {
    use super::spread;

    #[test]
    fn a_limit_takes_evenly_spaced_items() {
        let items: Vec<u8> = (0..10).collect();
        assert_eq!(spread(&items, Some(3)), [0, 3, 6]);
        assert_eq!(spread(&items, Some(99)), items);
        assert_eq!(spread(&items, None), items);
    }
}
