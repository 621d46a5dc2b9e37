//! Multi-head attention over sequences laid end to end, so that no work is spent on padding.

use std::ops::Range;

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;

use super::fused::fused;
use super::log_softmax;
use crate::kernels::attention as kernel;
use crate::kernels::gemm::View;
use crate::kernels::vector::add_scaled;

/// Queries in one task. A causal task skips the keys after its last query.
const TASK_QUERIES: usize = 192;

/// The heads of an attention layer. Several query heads may share a key head.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    /// Query heads.
    pub query: usize,
    /// Key and value heads.
    pub key: usize,
    /// Values in each head.
    pub size: usize,
}

/// The rows of one sequence's queries, and the rows of the keys that they may see.
#[derive(Clone, Debug)]
pub struct Span {
    /// Spans follow one another, and together cover every query.
    pub queries: Range<usize>,
    /// Spans may share keys.
    pub keys: Range<usize>,
}

/// Where one head of some rows lies in a matrix `[tokens, heads × size]`.
struct Window {
    rows: Range<usize>,
    column: usize,
    size: usize,
    width: usize,
}

impl Heads {
    fn query_window(self, head: usize, rows: Range<usize>) -> Window {
        Window {
            rows,
            column: head * self.size,
            size: self.size,
            width: self.query * self.size,
        }
    }

    fn key_window(self, head: usize, rows: Range<usize>) -> Window {
        let column = head / (self.query / self.key) * self.size;
        Window {
            rows,
            column,
            size: self.size,
            width: self.key * self.size,
        }
    }
}

impl Window {
    fn of<'a>(&self, matrix: &'a [f32]) -> View<'a> {
        let rows = &matrix[self.rows.start * self.width..self.rows.end * self.width];
        View::new(rows, self.width).columns(self.column, self.size)
    }

    fn add(&self, matrix: &mut [f32], values: &[f32]) {
        for (row, values) in self.rows.clone().zip(values.chunks(self.size)) {
            add_scaled(
                &mut matrix[row * self.width + self.column..][..self.size],
                1.0,
                values,
            );
        }
    }
}

/// Attends from `q: [queries, query heads × size]` to `k`, `v`: `[keys, key heads × size]`.
/// Causal queries are the last positions of their span's keys, and see none after their own.
pub fn attention(
    q: &Tensor,
    k: &Tensor,
    v: &Tensor,
    heads: Heads,
    spans: &[Span],
    causal: bool,
) -> Result<Tensor> {
    check(q, k, v, heads, spans, causal)?;
    if !q.device().is_cpu() {
        return plain(q, k, v, heads, spans, causal);
    }
    let tasks = tasks(heads, spans, causal);
    fused(
        [q, k, v],
        q.shape(),
        |[q, k, v]| {
            let results: Vec<_> = (tasks.par_iter())
                .map(|(queries, keys)| {
                    kernel::forward(queries.of(q), keys.of(k), keys.of(v), causal)
                })
                .collect();
            let mut out = vec![0.0; q.len()];
            tasks
                .iter()
                .zip(results)
                .for_each(|(task, values)| task.0.add(&mut out, &values));
            Ok((out, tasks))
        },
        move |tasks, pass| {
            let [q, k, v] = pass.inputs;
            let mut grads = pass.inputs.map(|input| vec![0.0; input.len()]);
            for tasks in tasks.chunks(heads.query.max(rayon::current_num_threads())) {
                let results: Vec<_> = (tasks.par_iter())
                    .map(|(queries, keys)| {
                        let grad = queries.of(pass.grad);
                        kernel::backward(queries.of(q), keys.of(k), keys.of(v), causal, grad)
                    })
                    .collect();
                for ((queries, keys), [q, k, v]) in tasks.iter().zip(results) {
                    queries.add(&mut grads[0], &q);
                    keys.add(&mut grads[1], &k);
                    keys.add(&mut grads[2], &v);
                }
            }
            Ok(grads.map(Some))
        },
    )
}

/// `softmax(q · kᵀ) · v` in one head, as papers write it.
pub fn unscaled_attention(q: &Tensor, k: &Tensor, v: &Tensor, spans: &[Span]) -> Result<Tensor> {
    let size = q.dim(1)?;
    let heads = Heads {
        query: 1,
        key: 1,
        size,
    };
    attention(&(q * (size as f64).sqrt())?, k, v, heads, spans, false)
}

fn check(
    q: &Tensor,
    k: &Tensor,
    v: &Tensor,
    heads: Heads,
    spans: &[Span],
    causal: bool,
) -> Result<()> {
    let ((queries, query_width), (keys, key_width)) = (q.dims2()?, k.dims2()?);
    let widths = (heads.query * heads.size, heads.key * heads.size);
    if (query_width, key_width) != widths || k.shape() != v.shape() {
        bail!(
            "{heads:?} do not fit {:?}, {:?} and {:?}",
            q.shape(),
            k.shape(),
            v.shape()
        );
    }
    let mut next = 0;
    for span in spans {
        let fewest = if causal { span.queries.len() } else { 1 };
        if span.queries.start != next || span.keys.end > keys || span.keys.len() < fewest {
            bail!("{span:?} does not fit {queries} queries and {keys} keys");
        }
        next = span.queries.end;
    }
    if next != queries {
        bail!("the spans cover {next} of {queries} queries");
    }
    Ok(())
}

/// The queries and keys of each piece of work: one head of part of one span.
fn tasks(heads: Heads, spans: &[Span], causal: bool) -> Vec<(Window, Window)> {
    let mut tasks = Vec::new();
    for Span { queries, keys } in spans {
        for start in queries.clone().step_by(TASK_QUERIES) {
            let end = queries.end.min(start + TASK_QUERIES);
            let seen = keys.start..keys.end - if causal { queries.end - end } else { 0 };
            tasks.extend((0..heads.query).map(|head| {
                (
                    heads.query_window(head, start..end),
                    heads.key_window(head, seen.clone()),
                )
            }));
        }
    }
    tasks
}

pub(super) fn plain(
    q: &Tensor,
    k: &Tensor,
    v: &Tensor,
    heads: Heads,
    spans: &[Span],
    causal: bool,
) -> Result<Tensor> {
    // [query heads, rows, size]
    let split = |x: &Tensor, rows: &Range<usize>, count: usize| {
        (x.narrow(0, rows.start, rows.len())?
            .reshape((rows.len(), count, 1, heads.size))?)
        .broadcast_as((rows.len(), count, heads.query / count, heads.size))?
        .reshape((rows.len(), heads.query, heads.size))?
        .transpose(0, 1)?
        .contiguous()
    };
    let attend = |Span { queries, keys }: &Span| {
        let scores = split(q, queries, heads.query)?.matmul(&split(k, keys, heads.key)?.t()?)?;
        let mut scores = (scores / (heads.size as f64).sqrt())?;
        if causal {
            let (rows, columns) = (queries.len(), keys.len());
            let hidden = |i: usize| i % columns + rows > i / columns + columns;
            let mask = (0..rows * columns).map(|i| if hidden(i) { -1e30_f32 } else { 0.0 });
            let mask = Tensor::from_iter(mask, q.device())?.reshape((rows, columns))?;
            scores = scores.broadcast_add(&mask)?;
        }
        let out = log_softmax(&scores)?
            .exp()?
            .matmul(&split(v, keys, heads.key)?)?;
        out.transpose(0, 1)?
            .reshape((queries.len(), heads.query * heads.size))
    };
    Tensor::cat(&spans.iter().map(attend).collect::<Result<Vec<_>>>()?, 0)
}
