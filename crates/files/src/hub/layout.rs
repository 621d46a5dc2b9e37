//! A model's place in the hub's cache.
//!
//! ```text
//! .locks/models--OWNER--NAME/ETAG.lock
//! models--OWNER--NAME/blobs/ETAG
//! models--OWNER--NAME/refs/main                holds COMMIT
//! models--OWNER--NAME/snapshots/COMMIT/FILE    links to ../../blobs/ETAG
//! ```

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::atomic::make_parent;
use crate::{Error, write_atomic};

pub(super) struct Repository {
    root: PathBuf,
    locks: PathBuf,
}

impl Repository {
    /// `None` unless `name` is `OWNER/NAME` or `NAME`.
    pub(super) fn new(cache: &Path, name: &str) -> Option<Self> {
        let parts: Vec<_> = name.split('/').collect();
        let valid = parts.len() <= 2 && parts.iter().all(|p| is_plain(p) && !p.contains("--"));
        let folder = format!("models--{}", parts.join("--"));
        valid.then(|| Self {
            root: cache.join(&folder),
            locks: cache.join(".locks").join(&folder),
        })
    }

    /// The snapshot that `main` pointed to when it was last downloaded.
    pub(super) fn main(&self) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.root.join("refs/main")).ok()?;
        is_plain(commit.trim()).then(|| self.snapshot(commit.trim()))
    }

    pub(super) fn set_main(&self, commit: &str) -> Result<(), Error> {
        write_atomic(&self.root.join("refs/main"), commit.as_bytes())
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.root.join("snapshots").join(commit)
    }

    pub(super) fn blob(&self, etag: &str) -> PathBuf {
        self.root.join("blobs").join(etag)
    }

    pub(super) fn lock(&self, etag: &str) -> PathBuf {
        self.locks.join(format!("{etag}.lock"))
    }

    /// Puts a blob into a snapshot: by a link, or where there are none by moving it, as Python does.
    pub(super) fn link(&self, commit: &str, file: &str, etag: &str) -> Result<(), Error> {
        let link = self.snapshot(commit).join(file);
        make_parent(&link).map_err(Error::io("create", &link))?;
        // A link whose blob was deleted may be in the way.
        if !link.exists() {
            let _ = fs::remove_file(&link);
        }
        match symlink(&Path::new("../../blobs").join(etag), &link) {
            Err(_) if !link.is_file() => {
                fs::rename(self.blob(etag), &link).map_err(Error::io("create", &link))
            }
            _ => Ok(()),
        }
    }
}

/// Whether `name` is safe as one part of a path and of an address.
pub(super) fn is_plain(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=96).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(allowed)
}

#[cfg(unix)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
