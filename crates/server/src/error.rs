//! Every way in which a request fails, with its status, in OpenAI's form.

use std::fmt::Display;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use hearken::Resource;
use serde::Serialize;
use utoipa::ToSchema;

/// Ends the message of a refusal that a person, rather than their program, may have caused.
const HELP: &str = "If anyone is in danger, call your local emergency number, or find a helpline at https://findahelpline.com.";
/// About the time of one batch.
const RETRY_SECONDS: u64 = 5;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Refusal {
    /// The parameter, if one is to blame, and the cause.
    #[error("{}{}", .0.as_ref().map(|name| format!("{name}: ")).unwrap_or_default(), .1)]
    Invalid(Option<String>, String),
    #[error("Send the {0} key in the header `Authorization: Bearer KEY`.")]
    WrongKey(&'static str),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("This server has only the model `{0}`.")]
    OtherModel(&'static str),
    #[error("This server keeps nothing, since it was started without --store.")]
    NoStore,
    #[error("This route does not take that method.")]
    WrongMethod,
    #[error("The conversation has gone on since it was read. Read it again.")]
    Outdated,
    #[error("The body did not arrive in time.")]
    Slow,
    #[error("{0} {HELP}")]
    TooLarge(String),
    /// The seconds to wait.
    #[error("There were too many requests from this address. Try again shortly. {HELP}")]
    RateLimited(u64),
    #[error("The server is busy. Try again shortly. {HELP}")]
    Busy,
    #[error("The store does not answer. Try again shortly. {HELP}")]
    StoreDown,
    #[error("The server that speaks for Hearken does not answer. {HELP}")]
    VoiceDown,
    #[error("Something went wrong in the server, whose log has the cause. {HELP}")]
    Failed,
    /// Another refusal, of a conversation that is due these helplines.
    #[error("Someone in this conversation may be in danger. {}. {}", .1.iter().map(Resource::to_string).collect::<Vec<_>>().join("; "), .0)]
    AtRisk(Box<Self>, Vec<Resource>),
}

/// OpenAI's error form.
#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    #[schema(inline)]
    error: Detail,
}

#[derive(Serialize, ToSchema)]
struct Detail {
    message: String,
    r#type: &'static str,
    param: Option<String>,
    code: &'static str,
}

impl Refusal {
    pub(crate) fn invalid(param: impl Into<String>, cause: impl ToString) -> Self {
        Self::Invalid(Some(param.into()), cause.to_string())
    }

    /// For a body that the guard never got to see.
    pub(crate) fn unread(param: Option<String>, cause: impl Display) -> Self {
        Self::Invalid(param, format!("{cause}. {HELP}"))
    }

    fn status(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Invalid(..) => (StatusCode::BAD_REQUEST, "invalid_request"),
            Self::WrongKey(_) => (StatusCode::UNAUTHORIZED, "invalid_api_key"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::OtherModel(_) => (StatusCode::NOT_FOUND, "model_not_found"),
            Self::NoStore => (StatusCode::NOT_FOUND, "no_store"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::Outdated => (StatusCode::CONFLICT, "outdated"),
            Self::Slow => (StatusCode::REQUEST_TIMEOUT, "request_timeout"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "request_too_large"),
            Self::RateLimited(_) => (StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded"),
            Self::Busy => (StatusCode::TOO_MANY_REQUESTS, "overloaded"),
            Self::StoreDown => (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable"),
            Self::VoiceDown => (StatusCode::BAD_GATEWAY, "voice_unavailable"),
            Self::Failed => (StatusCode::INTERNAL_SERVER_ERROR, "internal_error"),
            Self::AtRisk(refusal, _) => refusal.status(),
        }
    }

    fn header(&self) -> Option<(HeaderName, HeaderValue)> {
        match self {
            Self::RateLimited(seconds) => Some((RETRY_AFTER, (*seconds).into())),
            Self::Busy | Self::StoreDown => Some((RETRY_AFTER, RETRY_SECONDS.into())),
            Self::WrongKey(_) => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            Self::AtRisk(refusal, _) => refusal.header(),
            _ => None,
        }
    }
}

impl From<hearken::Error> for Refusal {
    fn from(error: hearken::Error) -> Self {
        match error {
            hearken::Error::InvalidOption(cause) => Self::Invalid(None, cause),
            hearken::Error::EmptyConversation => Self::invalid("messages", error),
            hearken::Error::Voice(cause) => {
                tracing::warn!("the voice failed: {cause}");
                Self::VoiceDown
            }
            _ => {
                tracing::error!("the engine failed: {error}");
                Self::Failed
            }
        }
    }
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        tracing::warn!("the store failed: {error}");
        Self::StoreDown
    }
}

impl From<tokio::task::JoinError> for Refusal {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Failed
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, code) = self.status();
        let error = Detail {
            message: self.to_string(),
            r#type: match status.as_u16() {
                429 => "rate_limit_error",
                500.. => "server_error",
                _ => "invalid_request_error",
            },
            param: match &self {
                Self::Invalid(param, _) => param.clone(),
                Self::OtherModel(_) => Some("model".into()),
                _ => None,
            },
            code,
        };
        let mut response = (status, Json(ErrorBody { error })).into_response();
        response.headers_mut().extend(self.header());
        response
    }
}
