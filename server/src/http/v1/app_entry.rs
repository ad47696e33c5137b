//! The two steps of a browser's sign-in to an App that the proxy serves on the App's own host.

use super::{Failed, Routes, text};
use crate::http::cookies;
use api::{Code, paths};
use app::Flows;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use service::{SIGN_IN_LIFETIME, Service};
use tower_sessions::cookie::Cookie;
use utoipa_axum::routes;

/// Of the page to come back to. Most servers refuse a longer one.
const LONGEST_ADDRESS: usize = 8_192;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(start)).routes(routes!(callback))
}

pub fn wants_a_page(headers: &HeaderMap) -> bool {
    text(headers, "accept").is_some_and(|accepted| accepted.contains("text/html"))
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
        let problem = Code::Unauthenticated.because("Sign in, or send a valid token.");
        return ([("x-beeuni-code", problem.code.to_string())], Failed(problem)).into_response();
    }
    send_to_panel(&service, &slug, &app, text(&headers, "x-original-uri"), &headers).await
}

/// The page that was `wanted` stays in a cookie of the App's host, so the panel and its log never see it.
pub async fn send_to_panel(
    service: &Service,
    slug: &str,
    app: &str,
    wanted: Option<&str>,
    headers: &HeaderMap,
) -> Response {
    let state = tower_sessions::session::Id::default().to_string();
    let wanted = wanted.filter(|wanted| (1..=LONGEST_ADDRESS).contains(&wanted.len())).unwrap_or("/");
    let flows = flows(is_https(service, slug, app).await, headers);
    let entry = paths::with_query(&paths::app_entry(slug, app), [("state", state.as_str())]);
    let kept = flows.begin(&state, &BASE64_URL_SAFE_NO_PAD.encode(wanted));
    redirect_setting(kept, &format!("{}{entry}", service.public_url()))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Returned {
    #[serde(default)]
    code: String,
    #[serde(default)]
    state: String,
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
    let is_https = is_https(&service, &slug, &app).await;
    let begun = flows(is_https, &headers).finish(&returned.state);
    let own_state = begun.is_some().then_some(returned.state.as_str());
    let (name, value) = match service.redeem_app_code(&slug, &app, &returned.code, own_state).await {
        Err(problem) if problem.code != Code::Unavailable && wants_a_page(&headers) => {
            let entry = paths::app_entry(&slug, &app);
            return Ok(Redirect::to(&format!("{}{entry}", service.public_url())).into_response());
        }
        redeemed => redeemed?,
    };
    let (wanted, mut cookies) = begun.unwrap_or_default();
    let wanted = BASE64_URL_SAFE_NO_PAD.decode(wanted).ok().and_then(|wanted| String::from_utf8(wanted).ok());
    cookies.insert(0, app::cookie(&name, &value, SIGN_IN_LIFETIME.as_secs() as i64, is_https));
    Ok(redirect_setting(cookies, &page_of_the_app(wanted.as_deref().unwrap_or_default())))
}

/// A browser reads `//host` as another site. It sends a backslash in a query as it is, and none in a path.
fn page_of_the_app(wanted: &str) -> String {
    app::own_page(Some(wanted.replace('\\', "%5C")))
}

/// If the App is not there, or Apps are off, the next step says so.
async fn is_https(service: &Service, slug: &str, app: &str) -> bool {
    service.gated_url(slug, app).await.is_ok_and(|url| url.starts_with("https:"))
}

fn flows(is_https: bool, headers: &HeaderMap) -> Flows {
    Flows::new("entry", is_https, cookies::parsed(headers))
}

fn redirect_setting(cookies: Vec<Cookie>, location: &str) -> Response {
    let headers = cookies.iter().map(|cookie| (header::SET_COOKIE, cookie.to_string()));
    (AppendHeaders(headers), Redirect::to(location)).into_response()
}
