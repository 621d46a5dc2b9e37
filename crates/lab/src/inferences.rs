//! Commonsense for many messages at once. Those of public data are kept in the cache folder, under
//! the hash of the weights that made them.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use hearken::Inferences;
use hearken::internals::green::commonsense::{Commonsense, is_harmless};
use hearken_files::{cache_dir, write_atomic};

use crate::progress::Bar;

/// Messages between one saving and the next.
const TOGETHER: usize = 256;

/// Inferences for at least each of `messages`.
pub(crate) fn infer_all(
    model: &Commonsense,
    messages: impl IntoIterator<Item = String>,
    public: bool,
) -> Result<HashMap<String, Inferences>> {
    let path = match model.sha256().filter(|_| public) {
        Some(sha256) => Some(
            cache_dir()?
                .join("inferences")
                .join(format!("{sha256}.json")),
        ),
        None => None,
    };
    let kept = || {
        let mut kept: HashMap<String, Inferences> =
            serde_json::from_slice(&std::fs::read(path.as_ref()?).ok()?).ok()?;
        // The rules for harm may have grown since.
        kept.retain(|_, inferences| is_harmless(inferences));
        Some(kept)
    };
    let mut known: HashMap<String, Inferences> = kept().unwrap_or_default();
    let new: BTreeSet<_> = messages
        .into_iter()
        .filter(|message| !known.contains_key(message))
        .collect();
    let new: Vec<_> = new.iter().map(String::as_str).collect();
    let (bar, mut done) = (Bar::new("inferring"), 0);
    for part in new.chunks(TOGETHER) {
        known.extend(
            part.iter()
                .map(|&message| message.to_owned())
                .zip(model.infer(part)?),
        );
        if let Some(path) = &path {
            // Another run may have added some meanwhile.
            known.extend(kept().unwrap_or_default());
            write_atomic(path, &serde_json::to_vec(&known)?)?;
        }
        done += part.len();
        bar.count(done, new.len());
    }
    Ok(known)
}
