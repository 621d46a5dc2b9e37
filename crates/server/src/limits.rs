//! How much one caller may send.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};
use hearken::{Conversation, Turn};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::error::Refusal;

/// The most bytes of a body, and of a conversation's text.
pub(crate) const BYTES: usize = 256 << 10;
/// The most messages of a conversation.
pub(crate) const MESSAGES: usize = 500;
/// The time for a request's headers to arrive, and then for its body.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// Referrals a minute that are stored for an address that is over its rate. More would bury other people's.
pub(crate) const EXTRA_REFERRALS: u32 = 60;
/// Chat requests that may wait for the guard or the store. One more is refused unread, or a flood would fill the memory.
pub(crate) const BACKLOG: usize = 2048;
/// Addresses that are kept before the quiet ones are forgotten.
const PEERS: usize = 10_000;

/// The address that a request came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Peer(pub IpAddr);

/// Requests a minute from each address.
pub(crate) struct Rate(Option<DefaultKeyedRateLimiter<Peer>>);

impl Rate {
    /// With 0, there is no limit.
    pub(crate) fn new(a_minute: u32) -> Self {
        Self(
            NonZeroU32::new(a_minute)
                .map(|count| DefaultKeyedRateLimiter::keyed(Quota::per_minute(count))),
        )
    }

    pub(crate) fn check(&self, peer: Peer) -> Result<(), Refusal> {
        let Some(limiter) = &self.0 else {
            return Ok(());
        };
        if limiter.len() > PEERS {
            limiter.retain_recent();
        }
        let wait = limiter
            .check_key(&peer)
            .map_err(|until| until.wait_time_from(limiter.clock().now()));
        wait.map_err(|wait| Refusal::RateLimited(wait.as_secs() + 1))
    }
}

pub(crate) fn check_length(conversation: &Conversation) -> Result<(), Refusal> {
    if conversation.turns.len() > MESSAGES || bytes(&conversation.turns) > BYTES {
        return Err(Refusal::TooLarge(format!(
            "A conversation can have {MESSAGES} messages and {BYTES} bytes. Start a new one."
        )));
    }
    Ok(())
}

/// Whether a referral may be added to these stored turns. It may pass the limits, but not without end.
pub(crate) fn has_room(stored: &[Turn]) -> bool {
    stored.len() <= 2 * MESSAGES && bytes(stored) <= 2 * BYTES
}

fn bytes(turns: &[Turn]) -> usize {
    turns.iter().map(|turn| turn.text.len()).sum()
}

/// A body of JSON, whatever its content type says.
pub(crate) struct Sent<T>(pub T);

/// Reads on behind the answer, since a client that is still sending would not get to see it.
fn too_large(mut rest: Body) -> Refusal {
    tokio::spawn(timeout(PATIENCE, async move {
        while let Some(Ok(_)) = rest.frame().await {}
    }));
    Refusal::TooLarge(format!("A request's body can have {BYTES} bytes."))
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Sent<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let mut body = request.into_body();
        if body.size_hint().lower() > BYTES as u64 {
            return Err(too_large(body));
        }
        let read = timeout(PATIENCE, Limited::new(&mut body, BYTES).collect()).await;
        let bytes = match read.map_err(|_| Refusal::Slow)? {
            Ok(whole) => whole.to_bytes(),
            Err(cause) if cause.is::<LengthLimitError>() => return Err(too_large(body)),
            Err(_) => return Err(Refusal::unread(None, "The body broke off")),
        };
        let object: serde_json::Map<_, _> = serde_json::from_slice(&bytes).map_err(|cause| {
            Refusal::unread(None, format!("The body is no JSON object: {cause}"))
        })?;
        serde_path_to_error::deserialize(serde_json::Value::Object(object))
            .map(Self)
            .map_err(|error| {
                let param = error.path().iter().next().map(|_| error.path().to_string());
                Refusal::unread(param, error.into_inner())
            })
    }
}

/// axum's `Path` or `Query`, with our form of error.
pub(crate) struct Checked<E>(pub E);

impl<S: Sync, E: FromRequestParts<S, Rejection: ToString>> FromRequestParts<S> for Checked<E> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let found = E::from_request_parts(parts, state).await;
        found
            .map(Self)
            .map_err(|cause| Refusal::Invalid(None, cause.to_string()))
    }
}
