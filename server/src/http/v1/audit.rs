use super::{Answer, Call, Failed, Routes};
use api::{AuditQuery, Event, ExportFormat, List};
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(account_log)).routes(routes!(project_log)).routes(routes!(export))
}

/// The whole account's events, newest first
#[utoipa::path(
    get,
    path = "/v1/audit",
    tag = "Audit",
    params(AuditQuery),
    responses((status = 200, body = List<Event>))
)]
async fn account_log(Call(service, caller): Call, Query(query): Query<AuditQuery>) -> Answer<List<Event>> {
    Ok(Json(service.audit_log(&caller, None, &query).await?))
}

/// One project's events, newest first
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/audit",
    tag = "Audit",
    params(AuditQuery),
    responses((status = 200, body = List<Event>))
)]
async fn project_log(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<AuditQuery>,
) -> Answer<List<Event>> {
    Ok(Json(service.audit_log(&caller, Some(&slug), &query).await?))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Export {
    #[param(inline)]
    format: ExportFormat,
    /// Without one, the whole account's log.
    project: Option<String>,
}

/// Every matching event, as CSV or JSON Lines
#[utoipa::path(
    get,
    path = "/v1/audit/export",
    tag = "Audit",
    params(Export, AuditQuery),
    responses((status = 200, content((String = "text/csv"), (String = "application/jsonl"))))
)]
async fn export(
    Call(service, caller): Call,
    Query(export): Query<Export>,
    Query(query): Query<AuditQuery>,
) -> Result<Response, Failed> {
    let file = service.export_audit(&caller, export.project.as_deref(), &query, export.format).await?;
    Ok((export.format.headers(), Body::from_stream(file)).into_response())
}
