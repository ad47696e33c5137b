//! Calls server functions, for a plain form and for an island alike.

use super::{Panel, Visit, posted, status};
use crate::params::Params;
use api::{Code, Problem};
use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use leptos::prelude::*;
use leptos::server_fn::axum::server_fn_paths;
use serde_json::Value;
use service::Precondition;

/// The field in which a form names its server function.
pub const FUNCTION_FIELD: &str = "do";
/// The digest of the effect that a form showed.
pub const PREVIEWED_FIELD: &str = "previewed";
/// When a form was shown, if what it makes is shown only once.
pub const OPENED_FIELD: &str = "opened_at";

pub fn current_visit() -> Visit {
    expect_context()
}

/// Answers null if the form named no function, and only wants its page.
pub async fn call_from_form(visit: &mut Visit, request: Request) -> Result<Value, Problem> {
    let (fields, fault) = posted::read(request).await;
    visit.receive(fields);
    if let Some(problem) = fault {
        return Err(problem);
    }
    let Some(name) = visit.posted.get(FUNCTION_FIELD) else {
        return Ok(Value::Null);
    };
    call(visit, name, &visit.posted).await
}

pub async fn call_from_script(State(panel): State<Panel>, request: Request) -> Response {
    let (visit, request) = match Visit::begin(&panel, request).await {
        Ok(begun) => begun,
        Err(response) => return response,
    };
    let answer = match posted::read(request).await {
        (_, Some(problem)) => Err(problem),
        (fields, None) => call(&visit, visit.in_path("name"), &fields).await,
    };
    match answer {
        Ok(answer) => Json(answer).into_response(),
        Err(problem) => (status(Some(problem.code)), Json(problem)).into_response(),
    }
}

async fn call(visit: &Visit, name: &str, fields: &Params) -> Result<Value, Problem> {
    let path = format!("/fn/{name}");
    if !server_fn_paths().any(|(known, method)| known == path && method == Method::POST) {
        return Err(Code::NotFound.because("There is no such action. Reload the page."));
    }
    let broken =
        |cause: &dyn std::fmt::Display| Code::Unavailable.because(format!("The action could not be run: {cause}"));
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(&fields.0).finish();
    let request =
        Request::post(path).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(Body::from(body));
    let mut request = request.map_err(|error| broken(&error))?;
    // The form has passed its route's limit, which is above axum's own.
    DefaultBodyLimit::disable().apply(&mut request);
    let visit = visit.provided(Precondition {
        previewed: fields.get(PREVIEWED_FIELD).map(Into::into),
        opened_at: fields.get(OPENED_FIELD).and_then(|time| time.parse().ok()),
        ..Precondition::NONE
    });
    let response = leptos_axum::handle_server_fns_with_context(move || provide_context(visit.clone()), request);
    let (head, body) = response.await.into_response().into_parts();
    let body = to_bytes(body, usize::MAX).await.map_err(|error| broken(&error))?;
    let answer = match head.status.is_success() {
        true => serde_json::from_slice(&body).map(Ok),
        false => serde_json::from_slice(&body).map(Err),
    };
    answer.map_err(|error| broken(&error))?
}
