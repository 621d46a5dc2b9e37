//! One split of a data set, loaded from the data folder.

use std::path::Path;

use super::{Instance, Protocol, Split, esconv, instance};
use crate::read::{Fault, empathetic_dialogues};
use crate::{Conversation, Emotion, ReadError, read_text};

/// A conversation of a data set with its labels, which are never a model's input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialogue {
    /// The turns. Its id is ESConv's dialogue index or EmpatheticDialogues' `conv_id`.
    pub conversation: Conversation,
    /// The seeker's own summary of what happened.
    pub situation: Option<String>,
    /// ESConv's problem type.
    pub problem_type: Option<String>,
    /// The emotion as the data set spells it. ESConv has a list of its own.
    pub emotion_label: Option<String>,
}

impl Dialogue {
    /// The emotion label, where it is one of EmpatheticDialogues' 32.
    pub fn emotion(&self) -> Option<Emotion> {
        self.emotion_label.as_deref()?.parse().ok()
    }
}

/// A data set that is missing, damaged or not of the published size.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}; run `hearken data fetch`, or pass --data with the folder that holds the data sets")]
pub struct CorpusError(ReadError);

/// The dialogues of one split under one protocol.
#[derive(Debug, Clone)]
pub struct Corpus {
    protocol: Protocol,
    dialogues: Vec<Dialogue>,
}

impl Corpus {
    /// Loads `esconv/ESConv.json` or `empathetic_dialogues/SPLIT.csv` from the data folder.
    ///
    /// # Errors
    /// The file is missing or damaged, or does not hold the published number of dialogues.
    pub fn load(data_dir: &Path, protocol: Protocol, split: Split) -> Result<Self, CorpusError> {
        let dialogues = if protocol == Protocol::Ed {
            let path = data_dir
                .join("empathetic_dialogues")
                .join(format!("{split}.csv"));
            let published = match split {
                Split::Train => 19_533,
                Split::Valid => 2_770,
                Split::Test => 2_547,
            };
            read_whole(&path, empathetic_dialogues, published)?
        } else {
            let path = data_dir.join("esconv").join("ESConv.json");
            let all = read_whole(&path, esconv::dialogues, esconv::DIALOGUES)?;
            esconv::indices(protocol, split)
                .map(|index| all[index].clone())
                .collect()
        };
        Ok(Self {
            protocol,
            dialogues,
        })
    }

    /// The dialogues, in the protocol's order.
    pub fn dialogues(&self) -> &[Dialogue] {
        &self.dialogues
    }

    /// The turns that the protocol scores, dialogue by dialogue.
    pub fn instances(&self) -> Vec<Instance<'_>> {
        instance::select(
            self.dialogues.iter().map(|dialogue| &dialogue.conversation),
            self.protocol,
        )
    }
}

fn read_whole(
    path: &Path,
    parse: fn(&str) -> Result<Vec<Dialogue>, Fault>,
    published: usize,
) -> Result<Vec<Dialogue>, CorpusError> {
    let fail = |fault: Fault| CorpusError(fault.in_file(path));
    let dialogues = parse(&read_text(path).map_err(CorpusError)?).map_err(fail)?;
    let found = dialogues.len();
    if found != published {
        return Err(fail(Fault::new(format!(
            "{found} dialogues where the published set has {published}"
        ))));
    }
    Ok(dialogues)
}
