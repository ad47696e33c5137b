use super::{Answer, Call, Created, Routes, text};
use api::{Delivered, List, ListQuery, QueuedRun, Trigger};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use service::{Delivery, Service, Signature};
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

/// Queue a run by a delivery that is signed as Standard Webhooks, Svix or GitHub sign theirs
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/triggers/{trigger}/webhook",
    tag = "Triggers",
    security(()),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 202, body = Delivered), (status = 200, body = Delivered, description = "A repeat, or a ping"))
)]
async fn receive_webhook(
    State(service): State<Service>,
    Path((slug, trigger)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> Created<Delivered> {
    let is_ping = text(&headers, "x-github-event") == Some("ping");
    let delivery = Delivery { signature: signature(&headers), body: &body, is_ping };
    let delivered = service.receive_webhook(&slug, &trigger, &delivery).await?;
    Ok((if delivered.id.is_some() { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(delivered)))
}

fn signature(headers: &HeaderMap) -> Signature<'_> {
    let standard = |prefix| {
        let part = |name| text(headers, &format!("{prefix}-{name}"));
        Some(Signature::Standard { id: part("id")?, timestamp: part("timestamp")?, signatures: part("signature")? })
    };
    let of_github = Signature::GitHub(text(headers, "x-hub-signature-256").unwrap_or_default());
    standard("webhook").or_else(|| standard("svix")).unwrap_or(of_github)
}
