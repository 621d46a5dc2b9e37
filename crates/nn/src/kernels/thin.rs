//! f32 products in which one side is small, as in LoRA and in one attention head.
//!
//! rten-gemm first repacks its operands, and works in tiles 32 columns wide. With 16 columns or 16
//! steps of depth that wastes much of its work, so these kernels read their operands where they lie. Each
//! output is summed in one fixed order, so a row's result is the same in any batch.

#![allow(unsafe_code)]

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::gemm::View;

/// Rows of `b` that are used up before the next are read, so that they stay in the cache.
const DEPTH: usize = 64;

/// `out += factor * a @ b`, in a form that its constructor has checked.
pub(super) struct Product<'a> {
    out: &'a mut [f32],
    factor: f32,
    a: View<'a>,
    b: View<'a>,
}

impl<'a> Product<'a> {
    /// Either the rows of `b` are contiguous, or both its columns and the rows of `a` are.
    pub(super) fn new(out: &'a mut [f32], factor: f32, a: View<'a>, b: View<'a>) -> Self {
        assert!(a.shape[1] == b.shape[0] && out.len() == a.shape[0] * b.shape[1]);
        assert!(b.strides[1] == 1 || (b.strides[0] == 1 && a.strides[1] == 1));
        assert!(a.is_in_bounds() && b.is_in_bounds());
        Self { out, factor, a, b }
    }

    /// Adds rows of `b`, scaled by values of `a`, to `R` rows of `out`, `V` registers at a time.
    /// Returns the first column that is left over.
    #[inline(always)]
    fn scale_rows<I: Isa, const R: usize, const V: usize>(
        &mut self,
        isa: I,
        row: usize,
        mut column: usize,
        depth: [usize; 2],
    ) -> usize {
        let ops = isa.f32();
        let (a, b, lanes) = (self.a, self.b, ops.len());
        assert!(row + R <= a.shape[0] && depth[1] <= a.shape[1] && b.strides[1] == 1);
        while column + V * lanes <= b.shape[1] {
            let mut sums = [[ops.zero(); V]; R];
            for k in depth[0]..depth[1] {
                let mut values = [ops.zero(); V];
                for (v, value) in values.iter_mut().enumerate() {
                    // SAFETY: row `k` of `b` is contiguous, in bounds, and has these columns.
                    *value = unsafe {
                        ops.load_ptr(b.data.as_ptr().add(b.offset(k, column + v * lanes)))
                    };
                }
                for (r, sums) in sums.iter_mut().enumerate() {
                    // SAFETY: `a` is in bounds, and has this row and column.
                    let scale = ops.splat(unsafe { *a.data.get_unchecked(a.offset(row + r, k)) });
                    for (sum, value) in sums.iter_mut().zip(values) {
                        *sum = ops.mul_add(scale, value, *sum);
                    }
                }
            }
            for (r, sums) in sums.into_iter().enumerate() {
                let out = &mut self.out[(row + r) * b.shape[1] + column..][..V * lanes];
                for (v, sum) in sums.into_iter().enumerate() {
                    let out = &mut out[v * lanes..];
                    ops.store(ops.mul_add(sum, ops.splat(self.factor), ops.load(out)), out);
                }
            }
            column += V * lanes;
        }
        column
    }

    /// Dots `R` rows of `a` with `C` columns of `b` at a time. Returns the first column left over.
    #[inline(always)]
    fn dot_rows<I: Isa, const R: usize, const C: usize>(
        &mut self,
        isa: I,
        row: usize,
        mut column: usize,
    ) -> usize {
        let ops = isa.f32();
        let (a, b, lanes) = (self.a, self.b, ops.len());
        assert!(row + R <= a.shape[0] && a.strides[1] == 1 && b.strides[0] == 1);
        let whole = a.shape[1] / lanes * lanes;
        while column + C <= b.shape[1] {
            let mut sums = [[ops.zero(); C]; R];
            for k in (0..whole).step_by(lanes) {
                let mut lefts = [ops.zero(); R];
                for (r, left) in lefts.iter_mut().enumerate() {
                    // SAFETY: this row of `a` is contiguous, in bounds, and `k + lanes` long.
                    *left = unsafe { ops.load_ptr(a.data.as_ptr().add(a.offset(row + r, 0) + k)) };
                }
                for c in 0..C {
                    // SAFETY: this column of `b` is contiguous, in bounds, and `k + lanes` long.
                    let right =
                        unsafe { ops.load_ptr(b.data.as_ptr().add(b.offset(0, column + c) + k)) };
                    for (sums, left) in sums.iter_mut().zip(lefts) {
                        sums[c] = ops.mul_add(left, right, sums[c]);
                    }
                }
            }
            for (r, sums) in sums.into_iter().enumerate() {
                for (c, sum) in sums.into_iter().enumerate() {
                    self.finish(row + r, column + c, ops.sum(sum), [whole, a.shape[1]]);
                }
            }
            column += C;
        }
        column
    }

