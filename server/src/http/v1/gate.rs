//! What a reverse proxy asks before each request to an App. The examples show it in use.

use super::app_entry::{send_to_panel, wants_a_page};
use super::{Failed, Routes, bearer, text};
use crate::http::cookies;
use api::{Code, Problem};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use service::{Service, holds_a_token};
use utoipa_axum::routes;

const OWN_HEADER: &str = "x-beeuni-app-authorization";
const ACTOR: &str = "x-beeuni-actor";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(gate)).routes(routes!(forward_auth))
}

/// Whether a request gets into an App. It answers only 200, 401, 403 or 503
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps/{app}/gate",
    tag = "Apps",
    responses((status = 200, description = "It gets in"))
)]
async fn gate(
    State(service): State<Service>,
    Path((slug, app)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    match decide(&service, &slug, &app, &headers).await {
        Ok(actor) => admission([ACTOR, "x-beeuni-pass-cookie", "x-beeuni-pass-authorization"], actor, &headers),
        Err(problem) => refusal(problem),
    }
}

/// The gate, for a proxy that passes its refusals on as they are. It sends a browser to sign in by itself
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps/{app}/forward-auth",
    tag = "Apps",
    responses(
        (status = 200, description = "It gets in, with these `Cookie` and `Authorization` headers"),
        (status = 303, description = "To the panel")
    )
)]
async fn forward_auth(
    State(service): State<Service>,
    Path((slug, app)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    match decide(&service, &slug, &app, &headers).await {
        Ok(actor) => admission([ACTOR, "cookie", "authorization"], actor, &headers),
        Err(problem) if problem.code.status() == 401 && wants_a_page(&headers) => {
            send_to_panel(&service, &slug, &app, text(&headers, "x-forwarded-uri"), &headers).await
        }
        Err(problem) => refusal(problem),
    }
}

/// Answers the actor to tell the App of.
async fn decide(service: &Service, slug: &str, app: &str, headers: &HeaderMap) -> Result<String, Problem> {
    // Any other `Authorization` is the App's own business.
    let in_authorization = bearer(headers, "authorization").filter(|token| holds_a_token(token.as_bytes()));
    let token = bearer(headers, OWN_HEADER).or(text(headers, OWN_HEADER)).or(in_authorization);
    match service.gate(slug, app, token, |name| cookies::find(headers, name)).await {
        // A 401 sends the browser to the panel, which shows a person the refusal as a page.
        Err(problem) if problem.code.status() == 403 && token.is_none() && wants_a_page(headers) => {
            Err(Code::Unauthenticated.because(problem.message))
        }
        decided => decided,
    }
}

/// Under these three names: the actor, and the App's own cookies and `Authorization`.
fn admission(names: [&'static str; 3], actor: String, headers: &HeaderMap) -> Response {
    let is_ours = |cookie: &&[u8]| cookie.strip_prefix(b"__Host-").unwrap_or(cookie).starts_with(b"beeuni");
    let others = Vec::from_iter(cookies::pairs(headers).filter(|cookie| !is_ours(cookie))).join(&b"; "[..]);
    let values = [
        HeaderValue::try_from(actor).ok(),
        HeaderValue::try_from(others).ok().filter(|others| !others.is_empty()),
        headers.get(header::AUTHORIZATION).filter(|value| !reveals_a_token(value)).cloned(),
    ];
    let present = names.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
    AppendHeaders(present.map(|(name, value)| (HeaderName::from_static(name), value))).into_response()
}

/// As a bearer token, or as the password of Basic authentication.
fn reveals_a_token(authorization: &HeaderValue) -> bool {
    let decoded = authorization.to_str().ok().and_then(super::basic).unwrap_or_default();
    holds_a_token(authorization.as_bytes()) || holds_a_token(decoded.as_bytes())
}

/// A proxy drops the body of its subrequest, so the code and the whole problem are in headers too.
fn refusal(problem: Problem) -> Response {
    let problem = match problem.code {
        code if matches!(code.status(), 401 | 403) => problem,
        _ => Code::Unavailable.because(problem.message),
    };
    let values =
        [("x-beeuni-code", problem.code.to_string()), ("x-beeuni-problem", serde_json::json!(problem).to_string())];
    (AppendHeaders(values), Failed(problem)).into_response()
}
