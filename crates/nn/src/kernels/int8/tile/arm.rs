//! Neon, with the dot product of Armv8.2.

use std::arch::aarch64::{int8x16_t, int32x4_t, vaddq_s32, vdupq_n_s32};
use std::mem::transmute;

use super::{Block, Chunk, HALF, LINE, PANEL, word};

/// A weight with its offset is under 128, so it can be read as signed.
#[target_feature(enable = "neon,dotprod")]
pub(super) fn dot<const R: usize>(
    sums: &mut [[i32; PANEL]; R],
    x: &[[Chunk; R]],
    w: [&[Block]; 2],
) {
    for (half, w) in w.into_iter().enumerate() {
        let mut wide = [[vdupq_n_s32(0); 4]; R];
        for (chunks, block) in x.iter().zip(w) {
            for (wide, chunk) in wide.iter_mut().zip(chunks) {
                for sum in wide {
                    *sum = vaddq_s32(*sum, vdupq_n_s32(chunk.start));
                }
            }
            for (quad, &line) in block.as_chunks::<LINE>().0.iter().enumerate() {
                // SAFETY: the types have one size, and take any bits.
                let weights = unsafe { transmute::<[u8; LINE], [int8x16_t; 4]>(line) };
                for (wide, chunk) in wide.iter_mut().zip(chunks) {
                    let inputs = vdupq_n_s32(word(chunk.quads[quad]));
                    for (sum, weights) in wide.iter_mut().zip(weights) {
                        // SAFETY: the function needs this instruction, which has no stable intrinsic
                        // and touches only these registers.
                        unsafe {
                            std::arch::asm!(
                                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                                inout(vreg) *sum,
                                in(vreg) weights,
                                in(vreg) inputs,
                                options(pure, nomem, nostack),
                            );
                        }
                    }
                }
            }
        }
        for (sums, wide) in sums.iter_mut().zip(wide) {
            // SAFETY: the types have one size, and take any bits.
            sums.as_chunks_mut().0[half] =
                unsafe { transmute::<[int32x4_t; 4], [i32; HALF]>(wide) };
        }
    }
}
