//! CPU arithmetic on plain row-major slices. Nothing here knows of tensors or gradients.

pub(crate) mod attention;
pub(crate) mod gemm;
mod hadamard;
pub(crate) mod int8;
pub(crate) mod mapped;
pub(crate) mod paged;
mod thin;
pub(crate) mod vector;

use rayon::prelude::*;

/// Values that one task of a row-wise kernel handles, enough to outweigh handing it to a thread.
const TASK_VALUES: usize = 1 << 15;

/// A matrix of `rows` by `width` values, whose rows `fill(index, row)` writes in parallel.
pub(crate) fn fill_rows(
    rows: usize,
    width: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<f32> {
    let mut out = vec![0.0; rows * width];
    out.par_chunks_mut(width)
        .with_min_len(TASK_VALUES.div_ceil(width))
        .enumerate()
        .for_each(|(index, row)| fill(index, row));
    out
}

/// Row `index` of a matrix that is `width` values wide.
pub(crate) fn row<T>(matrix: &[T], width: usize, index: usize) -> &[T] {
    &matrix[index * width..][..width]
}
