//! The HTTP API. Each handler hands its request to one function of `service`.

mod account;
mod agents;
mod app_entry;
mod app_reviews;
mod apps;
mod audit;
mod backends;
mod blueprints;
mod change_requests;
mod connectors;
mod decisions;
mod files;
mod gate;
mod insight;
mod members;
mod openapi;
mod projects;
mod query;
mod runners;
mod secrets;
mod sessions;
mod tokens;
mod triggers;
mod versions;

use super::problem::{Failed, from_rejection};
use api::Code;
use axum::extract::{DefaultBodyLimit, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{any, get};
use axum::{Json, Router};
use serde::Deserialize;
use service::{Caller, Mode, Service};
use std::sync::LazyLock;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;

type Answer<T> = Result<Json<T>, Failed>;
type Created<T> = Result<(StatusCode, Json<T>), Failed>;
type Done = Result<StatusCode, Failed>;
type Routes = OpenApiRouter<Service>;

fn routes() -> Routes {
    let all = [
        projects::routes,
        agents::routes,
        members::routes,
        runners::routes,
        account::routes,
        tokens::routes,
        apps::routes,
        app_reviews::routes,
        gate::routes,
        app_entry::routes,
        insight::routes,
        sessions::routes,
        triggers::routes,
        secrets::routes,
        connectors::routes,
        backends::routes,
        blueprints::routes,
        files::routes,
        change_requests::routes,
        audit::routes,
    ];
    all.into_iter().fold(Routes::new(), |merged, more| merged.merge(more()))
}

pub fn document() -> utoipa::openapi::OpenApi {
    openapi::complete(routes().merge(decisions::routes()).into_openapi())
}

static DOCUMENT: LazyLock<String> = LazyLock::new(|| serde_json::to_string(&document()).unwrap_or_default());

pub fn router(service: &Service) -> Router {
    let unknown = async || Failed(Code::NotFound.because("There is no such route. /v1/openapi.json lists them all."));
    let router = Router::from(routes())
        .route_layer(axum::middleware::from_fn(query::refuse_unknown))
        .route("/v1/openapi.json", get(async || ([("content-type", "application/json")], DOCUMENT.as_str())))
        .route("/v1/{*unknown}", any(unknown))
        .layer(DefaultBodyLimit::max(app::MAX_BODY))
        .layer(axum::middleware::map_response(from_rejection));
    // Outside those layers, each of which would allocate for every decision.
    let decisions = Router::from(decisions::routes())
        .method_not_allowed_fallback(|| from_rejection(StatusCode::METHOD_NOT_ALLOWED.into_response()));
    router.merge(decisions).merge(connectors::calls()).with_state(service.clone())
}

pub(super) fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// The password in an `Authorization` header of the Basic scheme.
pub(super) fn basic_password(authorization: &str) -> Option<String> {
    Some(basic(authorization)?.split_once(':')?.1.into())
}

fn basic(authorization: &str) -> Option<String> {
    use base64::prelude::*;
    Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(authorization.split_once(' ')?.1.trim()).ok()?).into())
}

pub(super) fn bearer<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    text(headers, name)?
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim())
}

/// The service, and who is calling it. The API takes a token and never the panel's cookie.
struct Call(Service, Caller);

impl FromRequestParts<Service> for Call {
    type Rejection = Failed;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Failed> {
        let caller = bearer(&parts.headers, "authorization").map_or(Caller::ANONYMOUS, Caller::with_token);
        if parts.method.is_safe() {
            return Ok(Self(service.clone(), caller));
        }
        // A stranger's body is never parsed, and their request never takes the writers' lock.
        service.authenticate(&caller).await?;
        Ok(Self(service.clone(), caller.provided(versions::precondition(&parts.headers))))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct DryRun {
    /// Answers who would gain and lose what, and saves nothing.
    #[serde(default)]
    dry_run: bool,
}

impl DryRun {
    fn mode(&self) -> Mode {
        Mode::from_dry_run(self.dry_run)
    }
}

fn created<T>(answer: T) -> Created<T> {
    Ok((StatusCode::CREATED, Json(answer)))
}

/// A JSON body whose every field is optional, so that it may be left out.
struct OrDefault<T>(T);

impl<T: serde::de::DeserializeOwned + Default> axum::extract::FromRequest<Service> for OrDefault<T> {
    type Rejection = axum::extract::rejection::JsonRejection;

    async fn from_request(request: axum::extract::Request, service: &Service) -> Result<Self, Self::Rejection> {
        let body = axum::body::Bytes::from_request(request, service).await?;
        Ok(Self(if body.is_empty() { T::default() } else { Json::from_bytes(&body)?.0 }))
    }
}
