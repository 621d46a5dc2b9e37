//! One JSON message, in OpenAI's shape or any of ESConv's.

use super::node::{Node, Object};
use crate::printable::quoted;
use crate::read::speakers::Speakers;
use crate::read::{Fault, fields};
use crate::{Strategy, Turn};

/// The turn that a message holds, as written, or `None` for one that is no part of the conversation.
pub(super) fn turn(message: &Object, speakers: &mut Speakers) -> Result<Option<Turn>, Fault> {
    let name = message.text(fields::ROLE, "the role")?;
    let name = name.ok_or_else(|| Fault::new(r#"the message has no "role""#))?;
    let Some(role) = speakers.role(&name)? else {
        return Ok(None);
    };
    let text = match message.get(fields::TEXT)? {
        Some(parts) if parts.is_array() => join_parts(parts)?,
        Some(text) => text.text("the content")?,
        None if message.get(&["toolcalls", "functioncall"])?.is_some() => return Ok(None),
        None if message.has(fields::TEXT) => return Err(Fault::new("the content is null")),
        None => return Err(Fault::new(r#"the message has no "content""#)),
    };
    Ok(Some(Turn {
        role,
        text,
        strategy: strategy(message)?,
    }))
}

fn join_parts(parts: Node) -> Result<String, Fault> {
    let text_of = |part: Node| {
        if !part.is_object() {
            return part.text("a content part");
        }
        let part = part.object("a content part")?;
        if let Some(text) = part.text(&["text", "refusal"], "a content part's text")? {
            return Ok(text);
        }
        let kind = part
            .text(&["type"], "a content part's type")?
            .unwrap_or_default();
        Err(Fault::new(format!(
            "a content part of type {} has no text, and only text can be read",
            quoted(&kind)
        )))
    };
    let texts: Result<Vec<_>, _> = parts
        .items("the content")?
        .into_iter()
        .map(text_of)
        .collect();
    Ok(texts?.join("\n"))
}

fn strategy(message: &Object) -> Result<Option<Strategy>, Fault> {
    let mut name = message.text(fields::STRATEGY, "the strategy")?;
    if name.is_none()
        && let Some(annotation) = message
            .get(&["annotation"])?
            .filter(|node| node.is_object())
    {
        name = annotation
            .object("the annotation")?
            .text(fields::STRATEGY, "the strategy")?;
    }
    fields::strategy(&name.unwrap_or_default())
}
