//! A mock upstream on loopback.

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::any;
use futures_util::stream::{self, StreamExt};
use std::convert::Infallible;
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
        .route("/mute", any(async || Body::from_stream(stream::pending::<Result<Bytes, Infallible>>())))
        .route("/stalling", any(async || Body::from_stream(stream::iter([first]).chain(stream::pending()))))
        .route("/endless", any(async || Body::from_stream(stream::repeat(chunk))))
        .fallback(echo);
    Upstream { url: super::listen(router).await, received }
}
