//! Backbones' matrices in 8 bits, kept in the cache folder so that a start need not round them again.
//!
//! A file is the matrix's bytes and then their CRC-32. One that is missing or damaged is made again.

use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::kernels::int8::Int8Matrix;
use crate::kernels::mapped::map;

/// It changes with the rounding or the layout.
const FORMAT: u32 = 1;

/// The folder in `cache` for the matrices of the backbone `name`, as its `checkpoint` is now. Those of its earlier states go.
pub(crate) fn folder(cache: &Path, name: &str, checkpoint: &Path) -> Option<PathBuf> {
    let hash = |text: String| hearken_files::sha256_hex(text.as_bytes())[..16].to_owned();
    let (metadata, place) = (checkpoint.metadata().ok()?, checkpoint.canonicalize().ok()?);
    let parent = cache.join("packed").join(hash(name.into()));
    let own = parent.join(hash(format!(
        "{FORMAT} {place:?} {} {:?}",
        metadata.len(),
        metadata.modified().ok()?
    )));
    for other in parent
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path() != own)
    {
        let _ = std::fs::remove_dir_all(other.path());
    }
    Some(own)
}

struct Checked(Mmap);

impl AsRef<[u8]> for Checked {
    fn as_ref(&self) -> &[u8] {
        &self.0[..self.0.len() - size_of::<u32>()]
    }
}

fn open(path: &Path, shape: [usize; 2]) -> Option<Int8Matrix> {
    let file = map(path).ok()?;
    let (bytes, sum) = file.split_last_chunk()?;
    let whole = bytes.len() == Int8Matrix::size(shape)
        && crc32fast::hash(bytes) == u32::from_le_bytes(*sum);
    whole.then(|| Int8Matrix::new(shape, Checked(file)))
}

/// The matrix at `path`, or else that of `pack`. Where nothing can be written, it is only slower.
pub(crate) fn matrix<E>(
    path: &Path,
    shape: [usize; 2],
    pack: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Int8Matrix, E> {
    if let Some(kept) = open(path, shape) {
        return Ok(kept);
    }
    let bytes = pack()?;
    let written = hearken_files::write_atomic(
        path,
        &[&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat(),
    );
    Ok(written
        .ok()
        .and_then(|()| open(path, shape))
        .unwrap_or_else(|| Int8Matrix::new(shape, bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::gemm::View;

    #[test]
    fn other_bytes_need_another_format() {
        let weight: Vec<_> = (0..33 * 1100_u16)
            .map(|n| f32::from(n % 251) - 125.0)
            .collect();
        let bytes = Int8Matrix::pack(View::new(&weight, 1100));
        assert_eq!((FORMAT, crc32fast::hash(&bytes)), (1, 4_294_467_290));
    }

    #[test]
    fn a_new_revision_replaces_the_matrices_of_its_own_backbone_alone() {
        let cache = tempfile::tempdir().unwrap();
        let made = |name, revision| {
            let checkpoint = cache.path().join(revision);
            std::fs::write(&checkpoint, revision).unwrap();
            let own = folder(cache.path(), name, &checkpoint).unwrap();
            std::fs::create_dir_all(&own).unwrap();
            own
        };
        let folders = [made("a/b", "old"), made("a/c", "other"), made("a/b", "new")];
        assert_eq!(folders.map(|own| own.exists()), [false, true, true]);
    }

    #[test]
    fn a_matrix_is_packed_once_unless_its_file_is_damaged_or_cannot_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let (path, weight) = (folder.path().join("m"), [1.0, -2.0, 0.5, 3.0, 0.0, 1.0]);
        let packs = |path: &Path| {
            let (mut packed, mut out) = (false, [0.0; 2]);
            let pack = || {
                packed = true;
                Ok::<_, ()>(Int8Matrix::pack(View::new(&weight, 3)))
            };
            matrix(path, [2, 3], pack)
                .unwrap()
                .add_product(&mut out, &[1.0; 3]);
            assert!(
                (out[0] + 0.5).abs() < 0.05 && (out[1] - 4.0).abs() < 0.05,
                "{out:?}"
            );
            packed
        };
        assert_eq!([packs(&path), packs(&path)], [true, false]);
        let whole = std::fs::read(&path).unwrap();
        for damaged in [
            Vec::new(),
            whole[1..].to_vec(),
            [&[!whole[0]], &whole[1..]].concat(),
        ] {
            std::fs::write(&path, damaged).unwrap();
            assert_eq!([packs(&path), packs(&path)], [true, false]);
        }
        assert!(packs(&path.join("below a file")));
    }
}
