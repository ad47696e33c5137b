use super::{Answer, Call, Failed, Routes};
use api::{File, List, ListQuery};
use axum::Json;
use axum::extract::{Path, Query};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_files)).route("/v1/projects/{slug}/files/{*path}", axum::routing::get(read_file))
}

/// The paths of the files on the default branch
#[utoipa::path(get, path = "/v1/projects/{slug}/files", tag = "Files", params(ListQuery), responses((status = 200, body = List<File>)))]
async fn list_files(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<File>> {
    Ok(Json(service.list_files(&caller, &slug, &query).await?))
}

/// The bytes of one file
#[utoipa::path(get, path = "/v1/projects/{slug}/files/{path}", tag = "Files", responses((status = 200, body = String, content_type = "application/octet-stream")))]
pub async fn read_file(
    Call(service, caller): Call,
    Path((slug, path)): Path<(String, String)>,
) -> Result<Vec<u8>, Failed> {
    Ok(service.read_file(&caller, &slug, path).await?)
}
