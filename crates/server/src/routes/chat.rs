//! OpenAI's chat completions.

mod request;
mod response;
mod thread;

use std::sync::Arc;

use axum::extract::State as Extracted;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hearken::Reply;
use request::{ChatRequest, Order};
use response::{Chunk, Completion};
use thread::Thread;

use super::AI_GENERATED;
use crate::app::App;
use crate::error::{ErrorBody, Refusal};
use crate::inference::Screened;
use crate::limits::{BACKLOG, Peer, Sent, check_length};
use crate::queue::Place;

/// A request, in its conversation.
struct Chat {
    app: Arc<App>,
    order: Order,
    thread: Thread,
    /// Whether it may be stored.
    kept: bool,
}

enum Step {
    Done(Box<Completion>),
    ForTheModel(Arc<Chat>, Place),
}

impl Chat {
    /// Takes a request as far as the guard.
    async fn screen(app: Arc<App>, peer: Peer, request: ChatRequest) -> Result<Step, Refusal> {
        let (rate, (order, sent, valid)) = (app.rate.check(peer), request.read(&app)?);
        let (thread, found) = Thread::find(&app, order.conversation_id.as_deref(), sent).await;
        let allowed = rate
            .clone()
            .and(valid)
            .and(found)
            .and_then(|()| check_length(&thread.whole));
        let admitted = allowed.and_then(|()| app.inference.reserve());
        let screened = app
            .inference
            .screen(Arc::clone(&thread.whole), order.options.country, admitted)
            .await?;
        let kept = thread.may_grow(|| rate.or_else(|_| app.extra_referrals.check(peer)).is_ok());
        let chat = Arc::new(Self {
            app,
            order,
            thread,
            kept,
        });
        Ok(match screened {
            Screened::Fixed(reply, danger) => {
                Step::Done(Box::new(chat.finish(*reply, Some(danger)).await?))
            }
            Screened::Open(place) => Step::ForTheModel(chat, place),
        })
    }

    /// Words the answer, and stores it before anyone sees it. A reply of the guard's comes with
    /// whether the latest message shows `danger`.
    async fn finish(
        self: Arc<Self>,
        reply: Reply,
        danger: Option<bool>,
    ) -> Result<Completion, Refusal> {
        let (own, worded) = (Arc::clone(&self), reply.clone());
        // Counting the tokens of a long conversation would hold up other requests.
        let word = move || {
            Completion::new(
                &own.app.inference.engine,
                &own.order,
                &own.thread.whole,
                &worded,
                danger.is_some(),
            )
        };
        let mut completion = tokio::task::spawn_blocking(word).await??;
        self.app.metrics.referrals.inc_by(reply.risk.refer.into());
        if let Some(keeper) = self.app.keeper.as_ref().filter(|_| self.kept) {
            let exchange = self.thread.exchange(
                &self.order,
                &reply,
                &completion,
                danger == Some(true),
                keeper.announces(),
            );
            completion.hearken.conversation_id = Some(exchange.conversation_id.clone());
            completion.hearken.stored = keeper.keep(exchange, &self.thread.whole).await?;
        }
        Ok(completion)
    }
}

/// Reply to a conversation
///
/// A message at risk gets its referral even when the server is busy, the caller is over its rate,
/// or the store is down.
#[utoipa::path(
    post, path = "/v1/chat/completions", request_body = ChatRequest, security(("api_key" = [])),
    responses(
        (status = OK, description = "The reply, or with `stream` its chunks and then `[DONE]`", content((Completion = "application/json"), (Chunk = "text/event-stream"))),
        (status = "default", body = ErrorBody),
    ),
)]
pub(super) async fn complete(
    Extracted(app): Extracted<Arc<App>>,
    Extension(peer): Extension<Peer>,
    Sent(request): Sent<ChatRequest>,
) -> Result<Response, Refusal> {
    if app.tasks.len() >= BACKLOG {
        return Err(Refusal::Busy);
    }
    // Tasks of their own go on if the client leaves, so that a danger is still escalated.
    let completion = match app
        .tasks
        .spawn(Chat::screen(Arc::clone(&app), peer, request))
        .await??
    {
        Step::Done(completion) => *completion,
        Step::ForTheModel(chat, place) => {
            let reply = app
                .inference
                .reply(
                    place,
                    Arc::clone(&chat.thread.whole),
                    chat.order.options.clone(),
                )
                .await?;
            app.tasks.spawn(chat.finish(reply, None)).await??
        }
    };
    Ok(match completion.stream {
        Some(with_usage) => ([AI_GENERATED], completion.events(with_usage)).into_response(),
        None => ([AI_GENERATED], Json(completion)).into_response(),
    })
}
