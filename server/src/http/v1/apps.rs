use super::versions::{Tagged, tagged_as};
use super::{Answer, Call, Created, Done, DryRun, Failed, Routes, created};
use api::{App, AppAccess, AppAgent, AppPatch, Effect, List, ListQuery, NewApp};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_apps, create_app))
        .routes(routes!(get_app, update_app, delete_app))
        .routes(routes!(set_app_access))
        .routes(routes!(list_app_agents))
        .routes(routes!(block_agent, unblock_agent))
}

/// A project's Apps
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps",
    tag = "Apps",
    params(ListQuery),
    responses((status = 200, body = List<App>))
)]
async fn list_apps(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<App>> {
    Ok(Json(service.list_apps(&caller, &slug, &query).await?))
}

/// Register an App. It is private, and owned by the person who made it
#[utoipa::path(post, path = "/v1/projects/{slug}/apps", tag = "Apps", responses((status = 201, body = App)))]
async fn create_app(Call(service, caller): Call, Path(slug): Path<String>, Json(new): Json<NewApp>) -> Created<App> {
    created(service.create_app(&caller, &slug, &new).await?)
}

/// One App
#[utoipa::path(get, path = "/v1/projects/{slug}/apps/{app}", tag = "Apps", responses((status = 200, body = App)))]
async fn get_app(
    Call(service, caller): Call,
    Path((slug, app)): Path<(String, String)>,
) -> Result<Tagged<App>, Failed> {
    let (app, version) = service.get_app_and_version(&caller, &slug, &app).await?;
    Ok(tagged_as(&version, app))
}

/// Rename an App, change its URL, or hand it over
#[utoipa::path(
    patch,
    path = "/v1/projects/{slug}/apps/{app}",
    tag = "Apps",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn update_app(
    Call(service, caller): Call,
    Path((slug, app)): Path<(String, String)>,
    Query(query): Query<DryRun>,
    Json(patch): Json<AppPatch>,
) -> Answer<Effect> {
    Ok(Json(service.update_app(&caller, &slug, &app, &patch, query.mode()).await?))
}

/// Delete an App
#[utoipa::path(delete, path = "/v1/projects/{slug}/apps/{app}", tag = "Apps", responses((status = 204)))]
async fn delete_app(Call(service, caller): Call, Path((slug, app)): Path<(String, String)>) -> Done {
    service.delete_app(&caller, &slug, &app).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Set an App's mode, people and password
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/apps/{app}/access",
    tag = "Apps",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn set_app_access(
    Call(service, caller): Call,
    Path((slug, app)): Path<(String, String)>,
    Query(query): Query<DryRun>,
    Json(access): Json<AppAccess>,
) -> Answer<Effect> {
    Ok(Json(service.set_app_access(&caller, &slug, &app, access, query.mode()).await?))
}

/// Each agent that an App admits or blocks, or that lists it
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps/{app}/agents",
    tag = "Apps",
    params(ListQuery),
    responses((status = 200, body = List<AppAgent>))
)]
async fn list_app_agents(
    Call(service, caller): Call,
    Path((slug, app)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<List<AppAgent>> {
    Ok(Json(service.list_app_agents(&caller, &slug, &app, None, &query).await?))
}

/// Keep an agent out, whatever the manifest says
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/apps/{app}/blocks/{agent}",
    tag = "Apps",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn block_agent(
    Call(service, caller): Call,
    Path((slug, app, agent)): Path<(String, String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.set_app_block(&caller, &slug, &app, &agent, true, query.mode()).await?))
}

/// Lift a block
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/apps/{app}/blocks/{agent}",
    tag = "Apps",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn unblock_agent(
    Call(service, caller): Call,
    Path((slug, app, agent)): Path<(String, String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.set_app_block(&caller, &slug, &app, &agent, false, query.mode()).await?))
}
