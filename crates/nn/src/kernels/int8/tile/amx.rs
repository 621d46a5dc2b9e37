//! Intel's matrix registers (AMX), in assembly, since Rust has no stable intrinsics for them.
//!
//! A [`Block`] is already laid out as such a register wants it. Registers 0 to 3 hold the sums, 4 and
//! 5 the upper and lower rows' chunks, and 6 and 7 the two halves of the panel.

use std::arch::asm;
use std::arch::x86_64::__cpuid_count;

use super::x86::{fetch, shares};
use super::{Block, Chunk, LINE, PANEL, TALL};

/// The rows of a register.
const ROWS: usize = TALL / 2;

/// Whether the CPU has them, and Linux lets this process use them.
pub(super) fn enable() -> bool {
    const TILE_AND_INT8: u32 = 0b11 << 24;
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const TILE_DATA: libc::c_long = 18;
    is_x86_feature_detected!("avx512f")
        && __cpuid_count(7, 0).edx & TILE_AND_INT8 == TILE_AND_INT8
        // SAFETY: the call takes no pointer, and only enlarges the state that is saved for each thread.
        && unsafe { libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) } == 0
}

/// The shape of each register, as `ldtilecfg` reads it.
#[repr(C, align(64))]
struct Shapes {
    palette: [u8; 16],
    bytes: [u16; 16],
    rows: [u8; 16],
}

/// # Safety
///
/// [`enable`] must have succeeded.
#[target_feature(enable = "avx512f")]
pub(super) unsafe fn multiply(sums: &mut [[i32; PANEL]], x: &[Chunk], w: &[Block], ahead: &[u8]) {
    let rows = sums.len();
    assert!((1..=TALL).contains(&rows) && w.len() * rows == 2 * x.len());
    // The lower rows are the last ones, and may overlap the upper.
    let (height, (left, right)) = (rows.min(ROWS), w.split_at(w.len() / 2));
    let (lower, mut ahead) = (rows - height, shares(ahead, left.len()));
    let shapes = Shapes {
        palette: std::array::from_fn(|place| u8::from(place == 0)),
        bytes: std::array::from_fn(|register| if register < 8 { LINE as u16 } else { 0 }),
        rows: std::array::from_fn(|register| match register {
            0..6 => height as u8,
            6..8 => ROWS as u8,
            _ => 0,
        }),
    };
    // SAFETY: the shapes are valid. Loading them zeroes the registers, which compiled code never uses.
    unsafe { asm!("ldtilecfg [{}]", in(reg) &shapes, options(nostack, readonly, preserves_flags)) };
    let mut starts = [0; TALL];
    for (chunks, (left, right)) in x.chunks_exact(rows).zip(left.iter().zip(right)) {
        // SAFETY: it reads two whole blocks, and the quads that open `height` chunks from each start.
        unsafe {
            asm!(
                "tileloadd tmm6, [{left} + {line}]",
                "tileloadd tmm4, [{upper} + {chunk}]",
                "tdpbsud tmm0, tmm4, tmm6",
                "tileloadd tmm7, [{right} + {line}]",
                "tdpbsud tmm1, tmm4, tmm7",
                "tileloadd tmm5, [{lower} + {chunk}]",
                "tdpbsud tmm2, tmm5, tmm6",
                "tdpbsud tmm3, tmm5, tmm7",
                left = in(reg) left.as_ptr(),
                right = in(reg) right.as_ptr(),
                upper = in(reg) chunks.as_ptr(),
                lower = in(reg) chunks[lower..].as_ptr(),
                line = in(reg) LINE,
                chunk = in(reg) size_of::<Chunk>(),
                options(nostack, readonly, preserves_flags),
            );
        }
        fetch(ahead.next());
        starts
            .iter_mut()
            .zip(chunks)
            .for_each(|(start, chunk)| *start += chunk.start);
    }
    // SAFETY: it writes `height` rows of `sums` from the first, and as many up to the last.
    unsafe {
        asm!(
            "tilestored [{upper} + {row}], tmm0",
            "tilestored [{upper} + {row} + 64], tmm1",
            "add {lower}, {upper}",
            "tilestored [{lower} + {row}], tmm2",
            "tilestored [{lower} + {row} + 64], tmm3",
            upper = in(reg) sums.as_mut_ptr(),
            lower = inout(reg) lower * size_of::<[i32; PANEL]>() => _,
            row = in(reg) size_of::<[i32; PANEL]>(),
            options(nostack),
        );
    }
    for (sums, start) in sums.iter_mut().zip(starts) {
        sums.iter_mut().for_each(|sum| *sum += start);
    }
}
