//! Gives each request an id, which its answer and its lines in the log carry, and counts it.

use super::Metrics;
use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::Response;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;
use tower::{Layer, Service};
use tracing::Instrument;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_LOGGED_ID: usize = 128;

#[derive(Clone)]
pub struct Observed<S> {
    inner: S,
    metrics: Option<Arc<Metrics>>,
}

pub fn layer<S>(metrics: Option<Arc<Metrics>>) -> impl Layer<S, Service = Observed<S>> + Clone {
    tower::layer::layer_fn(move |inner| Observed { inner, metrics: metrics.clone() })
}

impl<S: Service<Request, Response = Response, Future: Send + 'static>> Service<Request> for Observed<S> {
    type Response = Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        // The caller's own goes back to it, as AuthZEN asks.
        let id = request.headers().get(REQUEST_ID).cloned().unwrap_or_else(|| rand::random::<u64>().into());
        let span = tracing::error_span!("request", id = loggable(&id));
        let began = Instant::now();
        let method = request.method().clone();
        let metrics = self.metrics.clone();
        // Never the address itself, which may hold a link's token.
        let route = request.extensions().get::<MatchedPath>().cloned();
        let answering = self.inner.call(request);
        let observing = async move {
            let mut response = answering.await?;
            let route = route.as_ref().map_or("other", MatchedPath::as_str);
            let status = response.status();
            let seconds = began.elapsed().as_secs_f64();
            match status {
                StatusCode::SERVICE_UNAVAILABLE => {
                    tracing::warn!(%method, route, status = status.as_u16(), seconds, "failed")
                }
                _ => tracing::info!(%method, route, status = status.as_u16(), seconds, "answered"),
            }
            metrics.inspect(|metrics| metrics.count(route, status, seconds));
            response.headers_mut().insert(REQUEST_ID, id);
            Ok(response)
        };
        Box::pin(observing.instrument(span))
    }
}

fn loggable(id: &HeaderValue) -> &str {
    id.to_str().map_or("", |id| &id[..id.len().min(LONGEST_LOGGED_ID)])
}
