use super::{Answer, Call, Created, DryRun, Failed, Routes, created};
use api::{Effect, IssuedToken, List, ListQuery, NewProjectToken, NewToken, ProjectToken, Token};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(list_project_tokens, create_project_token))
        .routes(routes!(revoke_project_token))
        .routes(routes!(take_over_project_token))
}

/// The caller's personal tokens
#[utoipa::path(
    get,
    path = "/v1/tokens",
    tag = "Tokens",
    params(ListQuery),
    responses((status = 200, body = List<Token>))
)]
async fn list_tokens(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Token>> {
    Ok(Json(service.list_tokens(&caller, &query).await?))
}

/// Make a personal token
#[utoipa::path(post, path = "/v1/tokens", tag = "Tokens", responses((status = 201, body = IssuedToken)))]
async fn create_token(Call(service, caller): Call, Json(new): Json<NewToken>) -> Created<IssuedToken> {
    created(service.create_token(&caller, &new).await?)
}

/// Revoke a personal token, with the sessions that it started and the tokens and invitations that it made
#[utoipa::path(delete, path = "/v1/tokens/{id}", tag = "Tokens", params(DryRun),
    responses((status = 204), (status = 200, body = Effect, description = "A dry run")))]
async fn revoke_token(
    Call(service, caller): Call,
    Path(id): Path<String>,
    Query(query): Query<DryRun>,
) -> Result<Response, Failed> {
    Ok(revoked(&query, service.revoke_token(&caller, &id, query.mode()).await?))
}

fn revoked(query: &DryRun, effect: Effect) -> Response {
    if query.dry_run { Json(effect).into_response() } else { StatusCode::NO_CONTENT.into_response() }
}

/// A project's tokens, and which of their agents each can still run
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/tokens",
    tag = "Tokens",
    params(ListQuery),
    responses((status = 200, body = List<ProjectToken>))
)]
async fn list_project_tokens(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<ProjectToken>> {
    Ok(Json(service.list_project_tokens(&caller, &slug, None, &query).await?))
}

/// Make a project token
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/tokens",
    tag = "Tokens",
    responses((status = 201, body = IssuedToken))
)]
async fn create_project_token(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(new): Json<NewProjectToken>,
) -> Created<IssuedToken> {
    created(service.create_project_token(&caller, &slug, &new).await?)
}

/// Revoke a project token, and end its sessions
#[utoipa::path(delete, path = "/v1/projects/{slug}/tokens/{id}", tag = "Tokens", params(DryRun),
    responses((status = 204), (status = 200, body = Effect, description = "A dry run")))]
async fn revoke_project_token(
    Call(service, caller): Call,
    Path((slug, id)): Path<(String, String)>,
    Query(query): Query<DryRun>,
) -> Result<Response, Failed> {
    Ok(revoked(&query, service.revoke_project_token(&caller, &slug, &id, query.mode()).await?))
}

/// Become a project token's issuer, so that it rests on you from now on
#[utoipa::path(post, path = "/v1/projects/{slug}/tokens/{id}/take-over", tag = "Tokens",
    responses((status = 200, body = ProjectToken)))]
async fn take_over_project_token(
    Call(service, caller): Call,
    Path((slug, id)): Path<(String, String)>,
) -> Answer<ProjectToken> {
    Ok(Json(service.take_over_project_token(&caller, &slug, &id).await?))
}
