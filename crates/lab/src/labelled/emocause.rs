//! EmoCause (Kim et al. 2021): the words that cause a situation's emotion.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hearken::internals::annotate::words::{key, keys};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_dialogue::read_text;
use serde::Deserialize;

use super::{Label, Labelled, belongs};

#[derive(Deserialize)]
struct Situation {
    original_situation: String,
    conv_id: String,
    labels: Vec<String>,
}

/// It has no training split. Its `valid.json` serves for that, less the situations of
/// EmpatheticDialogues' test split.
pub(crate) fn read(data: &Path, split: Split) -> Result<Vec<Labelled>> {
    let path = data.join("emocause").join(if split == Split::Test {
        "test.json"
    } else {
        "valid.json"
    });
    let mut situations: Vec<Situation> = serde_json::from_str(&read_text(&path)?)
        .with_context(|| format!("{}: not EmoCause's list of situations", path.display()))?;
    if split != Split::Test {
        let valid = Corpus::load(data, Protocol::Ed, Split::Valid)?;
        let allowed: HashSet<_> = (valid.dialogues().iter())
            .filter_map(|dialogue| dialogue.conversation.id.as_ref())
            .collect();
        situations.retain(|situation| {
            allowed.contains(&situation.conv_id) && belongs(&situation.conv_id, split)
        });
    }
    situations.retain(|situation| !situation.labels.is_empty());
    ensure!(
        !situations.is_empty(),
        "{}: no situation of the {split} split",
        path.display()
    );
    let labelled = |Situation {
                        original_situation: text,
                        labels,
                        ..
                    }: &Situation| {
        // EmoCause splits "dog's" in two, and labels the first.
        let own = |label: &String| {
            let label = key(label);
            let stem = |word: &String| word.split('\'').next() == Some(&label);
            (keys(text)
                .find(|word| *word == label)
                .or_else(|| keys(text).find(stem)))
            .unwrap_or(label)
        };
        let mut causes: Vec<_> = labels.iter().map(own).collect();
        causes.sort();
        causes.dedup();
        Labelled::new(text, Label::Causes(causes))
    };
    Ok(situations.iter().map(labelled).collect())
}
