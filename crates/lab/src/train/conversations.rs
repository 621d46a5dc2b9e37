//! The conversations that a stage trains and validates on.

use anyhow::{Result, ensure};
use hearken::internals::Sentences;
use hearken::internals::green::index::{Encode, library, turn_vectors};
use hearken_dialogue::protocol::{Corpus, Dialogue, Protocol, Split, instances_of};
use hearken_dialogue::{Conversation, ReadOptions, Turn, read_path};
use serde::Serialize;

use super::res_id::LABELS;
use super::res_id::examples::Read;
use super::{Options, Source};
use crate::progress::note;
use crate::sample::spread;

/// Of a user's conversations, one in this many is held out for validation.
const HELD_OUT: usize = 10;

/// A data set's, or a user's.
pub(crate) struct Conversations {
    pub train: Vec<Conversation>,
    pub valid: Vec<Conversation>,
    /// ESConv's problem type and emotion type for each of `train` and then of `valid`, as numbers.
    /// A user's conversations have no such list, and another data set's have an empty one.
    labels: Option<Vec<[Option<u32>; 2]>>,
    /// Of the library's rows too.
    limit: Option<usize>,
}

/// Conversations with their sentence vectors.
pub(crate) struct Encoded {
    pub train: Vec<Read>,
    pub valid: Vec<Read>,
    /// Each row of the reply library, as a conversation of two turns.
    pub library: Vec<Read>,
}

pub(crate) fn plain(corpus: &Corpus) -> Vec<Conversation> {
    (corpus.dialogues().iter())
        .map(|dialogue| dialogue.conversation.clone())
        .collect()
}

/// Each row of the reply library, as a conversation of two turns.
pub(super) fn library_exchanges(limit: Option<usize>) -> Result<Vec<Conversation>> {
    let exchanges = library()?.into_iter().map(|row| {
        let mut reply = Turn::supporter(row.reply);
        reply.strategy = row.strategy;
        Conversation::from_iter([Turn::seeker(row.seeker.unwrap_or_default()), reply])
    });
    Ok(spread(&exchanges.collect::<Vec<_>>(), limit))
}

impl Conversations {
    /// ESConv or a user's, as `options` say.
    pub(crate) fn read(options: &Options) -> Result<Self> {
        Ok(Self::whole(options)?.limited(options.limit))
    }

    /// At most `limit` of each split, evenly spaced.
    pub(crate) fn limited(self, limit: Option<usize>) -> Self {
        let labels = self.labels.map(|labels| {
            let (train, valid) = labels
                .split_at_checked(self.train.len())
                .unwrap_or_default();
            [spread(train, limit), spread(valid, limit)].concat()
        });
        Self {
            train: spread(&self.train, limit),
            valid: spread(&self.valid, limit),
            labels,
            limit,
        }
    }

    fn whole(options: &Options) -> Result<Self> {
        match &options.source {
            Source::Data(folder) => Self::esconv(folder, Split::Valid),
            Source::File(path) => {
                let mut train = read_path(
                    path,
                    &ReadOptions {
                        seeker: options.seeker.clone(),
                    },
                )?;
                train.retain(|conversation| {
                    !instances_of(std::slice::from_ref(conversation)).is_empty()
                });
                ensure!(
                    train.len() >= 2,
                    "{}: training needs at least 2 conversations in which a supporter replies, and it has {}",
                    path.display(),
                    train.len()
                );
                let valid = train.split_off(train.len() - train.len().div_ceil(HELD_OUT));
                Ok(Self {
                    train,
                    valid,
                    labels: None,
                    limit: None,
                })
            }
        }
    }

    /// ESConv's training split, with `held_out` of the protocol `liu` as `valid`.
    pub(crate) fn esconv(folder: &std::path::Path, held_out: Split) -> Result<Self> {
        let corpus = |split| Corpus::load(folder, Protocol::Liu, split);
        let (train, valid) = (corpus(Split::Train)?, corpus(held_out)?);
        let mut seen: [Vec<String>; 2] = Default::default();
        let labels = |dialogue: &Dialogue| {
            std::array::from_fn(|kind| {
                let label = [&dialogue.problem_type, &dialogue.emotion_label][kind].as_ref()?;
                if !seen[kind].contains(label) {
                    seen[kind].push(label.clone());
                }
                seen[kind]
                    .iter()
                    .take(LABELS)
                    .position(|seen| seen == label)
                    .map(|place| place as u32)
            })
        };
        Ok(Self {
            labels: Some(
                train
                    .dialogues()
                    .iter()
                    .chain(valid.dialogues())
                    .map(labels)
                    .collect(),
            ),
            train: plain(&train),
            valid: plain(&valid),
            limit: None,
        })
    }

    /// EmpatheticDialogues' training and validation splits.
    pub(crate) fn empathetic(folder: &std::path::Path) -> Result<Self> {
        let split = |split| Corpus::load(folder, Protocol::Ed, split);
        Ok(Self {
            train: plain(&split(Split::Train)?),
            valid: plain(&split(Split::Valid)?),
            labels: Some(Vec::new()),
            limit: None,
        })
    }

    /// Whether they are a public data set's, so that what is derived from them may be cached.
    pub(crate) fn are_public(&self) -> bool {
        self.labels.is_some()
    }

    /// What tells these training conversations from any others.
    pub(crate) fn identity(&self) -> impl Serialize + use<'_> {
        let turns = self
            .train
            .iter()
            .flat_map(|conversation| &conversation.turns);
        turns
            .map(|turn| (turn.role, turn.strategy, &turn.text))
            .collect::<Vec<_>>()
    }

    pub(crate) fn encode(&self, sentences: &Sentences) -> Result<Encoded> {
        note("encoding the conversations");
        let mut labels = self.labels.iter().flatten().copied();
        let mut read = |conversations: &[Conversation], public: bool| -> Result<Vec<Read>> {
            let encode: Encode = &|texts| sentences.encode_as(public, texts);
            let read = conversations
                .iter()
                .cloned()
                .zip(turn_vectors(conversations, encode)?);
            Ok(read
                .map(|(conversation, vectors)| Read {
                    conversation,
                    vectors,
                    labels: labels.next().unwrap_or_default(),
                })
                .collect())
        };
        let own = self.are_public();
        Ok(Encoded {
            train: read(&self.train, own)?,
            valid: read(&self.valid, own)?,
            library: read(&library_exchanges(self.limit)?, true)?,
        })
    }
}
