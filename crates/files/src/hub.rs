//! Models by name from the Hugging Face hub, in the cache that Python's `huggingface_hub` uses.
//!
//! This is built on [`Downloader`], since the `hf-hub` crate brings an async runtime and a second
//! TLS library into the build.

mod layout;
mod metadata;
mod settings;

use std::path::{Path, PathBuf};

use layout::Repository;
use metadata::Metadata;

use crate::{Downloader, Error, Lock};

/// The files that make a model.
pub const MODEL_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// The commits that the embedded weights were trained on.
const PINNED: [(&str, &str); 4] = [
    (
        "facebook/bart-base",
        "aadd2ab0ae0c8268c7c9693540e9904811f36177",
    ),
    (
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ),
    (
        "FacebookAI/roberta-base",
        "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    ),
    (
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
    ),
];

/// The folder that holds [`MODEL_FILES`] for `name`, a local folder or a hub name such as
/// `facebook/bart-base`. If `HEARKEN_BACKBONES` names a folder, its subfolder `bart-base` stands in
/// for the hub. Otherwise see [`Hub::from_env`] and [`Hub::model_folder`].
pub fn model_folder(name: &str) -> Result<PathBuf, Error> {
    if let Some(local) = local_folder(name) {
        return local;
    }
    let Some(backbones) = std::env::var_os("HEARKEN_BACKBONES").filter(|folder| !folder.is_empty())
    else {
        return Hub::from_env()?.model_folder(name);
    };
    let folder = Path::new(&backbones).join(Path::new(name).file_name().unwrap_or_default());
    local_folder(&folder.to_string_lossy()).unwrap_or_else(|| {
        let cause = format!(
            "no folder {}; add it, or unset HEARKEN_BACKBONES",
            folder.display()
        );
        Err(model_error(name, cause))
    })
}

/// A model hub and its local cache.
#[derive(Debug, Clone)]
pub struct Hub {
    endpoint: String,
    cache: PathBuf,
    offline: bool,
    downloader: Downloader,
}

impl Hub {
    /// The hub at `endpoint`, cached in the folder `cache`.
    pub fn new(endpoint: &str, cache: impl Into<PathBuf>, downloader: Downloader) -> Self {
        Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: cache.into(),
            offline: false,
            downloader,
        }
    }

    /// Sends an access token to the endpoint, and to no server that it redirects to.
    pub fn with_token(mut self, token: &str) -> Self {
        self.downloader.client.authorize(&self.endpoint, token);
        self
    }

    /// Whether a model that is not cached is an error instead of a download.
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// The folder that holds [`MODEL_FILES`] for `name`, a local folder or a hub name.
    ///
    /// Only missing files are downloaded. For a cached model no request is made at all. A backbone of the
    /// embedded weights is taken at their commit, unless only `main` is cached or the hub lacks that commit.
    pub fn model_folder(&self, name: &str) -> Result<PathBuf, Error> {
        if let Some(local) = local_folder(name) {
            return local;
        }
        let repository = Repository::new(&self.cache, name).ok_or_else(|| {
            model_error(
                name,
                "no such folder, and not a hub name like facebook/bart-base",
            )
        })?;
        let pinned = PINNED
            .iter()
            .find(|(own, _)| *own == name)
            .map(|&(_, commit)| commit);
        let cached = [
            pinned.map(|commit| repository.snapshot(commit)),
            repository.main(),
        ];
        if let Some(snapshot) = cached
            .into_iter()
            .flatten()
            .find(|folder| missing(folder).is_empty())
        {
            return Ok(snapshot);
        }
        if self.offline {
            let cache = self.cache.display();
            let cause = format!("not in {cache}; unset HF_HUB_OFFLINE to download it");
            return Err(model_error(name, cause));
        }

        // Files are asked for by commit, so that all are of one version even if `main` moves.
        let main = self.metadata(name, "main", MODEL_FILES[0])?.commit;
        let is_served =
            |commit: &&str| *commit == main || self.metadata(name, commit, MODEL_FILES[0]).is_ok();
        let commit = pinned.filter(is_served).unwrap_or(&main).to_owned();
        let snapshot = repository.snapshot(&commit);
        let wanted = missing(&snapshot)
            .into_iter()
            .map(|file| Ok((file, self.metadata(name, &commit, file)?)))
            .collect::<Result<Vec<_>, Error>>()?;
        for (file, metadata) in wanted {
            let _lock = Lock::acquire(&repository.lock(&metadata.etag))?;
            if snapshot.join(file).is_file() {
                continue;
            }
            self.downloader.download_locked(
                &self.url(name, &commit, file),
                &repository.blob(&metadata.etag),
                &metadata.expected(),
                &format!("{name}/{file}"),
            )?;
            repository.link(&commit, file, &metadata.etag)?;
        }
        if commit == main {
            repository.set_main(&commit)?;
        }
        Ok(snapshot)
    }

    fn url(&self, name: &str, revision: &str, file: &str) -> String {
        format!("{}/{name}/resolve/{revision}/{file}", self.endpoint)
    }

    fn metadata(&self, name: &str, revision: &str, file: &str) -> Result<Metadata, Error> {
        let url = self.url(name, revision, file);
        let ask = || Metadata::ask(&self.downloader.client, &url);
        match self.downloader.retrying(&url, || 0, ask) {
            // The hub answers 401 for a name that does not exist, as for a private one.
            Err(Error::Status { url, status }) if matches!(status, 401 | 403 | 404) => {
                let advice = match revision {
                    "main" => "check the folder or hub name, or set HF_TOKEN if it is private",
                    _ => "choose a model that has this file, or set HF_TOKEN if it is gated",
                };
                let cause = format!("{url} answered {status}; {advice}");
                Err(model_error(name, cause))
            }
            other => other,
        }
    }
}

/// `None` unless `name` is a folder.
fn local_folder(name: &str) -> Option<Result<PathBuf, Error>> {
    let folder = Path::new(name);
    folder.is_dir().then(|| match missing(folder).join(", ") {
        files if files.is_empty() => Ok(folder.to_owned()),
        files => Err(model_error(name, format!("the folder lacks {files}"))),
    })
}

fn missing(folder: &Path) -> Vec<&'static str> {
    let files = MODEL_FILES.into_iter();
    files.filter(|file| !folder.join(file).is_file()).collect()
}

fn model_error(name: &str, cause: impl Into<String>) -> Error {
    Error::Model {
        name: name.to_owned(),
        cause: cause.into(),
    }
}
