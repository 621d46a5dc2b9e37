//! Counts for Prometheus. No label holds anything that a caller sent.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets, linear_buckets};
use prometheus_client::registry::Registry;

use crate::app::State;
use crate::queue::BATCH;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
    pub batches: Histogram,
    pub cancelled: Counter,
    pub referrals: Counter,
    pub queued: Gauge,
    pub unsaved: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut own = Self {
            registry: Registry::with_prefix("hearken"),
            requests: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.01, 2.0, 13))
            }),
            batches: Histogram::new(linear_buckets(1.0, 1.0, BATCH as u16)),
            cancelled: Counter::default(),
            referrals: Counter::default(),
            queued: Gauge::default(),
            unsaved: Gauge::default(),
        };
        let registry = &mut own.registry;
        registry.register(
            "requests",
            "Requests that were answered",
            own.requests.clone(),
        );
        registry.register(
            "request_seconds",
            "The time to answer one",
            own.seconds.clone(),
        );
        registry.register(
            "batch_size",
            "Requests that ran together",
            own.batches.clone(),
        );
        registry.register("cancelled", "Jobs whose client left", own.cancelled.clone());
        registry.register(
            "referrals",
            "Replies given while the alarm was up",
            own.referrals.clone(),
        );
        registry.register("queued", "Requests that wait or run", own.queued.clone());
        registry.register(
            "unsaved_referrals",
            "Referrals that wait for the store",
            own.unsaved.clone(),
        );
        own
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a string takes any text");
        text
    }
}

pub(crate) async fn count(app: State, request: Request, next: Next) -> Response {
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("other", MatchedPath::as_str);
    let (route, started) = (("route", route.to_owned()), Instant::now());
    let response = next.run(request).await;
    let status = ("status", response.status().as_str().to_owned());
    app.metrics
        .requests
        .get_or_create(&[route.clone(), status])
        .inc();
    app.metrics
        .seconds
        .get_or_create(&[route])
        .observe(started.elapsed().as_secs_f64());
    response
}
