//! The file that `hearken chat --save` writes.

use std::path::Path;

use serde::Serialize;

use crate::read::saved_chat;
use crate::{Conversation, ReadError, Strategy, read_text, role_name};

/// The `hearken_format` that is written, and the highest that is read.
pub(crate) const FORMAT: u64 = 1;

#[derive(Serialize)]
struct Chat<'a> {
    hearken_format: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    strategy: Option<Strategy>,
}

/// A conversation as a saved chat: indented JSON that every reader here reads back exactly.
pub fn to_saved_json(conversation: &Conversation) -> String {
    let messages = conversation.turns.iter().map(|turn| Message {
        role: role_name(turn.role),
        content: &turn.text,
        strategy: turn.strategy,
    });
    let chat = Chat {
        hearken_format: FORMAT,
        id: conversation.id.as_deref(),
        messages: messages.collect(),
    };
    serde_json::to_string_pretty(&chat).expect("strings and integers always serialize") + "\n"
}

/// Reads a saved chat and nothing else, so that a caller never goes on to overwrite another file.
///
/// # Errors
/// The file is missing ([`ReadError::is_not_found`]), damaged, not a saved chat, or of a newer format.
pub fn read_saved(path: &Path) -> Result<Conversation, ReadError> {
    saved_chat(&read_text(path)?).map_err(|fault| fault.in_file(path))
}
