//! Splices on a document's text, with the spaces and lines around a cut tidied.

use crate::Document;
use crate::lines::{self, is_blank};
use std::ops::Range;

pub(super) struct Patch<'d> {
    pub document: &'d Document<'d>,
    pub text: &'d str,
    splices: Vec<(Range<usize>, String)>,
    /// Each within one line.
    cuts: Vec<Range<usize>>,
}

impl<'d> Patch<'d> {
    pub fn new(document: &'d Document<'d>) -> Self {
        Self { document, text: document.text, splices: Vec::new(), cuts: Vec::new() }
    }

    pub fn replace(&mut self, range: Range<usize>, with: String) {
        self.splices.push((range, with));
    }

    pub fn insert(&mut self, at: usize, text: String) {
        self.replace(at..at, text);
    }

    /// Adds lines below the one that holds `at`.
    pub fn insert_lines(&mut self, at: usize, indent: usize, new_lines: &[String]) {
        let line_break = lines::line_break(self.text, at);
        let indented = |line: &String| if line.is_empty() { String::new() } else { " ".repeat(indent) + line };
        let added = new_lines.iter().map(|line| line_break.to_owned() + &indented(line)).collect();
        self.insert(lines::end(self.text, at), added);
    }

    /// Removes `range`, with any comments in it.
    pub fn cut(&mut self, range: Range<usize>) {
        let mut start = range.start;
        while start < range.end {
            let line_end = lines::end(&self.text[..range.end], start);
            let line = &self.text[start..line_end];
            if !is_blank(line) {
                self.cuts.push(start + line.len() - line.trim_start().len()..start + line.trim_end().len());
            }
            start = lines::next(&self.text[..range.end], line_end);
        }
    }

    /// Like `cut`, for entries. If they have their lines to themselves, the comment beside them and those right above
    /// them go too, since these would otherwise be read as the next entry's.
    pub fn cut_entries(&mut self, range: Range<usize>) {
        self.cut(range.clone());
        let line_end = lines::end(self.text, range.end);
        let beside = self.text[range.end..line_end].trim_start_matches([' ', '\t', ',']);
        if is_blank(lines::before(self.text, range.start)) && (beside.is_empty() || beside.starts_with('#')) {
            self.cut(self.comments_above(range.start)..range.start);
            self.cut(line_end - beside.len()..line_end);
        }
    }

    /// The start of the comments that stand right above `at`, in its column. Without any, that of its own line.
    pub fn comments_above(&self, at: usize) -> usize {
        let own_line = lines::start(self.text, at);
        let mark = format!("{}#", &self.text[own_line..at]);
        let mut start = own_line;
        while let Some(above) = lines::previous(self.text, start) {
            match self.text[above..start].strip_prefix(&mark) {
                Some(comment) if !is_commented_out(comment) => start = above,
                _ => break,
            }
        }
        // Those before the file's first key are about the whole file.
        if self.document.node(0).span().start >= at { own_line } else { start }
    }

    /// The first byte at or after `from` that is neither space nor comment.
    pub fn next_token(&self, mut from: usize) -> usize {
        loop {
            from = self.text.len() - self.text[from..].trim_ascii_start().len();
            if !self.text[from..].starts_with('#') {
                return from;
            }
            from = lines::end(self.text, from);
        }
    }

    /// Where `token` stands, if it is the next thing after `from`.
    pub fn find_next(&self, from: usize, token: char) -> Option<usize> {
        Some(self.next_token(from)).filter(|at| self.text[*at..].starts_with(token))
    }

    pub fn column(&self, at: usize) -> usize {
        lines::before(self.text, at).chars().count()
    }

    pub fn apply(mut self) -> String {
        self.cuts.sort_by_key(|cut| cut.start);
        let mut joined: Vec<Range<usize>> = Vec::new();
        for cut in &self.cuts {
            match joined.last_mut() {
                Some(last) if last.end >= cut.start || is_blank(&self.text[last.end..cut.start]) => {
                    last.end = last.end.max(cut.end)
                }
                _ => joined.push(cut.clone()),
            }
        }
        let tidied: Vec<_> = joined.into_iter().map(|cut| (self.with_its_spaces(cut), String::new())).collect();
        self.splices.extend(tidied);
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));

        let mut edited = String::with_capacity(self.text.len() + 256);
        let mut copied = 0;
        for (range, with) in &self.splices {
            edited.extend([&self.text[copied..range.start.max(copied)], with]);
            copied = copied.max(range.end);
        }
        edited + &self.text[copied..]
    }

    fn with_its_spaces(&self, cut: Range<usize>) -> Range<usize> {
        let before = self.text[..cut.start].trim_end_matches([' ', '\t']);
        let after = self.text[cut.end..].trim_start_matches([' ', '\t']);
        let spaces_start = before.len();
        let spaces_end = self.text.len() - after.len();
        let begins_line = before.len() == lines::first_line(self.text) || before.ends_with(['\n', '\r']);
        let ends_line = after.is_empty() || after.starts_with(['\n', '\r']);
        match (begins_line, ends_line) {
            // The last line has no break of its own, so it goes with the one before it.
            (true, true) if after.is_empty() => {
                before.strip_suffix(lines::line_break(self.text, 0)).map_or(spaces_start, str::len)..spaces_end
            }
            (true, true) => spaces_start..lines::next(self.text, spaces_end),
            // Some parsers need the space in `{key: }`.
            (false, _) if before.ends_with(':') && after.starts_with('}') => cut,
            (false, _) if ends_line || after.starts_with(['#', ']', '}']) => spaces_start..cut.end,
            _ => cut.start..spaces_end,
        }
    }
}

/// Whether a comment looks like YAML that is set aside, and so is about no other entry.
fn is_commented_out(comment: &str) -> bool {
    let first_word = comment.split_whitespace().next().unwrap_or_default();
    let is_key = first_word.ends_with(':') && !first_word.contains(char::is_uppercase);
    is_key || first_word == "-" || comment.starts_with("  ")
}
