//! Any other voice: a server that speaks OpenAI's chat protocol.

use std::time::Duration;

use hearken_dialogue::{Role, Strategy, role_name};
use hearken_files::Endpoint;
use hearken_nn::Result;
use serde_json::{Value, json};

use super::brief::{MANNERS, PERSONA, PLANS, instruction};

use super::{Order, Written};
use crate::decoding::Decoding;
use crate::{Alternative, ReplyOptions};

/// Each sample is a request of its own, since not every server writes several at once.
pub(super) const DECODING: Decoding = Decoding {
    samples: 2,
    ..super::DECODING
};
const MAX_TOKENS: usize = 256;
const CHAT: &str = "chat/completions";
const MODELS: &str = "models";

/// Where a server is, and how to call it.
#[derive(Clone)]
pub struct Address {
    /// With or without `/v1` or `/v1/chat/completions`.
    pub url: String,
    /// The model to ask for, rather than the first that it lists.
    pub model: Option<String>,
    /// Its API key.
    pub key: Option<String>,
    /// For each try of each request.
    pub timeout: Duration,
}

impl Default for Address {
    fn default() -> Self {
        Self {
            url: String::new(),
            model: None,
            key: None,
            timeout: Duration::from_secs(60),
        }
    }
}

/// A server, and the model that is asked for there.
pub struct Remote {
    /// Its routes.
    pub endpoint: Endpoint,
    /// The one that is asked for.
    pub model: String,
}

/// The address that the routes lie below.
fn base(url: &str) -> String {
    let url = url.trim_end_matches('/');
    let url = url.strip_suffix(CHAT).unwrap_or(url).trim_end_matches('/');
    let has_path = url
        .split_once("://")
        .is_none_or(|(_, rest)| rest.contains('/'));
    [url, if has_path { "" } else { "/v1" }].concat()
}

/// The body of the answer at `route`, or null if it is no JSON.
fn call(endpoint: &Endpoint, route: &str, body: Option<&Value>) -> Result<Value> {
    let answer = endpoint.call(
        route,
        body.map(Value::to_string).as_deref().map(str::as_bytes),
    )?;
    Ok(serde_json::from_slice(&answer).unwrap_or_default())
}

impl Remote {
    pub(super) fn connect(address: &Address) -> Result<Self> {
        let endpoint = Endpoint::new(&base(&address.url), address.key.as_deref(), address.timeout)?;
        let model = match &address.model {
            Some(model) => model.clone(),
            None => {
                let listed = call(&endpoint, MODELS, None)?;
                let first = listed["data"][0]["id"].as_str();
                first
                    .ok_or_else(|| {
                        endpoint.unusable(MODELS, "the server lists no model; name one")
                    })?
                    .into()
            }
        };
        Ok(Self { endpoint, model })
    }

    pub(super) fn write(
        &self,
        orders: &[Order],
        options: &ReplyOptions,
    ) -> Result<Vec<Vec<Written>>> {
        let own = |order: &Order| {
            let each = order.strategies.iter().zip(0..);
            each.map(|(&strategy, sample)| Ok((self.ask(order, strategy, sample, options)?, 0.0)))
                .collect()
        };
        // Conversations wait for the server side by side.
        std::thread::scope(|scope| {
            let waiting: Vec<_> = orders
                .iter()
                .map(|order| scope.spawn(move || own(order)))
                .collect();
            let each = waiting.into_iter().map(|thread| thread.join());
            each.map(|written| written.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    fn ask(
        &self,
        order: &Order,
        strategy: Strategy,
        sample: u64,
        options: &ReplyOptions,
    ) -> Result<Alternative> {
        if !order.ask.is_wanted() {
            return Ok(Alternative {
                text: String::new(),
                strategy: Some(strategy),
                cut_off: true,
            });
        }
        let body = json!({
            "model": self.model,
            "messages": messages(order, strategy),
            "temperature": options.temperature.unwrap_or(DECODING.temperature),
            "top_p": options.top_p.unwrap_or(DECODING.top_p),
            "max_tokens": options.max_tokens.unwrap_or(MAX_TOKENS),
            // Some servers take no more than 31 bits.
            "seed": order.seed.wrapping_add(sample) % (1 << 31),
        });
        let answer = call(&self.endpoint, CHAT, Some(&body))?;
        let choice = &answer["choices"][0];
        if !choice["message"].is_object() {
            return Err(self
                .endpoint
                .unusable(CHAT, "the answer is no chat completion")
                .into());
        }
        Ok(Alternative {
            text: without_thoughts(choice["message"]["content"].as_str().unwrap_or_default())
                .trim()
                .into(),
            strategy: Some(strategy),
            cut_off: choice["finish_reason"] == "length",
        })
    }
}

/// One side's turns in a row are one message, and the seeker opens, since some chat templates allow nothing else.
fn messages(order: &Order, strategy: Strategy) -> Vec<Value> {
    let runs = order.script.turns.chunk_by(|a, b| a.role == b.role);
    let runs = runs.map(|run| {
        (
            role_name(run[0].role),
            run.iter()
                .map(|turn| &*turn.text)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    });
    let mut all: Vec<_> = [("system", [PERSONA, MANNERS, PLANS].concat())]
        .into_iter()
        .chain(runs)
        .collect();
    if all[1].0 != role_name(Role::Seeker) {
        all.insert(1, (role_name(Role::Seeker), "Hello.".into()));
    }
    if let Some((_, last)) = all.last_mut() {
        last.extend([&order.brief.opening(), instruction(strategy)]);
    }
    all.into_iter()
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}

/// What a reasoning model says after its reasoning.
fn without_thoughts(text: &str) -> &str {
    let said = text.rsplit("</think>").next().unwrap_or_default();
    said.split("<think>").next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_naming_a_server_leads_to_its_routes() {
        for url in [
            "http://h:1",
            "http://h:1/",
            "http://h:1/v1/",
            "http://h:1/v1/chat/completions",
        ] {
            assert_eq!(base(url), "http://h:1/v1");
        }
        assert_eq!(base("https://h/llm/api"), "https://h/llm/api");
    }

    #[test]
    fn reasoning_is_never_part_of_a_reply() {
        assert_eq!(
            ["Oh.", "<think>hm</think>Oh.", "<think>hm"].map(without_thoughts),
            ["Oh.", "Oh.", ""]
        );
    }
}
