//! Reads cookies one by one, so that an App's own, which may be any bytes, can't hide Beeuni's.

use axum::http::{HeaderMap, header};
use tower_sessions::cookie::Cookie;

/// Each `name=value`, as it was sent.
pub fn pairs(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let values = headers.get_all(header::COOKIE).iter();
    values.flat_map(|value| value.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

pub fn parsed(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    pairs(headers).filter_map(|pair| Cookie::parse_encoded(str::from_utf8(pair).ok()?).ok())
}

pub fn find(headers: &HeaderMap, name: &str) -> Option<String> {
    parsed(headers).find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}
