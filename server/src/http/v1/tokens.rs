use super::{Answer, Call, Created, Done, Routes, created};
use api::{IssuedToken, List, ListQuery, NewProjectToken, NewToken, ProjectToken, Token};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(list_project_tokens, create_project_token))
        .routes(routes!(revoke_project_token))
}

/// The caller's personal tokens
#[utoipa::path(get, path = "/v1/tokens", tag = "Tokens", params(ListQuery), responses((status = 200, body = List<Token>)))]
async fn list_tokens(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Token>> {
    Ok(Json(service.list_tokens(&caller, &query).await?))
}

/// Make a personal token
#[utoipa::path(post, path = "/v1/tokens", tag = "Tokens", responses((status = 201, body = IssuedToken)))]
async fn create_token(Call(service, caller): Call, Json(new): Json<NewToken>) -> Created<IssuedToken> {
    created(service.create_token(&caller, &new).await?)
}

/// Revoke a personal token: one's own, or for an admin anyone's
#[utoipa::path(delete, path = "/v1/tokens/{id}", tag = "Tokens", responses((status = 204)))]
async fn revoke_token(Call(service, caller): Call, Path(id): Path<String>) -> Done {
    service.revoke_token(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A project's tokens, and which of their agents each can still run
#[utoipa::path(get, path = "/v1/projects/{slug}/tokens", tag = "Tokens", params(ListQuery), responses((status = 200, body = List<ProjectToken>)))]
async fn list_project_tokens(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<ProjectToken>> {
    Ok(Json(service.list_project_tokens(&caller, &slug, None, &query).await?))
}

/// Make a project token
#[utoipa::path(post, path = "/v1/projects/{slug}/tokens", tag = "Tokens", responses((status = 201, body = IssuedToken)))]
async fn create_project_token(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(new): Json<NewProjectToken>,
) -> Created<IssuedToken> {
    created(service.create_project_token(&caller, &slug, &new).await?)
}

/// Revoke a project token, and end its sessions
#[utoipa::path(delete, path = "/v1/projects/{slug}/tokens/{id}", tag = "Tokens", responses((status = 204)))]
async fn revoke_project_token(Call(service, caller): Call, Path((slug, id)): Path<(String, String)>) -> Done {
    service.revoke_project_token(&caller, &slug, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
