use super::{Answer, Call, Done, OrDefault, Routes};
use api::{List, ListQuery, OwnershipQuery, Secret, SecretPut};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use service::Ownership;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_secrets)).routes(routes!(set_secret, remove_secret))
}

/// The names of the project's secrets, or of the caller's own
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/secrets",
    tag = "Secrets",
    params(ListQuery, OwnershipQuery),
    responses((status = 200, body = List<Secret>))
)]
async fn list_secrets(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
    Query(ownership): Query<OwnershipQuery>,
) -> Answer<List<Secret>> {
    Ok(Json(service.list_secrets(&caller, &slug, Ownership::from_personal(ownership.personal), &query, &[]).await?))
}

/// Set a secret
#[utoipa::path(put, path = "/v1/projects/{slug}/secrets/{name}", tag = "Secrets", responses((status = 204)))]
async fn set_secret(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Json(put): Json<SecretPut>,
) -> Done {
    service.set_secret(&caller, &slug, &name, &put).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a secret. `personal` may stand in the query or in a body
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/secrets/{name}",
    tag = "Secrets",
    params(OwnershipQuery),
    responses((status = 204))
)]
async fn remove_secret(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(query): Query<OwnershipQuery>,
    OrDefault(body): OrDefault<OwnershipQuery>,
) -> Done {
    service.remove_secret(&caller, &slug, &name, Ownership::from_personal(query.personal || body.personal)).await?;
    Ok(StatusCode::NO_CONTENT)
}
