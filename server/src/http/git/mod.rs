//! git's smart HTTP, at `/git/SLUG.git`.

mod packets;

use super::problem::Failed;
use super::v1::{basic_password, bearer, text};
use api::{Code, Problem};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, RawQuery, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{StreamExt, TryStreamExt, stream};
use packets::Commands;
use service::{Caller, Fetch, Service};
use std::time::Duration;
use tower_http::decompression::RequestDecompressionLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

/// git may say nothing for this long while it compresses a push.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
/// It holds a want for each of the most refs that a repository has.
const MAX_FETCH_REQUEST: usize = 6 << 20;

pub fn router(service: &Service) -> Router {
    // git compresses a fetch's request, and JGit a push too.
    let unpacking = RequestDecompressionLayer::new();
    Router::new()
        .route("/git/{repository}/info/refs", get(advertise))
        .route("/git/{repository}/git-upload-pack", post(upload_pack).layer(unpacking.clone()))
        .route("/git/{repository}/git-receive-pack", post(receive_pack).layer(unpacking))
        .route("/git/{repository}/info/lfs/{*path}", post(refuse_lfs))
        .layer((DefaultBodyLimit::max(MAX_FETCH_REQUEST), RequestBodyTimeoutLayer::new(LONGEST_SILENCE)))
        .with_state(service.clone())
}

/// A problem in plain text, which git prints.
struct Refused(Problem);

impl From<Problem> for Refused {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let words = packets::in_words(&self.0);
        let (mut head, _) = Failed(self.0).into_response().into_parts();
        head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        if let Some(challenge) = head.headers.get_mut(header::WWW_AUTHENTICATE) {
            *challenge = HeaderValue::from_static("Basic realm=\"Beeuni\"");
        }
        Response::from_parts(head, words.into())
    }
}

struct Visit {
    service: Service,
    caller: Caller,
    slug: String,
}

impl FromRequestParts<Service> for Visit {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Refused> {
        // git always asks without a credential first. That is no refusal worth an event.
        let token = token(&parts.headers).ok_or_else(|| {
            Code::Unauthenticated.because("Give a Beeuni token as the password, under any user name.")
        })?;
        let caller = Caller::with_token(&token);
        service.authenticate(&caller).await?;
        let Path(repository) = Path::<String>::from_request_parts(parts, service)
            .await
            .map_err(|error| Code::BadInput.because(error.to_string()))?;
        Ok(Self { service: service.clone(), caller, slug: repository.trim_end_matches(".git").into() })
    }
}

pub fn token(headers: &HeaderMap) -> Option<String> {
    let as_password = || Some(basic_password(text(headers, "authorization")?)?.trim().to_owned());
    bearer(headers, "authorization").map(Into::into).or_else(as_password)
}

fn answer(kind: &str, body: impl Into<Body>) -> Response {
    // nginx would otherwise hold a clone's progress back.
    ([("content-type", format!("application/x-{kind}")), ("x-accel-buffering", "no".into())], body.into())
        .into_response()
}

fn protocol(headers: &HeaderMap) -> String {
    text(headers, "git-protocol").unwrap_or_default().into()
}

async fn advertise(
    Visit { service, caller, slug }: Visit,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Refused> {
    let body = match query.as_deref().and_then(|query| query.strip_prefix("service=")) {
        Some(name @ "git-upload-pack") => {
            let turn = service.wait_to_fetch(&caller).await?;
            let fetch = Fetch { protocol: protocol(&headers), request: None, wants: Default::default(), turn };
            let start = if fetch.protocol.contains("version=2") { Vec::new() } else { packets::service_header(name) };
            let output = service.upload_pack(&caller, &slug, fetch).await?;
            (name, Body::from_stream(stream::iter([Ok(start.into())]).chain(output)))
        }
        Some(name @ "git-receive-pack") => (
            name,
            [packets::service_header(name), packets::advertise(&service.refs_to_push_to(&caller, &slug).await?)]
                .concat()
                .into(),
        ),
        _ => return Err(Code::BadInput.because("Only git's smart protocol is served here.").into()),
    };
    Ok(answer(&format!("{}-advertisement", body.0), body.1))
}

async fn upload_pack(
    Visit { service, caller, slug }: Visit,
    headers: HeaderMap,
    request: Request,
) -> Result<Response, Refused> {
    // Before the body is unpacked, which may make a thousand times as much of it.
    let turn = service.wait_to_fetch(&caller).await?;
    let too_large = |_| Code::TooLarge.because("This request is too large, or didn't arrive whole.");
    let request = Bytes::from_request(request, &()).await.map_err(too_large)?;
    let wants =
        packets::wants(&request).await.ok_or_else(|| Code::BadInput.because("This is not a request of git's."))?;
    let fetch = Fetch { protocol: protocol(&headers), request: Some(request), wants, turn };
    Ok(answer("git-upload-pack-result", Body::from_stream(service.upload_pack(&caller, &slug, fetch).await?)))
}

async fn receive_pack(Visit { service, caller, slug }: Visit, body: Body) -> Result<Response, Refused> {
    let body = body.into_data_stream().map_err(std::io::Error::other);
    let mut input = std::pin::pin!(service.open_push(&caller, &slug, body).await?);
    let report = match Commands::read(&mut input).await {
        // Before a large push, git tries its credential with an empty one.
        Ok(commands) if commands.moves.is_empty() => Vec::new(),
        Ok(commands) => commands.report(&service.push(&caller, &slug, commands.moves.clone(), &mut input).await),
        Err(problem) => packets::fatal(&problem),
    };
    // git shows an answer only once it has sent everything.
    _ = tokio::io::copy(&mut input, &mut tokio::io::sink()).await;
    Ok(answer("git-receive-pack-result", report))
}

/// In the form that `git lfs` prints. With this status it also stops asking about locks.
async fn refuse_lfs() -> Response {
    let message = "Beeuni doesn't store Git LFS files. Point `lfs.url` in .lfsconfig at a server that does, \
        or make them plain files with `git lfs migrate export`.";
    let body = serde_json::json!({ "message": message }).to_string();
    (StatusCode::NOT_IMPLEMENTED, [(header::CONTENT_TYPE, "application/vnd.git-lfs+json")], body).into_response()
}
