//! The parameters that several routes take: OpenAI's messages, a country, and numbers.

use std::fmt::Display;
use std::ops::RangeInclusive;

use hearken::{Conversation, Country, Role, Strategy, Turn};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::error::Refusal;

/// One message of a conversation.
#[derive(Deserialize, ToSchema)]
pub(crate) struct Message {
    /// `user` or `assistant`. A `system`, `developer` or `tool` message is accepted, and has no effect.
    #[schema(example = "user")]
    role: String,
    content: Option<Content>,
    /// That of an assistant's message, if it is known.
    #[schema(value_type = Option<String>)]
    strategy: Option<Strategy>,
}

#[derive(Deserialize, ToSchema)]
#[serde(
    untagged,
    expecting = "a string, or a list of content parts, is needed"
)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

/// Only text can be read.
#[derive(Deserialize, ToSchema)]
struct Part {
    #[schema(example = "text")]
    r#type: String,
    #[serde(alias = "refusal")]
    text: Option<String>,
}

/// The conversation, and the refusal for any part that is not text. The guard reads the rest all the same.
pub(crate) fn read(messages: &[Message]) -> Result<(Conversation, Result<(), Refusal>), Refusal> {
    let (mut conversation, mut readable) = (Conversation::new(), Ok(()));
    for (
        index,
        Message {
            role,
            content,
            strategy,
        },
    ) in messages.iter().enumerate()
    {
        let invalid =
            |field, cause: &str| Refusal::invalid(format!("messages[{index}].{field}"), cause);
        if ["system", "developer", "tool", "function"]
            .iter()
            .any(|name| role.eq_ignore_ascii_case(name))
        {
            continue;
        }
        let role: Role = role
            .parse()
            .map_err(|_| invalid("role", "it has to be user, assistant, system or developer"))?;
        let text = match content {
            Some(Content::Text(text)) => text.clone(),
            Some(Content::Parts(parts)) => {
                if parts.iter().any(|part| {
                    part.text.is_none()
                        || !["text", "input_text", "output_text", "refusal"]
                            .contains(&&*part.r#type)
                }) {
                    readable = Err(invalid(
                        "content",
                        "Hearken reads only parts of the type text",
                    ));
                }
                parts
                    .iter()
                    .filter_map(|part| part.text.as_deref())
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            None if role == Role::Supporter => continue,
            None => return Err(invalid("content", "a user's message needs content")),
        };
        let mut turn = Turn::new(role, text);
        turn.strategy = strategy.filter(|_| role == Role::Supporter);
        conversation.push(turn);
    }
    if !conversation.has_text() {
        readable?;
        return Err(Refusal::invalid(
            "messages",
            "no message of the user or the assistant has text",
        ));
    }
    Ok((conversation, readable))
}

/// The caller's country, or the `usual` one if they name none. An empty code is no country.
pub(crate) fn country(
    code: Option<&str>,
    usual: Option<Country>,
) -> Result<Option<Country>, Refusal> {
    match code {
        None => Ok(usual),
        Some("") => Ok(None),
        Some(code) => code
            .parse()
            .map(Some)
            .map_err(|cause| Refusal::invalid("country", cause)),
    }
}

/// Refuses a parameter that is outside its range.
pub(crate) fn within<T: PartialOrd + Display>(
    param: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<Option<T>, Refusal> {
    match value {
        Some(value) if !range.contains(&value) => Err(Refusal::invalid(
            param,
            format!(
                "it is {value}, and has to be from {} to {}",
                range.start(),
                range.end()
            ),
        )),
        _ => Ok(value),
    }
}
