//! Attention to keys and values that lie in pages, for all the queries that share a key head.
//!
//! Scores are held as `[keys, queries]`, so that each key is read once and a register holds several
//! queries. A query's result does not depend on the others.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::gemm::View;
use super::thin::Product;

/// A page's keys and values for one head, `[rows, size]`.
pub(crate) struct Page<'a> {
    pub keys: View<'a>,
    pub values: View<'a>,
}

/// `[queries, size]`. `seen(query, page)` is how many of a page's first rows a query sees.
pub(crate) fn attend(
    queries: &[&[f32]],
    pages: &[Page],
    seen: impl Fn(usize, usize) -> usize,
) -> Vec<f32> {
    let (size, width) = (
        queries[0].len(),
        queries.len().next_multiple_of(Lanes.dispatch()),
    );
    let mut columns = vec![0.0; size * width];
    for (index, query) in queries.iter().enumerate() {
        columns[index..]
            .iter_mut()
            .step_by(width)
            .zip(*query)
            .for_each(|(column, value)| *column = *value);
    }
    let mut scores = vec![0.0; width * pages.iter().map(|page| page.keys.shape[0]).sum::<usize>()];
    let mut rest = &mut scores[..];
    for (number, page) in pages.iter().enumerate() {
        let own = rest
            .split_off_mut(..width * page.keys.shape[0])
            .expect("each key has a row");
        Product::new(
            own,
            (size as f32).sqrt().recip(),
            page.keys,
            View::new(&columns, width),
        )
        .dispatch();
        for query in 0..queries.len() {
            let hidden = own[width * seen(query, number)..]
                .iter_mut()
                .skip(query)
                .step_by(width);
            hidden.for_each(|score| *score = f32::MIN);
        }
    }
    let totals = Weigh {
        scores: &mut scores,
        width,
    }
    .dispatch();
    let (mut out, mut rest) = (vec![0.0; queries.len() * size], &scores[..]);
    for page in pages {
        let own = rest
            .split_off(..width * page.keys.shape[0])
            .expect("each key has a row");
        Product::new(
            &mut out,
            1.0,
            View::new(own, width).columns(0, queries.len()).t(),
            page.values,
        )
        .dispatch();
    }
    for (out, total) in out.chunks_mut(size).zip(totals) {
        out.iter_mut().for_each(|value| *value /= total);
    }
    out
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

/// Turns each column of scores into weights, and gives their sums.
struct Weigh<'a> {
    scores: &'a mut [f32],
    width: usize,
}

impl SimdOp for Weigh<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f32> {
        let (ops, mut totals) = (isa.f32(), vec![0.0; self.width]);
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
            ops.store(total, &mut totals[start..]);
        }
        totals
    }
}

const FLOOR: f32 = -40.0;
