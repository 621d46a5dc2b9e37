//! How fast this machine's memory can be read, which bounds how fast a model can write.

use anyhow::Result;
use rayon::prelude::*;

use super::median_seconds;

/// Far more than any cache holds.
const BYTES: usize = 1 << 30;
/// Streams that each thread reads side by side. One alone does not keep the memory busy.
const STREAMS: usize = 4;

/// Gigabytes a second, with every thread reading.
pub(super) fn bandwidth() -> Result<f64> {
    let lines = vec![[1_u64; 8]; BYTES / 64];
    let read = |part: &[[u64; 8]]| {
        let length = part.len() / STREAMS;
        let each = (0..length)
            .flat_map(|line| (0..STREAMS).map(move |stream| part[stream * length + line][0]));
        each.sum::<u64>()
    };
    let seconds = median_seconds(|_| {
        std::hint::black_box(
            lines
                .par_chunks(lines.len() / rayon::current_num_threads())
                .map(read)
                .sum::<u64>(),
        );
        Ok(())
    })?;
    Ok(BYTES as f64 / seconds / 1e9)
}
