//! `hearken eval retrieval`: ResID's codes, and its retrieval beside exhaustive search.

mod codes;

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use hearken::internals::green::Retriever;
use hearken::internals::green::index::{Entry, Index, Passage};
use hearken::internals::green::res_id::ResId;
use hearken::internals::green::res_id::encoders::Queries;
use hearken::internals::vectors::{blend, normalised};

use hearken_dialogue::protocol::Split;
use hearken_nn::{Dropout, on_pool};

use super::green::training_index;
use crate::Figures;
use crate::sample::spread;
use crate::train::conversations::Conversations;
use crate::train::res_id::examples::{Item, Items, examples, queries};

const GROWTH: usize = 10;
/// Queries that are timed on the larger index.
const TIMED: usize = 200;

fn share(outcomes: impl Iterator<Item = bool>) -> f64 {
    let (hits, count) = outcomes.fold((0.0, 0.0), |(hits, count), hit| {
        (hits + f64::from(hit), count + 1.0)
    });
    100.0 * hits / count
}

/// The figures for the turns of `liu`'s `split`, of which at most `limit` are searched for.
pub fn retrieval(
    retriever: &Retriever,
    data: &Path,
    split: Split,
    limit: Option<usize>,
) -> Result<Figures> {
    let res_id = &retriever.res_id;
    let read = Conversations::esconv(data, split)?.encode(&retriever.sentences)?;
    let (indexed, held_out) = (examples(&read.train), examples(&read.valid));
    let items = Items::of(&held_out);
    let mut figures = codes::use_and_purity(res_id, &Items::of(&indexed), &items)?;
    figures.extend(codes::stability(retriever)?);

    let (truth, queries) = (
        items.strategies(),
        queries(
            &res_id.query,
            &held_out.iter().collect::<Vec<_>>(),
            &Dropout::off(),
        )?,
    );
    let generated = res_id
        .strategies(&queries, &Dropout::off())?
        .argmax(1)?
        .to_vec1::<u32>()?;
    figures.insert(
        "predicted_strategy_accuracy".into(),
        share(
            generated
                .iter()
                .zip(&truth)
                .map(|(&index, truth)| index as usize == truth.index()),
        ),
    );

    figures.insert(
        "inferred_strategy_accuracy".into(),
        share(
            res_id
                .classify(&items.replies())?
                .iter()
                .zip(&truth)
                .map(|(a, b)| a == b),
        ),
    );

    let cases = spread(&(0..truth.len()).collect::<Vec<_>>(), limit)
        .into_iter()
        .map(|row| Ok((queries.row(row)?, items.0[row])));
    let cases = cases.collect::<Result<Vec<_>>>()?;
    let index = training_index(retriever, data)?;
    figures.extend([
        ("n".into(), cases.len() as f64),
        ("indexed".into(), index.entries().len() as f64),
    ]);
    let problems: HashMap<_, _> = read
        .train
        .iter()
        .map(|read| (&read.conversation.id, read.labels[0]))
        .collect();
    for (name, found, milliseconds) in searches(&index, res_id, &cases)? {
        let pairs = || {
            found
                .iter()
                .zip(&cases)
                .map(|(entry, (_, item))| (entry, item))
        };
        let strategy = share(pairs().map(|(entry, item)| entry.strategy == item.strategy));
        let problem = share(
            pairs().map(|(entry, item)| problems[&entry.record.conversation] == item.labels[0]),
        );
        let measures = [
            ("strategy_match", strategy),
            ("problem_match", problem),
            ("ms", milliseconds),
        ];
        figures.extend(measures.map(|(measure, value)| (format!("{name}_{measure}"), value)));
    }
    for (name, _, milliseconds) in searches(
        &grown(&index, res_id)?,
        res_id,
        &cases[..TIMED.min(cases.len())],
    )? {
        figures.insert(format!("{name}_ms_{GROWTH}x"), milliseconds);
    }
    Ok(figures)
}

/// A way to search, the first reply that it finds for each case, and its mean time in milliseconds.
type Outcome<'a> = (&'static str, Vec<&'a Entry>, f64);

fn searches<'a>(
    index: &'a Index,
    res_id: &ResId,
    cases: &[(Queries, &Item)],
) -> Result<[Outcome<'a>; 3]> {
    let measure =
        |name, search: &(dyn Fn(&Queries) -> hearken_nn::Result<&'a Entry> + Sync)| -> Result<_> {
            let started = Instant::now();
            let found = on_pool(|| {
                cases
                    .iter()
                    .map(|(query, _)| search(query))
                    .collect::<Result<_, _>>()
            })?;
            Ok((
                name,
                found,
                1e3 * started.elapsed().as_secs_f64() / cases.len() as f64,
            ))
        };
    Ok([
        measure("res_id", &|query| {
            Ok(index.retrieve(res_id, query, 1, |_| false)?[0])
        })?,
        measure("nearest_by_matcher", &|query| index.best_match(query))?,
        measure("nearest_by_topic", &|query| {
            Ok(index.nearest_topics(query, 1)?[0])
        })?,
    ])
}

/// An index of [`GROWTH`] times the size, for timing: each copy's topic leans toward another reply's.
fn grown(index: &Index, res_id: &ResId) -> Result<Index> {
    let passages = index.passages()?;
    let copy = |number: usize| {
        let (own, round) = (&passages[number % passages.len()], number / passages.len());
        let other = &passages[(number + round * 997) % passages.len()];
        Passage {
            topic: normalised(blend(&own.topic, 0.7, &other.topic)),
            ..own.clone()
        }
    };
    Ok(Index::new(
        (0..GROWTH * passages.len()).map(copy).collect(),
        res_id,
    )?)
}
