//! The innermost loop: a few rows times one panel of weights, in each instruction set.

#![allow(unsafe_code)]

use std::sync::LazyLock;

use crate::kernels::hadamard::BLOCK;

/// The most rows of a tile, and the outputs of a panel.
pub(super) const TILE: usize = 6;
pub(super) const PANEL: usize = 32;
/// The most rows of a tile for matrix registers.
pub(super) const TALL: usize = 32;
/// A panel has two halves, the blocks of one after those of the other.
const HALF: usize = PANEL / 2;
/// What is added to a weight to make it unsigned.
const OFFSET: i8 = 64;
/// Channels that one instruction takes from a row.
const QUAD: usize = 4;
const LINE: usize = HALF * QUAD;

/// The weights of one chunk of channels for half a panel: `[quad][output][channel]`.
pub(super) type Block = [u8; BLOCK * HALF];

/// One chunk of a row's channels.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Chunk {
    quads: [[i8; QUAD]; BLOCK / QUAD],
    /// What takes the weights' offset out of each group's sum, modulo 2¹⁶, and out of the whole sum.
    group_starts: [i16; 2],
    start: i32,
}

// AMX loads a chunk's channels from its start.
const _: () = assert!(std::mem::offset_of!(Chunk, quads) == 0);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn word(quad: [i8; QUAD]) -> i32 {
    i32::from_le_bytes(quad.map(i8::cast_unsigned))
}

impl Chunk {
    pub(super) const ZERO: Self = Self {
        quads: [[0; QUAD]; BLOCK / QUAD],
        group_starts: [0; 2],
        start: 0,
    };

    #[inline(always)]
    pub(super) fn new(values: &[i8; BLOCK]) -> Self {
        let mut lanes = [0_i16; 16];
        for sixteen in values.as_chunks::<16>().0 {
            lanes
                .iter_mut()
                .zip(sixteen)
                .for_each(|(lane, &value)| *lane += i16::from(value));
        }
        let group = |first: usize| {
            lanes
                .as_chunks::<QUAD>()
                .0
                .iter()
                .map(|quad| i32::from(quad[first] + quad[first + 1]))
                .sum::<i32>()
                * -i32::from(OFFSET)
        };
        let starts = [group(0), group(2)];
        Self {
            quads: std::array::from_fn(|quad| values.as_chunks().0[quad]),
            group_starts: starts.map(|start| start as i16),
            start: starts[0] + starts[1],
        }
    }
}

