//! A mock upstream on loopback.

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, Request};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use axum::routing::any;
use futures_util::stream::{self, StreamExt};
use std::convert::Infallible;
use std::io::Write;
use std::sync::{Arc, Mutex};

pub struct Upstream {
    pub url: String,
    /// Each request that reached `/echo` or an unknown path, as text.
    pub received: Arc<Mutex<Vec<String>>>,
}

pub async fn start() -> Upstream {
    let received = Arc::<Mutex<Vec<String>>>::default();
    let kept = received.clone();
    let echo = async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let text = format!("{} {} {:?} {body:?}", head.method, head.uri, head.headers);
        kept.lock().unwrap().push(text.clone());
        let bytes = text.into_bytes().into_iter().map(|byte| Ok::<_, Infallible>(vec![byte]));
        ([("set-cookie", "beeuni=planted")], Body::from_stream(stream::iter(bytes)))
    };
    let chunk = Ok::<_, Infallible>(Bytes::from(vec![0; 1 << 20]));
    let first = chunk.clone();
    let router = axum::Router::new()
        .route("/failing", any(async || (StatusCode::INTERNAL_SERVER_ERROR, "its own words")))
        .route("/redirect", any(async || Redirect::to("/echo")))
        .route("/hanging", any(std::future::pending::<()>))
        .route("/mute", any(async || mute()))
        .route("/events", any(async || ([("content-type", "text/event-stream; charset=utf-8")], mute())))
        .route("/stalling", any(async || Body::from_stream(stream::iter([first]).chain(stream::pending()))))
        .route("/dripping", any(async || Body::from_stream(stream::repeat(()).then(drip))))
        .route("/headers", any(async |Query(wanted): Query<Vec<(String, String)>>| AppendHeaders(wanted)))
        .route("/encoded/{coding}", any(encoded))
        .route("/endless", any(async || Body::from_stream(stream::repeat(chunk))))
        .fallback(echo);
    Upstream { url: super::listen(router).await, received }
}

fn mute() -> Body {
    Body::from_stream(stream::pending::<Result<Bytes, Infallible>>())
}

async fn drip((): ()) -> Result<&'static str, Infallible> {
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    Ok("drip")
}

/// Echoes the key, compressed in two members though nobody asked for that. Each `+` begins another header.
async fn encoded(Path(coding): Path<String>, headers: HeaderMap) -> impl IntoResponse {
    let gzip = |text: String| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(text.as_bytes()).unwrap();
        gzip.finish().unwrap()
    };
    let codings = Vec::from_iter(coding.split('+').map(|coding| ("content-encoding", coding.to_owned())));
    (AppendHeaders(codings), [gzip("wrong key ".into()), gzip(format!("{:?}", headers["x-key"]))].concat())
}
