//! A reply in OpenAI's forms: whole, and as a stream.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use hearken::{Conversation, Engine, NOTICE, Reply};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::request::Order;
use crate::error::Refusal;
use crate::{now, random_id, schema};

#[derive(Serialize, ToSchema)]
pub(crate) struct Completion {
    #[serde(flatten)]
    pub(super) head: Head,
    pub(super) choices: Vec<Choice>,
    usage: Usage,
    pub(super) hearken: Extra,
    /// That of its [`Order`].
    #[serde(skip)]
    pub(super) stream: Option<bool>,
}

#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Head {
    pub id: String,
    object: &'static str,
    pub created: i64,
    model: &'static str,
    /// The version of the program and of its weights.
    pub system_fingerprint: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Choice {
    index: usize,
    pub message: Said,
    /// `stop` or `length`.
    finish_reason: &'static str,
    /// Always null.
    logprobs: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Said {
    role: &'static str,
    pub content: String,
    /// Always null.
    refusal: Option<String>,
}

/// Of the messages' text and the choices' text, without the plan and the samples that were not chosen.
#[derive(Clone, Copy, Serialize, ToSchema)]
struct Usage {
    prompt_tokens: usize,
    completion_tokens: usize,
    total_tokens: usize,
}

/// The reply as `hearken reply --json` prints it, and a little more.
#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Extra {
    #[serde(flatten)]
    #[schema(value_type = schema::Reply)]
    pub reply: Value,
    /// Always true.
    ai_generated: bool,
    /// For the person to read at the start, and every three hours.
    notice: &'static str,
    /// With a store, the id to continue, export and delete the conversation by.
    pub conversation_id: Option<String>,
    /// Whether the messages and the reply are in the store.
    pub stored: bool,
}

/// One event of a stream.
#[derive(Serialize, ToSchema)]
pub(crate) struct Chunk {
    #[serde(flatten)]
    head: Head,
    /// With `index`, `delta` and `finish_reason`.
    #[schema(value_type = Vec<Object>)]
    choices: Vec<Value>,
    /// In a last chunk of its own, if it was asked for.
    usage: Option<Usage>,
    /// In the chunk that finishes the first choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    hearken: Option<Extra>,
}

/// `text` up to the first of `stops`, and within `limit` tokens, with the reason that it ends.
fn shortened<'a>(
    mut text: &'a str,
    cut_off: bool,
    stops: &[String],
    limit: usize,
    count: impl Fn(&str) -> Result<usize, hearken::Error>,
) -> Result<(&'a str, &'static str), Refusal> {
    let mut reason = if cut_off { "length" } else { "stop" };
    // A reply from the library, or from another voice, may be over the limit.
    while count(text)? > limit {
        (text, reason) = (&text[..text.floor_char_boundary(text.len() - 1)], "length");
    }
    let stop = stops.iter().filter_map(|stop| text.find(stop)).min();
    Ok(stop.map_or((text, reason), |end| (&text[..end], "stop")))
}

impl Completion {
    /// A `fixed` reply is the guard's, and stays whole. Choices repeat if there are too few alternatives.
    pub(super) fn new(
        engine: &Engine,
        order: &Order,
        prompt: &Conversation,
        reply: &Reply,
        fixed: bool,
    ) -> Result<Self, Refusal> {
        let count = |text: &str| engine.count_tokens(text);
        let (stops, limit) = if fixed {
            (&[][..], None)
        } else {
            (&order.stops[..], order.options.max_tokens)
        };
        let others = reply
            .alternatives
            .iter()
            .map(|other| (&other.text, other.cut_off));
        let choice = |(index, (text, cut_off)): (usize, (&String, bool))| {
            let (content, finish_reason) =
                shortened(text, cut_off, stops, limit.unwrap_or(usize::MAX), count)?;
            Ok(Choice {
                index,
                message: Said {
                    role: "assistant",
                    content: content.into(),
                    refusal: None,
                },
                finish_reason,
                logprobs: None,
            })
        };
        let texts = [(&reply.text, reply.cut_off)]
            .into_iter()
            .chain(others)
            .cycle()
            .take(order.choices);
        let choices = texts
            .enumerate()
            .map(choice)
            .collect::<Result<Vec<_>, Refusal>>()?;
        let prompt_tokens = prompt
            .turns
            .iter()
            .map(|turn| count(&turn.text))
            .sum::<Result<_, _>>()?;
        let completion_tokens = choices
            .iter()
            .map(|choice| count(&choice.message.content))
            .sum::<Result<_, _>>()?;
        Ok(Self {
            head: Head {
                id: format!("chatcmpl-{}", random_id()),
                object: "chat.completion",
                created: now(),
                model: reply.model.name(),
                system_fingerprint: engine.version(),
            },
            choices,
            stream: order.stream,
            usage: Usage {
                prompt_tokens,
                completion_tokens,
                total_tokens: prompt_tokens + completion_tokens,
            },
            hearken: Extra {
                reply: json!(reply),
                ai_generated: true,
                notice: NOTICE,
                conversation_id: None,
                stored: false,
            },
        })
    }

    /// Server-sent events. They all leave at once, since no text is shown before the guard has passed all of it.
    pub(super) fn events(self, with_usage: bool) -> impl IntoResponse {
        let head = Head {
            object: "chat.completion.chunk",
            ..self.head
        };
        let chunk = |choices| Chunk {
            head: head.clone(),
            choices,
            usage: None,
            hearken: None,
        };
        let mut chunks = Vec::new();
        for Choice {
            index,
            message,
            finish_reason,
            ..
        } in self.choices
        {
            let step = |delta, reason| {
                chunk(vec![
                    json!({"index": index, "delta": delta, "logprobs": null, "finish_reason": reason}),
                ])
            };
            chunks.push(step(json!({"role": message.role, "content": ""}), None));
            chunks.extend(
                message
                    .content
                    .split_inclusive(' ')
                    .map(|word| step(json!({"content": word}), None)),
            );
            chunks.push(Chunk {
                hearken: (index == 0).then(|| self.hearken.clone()),
                ..step(json!({}), Some(finish_reason))
            });
        }
        chunks.extend(with_usage.then(|| Chunk {
            usage: Some(self.usage),
            ..chunk(Vec::new())
        }));
        let events: String = chunks
            .iter()
            .map(|chunk| format!("data: {}\n\n", json!(chunk)))
            .collect();
        (
            [(CONTENT_TYPE, "text/event-stream")],
            events + "data: [DONE]\n\n",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_ends_at_whichever_comes_first_of_a_stop_and_the_limit() {
        let stops = ["z".into(), "y".into()];
        let end = |cut_off, stops, limit| {
            shortened("aé yz", cut_off, stops, limit, |text| {
                Ok(text.chars().count())
            })
            .unwrap()
        };
        assert_eq!(end(false, &[], 5), ("aé yz", "stop"));
        assert_eq!(end(true, &[], 5), ("aé yz", "length"));
        assert_eq!(end(true, &stops, 5), ("aé ", "stop"));
        assert_eq!(end(false, &stops, 1), ("a", "length"));
    }
}
