//! OpenID AuthZEN Authorization API 1.0.

use super::{Answer, Failed, Routes, bearer, from_rejection};
use api::authzen::{Decision, Decisions, Found, Question, Questions, Search};
use axum::Json;
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use service::{Caller, Service, Sought};
use utoipa_axum::routes;

const MAX_BODY: usize = 1 << 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(evaluation))
        .routes(routes!(evaluations))
        .routes(routes!(search_subject))
        .routes(routes!(search_resource))
        .routes(routes!(search_action))
        .routes(routes!(configuration))
}

/// Like `Call` with a JSON body, but it leaves a good request's caller to the decision itself, which
/// saves a trip to the database.
struct Asking<T>(Service, Caller, T);

impl<T: DeserializeOwned + Send> FromRequest<Service> for Asking<T> {
    type Rejection = Response;

    async fn from_request(mut request: Request, service: &Service) -> Result<Self, Response> {
        DefaultBodyLimit::max(MAX_BODY).apply(&mut request);
        let caller = bearer(request.headers(), "authorization").map_or(Caller::ANONYMOUS, Caller::with_token);
        match Json::<T>::from_request(request, service).await {
            Ok(Json(body)) => Ok(Self(service.clone(), caller, body)),
            Err(rejection) => Err(match Box::pin(service.authenticate(&caller)).await {
                Ok(()) => from_rejection(rejection.into_response()).await,
                Err(problem) => Failed(problem).into_response(),
            }),
        }
    }
}

/// One decision. A denial is 200 too
#[utoipa::path(
    post,
    path = "/access/v1/evaluation",
    tag = "Decisions",
    request_body = Question,
    responses((status = 200, body = Decision))
)]
async fn evaluation(Asking(service, caller, question): Asking<Question>) -> Answer<Decision> {
    Ok(Json(service.evaluate(&caller, &question).await?))
}

/// Up to 1,000 decisions at once
#[utoipa::path(
    post,
    path = "/access/v1/evaluations",
    tag = "Decisions",
    request_body = Questions,
    responses((status = 200, body = Decisions))
)]
async fn evaluations(Asking(service, caller, batch): Asking<Questions>) -> Answer<Decisions> {
    Ok(Json(service.evaluate_all(&caller, &batch).await?))
}

/// Who may do this?
#[utoipa::path(
    post,
    path = "/access/v1/search/subject",
    tag = "Decisions",
    request_body = Search,
    responses((status = 200, body = Found))
)]
async fn search_subject(Asking(service, caller, search): Asking<Search>) -> Answer<Found> {
    Ok(Json(service.search(&caller, Sought::Subject, &search).await?))
}

/// To what may this subject do it?
#[utoipa::path(
    post,
    path = "/access/v1/search/resource",
    tag = "Decisions",
    request_body = Search,
    responses((status = 200, body = Found))
)]
async fn search_resource(Asking(service, caller, search): Asking<Search>) -> Answer<Found> {
    Ok(Json(service.search(&caller, Sought::Resource, &search).await?))
}

/// What may this subject do to it?
#[utoipa::path(
    post,
    path = "/access/v1/search/action",
    tag = "Decisions",
    request_body = Search,
    responses((status = 200, body = Found))
)]
async fn search_action(Asking(service, caller, search): Asking<Search>) -> Answer<Found> {
    Ok(Json(service.search(&caller, Sought::Action, &search).await?))
}

/// Where the endpoints are
#[utoipa::path(
    get,
    path = "/.well-known/authzen-configuration",
    tag = "Decisions",
    security(()),
    responses((status = 200, body = Object))
)]
async fn configuration(State(service): State<Service>) -> Json<Value> {
    let at = |path: &str| format!("{}/access/v1/{path}", service.public_url());
    Json(json!({
        "policy_decision_point": service.public_url(),
        "access_evaluation_endpoint": at("evaluation"),
        "access_evaluations_endpoint": at("evaluations"),
        "search_subject_endpoint": at("search/subject"),
        "search_resource_endpoint": at("search/resource"),
        "search_action_endpoint": at("search/action"),
    }))
}
