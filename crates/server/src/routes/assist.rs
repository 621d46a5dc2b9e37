//! Analysis and suggestions, for a human supporter. Nothing here is stored.

use std::sync::Arc;

use axum::response::IntoResponse;
use axum::{Extension, Json};
use hearken::{Analysis, Conversation, ReplyOptions};
use hearken_dialogue::{ReadOptions, read_from};
use serde::Deserialize;
use utoipa::ToSchema;

use super::AI_GENERATED;
use crate::app::{App, State};
use crate::error::{ErrorBody, Refusal};
use crate::inference::Screened;
use crate::limits::{Peer, Sent, check_length};
use crate::messages::{self, Message};
use crate::queue::Place;
use crate::schema;

/// A conversation, as `messages` or as a `transcript`.
#[derive(Deserialize, ToSchema)]
pub(super) struct AssistRequest {
    messages: Option<Vec<Message>>,
    /// Lines of `Name: text`, or any other format that `hearken analyze` reads.
    transcript: Option<String>,
    /// Who in the transcript looks for support, if not the first to speak.
    seeker: Option<String>,
    /// It is given back in the analysis.
    id: Option<String>,
    /// Two letters, for helplines.
    country: Option<String>,
    /// How many suggestions to give.
    #[schema(minimum = 1, maximum = 16, default = 3)]
    n: Option<usize>,
    /// The supporter's own reply, for feedback.
    draft: Option<String>,
    /// The same seed gives the same suggestions.
    seed: Option<i64>,
}

impl AssistRequest {
    fn conversation(&self) -> Result<Conversation, Refusal> {
        match (&self.messages, &self.transcript) {
            (Some(messages), None) => {
                let (conversation, readable) = messages::read(messages)?;
                readable.map(|()| conversation)
            }
            (None, Some(text)) => {
                let options = ReadOptions {
                    seeker: self.seeker.clone(),
                };
                let all = read_from(text.as_bytes(), "transcript", &options);
                let all = all.map_err(|cause| {
                    Refusal::Invalid(None, cause.to_string().replace("--seeker", "seeker"))
                })?;
                let [only] = all.try_into().map_err(|_| {
                    Refusal::invalid("transcript", "it holds more than one conversation")
                })?;
                Ok(only)
            }
            _ => Err(Refusal::invalid(
                "messages",
                "give either messages or a transcript",
            )),
        }
    }

    /// The conversation, its options and its place in the queue. A refusal has any referral that is due.
    async fn admit(
        &self,
        app: &App,
        peer: Peer,
    ) -> Result<(Place, Arc<Conversation>, ReplyOptions), Refusal> {
        let (mut conversation, mut options) = (self.conversation()?, app.options.clone());
        conversation.id = self.id.clone().or(conversation.id);
        options.country = messages::country(self.country.as_deref(), options.country)?;
        options.seed = self.seed.map(i64::cast_unsigned).or(options.seed);
        options.candidates = messages::within("n", self.n, 1..=16)?;
        let (admitted, conversation) = (
            check_length(&conversation).and_then(|()| app.admit(peer)),
            Arc::new(conversation),
        );
        let refusal = match admitted {
            Ok(place) => return Ok((place, conversation, options)),
            Err(refusal) => refusal,
        };
        match app
            .inference
            .screen(conversation, options.country, Err(refusal.clone()))
            .await?
        {
            Screened::Fixed(reply, _) => {
                Err(Refusal::AtRisk(Box::new(refusal), reply.risk.resources))
            }
            Screened::Open(_) => Err(refusal),
        }
    }
}

/// Find each turn's feeling, causes, shift and strategy, and the risk
#[utoipa::path(post, path = "/v1/analyze", request_body = AssistRequest, security(("api_key" = [])), responses((status = OK, body = schema::Analysis), (status = "default", body = ErrorBody)))]
pub(super) async fn analyze(
    app: State,
    Extension(peer): Extension<Peer>,
    Sent(request): Sent<AssistRequest>,
) -> Result<Json<Analysis>, Refusal> {
    let (place, conversation, options) = request.admit(&app, peer).await?;
    Ok(Json(
        app.inference.analyze(place, conversation, options).await?,
    ))
}

/// Suggest replies to a human supporter, and give feedback on their draft
#[utoipa::path(post, path = "/v1/suggest", request_body = AssistRequest, security(("api_key" = [])), responses((status = OK, body = schema::Advice), (status = "default", body = ErrorBody)))]
pub(super) async fn suggest(
    app: State,
    Extension(peer): Extension<Peer>,
    Sent(request): Sent<AssistRequest>,
) -> Result<impl IntoResponse, Refusal> {
    let (place, conversation, options) = request.admit(&app, peer).await?;
    Ok((
        [AI_GENERATED],
        Json(
            app.inference
                .suggest(place, conversation, options, request.draft)
                .await?,
        ),
    ))
}
