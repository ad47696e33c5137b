use super::{Answer, Call, Created, Failed, Routes, created};
use api::{APP_EXPORT_HEADERS, AppChoice, AppReview, List, ListQuery, Reviewed};
use axum::Json;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(my_apps)).routes(routes!(export_apps)).routes(routes!(app_review, mark_reviewed))
}

/// The Apps that the caller owns, in every project
#[utoipa::path(
    get,
    path = "/v1/apps",
    tag = "Apps",
    params(ListQuery),
    responses((status = 200, body = List<AppReview>))
)]
async fn my_apps(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<AppReview>> {
    Ok(Json(service.my_apps(&caller, &query).await?))
}

/// The agents that reach the caller's Apps, or one App, as CSV
#[utoipa::path(
    get,
    path = "/v1/apps/export",
    tag = "Apps",
    params(AppChoice),
    responses((status = 200, content((String = "text/csv"))))
)]
async fn export_apps(Call(service, caller): Call, Query(choice): Query<AppChoice>) -> Result<Response, Failed> {
    Ok((APP_EXPORT_HEADERS, service.export_apps(&caller, &choice).await?).into_response())
}

/// Who reaches an App through agents, and what has changed since its last review
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps/{app}/review",
    tag = "Apps",
    responses((status = 200, body = AppReview))
)]
async fn app_review(Call(service, caller): Call, Path((slug, app)): Path<(String, String)>) -> Answer<AppReview> {
    Ok(Json(service.app_review(&caller, &slug, &app).await?))
}

/// Record that the caller has seen this version
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/apps/{app}/review",
    tag = "Apps",
    responses((status = 201, body = AppReview))
)]
async fn mark_reviewed(
    Call(service, caller): Call,
    Path((slug, app)): Path<(String, String)>,
    Json(seen): Json<Reviewed>,
) -> Created<AppReview> {
    created(service.mark_reviewed(&caller, &slug, &app, &seen.version).await?)
}
