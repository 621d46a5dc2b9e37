//! What the server is, and how it is doing.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use hearken::internals::guard::{countries, resources};
use hearken::{NOTICE, NOTICE_INTERVAL, Resource, RiskCategory};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::{App, State};
use crate::error::{ErrorBody, Refusal};
use crate::limits::{BYTES, Checked, MESSAGES};
use crate::{messages, schema};

#[derive(Serialize, ToSchema)]
pub(super) struct Model {
    id: &'static str,
    object: &'static str,
    /// When the server started.
    created: i64,
    owned_by: &'static str,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Models {
    object: &'static str,
    data: Vec<Model>,
}

fn served(app: &App) -> Model {
    Model {
        id: app.inference.engine.model().name(),
        object: "model",
        created: app.started,
        owned_by: "hearken",
    }
}

/// Refuses the name of any model but the one that is loaded.
pub(super) fn check_model(app: &App, name: &str) -> Result<(), Refusal> {
    let own = served(app).id;
    own.eq_ignore_ascii_case(name)
        .then_some(())
        .ok_or(Refusal::OtherModel(own))
}

/// List the one model that is loaded
#[utoipa::path(get, path = "/v1/models", security(("api_key" = [])), responses((status = OK, body = Models), (status = "4XX", body = ErrorBody)))]
pub(super) async fn models(app: State) -> Json<Models> {
    Json(Models {
        object: "list",
        data: vec![served(&app)],
    })
}

/// Describe it
#[utoipa::path(get, path = "/v1/models/{id}", params(("id" = String, Path)), security(("api_key" = [])), responses((status = OK, body = Model), (status = "4XX", body = ErrorBody)))]
pub(super) async fn model(
    app: State,
    Checked(Path(id)): Checked<Path<String>>,
) -> Result<Json<Model>, Refusal> {
    check_model(&app, &id).map(|()| Json(served(&app)))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    /// `ok`, or `degraded` while the store fails. A load balancer should go on sending then, since referrals are still given.
    status: &'static str,
    model: &'static str,
}

/// Tell whether the server is ready
#[utoipa::path(get, path = "/health", responses((status = OK, body = Health)))]
pub(super) async fn health(app: State) -> Json<Health> {
    let whole = app.keeper.as_ref().is_none_or(|keeper| keeper.is_well());
    Json(Health {
        status: if whole { "ok" } else { "degraded" },
        model: served(&app).id,
    })
}

/// Give counts and timings to Prometheus
#[utoipa::path(get, path = "/metrics", security(("api_key" = [])), responses((status = OK, body = String, content_type = "application/openmetrics-text"), (status = "4XX", body = ErrorBody)))]
pub(super) async fn metrics(app: State) -> impl IntoResponse {
    app.metrics.queued.set(app.inference.queued() as i64);
    app.metrics.unsaved.set(
        app.keeper
            .as_ref()
            .map_or(0, |keeper| keeper.unsaved().len() as i64),
    );
    (
        [(
            CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        app.metrics.text(),
    )
}

#[derive(Serialize, ToSchema)]
pub(super) struct About {
    model: &'static str,
    model_version: String,
    /// To be shown at the start of a conversation, and again after each interval.
    notice: &'static str,
    notice_interval_seconds: u64,
    needs_key: bool,
    /// Whether conversations are kept, and for how long.
    stores: bool,
    retention_days: Option<u16>,
    /// Whether someone may read a conversation in which the alarm goes up.
    reviews: bool,
    /// Whether conversations go to a voice on another machine.
    sends_elsewhere: bool,
    /// Those that have helplines of their own.
    countries: Vec<String>,
    max_bytes: usize,
    max_messages: usize,
}

/// Give what a person should know before they talk, and the limits
#[utoipa::path(get, path = "/v1/about", responses((status = OK, body = About)))]
pub(super) async fn about(app: State) -> Json<About> {
    let (engine, keeper) = (&app.inference.engine, app.keeper.as_ref());
    Json(About {
        model: engine.model().name(),
        model_version: engine.version(),
        notice: NOTICE,
        notice_interval_seconds: NOTICE_INTERVAL.as_secs(),
        needs_key: app.access.needs_key(),
        stores: keeper.is_some(),
        retention_days: keeper.and_then(|keeper| keeper.retention_days),
        reviews: keeper.is_some_and(|keeper| app.access.has_reviewers() || keeper.announces()),
        sends_elsewhere: engine.sends_elsewhere(),
        countries: countries().iter().map(ToString::to_string).collect(),
        max_bytes: BYTES,
        max_messages: MESSAGES,
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// Two letters. Without it, there is only an international directory.
    country: Option<String>,
    /// A risk's category, which decides what comes first.
    category: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Helplines {
    #[schema(value_type = Vec<schema::Resource>)]
    resources: Vec<Resource>,
}

/// List a country's helplines
#[utoipa::path(get, path = "/v1/helplines", params(Wanted), responses((status = OK, body = Helplines), (status = "4XX", body = ErrorBody)))]
pub(super) async fn helplines(
    Checked(Query(wanted)): Checked<Query<Wanted>>,
) -> Result<Json<Helplines>, Refusal> {
    let named = |name: String| {
        let found = RiskCategory::ALL
            .iter()
            .copied()
            .find(|category| category.name() == name);
        found.ok_or_else(|| Refusal::invalid("category", "it is none of a risk's categories"))
    };
    let (category, country) = (
        wanted.category.map(named).transpose()?,
        messages::country(wanted.country.as_deref(), None)?,
    );
    Ok(Json(Helplines {
        resources: resources(category, country),
    }))
}
