use super::{Answer, Call, Created, Done, Routes, created};
use api::{List, ListQuery, ManifestFile, ManifestPut, NewProject, Project, ProjectPatch, Saved};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(get_project, update_project, delete_project))
        .routes(routes!(get_manifest, put_manifest))
}

/// The projects that the caller can read
#[utoipa::path(
    get,
    path = "/v1/projects",
    tag = "Projects",
    params(ListQuery),
    responses((status = 200, body = List<Project>))
)]
async fn list_projects(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Project>> {
    Ok(Json(service.list_projects(&caller, &query).await?))
}

/// Create a project, empty or from a manifest
#[utoipa::path(post, path = "/v1/projects", tag = "Projects", responses((status = 201, body = Project)))]
async fn create_project(Call(service, caller): Call, Json(new): Json<NewProject>) -> Created<Project> {
    created(service.create_project(&caller, new).await?)
}

/// One project
#[utoipa::path(get, path = "/v1/projects/{slug}", tag = "Projects", responses((status = 200, body = Project)))]
async fn get_project(Call(service, caller): Call, Path(slug): Path<String>) -> Answer<Project> {
    Ok(Json(service.get_project(&caller, &slug).await?))
}

/// Rename a project, or switch its features
#[utoipa::path(patch, path = "/v1/projects/{slug}", tag = "Projects", responses((status = 200, body = Project)))]
async fn update_project(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(patch): Json<ProjectPatch>,
) -> Answer<Project> {
    Ok(Json(service.update_project(&caller, &slug, &patch).await?))
}

/// Delete a project and its repository
#[utoipa::path(delete, path = "/v1/projects/{slug}", tag = "Projects", responses((status = 204)))]
async fn delete_project(Call(service, caller): Call, Path(slug): Path<String>) -> Done {
    service.delete_project(&caller, &slug).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The text of beeuni.yaml, with its issues
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/manifest",
    tag = "Manifest",
    responses((status = 200, body = ManifestFile))
)]
async fn get_manifest(Call(service, caller): Call, Path(slug): Path<String>) -> Answer<ManifestFile> {
    Ok(Json(service.get_manifest(&caller, &slug).await?))
}

/// Replace the text of beeuni.yaml
#[utoipa::path(put, path = "/v1/projects/{slug}/manifest", tag = "Manifest", responses((status = 200, body = Saved)))]
async fn put_manifest(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(put): Json<ManifestPut>,
) -> Answer<Saved> {
    Ok(Json(service.put_manifest(&caller, &slug, put).await?))
}
