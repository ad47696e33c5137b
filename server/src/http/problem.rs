//! Gives every error of the API the one shape.

use api::{Code, Problem};
use axum::Json;
use axum::body::to_bytes;
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};

pub struct Failed(pub Problem);

impl From<Problem> for Failed {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let advice = match self.0.code {
            Code::Unauthenticated => Some((header::WWW_AUTHENTICATE, "Bearer".to_owned())),
            Code::TooManyTries | Code::Unavailable | Code::GovernanceUnverified => {
                Some((header::RETRY_AFTER, self.0.retry_after.map_or(5, u32::from).to_string()))
            }
            _ => None,
        };
        (status, AppendHeaders(advice), Json(self.0)).into_response()
    }
}

/// axum refuses a body, path or query that it can't read in plain text. This rewrites that.
pub async fn from_rejection(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|value| value == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let status = response.status();
    let text = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let problem = match status {
        StatusCode::PAYLOAD_TOO_LARGE => Code::TooLarge.because(format!(
            "The request's body is too large. One that carries a file or a manifest is at most {} MB, and a \
             webhook's, a runtime's or a decision's 1 MB. Push a larger file with git.",
            app::MAX_BODY >> 20
        )),
        StatusCode::METHOD_NOT_ALLOWED => {
            Code::MethodNotAllowed.because("This route doesn't take that method. /v1/openapi.json lists them all.")
        }
        _ => bad_input(&String::from_utf8_lossy(&text)),
    };
    Failed(problem).into_response()
}

/// Names the field, and leaves out any value that the parser quotes, since it may be a secret.
fn bad_input(rejection: &str) -> Problem {
    let cause = rejection
        .strip_prefix("Failed to ")
        .and_then(|rest| rest.split_once(": "))
        .map_or(rejection, |(_, cause)| cause);
    let (field, cause) = cause
        .split_once(": ")
        .filter(|(field, _)| !field.contains(' '))
        .map_or((None, cause), |(field, cause)| (Some(field), cause));
    let cause = match cause.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, expected)) => format!("expected {expected}"),
        None => cause.chars().take(400).collect(),
    };
    match field {
        Some(field) => {
            Problem::bad_field(&api::excerpt(field), format!("`{}` can't be read: {cause}", api::excerpt(field)))
        }
        None => Code::BadInput.because(format!("The request can't be read: {cause}")),
    }
}
