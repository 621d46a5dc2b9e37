//! Attention to the caches of a batch. Sequences that branched from one another read their shared
//! pages together.

use std::ops::Range;

use candle_core::{Device, Result, Tensor};
use rayon::prelude::*;

use super::fused::with_slices;
use super::{Heads, Span, attention};
use crate::kernels::gemm::View;
use crate::kernels::paged::{Page, Queries};

/// The most queries of a task, whose scores then stay in the L2 cache.
const QUERIES: usize = 48;
/// The fewest shares of pages that are worth handing to a thread to join.
const JOINED: usize = 32;

/// The rows of one sequence's queries, and its pages of keys and values.
pub(crate) type Sequence<'a> = (Range<usize>, &'a [(Tensor, Tensor)]);

/// [`attention`] for sequences whose rows follow one another.
pub(crate) fn attention_to_pages(
    q: &Tensor,
    sequences: &[Sequence],
    heads: Heads,
    causal: bool,
) -> Result<Tensor> {
    let mut pages = sequences.iter().flat_map(|(_, pages)| *pages);
    if !q.device().is_cpu() || q.track_op() || pages.any(|(k, v)| k.track_op() || v.track_op()) {
        return plain(q, sequences, heads, causal);
    }
    let first = |sequence: &Sequence| sequence.1.first().map(|(k, _)| k.id());
    let families: Vec<_> = sequences.chunk_by(|a, b| first(a) == first(b)).collect();
    let parts = families
        .par_iter()
        .map(|family| of_family(q, family, heads, causal));
    Tensor::from_vec(
        parts.collect::<Result<Vec<_>>>()?.concat(),
        q.shape(),
        &Device::Cpu,
    )
}

pub(super) fn plain(
    q: &Tensor,
    sequences: &[Sequence],
    heads: Heads,
    causal: bool,
) -> Result<Tensor> {
    let attend = |(rows, pages): &Sequence| {
        let (k, v): (Vec<_>, Vec<_>) = pages.iter().cloned().unzip();
        let (k, v) = (Tensor::cat(&k, 0)?, Tensor::cat(&v, 0)?);
        let span = Span {
            queries: 0..rows.len(),
            keys: 0..k.dim(0)?,
        };
        attention(
            &q.narrow(0, rows.start, rows.len())?,
            &k,
            &v,
            heads,
            &[span],
            causal,
        )
    };
    Tensor::cat(
        &sequences.iter().map(attend).collect::<Result<Vec<_>>>()?,
        0,
    )
}

/// Each page of `family` once, with each sequence's in their order; and for each row of queries,
/// how many rows of each page it sees.
fn merged<'a>(
    family: &[Sequence<'a>],
    causal: bool,
) -> (Vec<&'a (Tensor, Tensor)>, Vec<Vec<usize>>) {
    let (mut distinct, mut seen): (Vec<&(Tensor, Tensor)>, _) = (Vec::new(), Vec::new());
    for (rows, pages) in family {
        let place = |page: &'a (Tensor, Tensor)| {
            let known = distinct
                .iter()
                .position(|other| other.0.id() == page.0.id());
            distinct.extend(known.is_none().then_some(page));
            (known.unwrap_or(distinct.len() - 1), page.0.dims()[0])
        };
        let places: Vec<_> = pages.iter().map(place).collect();
        for later in (0..rows.len()).rev() {
            let (mut own, mut hidden) = (vec![0; distinct.len()], if causal { later } else { 0 });
            for &(place, length) in places.iter().rev() {
                (own[place], hidden) =
                    (length.saturating_sub(hidden), hidden.saturating_sub(length));
            }
            seen.push(own);
        }
    }
    (distinct, seen)
}

fn of_family(q: &Tensor, family: &[Sequence], heads: Heads, causal: bool) -> Result<Vec<f32>> {
    let (Heads { query, key, size }, (pages, seen)) = (heads, merged(family, causal));
    let tensors: Vec<_> = pages.iter().flat_map(|(k, v)| [k, v]).chain([q]).collect();
    let (group, mut out) = (query / key, vec![0.0; seen.len() * query * size]);
    with_slices(&tensors, |slices| {
        let (pages, q) = slices.as_chunks::<2>();
        let (q, rows) = (
            &q[0][family[0].0.start * query * size..],
            QUERIES.div_ceil(group),
        );
        let blocks = out
            .par_chunks_mut(rows * query * size)
            .zip(q.par_chunks(rows * query * size))
            .zip(seen.par_chunks(rows));
        blocks.for_each(|((out, q), seen)| {
            let of_head = |head: usize| {
                let own = q
                    .chunks(group * size)
                    .skip(head)
                    .step_by(key)
                    .take(seen.len());
                Queries::new(&own.flat_map(|heads| heads.chunks(size)).collect::<Vec<_>>())
            };
            let queries: Vec<_> = (0..key).map(of_head).collect();
            let share = |task: usize| {
                let (page, head) = (task / key, task % key);
                let [keys, values] =
                    pages[page].map(|all| View::new(all, key * size).columns(head * size, size));
                queries[head].attend(Page { keys, values }, |query| {
                    seen[query / group].get(page).copied().unwrap_or(0)
                })
            };
            let shares: Vec<_> = (0..pages.len() * key).into_par_iter().map(share).collect();
            let join = |head: usize| {
                queries[head].join(&shares[head..].iter().step_by(key).collect::<Vec<_>>())
            };
            let heads = (0..key)
                .into_par_iter()
                .with_min_len(JOINED.div_ceil(pages.len()));
            let results: Vec<_> = heads.map(join).collect();
            for (index, out) in out.chunks_mut(group * size).enumerate() {
                out.copy_from_slice(
                    &results[index % key][index / key * group * size..][..group * size],
                );
            }
        });
    })?;
    Ok(out)
}
