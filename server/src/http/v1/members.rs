//! Members and ceilings. Every change answers who gained and lost what.

use super::{Answer, Call, DryRun, Routes};
use api::{Assignment, Ceiling, CeilingPut, Effect, List, ListQuery, Member, MemberPut};
use axum::Json;
use axum::extract::{Path, Query};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_members))
        .routes(routes!(set_member, remove_member))
        .routes(routes!(list_ceilings))
        .routes(routes!(set_ceiling, remove_ceiling))
        .routes(routes!(set_default_ceiling, remove_default_ceiling))
        .routes(routes!(assign))
}

/// The people and groups that have a role in a project
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/members",
    tag = "Members",
    params(ListQuery),
    responses((status = 200, body = List<Member>))
)]
async fn list_members(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Member>> {
    Ok(Json(service.list_members(&caller, &slug, &query).await?))
}

/// Give `user:EMAIL` or `group:NAME` a role
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/members/{who}",
    tag = "Members",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn set_member(
    Call(service, caller): Call,
    Path((slug, who)): Path<(String, String)>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Json(put): Json<MemberPut>,
) -> Answer<Effect> {
    let assignment = Assignment {
        members: vec![who],
        role: Some(put.role),
        expires_at: put.expires_at,
        dry_run,
        ..Assignment::default()
    };
    Ok(Json(service.assign(&caller, &slug, &assignment).await?))
}

/// Take a role away
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/members/{who}",
    tag = "Members",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn remove_member(
    Call(service, caller): Call,
    Path((slug, who)): Path<(String, String)>,
    Query(DryRun { dry_run }): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(
        service.assign(&caller, &slug, &Assignment { members: vec![who], dry_run, ..Assignment::default() }).await?,
    ))
}

/// Give one role to several people, groups and agents, all or nothing
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/assignments",
    tag = "Members",
    responses((status = 200, body = Effect))
)]
async fn assign(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(assignment): Json<Assignment>,
) -> Answer<Effect> {
    Ok(Json(service.assign(&caller, &slug, &assignment).await?))
}

/// What caps each agent, and each name that has left the manifest
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/ceilings",
    tag = "Ceilings",
    params(ListQuery),
    responses((status = 200, body = List<Ceiling>))
)]
async fn list_ceilings(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Ceiling>> {
    Ok(Json(service.list_ceilings(&caller, &slug, &query, &[]).await?))
}

/// Bind a role as an agent's ceiling
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/agents/{name}/ceiling",
    tag = "Ceilings",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn set_ceiling(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Json(put): Json<CeilingPut>,
) -> Answer<Effect> {
    Ok(Json(
        service
            .assign(
                &caller,
                &slug,
                &Assignment { agents: vec![name], role: Some(put.role), dry_run, ..Assignment::default() },
            )
            .await?,
    ))
}

/// Put an agent back under the default ceiling
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/agents/{name}/ceiling",
    tag = "Ceilings",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn remove_ceiling(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(DryRun { dry_run }): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(
        service.assign(&caller, &slug, &Assignment { agents: vec![name], dry_run, ..Assignment::default() }).await?,
    ))
}

/// Cap every agent that has no ceiling of its own
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/default-ceiling",
    tag = "Ceilings",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn set_default_ceiling(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<DryRun>,
    Json(put): Json<CeilingPut>,
) -> Answer<Effect> {
    Ok(Json(service.set_default_ceiling(&caller, &slug, Some(&put.role), query.mode()).await?))
}

/// Go back to the Default agent ceiling
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/default-ceiling",
    tag = "Ceilings",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn remove_default_ceiling(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.set_default_ceiling(&caller, &slug, None, query.mode()).await?))
}
