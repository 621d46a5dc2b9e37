//! Sets GREEN up as its published figures have it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hearken::Engine;
use hearken::internals::green::index::{Encode, Index, Passage};
use hearken::internals::green::query::last_message;
use hearken::internals::green::{Retriever, res_id};
use hearken::internals::{Codes, Shelf, Speaker, weight_path};
use hearken_dialogue::protocol::{Instance, Split};
use hearken_nn::Precision;

use crate::inferences::infer_all;
use crate::progress::note;
use crate::train::conversations::Conversations;
use crate::train::{self, Options, Source};

/// A reply this long is not in an index by chance.
const TELLING_WORDS: usize = 12;

/// What the benchmark's index holds: the replies of ESConv's training dialogues, and no others.
pub fn training_passages(data: &Path, encode: Encode) -> Result<Vec<Passage>> {
    let train = Conversations::esconv(data, Split::Valid)?.train;
    Ok(Passage::of_conversations(&train, "esconv", encode)?)
}

pub(super) fn training_index(retriever: &Retriever, data: &Path) -> Result<Index> {
    let passages = training_passages(data, &|texts| retriever.sentences.encode_public(texts))?;
    Ok(Index::new(passages, &retriever.res_id)?)
}

/// Makes the inferences for `instances` beforehand, and gives the engine the [`training_passages`] of
/// `data` if that is named. An engine of another model stays as it is.
pub fn equip(engine: &mut Engine, instances: &[Instance], data: Option<&Path>) -> Result<()> {
    let Speaker::Green(green) = engine.speaker_mut() else {
        return Ok(());
    };
    let planner = &mut green.planner;
    if let Some(model) = &planner.commonsense {
        planner.inferred = infer_all(
            model,
            instances
                .iter()
                .filter_map(|instance| last_message(instance.history)),
            true,
        )?;
    }
    match (&mut planner.index, data) {
        (Some(index), Some(data)) => *index = training_index(&planner.retriever, data)?,
        (Some(index), None) => warn_of_leaks(index, instances),
        (None, _) => {}
    }
    Ok(())
}

fn warn_of_leaks(index: &Index, instances: &[Instance]) {
    let indexed: HashSet<_> = index
        .entries()
        .iter()
        .map(|entry| &entry.record.text)
        .collect();
    let references = instances.iter().map(|instance| &instance.target.text);
    let leaked = references
        .filter(|text| text.split_whitespace().count() >= TELLING_WORDS && indexed.contains(text));
    let count = leaked.count();
    if count > 0 {
        note(&format!(
            "warning: the index holds at least {count} of the replies that are scored, so these figures are no fair test"
        ));
    }
}

/// A folder with weights of the stage `res-id` for other `codes`. They are trained on first use,
/// and kept in the cache folder.
pub fn variant(codes: Codes, data: &Path) -> Result<PathBuf> {
    let Codes {
        length,
        size,
        sinkhorn,
    } = codes;
    // The embedded weights change whenever their recipe or their data does.
    let usual = Shelf::new(Vec::new(), Precision::Int8)
        .take(res_id::STAGE)?
        .sha256;
    let name = format!(
        "{usual:.16}-{length}x{size}{}",
        if sinkhorn { "" } else { "-unbalanced" }
    );
    let folder = hearken_files::cache_dir()?.join("res-id").join(name);
    if !weight_path(&folder, res_id::STAGE).exists() {
        note("training ResID for this ablation, which takes a few minutes the first time");
        // A run that is cut off leaves its folder behind, so each has a new one.
        let out = folder.with_file_name(format!("unfinished-{}", std::process::id()));
        let options = Options::new(Source::Data(data.into()), out.clone());
        let trained = train::res_id::train(&options, codes)?;
        hearken_files::write_atomic(
            &weight_path(&folder, res_id::STAGE),
            &std::fs::read(trained)?,
        )?;
        std::fs::remove_dir_all(out)?;
    }
    Ok(folder)
}
