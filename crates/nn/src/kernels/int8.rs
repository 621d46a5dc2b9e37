//! Products with a weight matrix held in 8 bits, through rten-gemm.
//!
//! Both sides are cut into slabs of [`DEPTH`] channels, rotated (see [`super::hadamard`]) and
//! rounded with one scale for each row of a slab. A row's result depends on that row alone, so it
//! is the same in any batch.

use std::ops::Range;

use rayon::prelude::*;
use rten_gemm::{
    GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedBMatrix, QuantParams,
};
use rten_tensor::Matrix;

use super::gemm::View;
use super::hadamard::{BLOCK, Quantiser};
use super::vector::vectorised;

thread_local! {
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

/// Input channels that share a scale.
const DEPTH: usize = 1024;
/// Rows and output channels of one product, sized so that its sums stay in the L2 cache.
const ROWS: usize = 64;
const PANEL: usize = 1024;
/// The byte that stands for zero in an activation.
const ZERO: u8 = 128;

/// Whether this CPU adds pairs of 8-bit products in 16 bits (x86 without VNNI), where a full
/// 8-bit weight could overflow.
pub(crate) fn may_saturate() -> bool {
    GEMM.with(GemmExecutor::may_saturate)
}

/// A weight matrix `[outputs, inputs]`.
pub(crate) struct Int8Matrix {
    inputs: usize,
    outputs: usize,
    slabs: Vec<Slab>,
}

struct Slab {
    inputs: Range<usize>,
    panels: Vec<Panel>,
}

struct Panel {
    weights: PackedBMatrix<i8>,
    steps: Vec<f32>,
}

/// `0..len` in the fewest near-equal pieces of at most `most`, cut at multiples of [`BLOCK`].
fn pieces(len: usize, most: usize) -> Vec<Range<usize>> {
    let size = len.div_ceil(len.div_ceil(most)).next_multiple_of(BLOCK);
    (0..len)
        .step_by(size)
        .map(|start| start..len.min(start + size))
        .collect()
}

impl Int8Matrix {
    /// Rounds `weight` to whole steps in `-limit..=limit`.
    pub(crate) fn new(weight: View, limit: u8) -> Self {
        let [outputs, inputs] = weight.shape;
        let slab = |inputs: Range<usize>| Slab {
            panels: pieces(outputs, PANEL)
                .into_par_iter()
                .map(|outputs| Panel::new(weight, outputs, inputs.clone(), limit))
                .collect(),
            inputs,
        };
        Self {
            inputs,
            outputs,
            slabs: pieces(inputs, DEPTH).into_par_iter().map(slab).collect(),
        }
    }

    /// `out += x @ weightᵀ`
    pub(crate) fn add_product(&self, out: &mut [f32], x: &[f32]) {
        out.par_chunks_mut(ROWS * self.outputs)
            .zip(x.par_chunks(ROWS * self.inputs))
            .for_each(|(out, x)| {
                self.slabs
                    .iter()
                    .for_each(|slab| self.add_slab(slab, out, x))
            });
    }

    fn add_slab(&self, slab: &Slab, out: &mut [f32], x: &[f32]) {
        let rows = x.len() / self.inputs;
        let mut quantiser = Quantiser::new(slab.inputs.len(), 127, ZERO);
        let depth = quantiser.depth();
        let mut bytes = vec![0; rows * depth];
        let steps: Vec<f32> = (x.chunks(self.inputs).zip(bytes.chunks_mut(depth)))
            .map(|(x, bytes)| quantiser.quantise(&x[slab.inputs.clone()], bytes))
            .collect();
        GEMM.with(|gemm| {
            let zero = QuantParams {
                zero_point: &[ZERO; ROWS][..rows],
            };
            let packed = gemm
                .prepack_a_quantized(Matrix::from_data([rows, depth], &bytes[..]), zero)
                .expect("there is a zero point for each row");
            let mut buffer = Vec::with_capacity(rows * PANEL);
            let mut first = 0;
            for panel in &slab.panels {
                let width = panel.steps.len();
                let sums = gemm
                    .gemm_uninit(
                        &mut buffer.spare_capacity_mut()[..rows * width],
                        GemmInputA::Packed(&packed),
                        GemmInputB::Packed(&panel.weights),
                        GemmUninitOptions::default(),
                    )
                    .expect("the ops check shapes");
                for ((out, sums), step) in out
                    .chunks_mut(self.outputs)
                    .zip(sums.chunks(width))
                    .zip(&steps)
                {
                    add_rescaled(&mut out[first..], sums, *step, &panel.steps);
                }
                first += width;
            }
        });
    }
}

impl Panel {
    fn new(weight: View, outputs: Range<usize>, inputs: Range<usize>, limit: u8) -> Self {
        let mut quantiser = Quantiser::new(inputs.len(), limit, 0);
        let depth = quantiser.depth();
        let mut bytes = vec![0; outputs.len() * depth];
        let mut row = vec![0.0; inputs.len()];
        let steps: Vec<f32> = (outputs.zip(bytes.chunks_mut(depth)))
            .map(|(output, bytes)| {
                weight.copy_row(output, inputs.start, &mut row);
                quantiser.quantise(&row, bytes)
            })
            .collect();
        let signed: Vec<i8> = bytes.into_iter().map(u8::cast_signed).collect();
        let matrix = Matrix::from_data([steps.len(), depth], &signed[..]);
        Self {
            weights: GEMM.with(|gemm| gemm.prepack_b(matrix.transposed())),
            steps,
        }
    }
}

vectorised! {
    fn add_rescaled(out: &mut [f32], sums: &[i32], row_step: f32, column_steps: &[f32]) {
        for ((out, sum), column_step) in out.iter_mut().zip(sums).zip(column_steps) {
            *out += *sum as f32 * (row_step * column_step);
        }
    }
}
