use super::{Answer, Call, Created, Routes, created};
use api::{ChangeRequest, Comment, Landed, List, ListQuery, Merge, NewChangeRequest, NewComment, Review, StateFilter};
use axum::Json;
use axum::extract::{Path, Query};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_change_requests, open_change_request))
        .routes(routes!(review))
        .routes(routes!(merge))
        .routes(routes!(close))
        .routes(routes!(comment))
}

/// A project's change requests, newest first
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/change-requests",
    tag = "Change requests",
    params(ListQuery, StateFilter),
    responses((status = 200, body = List<ChangeRequest>))
)]
async fn list_change_requests(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
    Query(filter): Query<StateFilter>,
) -> Answer<List<ChangeRequest>> {
    Ok(Json(service.list_change_requests(&caller, &slug, filter.state, &query).await?))
}

/// Open a change request from a branch
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/change-requests",
    tag = "Change requests",
    responses((status = 201, body = ChangeRequest))
)]
async fn open_change_request(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(new): Json<NewChangeRequest>,
) -> Created<ChangeRequest> {
    created(service.open_change_request(&caller, &slug, new).await?)
}

/// What its merge would do to access, and whether the caller may merge it
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/change-requests/{number}",
    tag = "Change requests",
    responses((status = 200, body = Review))
)]
async fn review(Call(service, caller): Call, Path((slug, number)): Path<(String, i64)>) -> Answer<Review> {
    Ok(Json(service.review(&caller, &slug, number).await?))
}

/// Merge the head that was reviewed
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/change-requests/{number}/merge",
    tag = "Change requests",
    responses((status = 200, body = Landed))
)]
async fn merge(
    Call(service, caller): Call,
    Path((slug, number)): Path<(String, i64)>,
    Json(seen): Json<Merge>,
) -> Answer<Landed> {
    Ok(Json(service.merge_change_request(&caller, &slug, number, seen).await?))
}

/// Close it unmerged
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/change-requests/{number}/close",
    tag = "Change requests",
    responses((status = 200, body = ChangeRequest))
)]
async fn close(Call(service, caller): Call, Path((slug, number)): Path<(String, i64)>) -> Answer<ChangeRequest> {
    Ok(Json(service.close_change_request(&caller, &slug, number).await?))
}

/// Comment on it
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/change-requests/{number}/comments",
    tag = "Change requests",
    responses((status = 201, body = Comment))
)]
async fn comment(
    Call(service, caller): Call,
    Path((slug, number)): Path<(String, i64)>,
    Json(new): Json<NewComment>,
) -> Created<Comment> {
    created(service.comment(&caller, &slug, number, &new.text).await?)
}
