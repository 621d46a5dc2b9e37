//! What a chat completion is asked for.

use hearken::{Conversation, ReplyOptions, Strategy};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::app::App;
use crate::error::Refusal;
use crate::messages::{self, Message, within};
use crate::routes::status::check_model;

/// No reply is longer, so a higher limit is the same as none.
const MAX_TOKENS: usize = 256;
const MAX_STOPS: usize = 4;

/// OpenAI's request. Its other parameters are accepted and have no effect, unless the answer would break them.
#[derive(Deserialize, ToSchema)]
pub(crate) struct ChatRequest {
    /// The one that the server runs.
    #[schema(example = "hearken")]
    model: Option<String>,
    messages: Vec<Message>,
    stream: Option<bool>,
    #[schema(inline)]
    stream_options: Option<StreamOptions>,
    /// Choices after the first have other strategies.
    #[schema(minimum = 1, maximum = 16)]
    n: Option<usize>,
    seed: Option<i64>,
    #[schema(minimum = 0, maximum = 2)]
    temperature: Option<f32>,
    #[schema(minimum = 0, maximum = 1)]
    top_p: Option<f32>,
    /// Neither this nor `stop` shortens a reply of the guard's.
    #[schema(minimum = 1)]
    max_completion_tokens: Option<usize>,
    /// Its older name.
    #[schema(minimum = 1)]
    max_tokens: Option<usize>,
    stop: Option<Stop>,
    /// Keeps one person's escalation apart from that of another who wrote the same words. It is not stored.
    user: Option<String>,
    /// Two letters, for helplines.
    country: Option<String>,
    /// Replies with this strategy, rather than the model's choice.
    #[schema(value_type = Option<String>)]
    strategy: Option<Strategy>,
    /// Continues a stored conversation. `messages` is then all of it, or only what is new.
    conversation_id: Option<String>,
    #[schema(ignore)]
    response_format: Option<Value>,
    #[schema(ignore)]
    tool_choice: Option<Value>,
}

#[derive(Deserialize, ToSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "a string, or a list of strings, is needed")]
enum Stop {
    One(String),
    Several(Vec<String>),
}

/// A request that has been checked, without its messages.
pub(super) struct Order {
    pub options: ReplyOptions,
    pub choices: usize,
    pub stops: Vec<String>,
    /// For a stream, whether it ends with the usage.
    pub stream: Option<bool>,
    pub conversation_id: Option<String>,
    pub user: Option<String>,
}

impl ChatRequest {
    fn options(&self, usual: &ReplyOptions) -> Result<ReplyOptions, Refusal> {
        if self
            .response_format
            .as_ref()
            .is_some_and(|format| format["type"] != "text")
        {
            return Err(Refusal::invalid(
                "response_format",
                "Hearken writes only plain text",
            ));
        }
        if self
            .tool_choice
            .as_ref()
            .is_some_and(|choice| choice != "auto" && choice != "none")
        {
            return Err(Refusal::invalid("tool_choice", "Hearken calls no tools"));
        }
        if matches!(&self.stop, Some(Stop::Several(stops)) if stops.len() > MAX_STOPS) {
            return Err(Refusal::invalid(
                "stop",
                format!("it can have {MAX_STOPS} strings"),
            ));
        }
        let mut options = usual.clone();
        let limit = within(
            "max_completion_tokens",
            self.max_completion_tokens,
            1..=usize::MAX,
        )?
        .or(within("max_tokens", self.max_tokens, 1..=usize::MAX)?);
        options.max_tokens = limit
            .filter(|&limit| limit < MAX_TOKENS)
            .or(usual.max_tokens);
        options.temperature =
            within("temperature", self.temperature, 0.0..=2.0)?.or(usual.temperature);
        options.top_p = within("top_p", self.top_p, 0.0..=1.0)?.or(usual.top_p);
        options.beams = usual
            .beams
            .filter(|_| self.temperature.or(self.top_p).is_none());
        options.candidates = within("n", self.n, 1..=16)?.filter(|&count| count > 1);
        options.seed = self.seed.map(i64::cast_unsigned).or(usual.seed);
        options.country = messages::country(self.country.as_deref(), usual.country)?;
        options.strategy = self.strategy;
        Ok(options)
    }

    /// Its order and its messages, with any refusal that is not to stand in the way of a referral.
    pub(super) fn read(
        self,
        app: &App,
    ) -> Result<(Order, Conversation, Result<(), Refusal>), Refusal> {
        let ((sent, readable), checked) =
            (messages::read(&self.messages)?, self.options(&app.options));
        let mut options = checked.clone().unwrap_or_default();
        options.country =
            messages::country(self.country.as_deref(), app.options.country).unwrap_or_default();
        let mut stops = match self.stop {
            None => Vec::new(),
            Some(Stop::One(stop)) => vec![stop],
            Some(Stop::Several(stops)) => stops,
        };
        stops.retain(|stop| !stop.is_empty());
        let with_usage = self
            .stream_options
            .and_then(|options| options.include_usage)
            == Some(true);
        let order = Order {
            choices: options.candidates.unwrap_or(1),
            options,
            stops,
            stream: (self.stream == Some(true)).then_some(with_usage),
            conversation_id: self.conversation_id,
            user: self.user,
        };
        let known = self.model.map_or(Ok(()), |name| check_model(app, &name));
        Ok((order, sent, known.and(checked).and(readable)))
    }
}
