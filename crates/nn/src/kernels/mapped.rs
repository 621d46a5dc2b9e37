//! A file's bytes, without reading them.

#![allow(unsafe_code)]

use std::fs::File;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

/// Maps a file of Hearken's own cache.
pub(crate) fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: such a file is replaced by renaming, and never written in place.
    unsafe { MmapOptions::new().populate().map(&File::open(path)?) }
}
