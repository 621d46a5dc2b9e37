//! The texts that the annotator learns from and is scored on, each with the labels that it has.

pub(crate) mod emocause;
pub(crate) mod epitome;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use hearken::internals::annotate::network::MECHANISMS;
use hearken::internals::spaced;
use hearken_dialogue::Emotion;
use hearken_dialogue::protocol::{Corpus, Protocol, Split};

const WRITTEN: &str = include_str!("../data/feelings-train.tsv");
const WRITTEN_TEST: &str = include_str!("../data/feelings-test.tsv");

/// A text, as the annotator reads it, and one kind of label.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Labelled {
    pub text: String,
    pub label: Label,
}

#[derive(Clone, serde::Serialize)]
pub(crate) enum Label {
    /// EmpatheticDialogues' emotion for a situation.
    Situation(Emotion),
    /// The same, for the turn that opens its dialogue.
    Opening(Emotion),
    /// That of a model-written turn, which may have none.
    Written(Option<Emotion>),
    /// The keys of EmoCause's words.
    Causes(Vec<String>),
    /// EPITOME's level of each mechanism, and the bytes of its rationales.
    Mechanisms([(u8, Vec<Range<usize>>); MECHANISMS.len()]),
}

impl Labelled {
    fn new(text: &str, label: Label) -> Self {
        Self {
            text: spaced(text),
            label,
        }
    }
}

/// Every source's part of `split`.
pub(crate) fn labelled(data: &Path, split: Split) -> Result<Vec<Labelled>> {
    let mut all = written(split)?;
    for dialogue in Corpus::load(data, Protocol::Ed, split)?.dialogues() {
        let id = dialogue.conversation.id.as_deref().unwrap_or_default();
        let emotion = (dialogue.emotion())
            .with_context(|| format!("EmpatheticDialogues: {id} has none of the 32 emotions"))?;
        all.extend(
            (dialogue.situation.iter()).map(|text| Labelled::new(text, Label::Situation(emotion))),
        );
        all.extend(
            (dialogue.conversation.turns.first())
                .map(|turn| Labelled::new(&turn.text, Label::Opening(emotion))),
        );
    }
    all.extend(emocause::read(data, split)?);
    all.extend(epitome::read(&data.join("epitome"), split)?);
    Ok(all)
}

fn written(split: Split) -> Result<Vec<Labelled>> {
    let table = if split == Split::Test {
        WRITTEN_TEST
    } else {
        WRITTEN
    };
    let rows = crate::written::rows(&[table])?.into_iter();
    let row = |[emotion, text]: [&str; 2]| {
        let emotion = (emotion != "none").then(|| emotion.parse()).transpose()?;
        Ok(Labelled::new(text, Label::Written(emotion)))
    };
    rows.filter(|[_, text]| belongs(text, split))
        .map(row)
        .collect()
}

/// One of ten lots, by the hash of `name`.
pub(crate) fn lot(name: &str) -> u64 {
    let hash = hearken_files::sha256_hex(name.as_bytes());
    u64::from_str_radix(&hash[..8], 16).expect("a hash is hexadecimal") % 10
}

/// For a source with a test file of its own: a tenth of its other file is for validation.
fn belongs(name: &str, split: Split) -> bool {
    split == Split::Test || (lot(name) == 0) == (split == Split::Valid)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_written_row_is_read_into_one_split() {
        let [train, valid, test] =
            [Split::Train, Split::Valid, Split::Test].map(|split| written(split).unwrap());
        assert_eq!(train.len() + valid.len(), WRITTEN.lines().count() - 1);
        assert_eq!(test.len(), WRITTEN_TEST.lines().count() - 1);
        let texts = |rows: &[Labelled]| {
            rows.iter()
                .map(|row| row.text.to_lowercase())
                .collect::<HashSet<_>>()
        };
        assert!(texts(&train).is_disjoint(&texts(&test)));
    }
}
