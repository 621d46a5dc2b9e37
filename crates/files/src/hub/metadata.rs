//! What the hub's headers say about a file.

use super::layout::is_plain;
use crate::Expected;
use crate::download::{Client, Failure, header};

pub(super) struct Metadata {
    /// The commit that the revision resolved to.
    pub(super) commit: String,
    /// The blob's name: a SHA-256 for a large (LFS) file, else a Git object id.
    pub(super) etag: String,
    size: Option<u64>,
}

impl Metadata {
    /// The hub redirects a renamed model or a small file within itself, and a large file to a
    /// CDN. The `x-linked-` headers on a redirect describe the file; a CDN's own tag does not.
    pub(super) fn ask(client: &Client, url: &str) -> Result<Self, Failure> {
        let (mut commit, mut etag, mut size) = (None, None, None);
        let last = client.head(url, |response| {
            let own = |name| header(response, name).filter(|_| response.status().is_success());
            let linked = |name, or| header(response, name).or(own(or));
            commit = commit
                .take()
                .or(header(response, "x-repo-commit").map(str::to_owned));
            etag = etag.take().or(linked("x-linked-etag", "etag").map(unquote));
            size = size.or_else(|| linked("x-linked-size", "content-length")?.parse().ok());
            commit.is_some() && etag.is_some() && size.is_some()
        })?;
        if last.status().as_u16() >= 400 {
            return Err(Failure::Status(last.status().as_u16()));
        }
        match (commit, etag) {
            (Some(commit), Some(etag)) if is_plain(&commit) && is_plain(&etag) => {
                Ok(Self { commit, etag, size })
            }
            _ => Err(Failure::Address(
                "the answer lacks a model hub's commit and file tag (is HF_ENDPOINT right?)".into(),
            )),
        }
    }

    pub(super) fn expected(&self) -> Expected {
        let is_sha256 = self.etag.len() == 64 && self.etag.bytes().all(|b| b.is_ascii_hexdigit());
        Expected {
            size: self.size,
            sha256: is_sha256.then(|| self.etag.clone()),
        }
    }
}

fn unquote(etag: &str) -> String {
    etag.trim_start_matches("W/").trim_matches('"').to_owned()
}
