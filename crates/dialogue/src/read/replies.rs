//! A file of replies to index: a list with one reply a row, or any conversations.

use std::path::Path;

use super::{Fault, ReadError, ReadOptions, fields, json, pasted, read_text, table};
use crate::normalize::tidy;
use crate::{Conversation, Strategy};

/// Names that mark a list of replies.
const REPLY: &[&str] = &["reply", "response", "answer", "approvedreply"];
/// Names for the reply where none of those is present, and otherwise for the seeker's line.
const TEXT: &[&str] = &["text", "content"];
const SEEKER: &[&str] = &[
    "seeker",
    "seekerline",
    "seekermessage",
    "user",
    "usermessage",
    "client",
    "prompt",
    "question",
    "message",
    "query",
    "context",
    "input",
    "text",
    "content",
];

/// The names of each field, in the order that [`ListedReply::new`] takes them, given which of some
/// names are `present`.
pub(super) fn field_names(present: impl Fn(&[&str]) -> bool) -> [&'static [&'static str]; 5] {
    let (reply, seeker) = if present(REPLY) {
        (REPLY, SEEKER)
    } else {
        (TEXT, &SEEKER[..SEEKER.len() - TEXT.len()])
    };
    [
        reply,
        seeker,
        fields::STRATEGY,
        &["stressor", "topic"],
        &["feeling", "emotion"],
    ]
}

/// One row of a list of replies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedReply {
    /// What the supporter says.
    pub reply: String,
    /// The line that it answers.
    pub seeker: Option<String>,
    /// Its strategy.
    pub strategy: Option<Strategy>,
    /// The seeker's situation, in a few words.
    pub stressor: Option<String>,
    /// What the seeker feels.
    pub feeling: Option<String>,
}

impl ListedReply {
    pub(super) fn new(
        [reply, seeker, strategy, stressor, feeling]: [&str; 5],
    ) -> Result<Self, Fault> {
        let filled = |text: &str| Some(tidy(text)).filter(|text| !text.is_empty());
        Ok(Self {
            reply: filled(reply).ok_or_else(|| Fault::new("the reply is missing or empty"))?,
            seeker: filled(seeker),
            strategy: fields::strategy(strategy)?,
            stressor: filled(stressor),
            feeling: filled(feeling),
        })
    }
}

/// What a file of replies holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Replies {
    /// Replies that stand alone.
    List(Vec<ListedReply>),
    /// Conversations, whose supporters' turns are the replies.
    Conversations(Vec<Conversation>),
}

/// Reads a CSV, TSV, JSON or JSON Lines list of replies, or else conversations in any format.
///
/// # Errors
/// As for [`read_path`](super::read_path).
pub fn read_replies(path: &Path, options: &ReadOptions) -> Result<Replies, ReadError> {
    parse(&read_text(path)?, options).map_err(|fault| fault.in_file(path))
}

/// Like [`read_replies`], for text at hand. `name` stands for it in messages.
///
/// # Errors
/// As for [`read_path`](super::read_path).
pub fn parse_replies(text: &str, name: &str) -> Result<Replies, ReadError> {
    parse(text, &ReadOptions::default()).map_err(|fault| fault.in_input(name))
}

/// Whether keys or columns are those of a list of replies, given which of some names are `present`.
pub(super) fn is_list(present: impl Fn(&[&str]) -> bool) -> bool {
    if present(REPLY) {
        // A list may well name each reply's author beside the message that it answers.
        !(present(&["role", "speaker"]) && present(fields::TEXT))
    } else {
        present(TEXT) && !present(fields::ROLE)
    }
}

fn parse(text: &str, options: &ReadOptions) -> Result<Replies, Fault> {
    let bare = &*pasted::unwrap(text);
    let list = if json::detect(bare) {
        json::replies::read(bare)?
    } else {
        table::replies::read(bare)?
    };
    match list {
        Some(list) if list.is_empty() => Err(Fault::new("the list holds no replies")),
        Some(list) => Ok(Replies::List(list)),
        None => super::parse(text, options)
            .map(Replies::Conversations)
            .map_err(|fault| {
                fault.noting(
                    r#"it was read as conversations, not as a list with a column or key "reply""#,
                )
            }),
    }
}
