use super::{Answer, Call, Routes};
use api::{AuditQuery, Event, List};
use axum::Json;
use axum::extract::{Path, Query};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(account_log)).routes(routes!(project_log))
}

/// The whole account's events, newest first
#[utoipa::path(get, path = "/v1/audit", tag = "Audit", params(AuditQuery), responses((status = 200, body = List<Event>)))]
async fn account_log(Call(service, caller): Call, Query(query): Query<AuditQuery>) -> Answer<List<Event>> {
    Ok(Json(service.audit_log(&caller, None, &query).await?))
}

/// One project's events, newest first
#[utoipa::path(get, path = "/v1/projects/{slug}/audit", tag = "Audit", params(AuditQuery), responses((status = 200, body = List<Event>)))]
async fn project_log(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<AuditQuery>,
) -> Answer<List<Event>> {
    Ok(Json(service.audit_log(&caller, Some(&slug), &query).await?))
}
