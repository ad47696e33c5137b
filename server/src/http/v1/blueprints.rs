use super::{Answer, Call, Done, Failed, Routes};
use axum::Json;
use axum::extract::{DefaultBodyLimit, Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use blueprint::{Order, Waiting};
use service::AgentBlueprint;
use utoipa_axum::routes;

const MAX_BODY: usize = 1 << 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_blueprint))
        .routes(routes!(give_order))
        .routes(routes!(take_call, hang_up))
        .layer(DefaultBodyLimit::max(MAX_BODY))
}

/// An agent's bundle with its issues, and what its runtime reports: {folder, blueprint, issues, runtime}
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents/{name}/blueprint",
    tag = "Blueprints",
    responses((status = 200, body = Object))
)]
async fn get_blueprint(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
) -> Answer<AgentBlueprint> {
    Ok(Json(service.get_blueprint(&caller, &slug, &name).await?))
}

/// Change settings or use a control, and wait for the runtime's answer
#[utoipa::path(
    post,
    path = "/v1/projects/{slug}/agents/{name}/blueprint/orders",
    tag = "Blueprints",
    responses((status = 200, body = blueprint::Answer))
)]
async fn give_order(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Json(order): Json<Order>,
) -> Answer<blueprint::Answer> {
    Ok(Json(service.give_order(&caller, &slug, &name, &order).await?))
}

/// With a project token: report as an agent's runtime, and take the next order
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/agents/{name}/runtime",
    tag = "Blueprints",
    responses((status = 200, body = Waiting), (status = 204, description = "None came"))
)]
async fn take_call(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Json(call): Json<blueprint::Call>,
) -> Result<Response, Failed> {
    Ok(service
        .take_call(&caller, &slug, &name, &call)
        .await?
        .map_or(StatusCode::NO_CONTENT.into_response(), |waiting| Json(waiting).into_response()))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Leaving {
    installation: String,
}

/// With a project token: say that the runtime has stopped
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/agents/{name}/runtime",
    tag = "Blueprints",
    params(Leaving),
    responses((status = 204))
)]
async fn hang_up(
    Call(service, caller): Call,
    Path((slug, name)): Path<(String, String)>,
    Query(leaving): Query<Leaving>,
) -> Done {
    service.hang_up(&caller, &slug, &name, &leaving.installation).await?;
    Ok(StatusCode::NO_CONTENT)
}
