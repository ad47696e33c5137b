//! `ETag` and `If-Match`.

use axum::Json;
use axum::http::{HeaderMap, HeaderName, header};
use serde::Serialize;
use service::{Precondition, version_of};

pub type Tagged<T> = ([(HeaderName, String); 1], Json<T>);

pub fn tagged<T: Serialize>(value: T) -> Tagged<T> {
    tagged_as(&version_of(&value), value)
}

pub fn tagged_as<T>(version: &str, value: T) -> Tagged<T> {
    ([(header::ETAG, format!("\"{version}\""))], Json(value))
}

/// A weak or unreadable tag matches nothing, and `*` whatever exists.
pub fn precondition(headers: &HeaderMap) -> Precondition {
    let lines = headers.get_all(header::IF_MATCH).iter().map(|line| line.to_str().unwrap_or_default());
    let tags: Vec<_> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
    let is_conditional = !tags.is_empty() && tags != ["*"];
    let versions = is_conditional.then(|| tags.iter().map(|tag| tag.trim_matches('"').to_owned()).collect());
    Precondition { versions, ..Precondition::NONE }
}
