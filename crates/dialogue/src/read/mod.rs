//! Reads conversations in any format, which it detects from the content. See `docs/formats.md`.

mod encoding;
mod error;
mod fields;
mod grouping;
mod json;
mod limits;
mod pasted;
mod replies;
mod speakers;
mod stream;
mod table;
mod text;
mod transcript;

use std::io::Read;
use std::path::Path;

pub(crate) use error::Fault;
pub use error::ReadError;
pub(crate) use json::saved_chat;
pub use replies::{ListedReply, Replies, parse_replies, read_replies};
pub use stream::Stream;
pub(crate) use table::empathetic_dialogues;
pub use text::{read_text, read_text_from};

use crate::Conversation;
use speakers::Speakers;

/// Choices that the input cannot make for itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The name of the person who looks for support. Everyone else is then a supporter.
    pub seeker: Option<String>,
}

/// Reads every conversation of a file, in order: JSON, JSON Lines, CSV, TSV or a plain transcript.
///
/// # Errors
/// The file cannot be read, is past a limit, is malformed or ambiguous, or holds no conversation.
pub fn read_path(path: &Path, options: &ReadOptions) -> Result<Vec<Conversation>, ReadError> {
    parse(&read_text(path)?, options).map_err(|fault| fault.in_file(path))
}

/// Like [`read_path`], for a stream such as standard input. `name` stands for it in messages.
///
/// # Errors
/// As for [`read_path`].
pub fn read_from(
    input: impl Read,
    name: &str,
    options: &ReadOptions,
) -> Result<Vec<Conversation>, ReadError> {
    parse(&read_text_from(input, name)?, options).map_err(|fault| fault.in_input(name))
}

fn parse(text: &str, options: &ReadOptions) -> Result<Vec<Conversation>, Fault> {
    let mut speakers = Speakers::new(options.seeker.as_deref());
    let conversations = parse_with(text, &mut speakers)?;
    speakers.note(&conversations, 0);
    speakers.check_seeker_spoke()?;
    Ok(conversations)
}

fn parse_with(text: &str, speakers: &mut Speakers) -> Result<Vec<Conversation>, Fault> {
    let text = &*pasted::unwrap(text);
    if text.trim().is_empty() {
        return Err(Fault::new("the input is empty"));
    }
    let conversations = if json::detect(text) {
        json::read(text, speakers)?
    } else if let Some(table) = table::detect(text) {
        table.read(speakers)?
    } else {
        vec![transcript::read(text, speakers)?]
    };
    if conversations.is_empty() {
        return Err(Fault::new("the input holds no messages"));
    }
    Ok(conversations)
}
