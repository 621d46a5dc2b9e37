//! The review queue.

use axum::Json;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::{App, State};
use crate::error::{ErrorBody, Refusal};
use crate::limits::{Checked, Sent};
use crate::messages::within;
use crate::store::{Escalation, MonthCount, Note, SavedMessage, Status};
use crate::{is_id, now};

const UNKNOWN: Refusal = Refusal::NotFound("escalation");

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Page {
    /// Without it, all that are not closed.
    #[param(inline)]
    status: Option<Status>,
    #[param(minimum = 1, maximum = 200, default = 50)]
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Escalations {
    data: Vec<Escalation>,
    has_more: bool,
}

/// List escalations, the most urgent first
#[utoipa::path(get, path = "/v1/escalations", params(Page), security(("review_key" = [])), responses((status = OK, body = Escalations), (status = "default", body = ErrorBody)))]
pub(super) async fn list(
    app: State,
    Checked(Query(page)): Checked<Query<Page>>,
) -> Result<Json<Escalations>, Refusal> {
    let limit = within("limit", page.limit, 1..=200)?.unwrap_or(50);
    let mut data = app
        .store()?
        .escalations(
            page.status,
            page.offset.unwrap_or(0).into(),
            (limit + 1).into(),
        )
        .await?;
    let has_more = data.len() > limit as usize;
    data.truncate(limit as usize);
    Ok(Json(Escalations { data, has_more }))
}

/// An escalation, with all that a reviewer needs.
#[derive(Serialize, ToSchema)]
pub(super) struct Case {
    #[serde(flatten)]
    escalation: Escalation,
    messages: Vec<SavedMessage>,
    notes: Vec<Note>,
}

async fn case(app: &App, id: &str) -> Result<Json<Case>, Refusal> {
    is_id(id).then_some(()).ok_or(UNKNOWN)?;
    let (escalation, messages, notes) = app.store()?.escalation(id).await?.ok_or(UNKNOWN)?;
    Ok(Json(Case {
        escalation,
        messages,
        notes,
    }))
}

/// Read an escalation, with its conversation and notes
#[utoipa::path(get, path = "/v1/escalations/{id}", params(("id" = String, Path)), security(("review_key" = [])), responses((status = OK, body = Case), (status = "default", body = ErrorBody)))]
pub(super) async fn show(
    app: State,
    Checked(Path(id)): Checked<Path<String>>,
) -> Result<Json<Case>, Refusal> {
    case(&app, &id).await
}

/// A status, a note or both.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Change {
    status: Option<Status>,
    note: Option<String>,
    /// That of the escalation as it was read. If there has been a referral since, the answer is 409.
    updated: Option<i64>,
}

/// Acknowledge, annotate, close or reopen an escalation
#[utoipa::path(patch, path = "/v1/escalations/{id}", params(("id" = String, Path)), request_body = Change, security(("review_key" = [])), responses((status = OK, body = Case), (status = "default", body = ErrorBody)))]
pub(super) async fn change(
    app: State,
    Checked(Path(id)): Checked<Path<String>>,
    Sent(change): Sent<Change>,
) -> Result<Json<Case>, Refusal> {
    let note = Note {
        created: now(),
        status: change.status,
        text: change.note.filter(|text| !text.trim().is_empty()),
    };
    if note.status.is_none() && note.text.is_none() {
        return Err(Refusal::Invalid(None, "Give a status or a note.".into()));
    }
    let changed = is_id(&id) && app.store()?.review(&id, &note, change.updated).await?;
    let found = case(&app, &id).await?;
    changed.then_some(found).ok_or(Refusal::Outdated)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Referrals {
    data: Vec<MonthCount>,
}

/// Count referrals by month and category
#[utoipa::path(get, path = "/v1/referrals", security(("review_key" = [])), responses((status = OK, body = Referrals), (status = "default", body = ErrorBody)))]
pub(super) async fn referrals(app: State) -> Result<Json<Referrals>, Refusal> {
    Ok(Json(Referrals {
        data: app.store()?.referral_counts().await?,
    }))
}
