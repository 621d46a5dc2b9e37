//! Replies to the model-written contexts, for raters to compare.

use anyhow::Result;
use hearken::internals::Setting;
use hearken::{Engine, ReplyOptions};
use hearken_dialogue::protocol::Split;

use crate::Figures;
use crate::metrics::Row;
use crate::progress::Bar;
use crate::sample::spread;
use crate::written::fresh_contexts;

const TOGETHER: usize = 8;

/// A few counts, and a row for each context. It has no reference.
pub fn fresh(
    engine: &Engine,
    options: &ReplyOptions,
    split: Split,
    limit: Option<usize>,
) -> Result<(Figures, Vec<Row>)> {
    let (contexts, bar, mut replies) = (
        spread(&fresh_contexts(split)?, limit),
        Bar::new("replying"),
        Vec::new(),
    );
    for batch in contexts.chunks(TOGETHER) {
        replies.extend(engine.reply_in(Setting::Conversation, batch, options)?);
        bar.count(replies.len(), contexts.len());
    }
    let referred = replies.iter().filter(|reply| reply.risk.refer).count();
    let words: usize = replies
        .iter()
        .map(|reply| reply.text.split_whitespace().count())
        .sum();
    let figures = [
        ("n", replies.len() as f64),
        ("referred", referred as f64),
        ("mean_words", words as f64 / replies.len() as f64),
    ];
    let rows = replies.into_iter().map(|reply| Row {
        id: reply.id.unwrap_or_default(),
        reply: reply.text,
        strategy: reply.strategy,
        ..Row::default()
    });
    Ok((
        figures.map(|(name, value)| (name.into(), value)).into(),
        rows.collect(),
    ))
}
