//! AVX2, and AVX-512 with VNNI.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Block, Chunk, HALF, LINE, PANEL, word};

/// `ahead`, in `count` shares of whole cache lines.
pub(super) fn shares(ahead: &[u8], count: usize) -> std::slice::Chunks<'_, u8> {
    ahead.chunks(ahead.len().div_ceil(count).next_multiple_of(64).max(64))
}

#[target_feature(enable = "sse")]
#[inline]
pub(super) fn fetch(share: Option<&[u8]>) {
    for line in share.unwrap_or_default().chunks(64) {
        _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast());
    }
}

/// Adds a whole chunk in 16 bits, which saves the second multiplication of each step. The sums wrap
/// on the way, and end within range: see [`super::super::round`].
#[target_feature(enable = "avx2")]
pub(super) fn avx2<const R: usize>(
    sums: &mut [[i32; PANEL]; R],
    x: &[[Chunk; R]],
    w: [&[Block]; 2],
    ahead: &[u8],
) {
    let mut ahead = shares(ahead, 2 * x.len());
    for (half, w) in w.into_iter().enumerate() {
        for (chunks, block) in x.iter().zip(w) {
            fetch(ahead.next());
            let mut narrow = [[_mm256_setzero_si256(); 2]; R];
            for (narrow, chunk) in narrow.iter_mut().zip(chunks) {
                // SAFETY: the types have one size, and take any bits.
                *narrow =
                    [_mm256_set1_epi32(unsafe { transmute::<[i16; 2], i32>(chunk.group_starts) });
                        2];
            }
            for (quad, &line) in block.as_chunks::<LINE>().0.iter().enumerate() {
                // SAFETY: as above.
                let weights = unsafe { transmute::<[u8; LINE], [__m256i; 2]>(line) };
                for (narrow, chunk) in narrow.iter_mut().zip(chunks) {
                    let inputs = _mm256_set1_epi32(word(chunk.quads[quad]));
                    for (sum, weights) in narrow.iter_mut().zip(weights) {
                        *sum = add_product(*sum, weights, inputs);
                    }
                }
            }
            for (sums, narrow) in sums.iter_mut().zip(narrow) {
                for (sums, narrow) in sums[half * HALF..]
                    .as_chunks_mut::<8>()
                    .0
                    .iter_mut()
                    .zip(narrow)
                {
                    let wide = _mm256_madd_epi16(narrow, _mm256_set1_epi16(1));
                    // SAFETY: as above.
                    *sums = unsafe {
                        transmute::<__m256i, [i32; 8]>(_mm256_add_epi32(
                            transmute::<[i32; 8], __m256i>(*sums),
                            wide,
                        ))
                    };
                }
            }
        }
    }
}

/// In assembly, since the compiler would reorder the additions and run out of registers.
#[target_feature(enable = "avx2")]
#[inline]
fn add_product(mut sum: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
    // SAFETY: both are AVX2 instructions, and touch only these registers.
    unsafe {
        std::arch::asm!(
            "vpmaddubsw {pairs}, {weights}, {inputs}",
            "vpaddw {sum}, {sum}, {pairs}",
            sum = inout(ymm_reg) sum,
            weights = in(ymm_reg) weights,
            inputs = in(ymm_reg) inputs,
            pairs = out(ymm_reg) _,
            options(nostack, preserves_flags),
        );
    }
    sum
}

#[target_feature(enable = "avx512f,avx512vnni")]
pub(super) fn vnni<const R: usize>(
    sums: &mut [[i32; PANEL]; R],
    x: &[[Chunk; R]],
    [left, right]: [&[Block]; 2],
    ahead: &[u8],
) {
    let (mut wide, mut ahead) = ([[_mm512_setzero_si512(); 2]; R], shares(ahead, x.len()));
    for (chunks, (left, right)) in x.iter().zip(left.iter().zip(right)) {
        fetch(ahead.next());
        for (wide, chunk) in wide.iter_mut().zip(chunks) {
            for sum in wide {
                *sum = _mm512_add_epi32(*sum, _mm512_set1_epi32(chunk.start));
            }
        }
        let lines = left
            .as_chunks::<LINE>()
            .0
            .iter()
            .zip(right.as_chunks::<LINE>().0);
        for (quad, (&left, &right)) in lines.enumerate() {
            // SAFETY: the types have one size, and take any bits.
            let weights = unsafe { transmute::<[[u8; LINE]; 2], [__m512i; 2]>([left, right]) };
            for (wide, chunk) in wide.iter_mut().zip(chunks) {
                let inputs = _mm512_set1_epi32(word(chunk.quads[quad]));
                for (sum, weights) in wide.iter_mut().zip(weights) {
                    *sum = _mm512_dpbusd_epi32(*sum, weights, inputs);
                }
            }
        }
    }
    for (sums, wide) in sums.iter_mut().zip(wide) {
        // SAFETY: as above.
        *sums = unsafe { transmute::<[__m512i; 2], [i32; PANEL]>(wide) };
    }
}
