//! Paths within a bundle.

const LONGEST: usize = 200;

/// Completes "This path …". `None` for a good one.
pub fn path_fault(path: &str) -> Option<&'static str> {
    let mut segments = path.strip_suffix('/').unwrap_or(path).split('/');
    Some(match path.as_bytes() {
        [] => "is empty",
        _ if path.chars().count() > LONGEST => "is longer than 200 characters",
        [b'/', ..] => "must be relative, without a `/` at its start",
        [drive, b':', ..] if drive.is_ascii_alphabetic() => "must be relative, without a drive letter",
        _ if path.contains('\\') => "must use `/`, never a backslash",
        _ if path.contains('\0') => "can't hold a NUL character",
        _ if segments.clone().any(|segment| segment == "..") => "can't lead up with `..`",
        _ if segments.clone().any(|segment| matches!(segment, "" | ".")) => {
            "can't have an empty segment, or one that is `.`"
        }
        _ if segments.next().is_some_and(|first| first.eq_ignore_ascii_case(".caldera")) => {
            "is in `.caldera`, which is the runtime's own"
        }
        _ => return None,
    })
}

/// Whether a path is another, or below it.
pub fn is_within(path: &str, other: &str) -> bool {
    std::path::Path::new(path).starts_with(other)
}