/// Writes the weights of one output into a panel's `blocks`.
pub(super) fn put_column(blocks: &mut [Block], column: usize, values: &[[i8; BLOCK]]) {
    for (block, values) in blocks[column / HALF * values.len()..]
        .iter_mut()
        .zip(values)
    {
        for (line, quad) in block
            .as_chunks_mut::<LINE>()
            .0
            .iter_mut()
            .zip(values.as_chunks::<QUAD>().0)
        {
            line.as_chunks_mut().0[column % HALF] =
                quad.map(|value| (value + OFFSET).cast_unsigned());
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Set {
    Plain,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Vnni,
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    Amx,
    #[cfg(target_arch = "aarch64")]
    Dot,
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel(Set);

impl Kernel {
    /// The fastest last.
    fn available() -> impl Iterator<Item = Self> {
        let all = [
            (Set::Plain, true),
            #[cfg(target_arch = "x86_64")]
            (Set::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "x86_64")]
            (
                Set::Vnni,
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni"),
            ),
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            (Set::Amx, amx::enable()),
            #[cfg(target_arch = "aarch64")]
            (Set::Dot, std::arch::is_aarch64_feature_detected!("dotprod")),
        ];
        all.into_iter()
            .filter_map(|(set, present)| present.then_some(Self(set)))
    }

    /// The fastest for so many rows. Matrix registers are of no use for a few.
    pub(super) fn best(rows: usize) -> Self {
        static ALL: LazyLock<Vec<Kernel>> = LazyLock::new(|| Kernel::available().collect());
        let suits = |kernel: &&Self| rows > TILE || kernel.height() == TILE;
        *ALL.iter().rfind(suits).unwrap_or(&Self(Set::Plain))
    }

    /// The most rows that it multiplies at once.
    pub(super) fn height(self) -> usize {
        match self.0 {
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            Set::Amx => TALL,
            _ => TILE,
        }
    }

    /// Sets each row of `sums` to that row of `x` times the panel `w`, and starts to fetch `ahead`.
    pub(super) fn multiply(
        self,
        sums: &mut [[i32; PANEL]],
        x: &[Chunk],
        w: &[Block],
        ahead: &[u8],
    ) {
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        if let Set::Amx = self.0 {
            // SAFETY: this kernel is made only once the registers are enabled.
            return unsafe { amx::multiply(sums, x, w, ahead) };
        }
        sums.fill([0; PANEL]);
        match sums.len() {
            1 => self.rows::<1>(sums, x, w, ahead),
            2 => self.rows::<2>(sums, x, w, ahead),
            3 => self.rows::<3>(sums, x, w, ahead),
            4 => self.rows::<4>(sums, x, w, ahead),
            5 => self.rows::<5>(sums, x, w, ahead),
            _ => self.rows::<TILE>(sums, x, w, ahead),
        }
    }

    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn rows<const R: usize>(
        self,
        sums: &mut [[i32; PANEL]],
        x: &[Chunk],
        w: &[Block],
        ahead: &[u8],
    ) {
        let (sums, x) = (&mut sums.as_chunks_mut::<R>().0[0], x.as_chunks::<R>().0);
        let w = w.split_at(x.len()).into();
        // SAFETY: a kernel is made only for an instruction set that was detected.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => unsafe { x86::avx2(sums, x, w, ahead) },
            #[cfg(target_arch = "x86_64")]
            Set::Vnni => unsafe { x86::vnni(sums, x, w, ahead) },
            #[cfg(target_arch = "aarch64")]
            Set::Dot => unsafe { arm::dot(sums, x, w) },
            _ => plain(sums, x, w),
        }
    }
}

fn plain<const R: usize>(sums: &mut [[i32; PANEL]; R], x: &[[Chunk; R]], w: [&[Block]; 2]) {
    for (half, w) in w.into_iter().enumerate() {
        for (chunks, block) in x.iter().zip(w) {
            for (sums, chunk) in sums.iter_mut().zip(chunks) {
                let mut lanes = [0; LINE];
                for (line, quad) in block.as_chunks::<LINE>().0.iter().zip(chunk.quads) {
                    for (index, lane) in lanes.iter_mut().enumerate() {
                        *lane += i32::from(i16::from(line[index]) * i16::from(quad[index % QUAD]));
                    }
                }
                for (sum, lanes) in sums[half * HALF..]
                    .iter_mut()
                    .zip(lanes.as_chunks::<QUAD>().0)
                {
                    *sum += chunk.start + lanes.iter().sum::<i32>();
                }
            }
        }
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod amx;

#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
mod arm;

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::super::round::Rounder;
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_exact_sums() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        for (rows, depth) in (1..=TILE)
            .chain([15, 16, 17, TALL])
            .flat_map(|rows| [(rows, 64), (rows, 960)])
        {
            let mut vectors: Vec<Vec<f32>> = (0..PANEL)
                .map(|_| {
                    (0..depth)
                        .map(|_| rng.random::<f32>().powi(3) - 0.25)
                        .collect()
                })
                .collect();
            // A row that is parallel to a column, or opposite, makes the largest sums.
            vectors[PANEL - 1] = vectors[0].iter().map(|x| -x).collect();
            let rounded = |mut rounder: Rounder, count| {
                vectors[..count]
                    .iter()
                    .map(|x| rounder.round(x).0.to_vec())
                    .collect::<Vec<_>>()
            };
            let (x, w) = (
                rounded(Rounder::for_inputs(depth), rows),
                rounded(Rounder::for_weights(depth), PANEL),
            );
            let mut blocks = vec![[0; BLOCK * HALF]; 2 * depth / BLOCK];
            w.iter()
                .enumerate()
                .for_each(|(column, values)| put_column(&mut blocks, column, values));
            let chunks: Vec<_> = (0..depth / BLOCK)
                .flat_map(|chunk| x.iter().map(move |row| Chunk::new(&row[chunk])))
                .collect();
            let dot = |a: &[[i8; BLOCK]], b: &[[i8; BLOCK]]| {
                a.as_flattened()
                    .iter()
                    .zip(b.as_flattened())
                    .map(|(&a, &b)| i32::from(a) * i32::from(b))
                    .sum()
            };
            let expected: Vec<[i32; PANEL]> = x
                .iter()
                .map(|x| std::array::from_fn(|column| dot(x, &w[column])))
                .collect();
            for kernel in Kernel::available().filter(|kernel| rows <= kernel.height()) {
                let mut sums = vec![[7; PANEL]; rows];
                kernel.multiply(&mut sums, &chunks, &blocks, &[0; 999]);
                assert_eq!(sums, expected, "{kernel:?}");
            }
        }
    }
}
