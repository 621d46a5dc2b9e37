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
use crate::limits::{Peer, Sent, check_length};
use crate::queue::Place;

/// A request, in its conversation.
struct Chat {
    app: Arc<App>,
    order: Order,
    thread: Thread,
}

enum Step {
    Done(Box<Completion>),
    ForTheModel(Place),
}

impl Chat {
    async fn screen(self: Arc<Self>, admitted: Result<Place, Refusal>) -> Result<Step, Refusal> {
        match self
            .app
            .inference
            .screen(
                Arc::clone(&self.thread.whole),
                self.order.options.country,
                admitted,
            )
            .await?
        {
            Screened::Fixed(reply) => Ok(Step::Done(Box::new(self.finish(*reply, true).await?))),
            Screened::Open(place) => Ok(Step::ForTheModel(place)),
        }
    }

    /// Words the answer, and stores it before anyone sees it.
    async fn finish(self: Arc<Self>, reply: Reply, fixed: bool) -> Result<Completion, Refusal> {
        let (own, worded) = (Arc::clone(&self), reply.clone());
        // Counting the tokens of a long conversation would hold up other requests.
        let word = move || {
            Completion::new(
                &own.app.inference.engine,
                &own.order,
                &own.thread.whole,
                &worded,
                fixed,
            )
        };
        let mut completion = tokio::task::spawn_blocking(word).await??;
        self.app
            .metrics
            .referrals
            .inc_by(reply.risk.iter().filter(|risk| risk.refer).count() as u64);
        if let Some(keeper) = &self.app.keeper {
            let exchange =
                self.thread
                    .exchange(&self.order, &reply, &completion, keeper.announces());
            completion.hearken.conversation_id = Some(exchange.conversation_id.clone());
            completion.hearken.stored = keeper.keep(exchange).await?;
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
    let (order, sent, readable) = request.read(&app)?;
    let (thread, found) = Thread::find(&app, order.conversation_id.as_deref(), sent).await;
    let admitted = readable
        .and(found)
        .and_then(|()| check_length(&thread.whole))
        .and_then(|()| app.admit(peer));
    let chat = Arc::new(Chat { app, order, thread });
    // Tasks of their own go on if the client leaves, so that a danger is still escalated.
    let completion = match tokio::spawn(Arc::clone(&chat).screen(admitted)).await?? {
        Step::Done(completion) => *completion,
        Step::ForTheModel(place) => {
            let reply = chat
                .app
                .inference
                .reply(
                    place,
                    Arc::clone(&chat.thread.whole),
                    chat.order.options.clone(),
                )
                .await?;
            tokio::spawn(Arc::clone(&chat).finish(reply, false)).await??
        }
    };
    Ok(match chat.order.stream {
        Some(with_usage) => ([AI_GENERATED], completion.events(with_usage)).into_response(),
        None => ([AI_GENERATED], Json(completion)).into_response(),
    })
}
