use super::{Answer, Call, DryRun, Routes};
use api::{Effect, List, ListQuery, Loan, Runner, RunnerPut};
use axum::Json;
use axum::extract::{Path, Query};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_runners)).routes(routes!(set_runner, remove_runner)).routes(routes!(list_loans))
}

/// The people and groups that may run an agent
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents/{name}/runners",
    tag = "Runners",
    params(ListQuery),
    responses((status = 200, body = List<Runner>))
)]
async fn list_runners(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Runner>> {
    Ok(Json(service.list_runners(&caller, &slug, &name, &query).await?))
}

/// Let `user:EMAIL` or `group:NAME` run an agent
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/agents/{name}/runners/{who}",
    tag = "Runners",
    params(DryRun),
    request_body = Option<RunnerPut>,
    responses((status = 200, body = Effect))
)]
async fn set_runner(
    Call(service, caller): Call,
    Path((slug, name, who)): Path<(String, String, String)>,
    Query(query): Query<DryRun>,
    super::OrDefault(put): super::OrDefault<RunnerPut>,
) -> Answer<Effect> {
    Ok(Json(service.set_runners(&caller, &slug, &name, &[who], Some(put), query.mode()).await?))
}

/// Take the grant away
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/agents/{name}/runners/{who}",
    tag = "Runners",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn remove_runner(
    Call(service, caller): Call,
    Path((slug, name, who)): Path<(String, String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.set_runners(&caller, &slug, &name, &[who], None, query.mode()).await?))
}

/// Each person who can run an agent, and what that lends them
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents/{name}/people",
    tag = "Runners",
    params(ListQuery),
    responses((status = 200, body = List<Loan>))
)]
async fn list_loans(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Loan>> {
    Ok(Json(service.list_loans(&caller, &slug, &name, &query).await?))
}
