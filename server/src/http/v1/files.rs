use super::{Answer, Call, Failed, Routes};
use api::{File, FilePut, Landed, List, ListQuery, OnBranch};
use axum::Json;
use axum::extract::{Path, Query};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_files))
        .route("/v1/projects/{slug}/files/{*path}", axum::routing::get(read_file).put(write_file))
}

/// The paths of the files on a branch
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/files",
    tag = "Files",
    params(ListQuery, OnBranch),
    responses((status = 200, body = List<File>))
)]
async fn list_files(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
    Query(on): Query<OnBranch>,
) -> Answer<List<File>> {
    Ok(Json(service.list_files(&caller, &slug, on.branch.as_deref(), &query).await?))
}

/// The bytes of one file
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/files/{path}",
    tag = "Files",
    params(OnBranch),
    responses((status = 200, body = String, content_type = "application/octet-stream"))
)]
pub async fn read_file(
    Call(service, caller): Call,
    Path((slug, path)): Path<(String, String)>,
    Query(on): Query<OnBranch>,
) -> Result<Vec<u8>, Failed> {
    Ok(service.read_file(&caller, &slug, on.branch.as_deref(), path).await?)
}

/// Commit the body as one file to a branch, under the rules of a push
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/files/{path}",
    tag = "Files",
    params(FilePut),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = Landed))
)]
pub async fn write_file(
    Call(service, caller): Call,
    Path((slug, path)): Path<(String, String)>,
    Query(put): Query<FilePut>,
    content: axum::body::Bytes,
) -> Answer<Landed> {
    Ok(Json(service.write_file(&caller, &slug, path, content.into(), put).await?))
}
