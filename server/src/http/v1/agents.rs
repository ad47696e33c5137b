use super::{Answer, Call, Created, DryRun, Routes};
use api::{
    Agent, AgentInProject, AgentPatch, AgentRename, AgentVersion, AgentWithReach, ChangeRequest, CommitOptions, List,
    ListQuery, NewAgent, Saved, Suspension,
};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(agent_history))
        .routes(routes!(list_agents, add_agent))
        .routes(routes!(get_agent, patch_agent, remove_agent))
        .routes(routes!(make_default_agent))
        .routes(routes!(rename_agent))
        .routes(routes!(suspend, resume))
        .routes(routes!(list_all_agents))
}

/// A project's agents, and what each can do
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents",
    tag = "Agents",
    params(ListQuery),
    responses((status = 200, body = List<Agent>))
)]
async fn list_agents(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Agent>> {
    Ok(Json(service.list_agents(&caller, &slug, &query).await?))
}

/// Declare an agent that holds nothing yet
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/agents",
    tag = "Agents",
    responses((status = 201, body = Saved), (status = 200, body = Saved, description = "A dry run"))
)]
async fn add_agent(Call(service, caller): Call, Path(slug): Path<String>, Json(new): Json<NewAgent>) -> Created<Saved> {
    let status = if new.dry_run { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, Json(service.add_agent(&caller, &slug, new).await?)))
}

/// What one agent can do
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents/{name}",
    tag = "Agents",
    responses((status = 200, body = AgentWithReach))
)]
async fn get_agent(Call(service, caller): Call, Path((slug, name)): Path<(String, String)>) -> Answer<AgentWithReach> {
    Ok(Json(service.get_agent_with_reach(&caller, &slug, &name).await?))
}

/// Replace any of an agent's four grants or its description, or switch it on or off, in one commit. Or propose that
#[utoipa::path(
    patch,
    path = "/v1/projects/{slug}/agents/{name}",
    tag = "Agents",
    responses((status = 200, body = Saved), (status = 201, body = ChangeRequest))
)]
async fn patch_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Json(patch): Json<AgentPatch>,
) -> Result<Response, super::Failed> {
    Ok(match patch.propose && !patch.dry_run {
        true => super::created(service.propose_agent_patch(&caller, &slug, &name, patch).await?).into_response(),
        false => Json(service.patch_agent(&caller, &slug, &name, patch).await?).into_response(),
    })
}

/// The commits that changed an agent, newest first. A page may be short, or empty, and still have a next
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents/{name}/history",
    tag = "Agents",
    params(ListQuery),
    responses((status = 200, body = List<AgentVersion>))
)]
async fn agent_history(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<List<AgentVersion>> {
    Ok(Json(service.agent_history(&caller, &slug, &name, &query).await?))
}

/// Remove an agent from the manifest
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/agents/{name}",
    tag = "Agents",
    params(CommitOptions),
    responses((status = 200, body = Saved))
)]
async fn remove_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(options): Query<CommitOptions>,
) -> Answer<Saved> {
    Ok(Json(service.remove_agent(&caller, &slug, &name, options).await?))
}

/// Rename an agent, with its ceiling, suspension, blocks, runners, project tokens, triggers and history
#[utoipa::path(post, path = "/v1/projects/{slug}/agents/{name}/rename", tag = "Agents",
    responses((status = 200, body = Saved)))]
async fn rename_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Json(rename): Json<AgentRename>,
) -> Answer<Saved> {
    Ok(Json(service.rename_agent(&caller, &slug, &name, rename).await?))
}

/// Make an agent the project's default
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/agents/{name}/default",
    tag = "Agents",
    params(CommitOptions),
    responses((status = 200, body = Saved))
)]
async fn make_default_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(options): Query<CommitOptions>,
) -> Answer<Saved> {
    Ok(Json(service.make_default_agent(&caller, &slug, &name, options).await?))
}

/// Stop an agent from starting, without touching the manifest
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/agents/{name}/suspension",
    tag = "Agents",
    params(DryRun),
    responses((status = 200, body = Suspension))
)]
async fn suspend(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Suspension> {
    Ok(Json(service.set_suspended(&caller, &slug, &name, true, query.mode()).await?))
}

/// Let a suspended agent start again
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/agents/{name}/suspension",
    tag = "Agents",
    params(DryRun),
    responses((status = 200, body = Suspension))
)]
async fn resume(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Suspension> {
    Ok(Json(service.set_suspended(&caller, &slug, &name, false, query.mode()).await?))
}

/// The agents of every project that the caller can see, riskiest first
#[utoipa::path(
    get,
    path = "/v1/agents",
    tag = "Agents",
    params(ListQuery),
    responses((status = 200, body = List<AgentInProject>))
)]
async fn list_all_agents(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<AgentInProject>> {
    Ok(Json(service.list_all_agents(&caller, &query).await?))
}
