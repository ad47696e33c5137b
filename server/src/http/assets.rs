//! The files that `build.rs` embedded. Their names change with their content, so they never expire.

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Response};

struct File {
    path: &'static str,
    content_type: &'static str,
    identity: &'static [u8],
    gzip: &'static [u8],
    brotli: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub async fn serve(uri: Uri, headers: HeaderMap) -> Response {
    let Some(file) = FILES.iter().find(|file| file.path == uri.path()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let accepted = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let compressed = [("br", file.brotli), ("gzip", file.gzip)]
        .into_iter()
        .find(|(name, _)| accepted.split(',').any(|offer| offer.trim() == *name));
    let fixed = [
        (header::CONTENT_TYPE, file.content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    let encoding = AppendHeaders(compressed.map(|(name, _)| (header::CONTENT_ENCODING, name)));
    (fixed, encoding, compressed.map_or(file.identity, |(_, bytes)| bytes)).into_response()
}
