//! Undoes what a browser's text field does to a file.

use crate::lines::{self, BOM};
use similar::{Algorithm, DiffTag, DiffableStr};
use std::time::{Duration, Instant};

/// A form sends every line break as CRLF. This gives each untouched line its own bytes back, new
/// lines the file's kind of break, and the file its byte-order mark.
pub fn restore_line_ends(original: &str, typed: &str) -> String {
    let (bom, body) = original.split_at(lines::first_line(original));
    let old = body.tokenize_lines();
    let new = typed.trim_start_matches(BOM).tokenize_lines();
    let deadline = Instant::now() + Duration::from_millis(200);
    let ops = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &split_breaks(&old),
        &split_breaks(&new),
        Some(deadline),
    );

    let line_break = lines::line_break(body, 0);
    let mut text = bom.to_owned();
    for (tag, old_lines, new_lines) in ops.iter().map(|op| op.as_tag_tuple()) {
        if tag == DiffTag::Equal {
            text.extend(old[old_lines].iter().copied());
            continue;
        }
        for (content, has_break) in split_breaks(&new[new_lines]) {
            text.extend([content, if has_break { line_break } else { "" }]);
        }
    }
    text
}

fn split_breaks<'a>(lines: &[&'a str]) -> Vec<(&'a str, bool)> {
    lines.iter().map(|line| (line.trim_end_matches(['\r', '\n']), line.ends_with(['\r', '\n']))).collect()
}
