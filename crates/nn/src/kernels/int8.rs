//! Products with a weight matrix held in 8 bits.
//!
//! Both sides are cut into slabs of [`DEPTH`] channels, rotated (see [`super::hadamard`]) and
//! rounded with one scale for each row of a slab. The sums are exact, so a row's result is the same
//! in any batch and with any instruction set.

mod round;
mod tile;

use std::ops::Range;

use rayon::prelude::*;
use round::Rounder;
use tile::{Block, Chunk, Kernel, PANEL, TALL, TILE};

use super::gemm::View;
use super::hadamard::BLOCK;
use super::vector::vectorised;

/// Input channels that share a scale.
const DEPTH: usize = 1024;
/// Rows that pass over the weights together, sized to stay in the L2 cache.
const ROWS: usize = 6 * TALL;
/// The bytes of a panel's scales.
const SCALES: usize = PANEL * size_of::<f32>();
/// Products of two bytes that outweigh handing a task to a thread.
const TASK: usize = 1 << 16;

/// A weight matrix `[outputs, inputs]`. Its bytes hold each slab in turn, and a slab each of its
/// panels of [`PANEL`] outputs: the panel's [`Block`]s, and then its scales.
pub(crate) struct Int8Matrix {
    inputs: usize,
    outputs: usize,
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
}

/// `0..len` in the fewest near-equal pieces of at most `most`, cut at multiples of `unit`.
fn pieces(len: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let size = len
        .div_ceil(len.div_ceil(most).max(1))
        .next_multiple_of(unit)
        .max(1);
    (0..len)
        .step_by(size)
        .map(move |start| start..len.min(start + size))
}

fn slabs(inputs: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    pieces(inputs, DEPTH, BLOCK)
}

fn panel_bytes(slab: &Range<usize>) -> usize {
    PANEL * slab.len().next_multiple_of(BLOCK) + SCALES
}

/// A tile's sums, on whole cache lines.
#[repr(align(64))]
struct Sums([[i32; PANEL]; TALL]);

/// One slab of a few rows, rounded.
struct Tile {
    /// Each chunk of channels, for each row.
    chunks: Vec<Chunk>,
    scales: Vec<f32>,
}

impl Tile {
    fn new(x: &[f32], inputs: usize, slab: Range<usize>, rounder: &mut Rounder) -> Self {
        let rows = x.len() / inputs;
        let mut chunks = vec![Chunk::ZERO; rows * slab.len().div_ceil(BLOCK)];
        let round = |(row, x): (usize, &[f32])| {
            let (values, scale) = rounder.round(&x[slab.clone()]);
            fill(&mut chunks[row..], rows, values);
            scale
        };
        Self {
            scales: x.chunks(inputs).enumerate().map(round).collect(),
            chunks,
        }
    }
}

vectorised! {
    fn fill(chunks: &mut [Chunk], stride: usize, values: &[[i8; BLOCK]]) {
        for (chunk, values) in chunks.iter_mut().step_by(stride).zip(values) {
            *chunk = Chunk::new(values);
        }
    }
}

impl Int8Matrix {
    /// The bytes that a matrix of this shape takes.
    pub(crate) fn size([outputs, inputs]: [usize; 2]) -> usize {
        outputs.div_ceil(PANEL) * slabs(inputs).map(|slab| panel_bytes(&slab)).sum::<usize>()
    }

    /// Rounds `weight`, and lays it out.
    pub(crate) fn pack(weight: View) -> Vec<u8> {
        let [outputs, inputs] = weight.shape;
        let mut bytes = vec![0; Self::size(weight.shape)];
        let mut rest = &mut bytes[..];
        for slab in slabs(inputs) {
            let own = rest.split_off_mut(..outputs.div_ceil(PANEL) * panel_bytes(&slab));
            let panels = own
                .expect("the size is that of all slabs")
                .par_chunks_mut(panel_bytes(&slab));
            panels.enumerate().for_each(|(panel, bytes)| {
                let (blocks, scales) = bytes.split_at_mut(bytes.len() - SCALES);
                let (mut rounder, mut row) =
                    (Rounder::for_weights(slab.len()), vec![0.0; slab.len()]);
                for (column, output) in (panel * PANEL..outputs).take(PANEL).enumerate() {
                    weight.copy_row(output, slab.start, &mut row);
                    let (values, scale) = rounder.round(&row);
                    tile::put_column(blocks.as_chunks_mut().0, column, values);
                    scales.as_chunks_mut().0[column] = scale.to_le_bytes();
                }
            });
        }
        bytes
    }

