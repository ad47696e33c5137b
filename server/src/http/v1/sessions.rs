use super::{Answer, Call, Created, Done, Failed, Routes, created};
use api::CommandEnd;
use api::{
    AgentChoice, Environment, Identity, List, ListQuery, NewPrompt, NewSession, Prompt, Session, StartedSession,
};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sessions, start_session))
        .routes(routes!(get_session, switch_session, stop_session))
        .routes(routes!(renew_session))
        .routes(routes!(list_prompts, prompt_session))
        .routes(routes!(claim_run))
        .routes(routes!(environment))
        .routes(routes!(whoami))
}

/// A project's sessions, newest first
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/sessions",
    tag = "Sessions",
    params(ListQuery),
    responses((status = 200, body = List<Session>))
)]
async fn list_sessions(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Session>> {
    Ok(Json(service.list_sessions(&caller, &slug, None, &query).await?))
}

/// Start a session: as a person, with a project token, or as the child of a session
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/sessions",
    tag = "Sessions",
    responses((status = 201, body = StartedSession))
)]
async fn start_session(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(new): Json<NewSession>,
) -> Created<StartedSession> {
    created(service.start_session(&caller, &slug, &new).await?)
}

/// One session
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/sessions/{id}",
    tag = "Sessions",
    responses((status = 200, body = Session))
)]
async fn get_session(Call(service, caller): Call, Path((slug, id)): Path<(String, String)>) -> Answer<Session> {
    Ok(Json(service.get_session(&caller, &slug, &id).await?))
}

/// Switch a session's agent. Its old token ends
#[utoipa::path(
    patch,
    path = "/v1/projects/{slug}/sessions/{id}",
    tag = "Sessions",
    responses((status = 200, body = StartedSession))
)]
async fn switch_session(
    Call(service, caller): Call,
    Path((slug, id)): Path<(String, String)>,
    Json(choice): Json<AgentChoice>,
) -> Answer<StartedSession> {
    Ok(Json(service.switch_session(&caller, &slug, &id, &choice.agent).await?))
}

/// Stop a session and its children
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/sessions/{id}",
    tag = "Sessions",
    params(CommandEnd),
    responses((status = 204))
)]
async fn stop_session(
    Call(service, caller): Call,
    Path((slug, id)): Path<(String, String)>,
    Query(end): Query<CommandEnd>,
) -> Done {
    service.stop_session(&caller, &slug, &id, end).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Give a session another lifetime, by default an hour. For whoever started it
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/sessions/{id}/renewal",
    tag = "Sessions",
    responses((status = 200, body = Session))
)]
async fn renew_session(Call(service, caller): Call, Path((slug, id)): Path<(String, String)>) -> Answer<Session> {
    Ok(Json(service.renew_session(&caller, &slug, &id).await?))
}

/// A session's prompts, oldest first
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/sessions/{id}/prompts",
    tag = "Sessions",
    params(ListQuery),
    responses((status = 200, body = List<Prompt>))
)]
async fn list_prompts(
    Call(service, caller): Call,
    Path((slug, id)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Prompt>> {
    Ok(Json(service.list_prompts(&caller, &slug, &id, &query).await?))
}

/// Prompt a session
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/sessions/{id}/prompts",
    tag = "Sessions",
    responses((status = 201, body = Prompt))
)]
async fn prompt_session(
    Call(service, caller): Call,
    Path((slug, id)): Path<(String, String)>,
    Json(prompt): Json<NewPrompt>,
) -> Created<Prompt> {
    created(service.prompt_session(&caller, &slug, &id, &prompt.text).await?)
}

/// With a project token: take up an agent's oldest queued run
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/sessions/claim",
    tag = "Sessions",
    responses((status = 201, body = StartedSession), (status = 204, description = "None is queued"))
)]
async fn claim_run(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Json(choice): Json<AgentChoice>,
) -> Result<Response, Failed> {
    Ok(service
        .claim_run(&caller, &slug, &choice.agent)
        .await?
        .map_or(StatusCode::NO_CONTENT.into_response(), |started| created(started).into_response()))
}

/// With a session's token: the secrets that it receives
#[utoipa::path(get, path = "/v1/session/environment", tag = "Sessions", responses((status = 200, body = Environment)))]
async fn environment(Call(service, caller): Call) -> Answer<Environment> {
    service.authenticate(&caller).await?;
    Ok(Json(service.session_environment(&caller).await?))
}

/// Whom a token acts as
#[utoipa::path(get, path = "/v1/whoami", tag = "Tokens", responses((status = 200, body = Identity)))]
async fn whoami(Call(service, caller): Call) -> Answer<Identity> {
    Ok(Json(service.whoami(&caller).await?))
}
