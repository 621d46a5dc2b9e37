//! An index on disk: one weight file in its folder. See `docs/green.md`.

use std::path::{Path, PathBuf};

use hearken_nn::{Error, Result, Storage, WeightFile};
use serde::{Deserialize, Serialize};

use super::{Entry, Index, Passage};
use crate::green::Retriever;
use crate::green::res_id::features::topic;

const FORMAT: u32 = 1;
/// The entries lie in the header of a safetensors file, which holds 100 MB.
pub const MAX_BYTES: usize = 80_000_000;

#[derive(Serialize, Deserialize)]
struct About<E> {
    index_format: u32,
    /// The backbone that made the vectors.
    sentences: String,
    /// The SHA-256 of the weights that made the identifiers.
    res_id_sha256: String,
    entries: E,
}

/// Where a folder keeps its index.
pub fn index_path(folder: &Path) -> PathBuf {
    folder.join("index.safetensors")
}

impl Index {
    /// Writes the index to `folder`, in place of any that is there.
    pub fn write(&self, folder: &Path, retriever: &Retriever) -> Result<()> {
        let path = index_path(folder);
        let fail = |cause: String| Error::Invalid(format!("{}: {cause}", path.display()));
        // The header holds the JSON as a string, so it is escaped twice.
        let entries =
            serde_json::to_string(&self.entries).and_then(|json| serde_json::to_string(&json));
        if entries.map_err(|cause| fail(cause.to_string()))?.len() > MAX_BYTES {
            let megabytes = MAX_BYTES / 1_000_000;
            return Err(fail(format!(
                "an index holds at most {megabytes} MB of replies and their labels; index fewer"
            )));
        }
        let about = About {
            index_format: FORMAT,
            sentences: retriever.sentences.name().into(),
            res_id_sha256: retriever.sha256.clone(),
            entries: &self.entries,
        };
        let tensors = [
            ("replies".into(), self.vectors.clone()),
            ("topics".into(), self.topics.clone()),
        ];
        let bytes = WeightFile {
            about,
            tensors: tensors.into(),
        }
        .to_bytes(Storage::Int8)?;
        // It may hold what people said in private.
        Ok(hearken_files::write_private(&path, &bytes)?)
    }

    /// Reads the index in `folder`. If other weights made it, its replies get new identifiers, in
    /// memory alone.
    pub fn read(folder: &Path, retriever: &Retriever) -> Result<Self> {
        let path = index_path(folder);
        let fail = |cause: &str| Error::Invalid(format!("{}: {cause}", path.display()));
        if !path.exists() {
            return Err(fail(
                "no such file; `hearken index build FILE --out DIR` makes an index",
            ));
        }
        let WeightFile { about, tensors } = WeightFile::<serde_json::Value>::read(&path)?;
        if let Some(format) = about["index_format"]
            .as_u64()
            .filter(|&format| format > FORMAT.into())
        {
            return Err(fail(&format!(
                "it has index format {format} and this Hearken reads up to {FORMAT}; update Hearken"
            )));
        }
        let about: About<Vec<Entry>> =
            serde_json::from_value(about).map_err(|_| fail("it is not an index"))?;
        let rows = |name: &str| {
            let rows = tensors
                .get(name)
                .and_then(|tensor| tensor.to_vec2::<f32>().ok());
            rows.filter(|rows| rows.len() == about.entries.len())
                .ok_or_else(|| fail("it is damaged: its vectors do not match its replies"))
        };
        let (mut vectors, mut topics) = (rows("replies")?, rows("topics")?);
        if about.sentences != retriever.sentences.name() {
            let records = || about.entries.iter().map(|entry| &entry.record);
            let encode = |texts: Vec<&str>| retriever.sentences.encode(&texts);
            vectors = encode(records().map(|record| record.text.as_str()).collect())?;
            let lines = encode(
                records()
                    .map(|record| record.seeker.as_deref().unwrap_or(&record.text))
                    .collect(),
            )?;
            topics = lines
                .iter()
                .zip(&vectors)
                .map(|(line, reply)| topic(line, reply))
                .collect();
        }
        let codes = retriever.res_id.codes();
        let fits = |id: &[u32]| {
            id.len() == codes.length && id.iter().all(|&code| (code as usize) < codes.size)
        };
        let passage = |(entry, (vector, topic)): (Entry, _)| {
            let id =
                Some(entry.res_id).filter(|id| about.res_id_sha256 == retriever.sha256 && fits(id));
            (
                Passage {
                    record: entry.record,
                    strategy: Some(entry.strategy),
                    vector,
                    topic,
                },
                id,
            )
        };
        let passages = about
            .entries
            .into_iter()
            .zip(vectors.into_iter().zip(topics))
            .map(passage);
        Self::assemble(passages.collect(), &retriever.res_id)
    }
}
