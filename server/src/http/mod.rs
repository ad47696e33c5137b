//! Puts the panel, the API and the embedded files behind one set of protections.

mod assets;
mod bodies;
mod connections;
mod cookies;
mod crowd;
mod git;
mod metrics;
mod observe;
mod problem;
pub mod v1;

pub use connections::{connection_capacity, serve};
pub use metrics::Metrics;

use api::{Code, paths};
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use problem::Failed;
use service::{Caller, SIGN_IN_LIFETIME, Service, SignIns};
use std::sync::Arc;
use tower::util::MapResponseLayer;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::csrf::CsrfLayer;
use tower_sessions::cookie::{SameSite, time};
use tower_sessions::{Expiry, SessionManagerLayer};

/// No inline script or style, and no request that leaves the origin.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self'; font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors \
    'none'";

#[derive(Default)]
pub struct Options {
    pub is_demo: bool,
    pub proxies: Vec<service::IpNet>,
    pub metrics: Option<Arc<Metrics>>,
}

pub fn router(service: &Service, options: Options) -> Router {
    let is_https = service.is_behind_https();
    let sign_ins = SessionManagerLayer::new(SignIns(service.clone()))
        .with_name(cookie_name(service))
        .with_secure(is_https)
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(time::Duration::seconds(SIGN_IN_LIFETIME.as_secs() as i64)));
    let home = service.public_url().to_owned() + paths::PROJECTS;
    let same_origin = CsrfLayer::new().with_rejection_response(move |_| {
        let problem = Code::CrossSiteRequest.because("This request came from another site, so it was refused.");
        Failed(problem.with_fix("request", "Do it from Beeuni's own page.", &home)).into_response()
    });
    // Only the panel takes the cookie, so only it can be the target of a forged request.
    let panel = app::Panel {
        service: service.clone(),
        assets: assets::ASSETS,
        is_demo: options.is_demo,
        proxies: options.proxies.into(),
    };

    Router::new()
        .route("/healthz", get(health).with_state(service.clone()))
        .route("/assets/{file}", get(assets::serve))
        .merge(v1::router(service))
        .merge(git::router(service))
        .merge(panel.router().layer(sign_ins).layer(same_origin))
        .layer((
            observe::layer(options.metrics),
            MapResponseLayer::new(move |response| protect(response, is_https)),
            CatchPanicLayer::custom(|_| {
                Failed(Code::Unavailable.because("Beeuni failed on this request. The server's log has the cause."))
                    .into_response()
            }),
        ))
}

/// With the prefix a browser lets no other host of the domain set the cookie.
fn cookie_name(service: &Service) -> &'static str {
    if service.is_behind_https() { "__Host-beeuni" } else { "beeuni" }
}

/// Whoever a request says it comes from, in any of the ways that some route takes. Only for sharing out memory.
fn caller_of(service: &Service, headers: &HeaderMap) -> Caller {
    let sign_in = || cookies::find(headers, cookie_name(service))?.parse().ok().map(Caller::with_session_id);
    git::token(headers)
        .map(|token| Caller::with_token(&token).uncounted())
        .or_else(sign_in)
        .unwrap_or(Caller::ANONYMOUS)
}

async fn health(State(service): State<Service>) -> Result<&'static str, Failed> {
    service.check_health().await?;
    Ok("ok\n")
}

fn protect(response: impl IntoResponse, is_https: bool) -> Response {
    let mut response = response.into_response();
    let always = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    for (name, value) in
        always.into_iter().chain(is_https.then_some((header::STRICT_TRANSPORT_SECURITY, "max-age=31536000")))
    {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
