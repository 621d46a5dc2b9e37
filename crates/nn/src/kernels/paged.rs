//! Attention to keys and values that lie in pages, for all the queries that share a key head.
//!
//! Scores are held as `[keys, queries]`, so that each key is read once and a register holds several
//! queries. Each page is worked out by itself, so that all heads read it while it is in the cache. A
//! query's result does not depend on the others.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::gemm::View;
use super::thin::Product;
use super::vector::add_scaled;

/// A page's keys and values for one head, `[rows, size]`.
pub(crate) struct Page<'a> {
    pub keys: View<'a>,
    pub values: View<'a>,
}

/// Queries as `[size, width]`, where the width is whole registers.
pub(crate) struct Queries {
    columns: Vec<f32>,
    count: usize,
    width: usize,
}

/// What one page gives each query: its highest score, and the sums of the weights and of the
/// weighted values, where that score weighs 1.
pub(crate) struct Share {
    tops: Vec<f32>,
    totals: Vec<f32>,
    values: Vec<f32>,
}

impl Queries {
    pub(crate) fn new(queries: &[&[f32]]) -> Self {
        let (count, width) = (
            queries.len(),
            queries.len().next_multiple_of(Lanes.dispatch()),
        );
        let mut columns = vec![0.0; queries[0].len() * width];
        for (index, query) in queries.iter().enumerate() {
            let column = columns[index..].iter_mut().step_by(width);
            column
                .zip(*query)
                .for_each(|(column, value)| *column = *value);
        }
        Self {
            columns,
            count,
            width,
        }
    }

    fn size(&self) -> usize {
        self.columns.len() / self.width
    }

    /// `seen(query)` is how many of the page's first rows a query sees.
    pub(crate) fn attend(
        &self,
        Page { keys, values }: Page,
        seen: impl Fn(usize) -> usize,
    ) -> Share {
        let (size, width) = (self.size(), self.width);
        let mut scores = vec![0.0; width * keys.shape[0]];
        Product::new(
            &mut scores,
            (size as f32).sqrt().recip(),
            keys,
            View::new(&self.columns, width),
        )
        .dispatch();
        for query in 0..self.count {
            let hidden = scores[width * seen(query)..]
                .iter_mut()
                .skip(query)
                .step_by(width);
            hidden.for_each(|score| *score = f32::MIN);
        }
        let [tops, totals] = Weigh {
            scores: &mut scores,
            width,
        }
        .dispatch();
        let mut sums = vec![0.0; self.count * size];
        Product::new(
            &mut sums,
            1.0,
            View::new(&scores, width).columns(0, self.count).t(),
            values,
        )
        .dispatch();
        Share {
            tops,
            totals,
            values: sums,
        }
    }

    /// `[queries, size]`, from the shares of all pages in their order.
    pub(crate) fn join(&self, shares: &[&Share]) -> Vec<f32> {
        let size = self.size();
        let mut out = vec![0.0; self.count * size];
        for (query, out) in out.chunks_mut(size).enumerate() {
            let top = shares
                .iter()
                .map(|share| share.tops[query])
                .fold(f32::MIN, f32::max);
            let mut total = 0.0;
            for share in shares {
                let below = share.tops[query] - top;
                if below < FLOOR {
                    continue;
                }
                let factor = below.exp();
                total += factor * share.totals[query];
                add_scaled(out, factor, &share.values[query * size..][..size]);
            }
            out.iter_mut().for_each(|value| *value /= total);
        }
        out
    }
}

/// The values in a register.
struct Lanes;

impl SimdOp for Lanes {
    type Output = usize;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> usize {
        isa.f32().len()
    }
}

/// Turns each column of scores into weights, and gives its highest score and its weights' sum.
struct Weigh<'a> {
    scores: &'a mut [f32],
    width: usize,
}

impl SimdOp for Weigh<'_> {
    type Output = [Vec<f32>; 2];

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Self::Output {
        let (ops, mut tops, mut totals) = (isa.f32(), vec![0.0; self.width], vec![0.0; self.width]);
        for start in (0..self.width).step_by(ops.len()) {
            let (mut top, mut total) = (ops.splat(f32::MIN), ops.zero());
            for row in self.scores.chunks_exact(self.width) {
                top = ops.max(top, ops.load(&row[start..]));
            }
            for row in self.scores.chunks_exact_mut(self.width) {
                let below = ops.sub(ops.load(&row[start..]), top);
                // A weight that is too small to count is made zero, since subnormal numbers are slow.
                let weight = Exp::apply(isa, ops.max(below, ops.splat(FLOOR)));
                let weight = ops.select(ops.zero(), weight, ops.lt(below, ops.splat(FLOOR)));
                ops.store(weight, &mut row[start..]);
                total = ops.add(total, weight);
            }
            ops.store(top, &mut tops[start..]);
            ops.store(total, &mut totals[start..]);
        }
        [tops, totals]
    }
}

const FLOOR: f32 = -40.0;
