//! Finds the ways in which web frameworks let a request stand for one of another method.

use crate::headers;
use http::header::CONTENT_TYPE;
use http::request::Parts;

/// Some frameworks take a `POST` without a type for a form too, and a type may be among the headers that are dropped.
pub fn is_form(head: &Parts) -> bool {
    let mut kinds = head.headers.get_all(CONTENT_TYPE).iter().map(|kind| kind.as_bytes().to_ascii_lowercase());
    let has = |kind: &[u8], name: &str| memchr::memmem::find(kind, name.as_bytes()).is_some();
    kinds.any(|kind| has(&kind, "form-urlencoded") || has(&kind, "multipart/"))
        || head.method == http::Method::POST && headers::media_type(&headers::outbound(&head.headers)).is_empty()
}

/// `form` is the body, if `is_form`. One that is compressed may hold anything.
pub fn overrides_its_method(head: &Parts, form: Option<&[u8]>) -> bool {
    const HEADERS: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];
    let is_override = |name: &str| name.starts_with('x') && HEADERS.contains(&&*name.replace(['_', '.'], "-"));
    let in_form = |body: &[u8]| !headers::codings(&head.headers).is_empty() || has_field(body) || has_part(body);
    head.headers.keys().any(|name| is_override(name.as_str()))
        || head.uri.query().is_some_and(query_overrides_method)
        || form.is_some_and(in_form)
}

pub fn query_overrides_method(query: &str) -> bool {
    has_field(query.as_bytes())
}

fn has_field(encoded: &[u8]) -> bool {
    let fields = encoded.split(|byte| *byte == b';').flat_map(form_urlencoded::parse);
    fields.into_iter().any(|(name, _)| is_the_field(&name))
}

/// In a multipart form.
fn has_part(body: &[u8]) -> bool {
    let names_it = |parameter: &[u8]| {
        let parameter = percent_encoding::percent_decode(parameter).decode_utf8_lossy();
        let (key, value) = parameter.split_once('=').unwrap_or_default();
        let value = value.rsplit("''").next().unwrap_or_default().replace(['"', '\'', '\\'], "");
        key.trim().trim_end_matches('*').eq_ignore_ascii_case("name") && is_the_field(&value)
    };
    // Rack takes a part's id for its name.
    let is_its_id = |line: &[u8]| {
        let split = line.split_at_checked("content-id:".len());
        split.is_some_and(|(key, id)| {
            key.eq_ignore_ascii_case(b"content-id:") && is_the_field(&String::from_utf8_lossy(id))
        })
    };
    body.split(|byte| b";:\r\n".contains(byte)).any(names_it) || body.split(|byte| *byte == b'\n').any(is_its_id)
}

/// PHP reads a `.` in a name as `_`, and Rack leaves brackets out.
fn is_the_field(name: &str) -> bool {
    let name = name.trim().trim_start_matches(['[', ']']).split(['[', ']', '\0']).next().unwrap_or_default();
    ["_method", ".method"].iter().any(|known| name.eq_ignore_ascii_case(known))
}
