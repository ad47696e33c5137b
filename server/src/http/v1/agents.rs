use super::{Answer, Call, Created, Routes};
use api::{Agent, AgentPatch, CommitOptions, List, ListQuery, NewAgent, Saved};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents, add_agent))
        .routes(routes!(get_agent, patch_agent, remove_agent))
        .routes(routes!(make_default_agent))
}

/// A project's agents, and what each can do
#[utoipa::path(get, path = "/v1/projects/{slug}/agents", tag = "Agents", params(ListQuery), responses((status = 200, body = List<Agent>)))]
async fn list_agents(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Agent>> {
    Ok(Json(service.list_agents(&caller, &slug, &query).await?))
}

/// Declare an agent that holds nothing yet
#[utoipa::path(post, path = "/v1/projects/{slug}/agents", tag = "Agents", responses((status = 201, body = Saved), (status = 200, body = Saved, description = "A dry run")))]
async fn add_agent(Call(service, caller): Call, Path(slug): Path<String>, Json(new): Json<NewAgent>) -> Created<Saved> {
    let status = if new.dry_run { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, Json(service.add_agent(&caller, &slug, new).await?)))
}

/// What one agent can do
#[utoipa::path(get, path = "/v1/projects/{slug}/agents/{name}", tag = "Agents", responses((status = 200, body = Agent)))]
async fn get_agent(Call(service, caller): Call, Path((slug, name)): Path<(String, String)>) -> Answer<Agent> {
    Ok(Json(service.get_agent(&caller, &slug, &name).await?.agent))
}

/// Replace any of an agent's four grants, in one commit
#[utoipa::path(patch, path = "/v1/projects/{slug}/agents/{name}", tag = "Agents", responses((status = 200, body = Saved)))]
async fn patch_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Json(patch): Json<AgentPatch>,
) -> Answer<Saved> {
    Ok(Json(service.patch_agent(&caller, &slug, &name, patch).await?))
}

/// Remove an agent from the manifest
#[utoipa::path(delete, path = "/v1/projects/{slug}/agents/{name}", tag = "Agents", params(CommitOptions), responses((status = 200, body = Saved)))]
async fn remove_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(options): Query<CommitOptions>,
) -> Answer<Saved> {
    Ok(Json(service.remove_agent(&caller, &slug, &name, options).await?))
}

/// Make an agent the project's default
#[utoipa::path(put, path = "/v1/projects/{slug}/agents/{name}/default", tag = "Agents", params(CommitOptions), responses((status = 200, body = Saved)))]
async fn make_default_agent(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(options): Query<CommitOptions>,
) -> Answer<Saved> {
    Ok(Json(service.make_default_agent(&caller, &slug, &name, options).await?))
}
