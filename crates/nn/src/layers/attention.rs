//! The one attention layer: self or cross, causal or not, cached or not.

use std::ops::Range;

use candle_core::Tensor;

use super::Linear;
use crate::cache::Pages;
use crate::ops::{self, Heads, Rotation};
use crate::{Batch, Params, Result, Scope, select_rows};

/// Where each sequence of a batch finds its keys and values.
pub(crate) enum Keys<'a> {
    /// In its own tokens, and those that it branches from.
    Own,
    /// In its own tokens and those cached before them. The cache gains the new ones.
    Growing(Vec<&'a mut Pages>),
    /// In its range of rows of an encoder's states.
    Memory(&'a Tensor, &'a [Range<usize>]),
    /// In the cached keys and values of an encoder's states.
    Remembered(Vec<&'a mut Pages>),
}

pub(crate) struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    heads: Heads,
    causal: bool,
}

impl Attention {
    /// A new layer, whose parameters start with `name`.
    pub(crate) fn new(params: &Params, name: &str, heads: Heads, causal: bool) -> Result<Self> {
        let width = heads.query * heads.size;
        let projection = |part| Linear::new(params, &format!("{name}.{part}"), width, width);
        Ok(Self {
            query: projection("query")?,
            key: projection("key")?,
            value: projection("value")?,
            output: projection("output")?,
            heads,
            causal,
        })
    }

    /// `names` are those of the query, key, value and output projections.
    pub(crate) fn load(
        scope: &Scope,
        names: [&str; 4],
        width: usize,
        heads: Heads,
        causal: bool,
    ) -> Result<Self> {
        if heads.size == 0 || heads.key == 0 || !heads.query.is_multiple_of(heads.key) {
            return Err(scope
                .backbone
                .bad_config(format!("{heads:?} are not valid attention heads")));
        }
        let (query_width, key_width) = (heads.query * heads.size, heads.key * heads.size);
        Ok(Self {
            query: Linear::load(&scope.at(names[0]), width, query_width)?,
            key: Linear::load(&scope.at(names[1]), width, key_width)?,
            value: Linear::load(&scope.at(names[2]), width, key_width)?,
            output: Linear::load(&scope.at(names[3]), query_width, width)?,
            heads,
            causal,
        })
    }

    /// `x` is `[tokens of batch, width]`, and so is the result.
    pub(crate) fn forward(
        &self,
        x: &Tensor,
        batch: &Batch,
        keys: Keys,
        rotation: Option<&Rotation>,
    ) -> Result<Tensor> {
        let q = rotated(self.query.forward(x)?, rotation)?;
        let packed = |(k, v): (Tensor, Tensor), rows: &[Range<usize>]| {
            ops::attention(&q, &k, &v, self.heads, &batch.spans(rows), self.causal)
        };
        let mixed = match keys {
            Keys::Own => match (self.project(x, rotation)?, batch.paths()) {
                ((k, v), Some((seen, rows))) => {
                    packed((select_rows(&k, &seen)?, select_rows(&v, &seen)?), &rows)?
                }
                (own, None) => packed(own, batch.rows())?,
            },
            Keys::Memory(states, rows) => packed(self.project(states, rotation)?, rows)?,
            Keys::Growing(mut caches) => {
                self.remember(x, batch.rows(), &mut caches, rotation)?;
                self.attend_cached(&q, batch, &caches)?
            }
            Keys::Remembered(caches) => self.attend_cached(&q, batch, &caches)?,
        };
        self.output.forward(&mixed)
    }

    /// Adds the keys and values of each range of `rows` of `states` to its cache.
    pub(crate) fn remember(
        &self,
        states: &Tensor,
        rows: &[Range<usize>],
        caches: &mut [&mut Pages],
        rotation: Option<&Rotation>,
    ) -> Result<()> {
        let (k, v) = self.project(states, rotation)?;
        for (cache, rows) in caches.iter_mut().zip(rows) {
            let part = |x: &Tensor| x.narrow(0, rows.start, rows.len());
            cache.push(&part(&k)?, &part(&v)?)?;
        }
        Ok(())
    }

    fn project(&self, states: &Tensor, rotation: Option<&Rotation>) -> Result<(Tensor, Tensor)> {
        Ok((
            rotated(self.key.forward(states)?, rotation)?,
            self.value.forward(states)?,
        ))
    }

    fn attend_cached(&self, q: &Tensor, batch: &Batch, caches: &[&mut Pages]) -> Result<Tensor> {
        let sequences: Vec<_> = batch
            .rows()
            .iter()
            .cloned()
            .zip(caches.iter().map(|pages| &pages.0[..]))
            .collect();
        Ok(ops::attention_to_pages(
            q,
            &sequences,
            self.heads,
            self.causal,
        )?)
    }
}

fn rotated(x: Tensor, rotation: Option<&Rotation>) -> Result<Tensor> {
    Ok(match rotation {
        Some(rotation) => rotation.apply(&x)?,
        None => x,
    })
}
