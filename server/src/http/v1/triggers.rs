use super::{Answer, Call, Created, Routes};
use api::{List, ListQuery, QueuedRun, Trigger};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use service::{Delivery, Service};
use utoipa_axum::routes;

/// Above the largest payload, so that the service names that limit.
const MAX_WEBHOOK_BODY: usize = 1 << 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(receive_webhook))
        .layer(DefaultBodyLimit::max(MAX_WEBHOOK_BODY))
        .routes(routes!(list_triggers))
        .routes(routes!(fire_trigger))
}

/// A project's triggers, and their queued runs
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/triggers",
    tag = "Triggers",
    params(ListQuery),
    responses((status = 200, body = List<Trigger>))
)]
async fn list_triggers(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Trigger>> {
    Ok(Json(service.list_triggers(&caller, &slug, &query).await?))
}

/// Queue a run by hand
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/triggers/{trigger}/fire",
    tag = "Triggers",
    responses((status = 202, body = QueuedRun))
)]
async fn fire_trigger(
    Call(service, caller): Call,
    Path((slug, trigger)): Path<(String, String)>,
) -> Created<QueuedRun> {
    Ok((StatusCode::ACCEPTED, Json(service.fire_trigger(&caller, &slug, &trigger).await?)))
}

/// Queue a run by a delivery that is signed as Standard Webhooks are
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/triggers/{trigger}/webhook",
    tag = "Triggers",
    security(()),
    request_body = String,
    responses((status = 202, body = QueuedRun))
)]
async fn receive_webhook(
    State(service): State<Service>,
    Path((slug, trigger)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> Created<QueuedRun> {
    let [id, timestamp, signatures] = ["webhook-id", "webhook-timestamp", "webhook-signature"]
        .map(|name| super::text(&headers, name).unwrap_or_default());
    Ok((
        StatusCode::ACCEPTED,
        Json(service.receive_webhook(&slug, &trigger, &Delivery { id, timestamp, signatures, body: &body }).await?),
    ))
}
