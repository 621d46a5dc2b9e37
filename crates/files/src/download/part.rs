//! The file in which a download gathers.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Expected, Failure};
use crate::Error;
use crate::atomic::make_parent;
use crate::hash::sha256_of_file;

pub(super) struct Part {
    path: PathBuf,
    /// Holds the server's entity tag for the version that the bytes belong to.
    tag_path: PathBuf,
}

impl Part {
    pub(super) fn of(file: &Path) -> Self {
        Self {
            path: file.with_added_extension("incomplete"),
            tag_path: file.with_added_extension("etag.incomplete"),
        }
    }

    pub(super) fn len(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |metadata| metadata.len())
    }

    pub(super) fn tag(&self) -> Option<String> {
        let tag = fs::read_to_string(&self.tag_path).ok();
        tag.filter(|tag| is_strong(tag))
    }

    /// Empties the part, to receive the version that has this entity tag.
    pub(super) fn restart(&self, tag: Option<&str>) -> Result<(), Error> {
        self.discard();
        make_parent(&self.path)
            .and_then(|_| File::create(&self.path))
            .map_err(Error::io("write", &self.path))?;
        match tag.filter(|tag| is_strong(tag)) {
            Some(tag) => fs::write(&self.tag_path, tag).map_err(Error::io("write", &self.tag_path)),
            None => Ok(()),
        }
    }

    pub(super) fn open(&self) -> Result<File, Error> {
        let file = File::options().append(true).open(&self.path);
        file.map_err(Error::io("write", &self.path))
    }

    pub(super) fn append(&self, file: &mut File, bytes: &[u8]) -> Result<(), Error> {
        file.write_all(bytes)
            .map_err(Error::io("write", &self.path))
    }

    /// Discards the part unless it is the expected file.
    pub(super) fn verify(&self, expected: &Expected, resumed: bool) -> Result<(), Failure> {
        let length = self.len();
        let cause = match (expected.size, &expected.sha256) {
            (Some(size), _) if length > size => format!("it is longer than {size} bytes"),
            (Some(size), _) if length < size => format!("it has {length} of {size} bytes"),
            (_, Some(wanted)) => {
                let found = sha256_of_file(&self.path).map_err(Error::io("read", &self.path))?;
                if found.eq_ignore_ascii_case(wanted) {
                    return Ok(());
                }
                format!("its SHA-256 is {found}, not {wanted}")
            }
            (_, None) => return Ok(()),
        };
        self.discard();
        Err(Failure::Corrupt { cause, resumed })
    }

    pub(super) fn rename_to(&self, file: &Path) -> Result<(), Error> {
        self.open()?
            .sync_all()
            .and_then(|()| fs::rename(&self.path, file))
            .map_err(Error::io("write", file))?;
        let _ = fs::remove_file(&self.tag_path);
        Ok(())
    }

    pub(super) fn discard(&self) {
        let _ = fs::remove_file(&self.tag_path);
        let _ = fs::remove_file(&self.path);
    }
}

/// Only a strong entity tag promises the same bytes.
fn is_strong(tag: &str) -> bool {
    tag.starts_with('"') && tag.bytes().all(|byte| byte.is_ascii_graphic())
}
