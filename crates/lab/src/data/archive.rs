//! Taking named files out of a `.tar.gz`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};

/// Several times the largest member of any set.
const MAX_MEMBER_BYTES: u64 = 256 << 20;

/// Writes the regular file `inside/NAME` of the archive to `to/NAME` for each of `names`.
///
/// No other member is written, and no path that is written comes from the archive.
pub(super) fn unpack(archive: &Path, inside: &str, names: &[&str], to: &Path) -> Result<()> {
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    let mut wanted = names.to_vec();
    for entry in tar.entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        let path = path.strip_prefix(".").unwrap_or(&path);
        let found = wanted
            .iter()
            .position(|name| path == Path::new(inside).join(name));
        let Some(index) = found.filter(|_| entry.header().entry_type().is_file()) else {
            continue;
        };
        let name = wanted.remove(index);
        ensure!(
            entry.size() <= MAX_MEMBER_BYTES,
            "{inside}/{name} is too large"
        );
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes)?;
        hearken_files::write_atomic(&to.join(name), &bytes)?;
    }
    // The gzip checksum is tested only at the very end of the stream.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    if let Some(name) = wanted.first() {
        bail!("it holds no file {inside}/{name}");
    }
    Ok(())
}
