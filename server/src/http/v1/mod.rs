//! The HTTP API. Each handler hands its request to one function of `service`.

mod account;
mod agents;
mod apps;
mod audit;
mod members;
mod openapi;
mod projects;
mod runners;
mod tokens;

use super::problem::{Failed, from_rejection};
use api::Code;
use axum::extract::{DefaultBodyLimit, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde::Deserialize;
use service::{Caller, Mode, Service};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;

type Answer<T> = Result<Json<T>, Failed>;
type Created<T> = Result<(StatusCode, Json<T>), Failed>;
type Done = Result<StatusCode, Failed>;
type Routes = OpenApiRouter<Service>;

fn routes() -> Routes {
    Routes::new()
        .merge(projects::routes())
        .merge(agents::routes())
        .merge(members::routes())
        .merge(account::routes())
        .merge(runners::routes())
        .merge(apps::routes())
        .merge(tokens::routes())
        .merge(audit::routes())
}

pub fn document() -> utoipa::openapi::OpenApi {
    openapi::complete(routes().into_openapi())
}

pub fn router(service: &Service) -> Router {
    let unknown = async || Failed(Code::NotFound.because("There is no such route. /v1/openapi.json lists them all."));
    Router::from(routes())
        .route("/v1/openapi.json", get(async || Json(document())))
        .route("/v1/{*unknown}", any(unknown))
        .layer(DefaultBodyLimit::max(app::MAX_BODY))
        .layer(axum::middleware::map_response(from_rejection))
        .with_state(service.clone())
}

/// The service, and who is calling it. The API takes a token and never the panel's cookie.
struct Call(Service, Caller);

impl FromRequestParts<Service> for Call {
    type Rejection = Failed;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Failed> {
        let credential =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token =
            credential.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let caller = token.map_or(Caller::ANONYMOUS, Caller::with_token);
        // A stranger's body is never read, and their request never takes the writers' lock.
        if !parts.method.is_safe() {
            service.authenticate(&caller).await?;
        }
        Ok(Self(service.clone(), caller))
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
