//! f32 matrix products.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::Matrix;

use super::thin::Product;

thread_local! {
    static GEMM: GemmExecutor = GemmExecutor::new();
}

/// Up to this many rows, packing the right side costs more than it saves.
const FEW_ROWS: usize = 2;
/// From this depth on, summing a register's lanes is a small part of a dot product.
const LONG_DOT: usize = 256;
/// Rows in one task.
const TASK_ROWS: usize = 96;

/// A borrowed matrix with any strides.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(super) data: &'a [f32],
    pub(crate) shape: [usize; 2],
    pub(super) strides: [usize; 2],
}

impl<'a> View<'a> {
    /// All of `data`, as rows of `width` values.
    pub(crate) fn new(data: &'a [f32], width: usize) -> Self {
        Self {
            data,
            shape: [data.len() / width, width],
            strides: [width, 1],
        }
    }

    /// The `count` columns from `start` on.
    pub(crate) fn columns(self, start: usize, count: usize) -> Self {
        Self {
            data: &self.data[start * self.strides[1]..],
            shape: [self.shape[0], count],
            ..self
        }
    }

    pub(crate) fn t(self) -> Self {
        let flip = |[a, b]: [usize; 2]| [b, a];
        Self {
            data: self.data,
            shape: flip(self.shape),
            strides: flip(self.strides),
        }
    }

    /// Where a value lies in the slice.
    #[inline(always)]
    pub(super) fn offset(self, row: usize, column: usize) -> usize {
        row * self.strides[0] + column * self.strides[1]
    }

    pub(super) fn is_in_bounds(self) -> bool {
        self.shape.contains(&0)
            || self.offset(self.shape[0] - 1, self.shape[1] - 1) < self.data.len()
    }

    /// Copies the values from column `start` of row `index` on into `out`.
    pub(crate) fn copy_row(self, index: usize, start: usize, out: &mut [f32]) {
        let first = self.offset(index, start);
        for (out, value) in out
            .iter_mut()
            .zip(self.data[first..].iter().step_by(self.strides[1]))
        {
            *out = *value;
        }
    }

    fn matrix(self) -> Matrix<'a, f32> {
        Matrix::from_slice_with_strides(self.shape, self.data, self.strides)
            .expect("a view lies within its slice")
    }
}

/// `factor * a @ b`
pub(crate) fn product(factor: f32, a: View, b: View) -> Vec<f32> {
    let mut out = vec![0.0; a.shape[0] * b.shape[1]];
    add_product(&mut out, factor, a, b);
    out
}

/// `out += factor * a @ b`, where one of the three dimensions is small.
pub(crate) fn add_product(out: &mut [f32], factor: f32, a: View, b: View) {
    let by_dots = a.strides[1] == 1 && (a.shape[0] <= FEW_ROWS || a.shape[1] >= LONG_DOT);
    if b.strides[1] != 1 && !by_dots {
        return add_general(out, factor, a, GemmInputB::Unpacked(b.matrix()));
    }
    out.par_chunks_mut(TASK_ROWS * b.shape[1])
        .enumerate()
        .for_each(|(task, out)| {
            let a = a.t().columns(task * TASK_ROWS, out.len() / b.shape[1]).t();
            Product::new(out, factor, a, b).dispatch();
        });
}

fn add_general(out: &mut [f32], alpha: f32, a: View, b: GemmInputB<f32>) {
    let options = GemmOptions {
        alpha,
        beta: 1.0,
        ..GemmOptions::default()
    };
    GEMM.with(|gemm| gemm.gemm(out, GemmInputA::Unpacked(a.matrix()), b, options))
        .expect("the ops check shapes");
}

/// A weight matrix `[outputs, inputs]`, laid out once for many products.
pub(crate) struct F32Matrix(PackedBMatrix<f32>);

impl F32Matrix {
    pub(crate) fn new(weight: View) -> Self {
        Self(GEMM.with(|gemm| gemm.prepack_b(weight.t().matrix())))
    }

    /// `out += x @ weightᵀ`
    pub(crate) fn add_product(&self, out: &mut [f32], x: &[f32]) {
        add_general(
            out,
            1.0,
            View::new(x, self.0.rows()),
            GemmInputB::Packed(&self.0),
        );
    }
}
