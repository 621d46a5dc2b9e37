//! The names of a message's fields, shared by JSON keys and table headers.
//!
//! Names are [folded](crate::label::fold). Where an input has several from one list, the first wins.

use super::Fault;
use crate::Strategy;
use crate::printable::quoted;

pub(super) const ROLE: &[&str] = &["role", "speaker", "sender", "author", "from", "who", "name"];
pub(super) const TEXT: &[&str] = &["content", "text", "message", "utterance", "body"];
pub(super) const STRATEGY: &[&str] = &["strategy"];
pub(super) const CONVERSATION_ID: &[&str] = &[
    "conversationid",
    "convid",
    "dialogueid",
    "dialogid",
    "chatid",
    "threadid",
    "sessionid",
    "conversation",
    "conv",
    "dialogue",
    "dialog",
    "chat",
    "thread",
    "session",
];

/// The position among `present` of the most preferred of `wanted`, which must occur only once.
pub(super) fn position(present: &[String], wanted: &[&str]) -> Result<Option<usize>, Fault> {
    for name in wanted {
        let mut matches = (0..present.len()).filter(|&index| present[index] == *name);
        match (matches.next(), matches.next()) {
            (Some(index), None) => return Ok(Some(index)),
            (Some(_), Some(_)) => {
                return Err(Fault::new(format!(
                    "{} appears twice; remove or rename one",
                    quoted(name)
                )));
            }
            (None, _) => {}
        }
    }
    Ok(None)
}

/// A strategy field, which may be blank.
pub(super) fn strategy(name: &str) -> Result<Option<Strategy>, Fault> {
    if name.trim().is_empty() {
        return Ok(None);
    }
    name.parse().map(Some).map_err(Fault::new)
}
