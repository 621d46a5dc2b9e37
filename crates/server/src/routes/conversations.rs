//! Saved conversations. The id is the only way to one, and nothing lists them.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::{App, State};
use crate::error::{ErrorBody, Refusal};
use crate::limits::{Checked, Peer};
use crate::store::{Exchange, Saved};
use crate::{is_id, now, random_id};

const UNKNOWN: Refusal = Refusal::NotFound("conversation");

pub(super) async fn find(app: &App, id: &str) -> Result<Saved, Refusal> {
    let store = app.store()?;
    is_id(id).then_some(()).ok_or(UNKNOWN)?;
    store.conversation(id).await?.ok_or(UNKNOWN)
}

/// Start an empty conversation, for a client that wants its id beforehand
#[utoipa::path(post, path = "/v1/conversations", security(("api_key" = [])), responses((status = CREATED, body = Saved), (status = "default", body = ErrorBody)))]
pub(super) async fn create(
    app: State,
    Extension(peer): Extension<Peer>,
) -> Result<(StatusCode, Json<Saved>), Refusal> {
    app.rate.check(peer)?;
    let (id, created) = (random_id(), now());
    app.store()?
        .add(&Exchange {
            id: random_id(),
            conversation_id: id.clone(),
            time: created,
            messages: Vec::new(),
            ..Exchange::default()
        })
        .await?;
    Ok((
        StatusCode::CREATED,
        Json(Saved {
            id,
            created,
            messages: Vec::new(),
        }),
    ))
}

/// Export a conversation, with each reply's plan and model version
#[utoipa::path(get, path = "/v1/conversations/{id}", params(("id" = String, Path)), security(("api_key" = [])), responses((status = OK, body = Saved), (status = "default", body = ErrorBody)))]
pub(super) async fn export(
    app: State,
    Extension(peer): Extension<Peer>,
    Checked(Path(id)): Checked<Path<String>>,
) -> Result<Json<Saved>, Refusal> {
    app.rate.check(peer)?;
    find(&app, &id).await.map(Json)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Deleted {
    id: String,
    deleted: bool,
}

/// Delete a conversation, with its escalations
#[utoipa::path(delete, path = "/v1/conversations/{id}", params(("id" = String, Path)), security(("api_key" = [])), responses((status = OK, body = Deleted), (status = "default", body = ErrorBody)))]
pub(super) async fn delete(
    app: State,
    Extension(peer): Extension<Peer>,
    Checked(Path(id)): Checked<Path<String>>,
) -> Result<Json<Deleted>, Refusal> {
    app.rate.check(peer)?;
    let keeper = app.keeper()?;
    let deleted = is_id(&id) && keeper.delete(&id).await?;
    deleted
        .then_some(Json(Deleted { id, deleted }))
        .ok_or(UNKNOWN)
}
