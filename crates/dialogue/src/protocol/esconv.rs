//! ESConv's file with its labels, and its splits.

use std::ops::Range;

use serde::Deserialize;

use super::{Dialogue, Protocol, Split};
use crate::read::Fault;
use crate::{Conversation, Role, Strategy, Turn};

pub(super) const DIALOGUES: usize = 1300;

/// `list(range(1300))` after Python's `random.seed(13)` and `random.shuffle`, which both protocols slice.
const ORDER: &str = include_str!("esconv_order.txt");

#[derive(Deserialize)]
struct Record {
    situation: Option<String>,
    problem_type: Option<String>,
    emotion_type: Option<String>,
    dialog: Vec<Utterance>,
}

#[derive(Deserialize)]
struct Utterance {
    speaker: Role,
    content: String,
    #[serde(default)]
    annotation: Annotation,
}

#[derive(Default, Deserialize)]
struct Annotation {
    strategy: Option<Strategy>,
}

/// Every dialogue of `ESConv.json`, each with its index as its id.
pub(super) fn dialogues(text: &str) -> Result<Vec<Dialogue>, Fault> {
    let records: Vec<Record> = serde_json::from_str(text).map_err(Fault::from)?;
    let label = |text: Option<String>| text.map(|text| text.trim().to_owned());
    let turn = |utterance: Utterance| Turn {
        role: utterance.speaker,
        text: utterance.content.trim().to_owned(),
        strategy: utterance.annotation.strategy,
    };
    let dialogue = |(index, record): (usize, Record)| Dialogue {
        conversation: Conversation {
            id: Some(index.to_string()),
            turns: record.dialog.into_iter().map(turn).collect(),
        },
        situation: label(record.situation),
        problem_type: label(record.problem_type),
        emotion_label: label(record.emotion_type),
    };
    Ok(records.into_iter().enumerate().map(dialogue).collect())
}

/// The indices of a split's dialogues, in the order that the papers' code gives them.
pub(super) fn indices(protocol: Protocol, split: Split) -> impl Iterator<Item = usize> {
    let Range { start, end } = match (split, protocol) {
        (Split::Train, _) => 390..DIALOGUES,
        (Split::Valid, _) => 0..130,
        (Split::Test, Protocol::Green) => 130..260,
        (Split::Test, _) => 195..390,
    };
    let order = ORDER
        .split_ascii_whitespace()
        .filter_map(|index| index.parse().ok());
    order.take(end).skip(start)
}
