//! Lines and columns of a text whose lines end in LF, CRLF or CR.

use api::{Issue, Severity};
use std::ops::Range;

pub(crate) const BOM: char = '\u{feff}';
const BREAKS: [char; 2] = ['\n', '\r'];

/// Where the line that holds `at` begins, after any byte-order mark.
pub(crate) fn start(text: &str, at: usize) -> usize {
    text[..at].rfind(BREAKS).map_or(first_line(text).min(at), |index| index + 1)
}

pub(crate) fn first_line(text: &str) -> usize {
    if text.starts_with(BOM) { BOM.len_utf8() } else { 0 }
}

/// Where the line that holds `at` ends, before its line break.
pub(crate) fn end(text: &str, at: usize) -> usize {
    text[at..].find(BREAKS).map_or(text.len(), |index| at + index)
}

/// Where the line after the one that holds `at` begins.
pub(crate) fn next(text: &str, at: usize) -> usize {
    let end = end(text, at);
    end + break_at(text, end).len()
}

/// Where the line before the one that begins at `line` does.
pub(crate) fn previous(text: &str, line: usize) -> Option<usize> {
    let above = &text[..line];
    let above = above.strip_suffix("\r\n").or_else(|| above.strip_suffix(BREAKS))?;
    Some(start(above, above.len()))
}

/// The line break to write near `at`: that line's own, else the file's first, else LF.
pub(crate) fn line_break(text: &str, at: usize) -> &'static str {
    [at, 0].map(|at| break_at(text, end(text, at))).into_iter().find(|found| !found.is_empty()).unwrap_or("\n")
}

fn break_at(text: &str, at: usize) -> &'static str {
    ["\r\n", "\n", "\r"].into_iter().find(|found| text[at..].starts_with(found)).unwrap_or("")
}

/// What stands before `at` on its line.
pub(crate) fn before(text: &str, at: usize) -> &str {
    &text[start(text, at)..at]
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' ' | b'\t'))
}

/// Turns rising byte offsets into lines and columns, in one pass over the text.
pub struct Locator<'text> {
    text: &'text str,
    offset: usize,
    line: usize,
    column: usize,
}

impl<'text> Locator<'text> {
    pub fn new(text: &'text str) -> Self {
        Self { text, offset: first_line(text), line: 1, column: 1 }
    }

    pub fn line(&mut self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        for at in self.offset..offset.min(bytes.len()) {
            match bytes[at] {
                b'\r' if bytes.get(at + 1) == Some(&b'\n') => {}
                b'\n' | b'\r' => (self.line, self.column) = (self.line + 1, 1),
                _ => self.column += usize::from(self.text.is_char_boundary(at)),
            }
        }
        self.offset = self.offset.max(offset);
        self.line
    }

    pub(crate) fn issue(&mut self, span: Range<usize>, severity: Severity, path: String, message: String) -> Issue {
        const LONGEST_MARK: usize = 200;
        let line = self.line(span.start);
        let marked = self.text.get(span).unwrap_or_default().chars().take(LONGEST_MARK);
        let length = marked.take_while(|c| !BREAKS.contains(c)).count();
        Issue { path, message, severity, line, column: self.column, length }
    }
}