    /// Adds `sum`, and the terms within `depth`, to one output.
    #[inline(always)]
    fn finish(&mut self, row: usize, column: usize, mut sum: f32, depth: [usize; 2]) {
        for k in depth[0]..depth[1] {
            sum += self.a.data[self.a.offset(row, k)] * self.b.data[self.b.offset(k, column)];
        }
        self.out[row * self.b.shape[1] + column] += self.factor * sum;
    }

    /// Every column of `R` rows, where the rows of `b` are contiguous.
    #[inline(always)]
    fn scaled<I: Isa, const R: usize>(&mut self, isa: I, row: usize, depth: [usize; 2]) -> usize {
        // Only AVX-512 has the registers for the widest tile.
        let column = if isa.f32().len() >= 16 {
            self.scale_rows::<I, R, 4>(isa, row, 0, depth)
        } else {
            0
        };
        let column = self.scale_rows::<I, R, 2>(isa, row, column, depth);
        for column in self.scale_rows::<I, R, 1>(isa, row, column, depth)..self.b.shape[1] {
            for row in row..row + R {
                self.finish(row, column, 0.0, depth);
            }
        }
        R
    }

    /// Every column of `R` rows, where the columns of `b` are contiguous.
    #[inline(always)]
    fn dotted<I: Isa, const R: usize>(&mut self, isa: I, row: usize) -> usize {
        let column = self.dot_rows::<I, R, 4>(isa, row, 0);
        self.dot_rows::<I, R, 1>(isa, row, column);
        R
    }
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let [rows, depth] = self.a.shape;
        if self.b.strides[1] != 1 {
            let mut row = 0;
            while row < rows {
                row += match rows - row {
                    3.. => self.dotted::<I, 3>(isa, row),
                    _ => self.dotted::<I, 1>(isa, row),
                };
            }
            return;
        }
        for start in (0..depth).step_by(DEPTH) {
            let (mut row, depth) = (0, [start, depth.min(start + DEPTH)]);
            while row < rows {
                row += match rows - row {
                    6.. => self.scaled::<I, 6>(isa, row, depth),
                    4.. => self.scaled::<I, 4>(isa, row, depth),
                    _ => self.scaled::<I, 1>(isa, row, depth),
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rten_simd::isa::GenericIsa;

    use super::*;

    #[test]
    fn equals_three_loops_for_every_shape_and_layout() {
        let values: Vec<f32> = (0..20_000).map(|i| (i as f32 * 0.37).sin()).collect();
        // Rows are longer than the view, as in one head of a wider matrix.
        let view = |rows: usize, columns: usize, flipped: bool| {
            let (rows, columns) = if flipped {
                (columns, rows)
            } else {
                (rows, columns)
            };
            let view = View::new(&values[..rows * (columns + 3)], columns + 3).columns(3, columns);
            if flipped { view.t() } else { view }
        };
        for (rows, depth, columns) in [(1, 1, 1), (2, 70, 5), (11, 16, 119), (17, 131, 64)] {
            for (flip_a, flip_b) in [(false, false), (true, false), (false, true)] {
                let (a, b) = (view(rows, depth, flip_a), view(depth, columns, flip_b));
                let (mut native, mut portable) =
                    (vec![1.0; rows * columns], vec![1.0; rows * columns]);
                Product::new(&mut native, 0.5, a, b).dispatch();
                Product::new(&mut portable, 0.5, a, b).eval(GenericIsa::new());
                for index in 0..rows * columns {
                    let term = |k| {
                        a.data[a.offset(index / columns, k)] * b.data[b.offset(k, index % columns)]
                    };
                    let expected = 1.0 + 0.5 * (0..depth).map(term).sum::<f32>();
                    assert!(
                        (native[index] - expected).abs() < 1e-4
                            && (portable[index] - expected).abs() < 1e-4
                    );
                }
            }
        }
    }
}
