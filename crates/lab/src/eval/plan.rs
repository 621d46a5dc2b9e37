//! The default model's choice of strategy, without the cost of writing replies.

use std::path::Path;

use anyhow::Result;
use hearken::internals::voice::heads::Heads;
use hearken::internals::{Setting, Shelf};
use hearken_dialogue::protocol::{Corpus, Instance, Protocol, Split};
use hearken_nn::Dropout;
use rayon::prelude::*;

use crate::metrics::Row;
use crate::train::conversations::plain;
use crate::train::plan::{Moment, Reader};

const TOGETHER: usize = 32;

/// A row for each turn of `liu`'s `split`, with the predicted strategy and an empty reply.
pub fn plan(shelf: &mut Shelf, data: &Path, split: Split) -> Result<Vec<Row>> {
    let corpus = Corpus::load(data, Protocol::Liu, split)?;
    let conversations = plain(&corpus);
    let reader = Reader::load(shelf, true)?;
    let heads = Heads::take(shelf, &reader.retriever.sentences)?;
    let (instances, moments) = (
        corpus.instances(),
        reader.moments(&conversations, true, [1.0; 2])?,
    );
    let rows = |(instances, moments): (&[Instance], &[Moment])| -> Result<Vec<Row>> {
        let (queries, _) = reader.retriever.read(
            &instances
                .iter()
                .map(|instance| instance.history)
                .collect::<Vec<_>>(),
        )?;
        let res_id: Vec<Vec<f32>> = reader
            .retriever
            .res_id
            .strategies(&queries, &Dropout::off())?
            .to_vec2()?;
        let inputs: Vec<_> = moments
            .iter()
            .zip(&res_id)
            .map(|(moment, own)| (&moment.features[..], Some(&own[..])))
            .collect();
        let row = |(instance, likeliest): (&Instance, Vec<(_, f32)>)| Row {
            id: instance.id.clone(),
            reference: instance.target.text.clone(),
            reference_strategy: instance.target.strategy,
            strategy: Some(likeliest[0].0),
            ..Row::default()
        };
        Ok(instances
            .iter()
            .zip(heads.predict(&inputs, Setting::Evaluation)?)
            .map(row)
            .collect())
    };
    let parts = instances
        .par_chunks(TOGETHER)
        .zip(moments.par_chunks(TOGETHER))
        .map(rows);
    Ok(parts.collect::<Result<Vec<_>>>()?.concat())
}
