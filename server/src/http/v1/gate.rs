//! Forward-auth for a reverse proxy, and the two steps of a browser's sign-in that it serves on the
//! App's own host. examples/nginx.conf shows them in use.

use super::{Failed, Routes, bearer, text};
use api::{Code, Problem, paths};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use serde::Deserialize;
use service::{SIGN_IN_LIFETIME, Service};
use tower_sessions::cookie::Cookie;
use utoipa_axum::routes;

const OWN_HEADER: &str = "x-beeuni-app-authorization";
const STATE_COOKIE: &str = "beeuni_state";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(gate)).routes(routes!(start)).routes(routes!(callback))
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
    // Any other `Authorization` is the App's own business.
    let in_authorization = bearer(&headers, "authorization").filter(|token| token.starts_with("beeuni_"));
    let token = bearer(&headers, OWN_HEADER).or(text(&headers, OWN_HEADER)).or(in_authorization);
    let actor = match service.gate(&slug, &app, token, |name| cookie(&headers, name)).await {
        Ok(actor) => actor,
        // A 401 has the proxy send the browser to the panel, which shows a person the refusal as a page.
        Err(problem) if problem.code.status() == 403 && token.is_none() && wants_a_page(&headers) => {
            return refusal(Code::Unauthenticated.because(problem.message));
        }
        Err(problem) => return refusal(problem),
    };
    let others = cookies(&headers).filter(|cookie| !cookie.trim_start_matches("__Host-").starts_with("beeuni"));
    let for_the_app = [
        ("x-beeuni-actor", Some(actor)),
        ("x-beeuni-pass-cookie", Some(others.collect::<Vec<_>>().join("; "))),
        (
            "x-beeuni-pass-authorization",
            text(&headers, "authorization").filter(|value| !holds_a_token(value)).map(Into::into),
        ),
    ];
    AppendHeaders(
        for_the_app
            .into_iter()
            .filter_map(|(name, value)| Some((HeaderName::from_static(name), HeaderValue::try_from(value?).ok()?))),
    )
    .into_response()
}

fn wants_a_page(headers: &HeaderMap) -> bool {
    text(headers, "accept").is_some_and(|accepted| accepted.contains("text/html"))
}

/// As a bearer token, or as the password of Basic authentication.
fn holds_a_token(authorization: &str) -> bool {
    authorization.contains("beeuni_") || super::basic(authorization).is_some_and(|decoded| decoded.contains("beeuni_"))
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

/// Sends a browser that the gate doesn't know to the panel. The proxy serves it on the App's host
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps/{app}/start",
    tag = "Apps",
    security(()),
    responses((status = 303, description = "To the panel"))
)]
async fn start(
    State(service): State<Service>,
    Path((slug, app)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    if !wants_a_page(&headers) {
        return refusal(Code::Unauthenticated.because("Sign in, or send a valid token."));
    }
    // If the App is not there, or Apps are off, the panel says so.
    let is_https = service.gated_url(&slug, &app).await.is_ok_and(|url| url.starts_with("https:"));
    // Its tabs share one state, so that a second one doesn't spoil the first's sign-in.
    let known = cookie(&headers, STATE_COOKIE).and_then(|value| Some(value.split_once('/')?.0.to_owned()));
    let state = known.unwrap_or_else(|| tower_sessions::session::Id::default().to_string());
    let wanted = app::own_page(text(&headers, "x-original-uri").map(Into::into));
    let entry = paths::with_query(&paths::app_entry(&slug, &app), [("state", state.as_str())]);
    (
        set_cookie(STATE_COOKIE, &format!("{state}{wanted}"), 600, is_https),
        Redirect::to(&format!("{}{entry}", service.public_url())),
    )
        .into_response()
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Returned {
    #[serde(default)]
    code: String,
}

/// Turns the panel's code into a cookie for this App alone. The proxy serves it on the App's host
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/apps/{app}/callback",
    tag = "Apps",
    security(()),
    params(Returned),
    responses((status = 303, description = "To the page that was wanted"))
)]
async fn callback(
    State(service): State<Service>,
    Path((slug, app)): Path<(String, String)>,
    Query(returned): Query<Returned>,
    headers: HeaderMap,
) -> Result<Response, Failed> {
    let remembered = cookie(&headers, STATE_COOKIE).unwrap_or_default();
    let (state, wanted) = remembered.split_at(remembered.find('/').unwrap_or(0));
    let (name, value) = match service.redeem_app_code(&slug, &app, &returned.code, state).await {
        Err(problem) if problem.code != Code::Unavailable && wants_a_page(&headers) => {
            let entry = paths::app_entry(&slug, &app);
            return Ok(Redirect::to(&format!("{}{entry}", service.public_url())).into_response());
        }
        redeemed => redeemed?,
    };
    let is_https = service.gated_url(&slug, &app).await?.starts_with("https:");
    Ok((
        set_cookie(&name, &value, SIGN_IN_LIFETIME.as_secs() as i64, is_https),
        Redirect::to(&app::own_page(Some(wanted.into()))),
    )
        .into_response())
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|value| std::str::from_utf8(value.as_bytes()).ok())
        .flat_map(|value| value.split(';'))
        .map(str::trim)
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    cookies(headers)
        .filter_map(|cookie| Cookie::parse_encoded(cookie).ok())
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().into())
}

fn set_cookie(name: &str, value: &str, seconds: i64, is_https: bool) -> AppendHeaders<[(HeaderName, String); 1]> {
    AppendHeaders([(header::SET_COOKIE, app::cookie(name, value, seconds, is_https).encoded().to_string())])
}
