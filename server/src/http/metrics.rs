//! What Prometheus scrapes. It names routes and counts, and nobody's data.

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use service::Service;
use std::sync::Arc;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const SECONDS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { requests: Family::default(), durations: Family::new_with_constructor(|| Histogram::new(SECONDS)) }
    }
}

impl Metrics {
    pub(super) fn count(&self, route: &str, status: StatusCode, seconds: f64) {
        self.requests.get_or_create(&[("route", route.into()), ("status", status.as_str().into())]).inc();
        self.durations.get_or_create(&[("route", route.into())]).observe(seconds);
    }

    pub fn router(self: Arc<Self>, service: Service) -> Router {
        Router::new()
            .route("/metrics", get(async move || ([(header::CONTENT_TYPE, CONTENT_TYPE)], self.scrape(&service).await)))
    }

    async fn scrape(&self, service: &Service) -> String {
        let census = service.census().await.ok();
        let mut registry = Registry::with_prefix("beeuni");
        registry.register("requests", "Answers, by route and status", self.requests.clone());
        registry.register("request_seconds", "The time until an answer begins", self.durations.clone());
        let checks = Family::<[(&str, &str); 1], Counter>::default();
        for (outcome, count) in ["allowed", "denied"].into_iter().zip(service.recorded_checks()) {
            checks.get_or_create(&[("outcome", outcome)]).inc_by(count);
        }
        registry.register("audited_checks", "Audit events of reads, decisions and refusals", checks);
        registry.register("store_up", "Whether the database answers", ConstGauge::new(i64::from(census.is_some())));
        for (name, help, value) in census.iter().flat_map(|census| {
            [
                ("revision", "Rises with every change", census.revision),
                ("people", "People in the account", census.people as i64),
                ("projects", "Projects", census.projects as i64),
                ("agents", "Declared agents", census.agents as i64),
                ("sessions", "Running sessions", census.sessions as i64),
            ]
        }) {
            registry.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        _ = encode(&mut text, &registry);
        text
    }
}
