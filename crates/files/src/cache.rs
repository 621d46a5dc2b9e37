//! Where Hearken keeps what it can rebuild.

use std::path::PathBuf;

use crate::Error;

/// `HEARKEN_CACHE`, or else `hearken` in the user's cache folder. It may not exist yet.
pub fn cache_dir() -> Result<PathBuf, Error> {
    let variable = "HEARKEN_CACHE";
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("hearken")))
        .ok_or(Error::NoCache { variable })
}