    /// `bytes` are what [`Self::pack`] made of a matrix of this shape.
    pub(crate) fn new(
        [outputs, inputs]: [usize; 2],
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Self {
        assert_eq!(bytes.as_ref().len(), Self::size([outputs, inputs]));
        Self {
            inputs,
            outputs,
            bytes: Box::new(bytes),
        }
    }

    /// `out += x @ weightᵀ`
    pub(crate) fn add_product(&self, out: &mut [f32], x: &[f32]) {
        let kernel = Kernel::best(x.len() / self.inputs);
        let rows = pieces(x.len() / self.inputs, ROWS, kernel.height())
            .next()
            .map_or(1, |first| first.len());
        let blocks = out
            .par_chunks_mut(rows * self.outputs)
            .zip(x.par_chunks(rows * self.inputs));
        blocks.for_each(|(out, x)| self.add_rows(out, x, kernel));
    }

    /// Rounds `x`, and shares the panels out among the threads.
    fn add_rows(&self, out: &mut [f32], x: &[f32], kernel: Kernel) {
        let round = |slab: Range<usize>| -> Vec<Tile> {
            let tiles = x
                .par_chunks(kernel.height() * self.inputs)
                .with_min_len(12_usize.div_ceil(kernel.height()));
            tiles
                .map_init(
                    || Rounder::for_inputs(slab.len()),
                    |rounder, x| Tile::new(x, self.inputs, slab.clone(), rounder),
                )
                .collect()
        };
        let rounded: Vec<_> = slabs(self.inputs).map(round).collect();
        // One long stream a thread is best for a few rows, which wait for the memory.
        let tasks = rayon::current_num_threads() * if x.len() > TILE * self.inputs { 2 } else { 1 };
        let width = self
            .outputs
            .div_ceil(tasks)
            .max(TASK.div_ceil(x.len()))
            .next_multiple_of(PANEL);
        let mut strips: Vec<Vec<_>> = (0..self.outputs.div_ceil(width))
            .map(|_| Vec::new())
            .collect();
        for row in out.chunks_mut(self.outputs) {
            strips
                .iter_mut()
                .zip(row.chunks_mut(width))
                .for_each(|(strip, part)| strip.push(part));
        }
        let strips = strips.into_par_iter().enumerate();
        strips.for_each(|(strip, mut rows)| {
            self.add_strip(&mut rows, strip * width / PANEL, &rounded, kernel)
        });
    }

    /// Adds to the parts of `rows` that start at the panel `first`.
    fn add_strip(
        &self,
        rows: &mut [&mut [f32]],
        first: usize,
        rounded: &[Vec<Tile>],
        kernel: Kernel,
    ) {
        let mut rest = (*self.bytes).as_ref();
        let Sums(sums) = &mut Sums([[0; PANEL]; TALL]);
        for (slab, tiles) in slabs(self.inputs).zip(rounded) {
            let size = panel_bytes(&slab);
            let own = rest
                .split_off(..self.outputs.div_ceil(PANEL) * size)
                .expect("the size was checked");
            let panels = own[first * size..]
                .chunks(size)
                .take(rows[0].len().div_ceil(PANEL));
            let next = panels.clone().skip(1).chain([&[][..]]);
            for (panel, (bytes, next)) in panels.zip(next).enumerate() {
                let (blocks, scales) = bytes.split_at(size - SCALES);
                let blocks: &[Block] = blocks.as_chunks().0;
                let scales =
                    std::array::from_fn(|column| f32::from_le_bytes(scales.as_chunks().0[column]));
                // Each tile fetches its share of the next panel.
                let mut ahead = next.chunks(size.div_ceil(tiles.len()));
                for (tile, rows) in tiles.iter().zip(rows.chunks_mut(kernel.height())) {
                    kernel.multiply(
                        &mut sums[..rows.len()],
                        &tile.chunks,
                        blocks,
                        ahead.next().unwrap_or_default(),
                    );
                    add_rescaled(rows, panel * PANEL, sums, &tile.scales, &scales);
                }
            }
        }
    }
}

vectorised! {
    fn add_rescaled(rows: &mut [&mut [f32]], start: usize, sums: &[[i32; PANEL]], row_scales: &[f32], scales: &[f32; PANEL]) {
        for ((row, sums), row_scale) in rows.iter_mut().zip(sums).zip(row_scales) {
            let add = |out: &mut [f32]| {
                for ((out, sum), scale) in out.iter_mut().zip(sums).zip(scales) {
                    *out += *sum as f32 * (row_scale * scale);
                }
            };
            match row[start..].first_chunk_mut::<PANEL>() {
                Some(whole) => add(whole),
                None => add(&mut row[start..]),
            }
        }
    }
}
