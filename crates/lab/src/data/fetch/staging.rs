//! Where a set's downloads wait until their counts are checked.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hearken_files::{Downloader, Error, Expected, Lock};

use super::say;
use crate::data::catalogue::{File, Set, Source};
use crate::data::check::check_file;
use crate::data::{Count, archive};

/// One process's turn at fetching one set.
pub(super) struct Staging<'a> {
    set: &'a Set,
    /// The set's folder on the mirror.
    mirror: Option<String>,
    /// The set's folder in the user's data.
    folder: PathBuf,
    /// A data folder of its own, inside `folder` so that a rename never crosses file systems.
    /// It outlives a failure, for the next run to resume from.
    root: PathBuf,
    downloader: Downloader,
    _lock: Lock,
}

impl<'a> Staging<'a> {
    pub(super) fn open(dir: &Path, set: &'a Set, mirror: Option<&str>) -> Result<Self> {
        let folder = dir.join(set.name);
        Ok(Self {
            _lock: Lock::acquire(&dir.join(format!(".{}.lock", set.name)))?,
            set,
            mirror: mirror.map(|mirror| format!("{}/{}", mirror.trim_end_matches('/'), set.name)),
            root: folder.join(".fetch"),
            folder,
            downloader: Downloader::default(),
        })
    }

    /// Downloads, verifies and places `files`, and returns how many it placed.
    pub(super) fn fetch(self, files: &[&File]) -> Result<usize> {
        // Another process may have fetched some while this one waited for the lock.
        let files = files.iter().copied();
        let files: Vec<_> = files.filter(|file| !self.is_taken(file)).collect();
        let placed = match self.set.source {
            _ if files.is_empty() => 0,
            Source::Folders(folders) => self.fetch_each(&files, folders)?,
            Source::Archive {
                folder,
                name,
                sha256,
                inside,
            } => {
                let url = format!("{}/{name}", self.mirror.as_deref().unwrap_or(folder));
                // A mirror may have packed the files anew.
                let sha256 = self.mirror.is_none().then(|| sha256.to_owned());
                let expected = Expected { size: None, sha256 };
                let path = self.root.join(name);
                self.downloader.download(&url, &path, &expected)?;
                self.unpack(&path, inside, &files)?
            }
            Source::ByHand(_) => 0,
        };
        let _ = fs::remove_dir_all(&self.root);
        Ok(placed)
    }

    fn fetch_each(&self, files: &[&File], upstream: &[&str]) -> Result<usize> {
        let folders = self
            .mirror
            .as_deref()
            .map_or(upstream.to_vec(), |mirror| vec![mirror]);
        let mut placed = 0;
        for file in files {
            match self.download(file, &folders) {
                Err(Error::Status { url, status: 404 }) if file.optional => {
                    say(self.set, format_args!("an optional file is not at {url}"));
                    continue;
                }
                result => result?,
            }
            self.place(file)?;
            placed += 1;
        }
        Ok(placed)
    }

    fn download(&self, file: &File, folders: &[&str]) -> Result<(), Error> {
        let mut result = Ok(());
        for folder in folders {
            let url = format!("{folder}/{}", file.path);
            let path = self.staged().join(file.path);
            result = self.downloader.download(&url, &path, &Expected::default());
            if !matches!(result, Err(Error::Status { status: 404, .. })) {
                break;
            }
        }
        result
    }

    fn unpack(&self, path: &Path, inside: &str, files: &[&File]) -> Result<usize> {
        let names: Vec<_> = files.iter().map(|file| file.path).collect();
        if let Err(error) = archive::unpack(path, inside, &names, &self.staged()) {
            let name = path.file_name().unwrap_or_default().display();
            let cause = hearken_dialogue::printable(&error.to_string()).to_string();
            return self.reject(&format!("cannot unpack {name}: {cause}"));
        }
        files.iter().try_for_each(|file| self.place(file))?;
        Ok(files.len())
    }

    fn place(&self, file: &File) -> Result<()> {
        let counts = check_file(&self.root, self.set, file);
        if let Some(fault) = counts.iter().find_map(Count::fault) {
            return self.reject(&format!("the downloaded {}: {fault}", file.path));
        }
        let path = self.folder.join(file.path);
        if self.is_taken(file) {
            return Ok(());
        }
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))
            .and_then(|()| fs::rename(self.staged().join(file.path), &path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Discards what is staged, so that the next run downloads it afresh.
    fn reject<T>(&self, cause: &str) -> Result<T> {
        let _ = fs::remove_dir_all(&self.root);
        bail!("{cause}; it was discarded, so try again, or try another source with --mirror")
    }

    fn staged(&self) -> PathBuf {
        self.root.join(self.set.name)
    }

    fn is_taken(&self, file: &File) -> bool {
        self.folder.join(file.path).symlink_metadata().is_ok()
    }
}
