use super::{Answer, Call, Created, Done, Routes, created};
use api::{AdminKey, Backend, List, ListQuery, NewBackend};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_backends, create_backend))
        .routes(routes!(get_backend, delete_backend))
        .routes(routes!(backend_key))
}

/// A project's Backends, with their probed status
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/backends",
    tag = "Backends",
    params(ListQuery),
    responses((status = 200, body = List<Backend>))
)]
async fn list_backends(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Backend>> {
    Ok(Json(service.list_backends(&caller, &slug, &query).await?))
}

/// Register a Backend
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/backends",
    tag = "Backends",
    responses((status = 201, body = Backend))
)]
async fn create_backend(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(new): Json<NewBackend>,
) -> Created<Backend> {
    created(service.create_backend(&caller, &slug, &new).await?)
}

/// One Backend
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/backends/{name}",
    tag = "Backends",
    responses((status = 200, body = Backend))
)]
async fn get_backend(Call(service, caller): Call, Path((slug, name)): Path<(String, String)>) -> Answer<Backend> {
    Ok(Json(service.get_backend(&caller, &slug, &name).await?))
}

/// Delete a Backend
#[utoipa::path(delete, path = "/v1/projects/{slug}/backends/{name}", tag = "Backends", responses((status = 204)))]
async fn delete_backend(Call(service, caller): Call, Path((slug, name)): Path<(String, String)>) -> Done {
    service.delete_backend(&caller, &slug, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Its admin key. Each reading is audited
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/backends/{name}/credentials",
    tag = "Backends",
    responses((status = 200, body = AdminKey))
)]
async fn backend_key(Call(service, caller): Call, Path((slug, name)): Path<(String, String)>) -> Answer<AdminKey> {
    Ok(Json(service.backend_key(&caller, &slug, &name).await?))
}
