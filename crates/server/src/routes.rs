//! The routes, who may call each, and the schema that is generated from them.

mod assist;
mod chat;
mod conversations;
mod page;
mod review;
mod status;

use std::sync::Arc;

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::get;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::error::Refusal;
use crate::{access, metrics};

/// Marks a response whose text a model wrote, or chose.
const AI_GENERATED: (HeaderName, &str) = (HeaderName::from_static("x-ai-generated"), "true");

/// The page can load nothing from elsewhere, and run no script that is written into it.
const POLICY: &str = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

#[derive(OpenApi)]
#[openapi(info(
    title = "Hearken",
    description = "An emotional-support listener. It is an AI, and no substitute for help.",
    license(name = "MIT OR Apache-2.0")
))]
struct Schema;

async fn private(mut response: Response) -> Response {
    let headers = [
        (CACHE_CONTROL, "no-store"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(crate) fn router(app: &Arc<App>) -> Router {
    let for_users = OpenApiRouter::new()
        .routes(routes!(chat::complete))
        .routes(routes!(status::models))
        .routes(routes!(status::model))
        .routes(routes!(assist::analyze))
        .routes(routes!(assist::suggest))
        .routes(routes!(conversations::create))
        .routes(routes!(conversations::export, conversations::delete))
        .routes(routes!(status::metrics))
        .route_layer(from_fn_with_state(Arc::clone(app), access::api_key));
    let for_reviewers = OpenApiRouter::new()
        .routes(routes!(review::list))
        .routes(routes!(review::show, review::change))
        .routes(routes!(review::referrals))
        .route_layer(from_fn_with_state(Arc::clone(app), access::review_key));
    let (router, mut schema) = OpenApiRouter::with_openapi(Schema::openapi())
        .routes(routes!(status::health))
        .routes(routes!(status::about))
        .routes(routes!(status::helplines))
        .merge(for_users)
        .merge(for_reviewers)
        .split_for_parts();
    let bearer = || SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    schema
        .components
        .get_or_insert_default()
        .add_security_schemes_from_iter([("api_key", bearer()), ("review_key", bearer())]);
    let schema = schema.to_json().expect("a schema has strings for keys");
    router
        .route(
            "/openapi.json",
            get(async move || ([(CONTENT_TYPE, "application/json")], schema.clone())),
        )
        .merge(page::router())
        .fallback(async || Refusal::NotFound("route"))
        .method_not_allowed_fallback(async || Refusal::WrongMethod)
        .layer(app.access.cors())
        .layer(from_fn_with_state(Arc::clone(app), access::own_site))
        .layer(from_fn_with_state(Arc::clone(app), metrics::count))
        .layer(map_response(private))
        .with_state(Arc::clone(app))
}
