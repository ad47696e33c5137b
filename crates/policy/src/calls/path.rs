//! A path in segments, as it was sent and as an upstream might read it.

use percent_encoding::percent_decode_str;
use std::borrow::Cow;

pub const ONE: &str = "*";
pub const REST: &str = "**";
/// Each proxy on the way may decode a path once more.
pub const MOST_DECODINGS: usize = 3;

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').skip(1)
}

/// Whether `pattern` has all of `other`. `one_takes` says which segments a `*` stands for.
pub fn contains(pattern: &str, other: &str, one_takes: impl Fn(&str) -> bool) -> bool {
    let mut other = segments(other);
    for own in segments(pattern) {
        match (own, other.next()) {
            (REST, _) => return true,
            (ONE, Some(segment)) if one_takes(segment) => {}
            (literal, Some(segment)) if literal != ONE && literal == segment => {}
            _ => return false,
        }
    }
    other.next().is_none()
}

/// Whether every upstream reads it as exactly one segment.
pub fn is_plain(segment: &str) -> bool {
    let segment = decoded(segment, MOST_DECODINGS);
    !segment.contains(['/', '\\', '?', '#']) && !is_dots_or_nothing(name_of(&segment))
}

/// Whether an upstream could take it for a path that begins otherwise.
pub fn is_ambiguous(path: &str) -> bool {
    let path = decoded(path, MOST_DECODINGS);
    let has_dots = segments(&path).map(name_of).any(|name| !name.is_empty() && is_dots_or_nothing(name));
    has_dots || path.contains('\\') || decoded(&path, 1) != path
}

/// As a lenient upstream has it, if it splits the path after decoding it this often.
pub fn reading(path: &str, decodings: usize) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !byte.is_ascii_uppercase() && byte != b'%' && byte != b';';
    if path.bytes().all(is_plain) && !segments(path).any(str::is_empty) {
        return path.into();
    }
    let path = decoded(path, decodings);
    let names =
        segments(&path).map(|segment| folded(name_of(&decoded(segment, MOST_DECODINGS - decodings))).into_owned());
    // A slash within a name must not part it.
    names.filter(|name| !name.is_empty()).map(|name| format!("/{}", name.replace('/', "%2F"))).collect()
}

/// Some other letters count as plain ones in one case only, as the Kelvin sign and the long s do.
pub fn folded(name: &str) -> Cow<'_, str> {
    let is_folded = name.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase());
    if is_folded { name.into() } else { name.trim().to_uppercase().to_lowercase().into() }
}

fn decoded(text: &str, times: usize) -> Cow<'_, str> {
    let times = if text.contains('%') { times } else { 0 };
    (0..times).fold(text.into(), |text, _| percent_decode_str(&text).decode_utf8_lossy().into_owned().into())
}

/// A segment without its `;` parameters.
fn name_of(segment: &str) -> &str {
    segment.split(';').next().unwrap_or_default().trim()
}

fn is_dots_or_nothing(name: &str) -> bool {
    matches!(name, "" | "." | "..")
}
