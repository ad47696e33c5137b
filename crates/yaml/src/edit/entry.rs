//! Sets, adds and removes the entries of a mapping.

use super::patch::Patch;
use super::{Value, style_of};
use crate::document::{Content, Style};
use crate::lines::{self, is_blank};
use crate::{Entry, Node, render};
use std::ops::Range;

impl<'d> Patch<'d> {
    /// Writes the first entry of a file that has none, below its comments.
    pub fn start_document(&mut self, key: &str, value: &Value) {
        let line_break = lines::line_break(self.text, 0);
        let body = &self.text[lines::first_line(self.text)..];
        let lead = if body.is_empty() || body.ends_with(['\n', '\r']) { "" } else { line_break };
        if !self.document.nodes.is_empty() {
            let null = self.document.node(0);
            self.cut(null.outer_span());
        }
        self.insert(self.text.len(), format!("{lead}{}{line_break}", value.block_lines(key, 2).join(line_break)));
    }

    pub fn set(&mut self, map: Node<'d>, entry: Entry<'d>, value: &Value) {
        match value {
            Value::Map(entries) if !map.is_flow() => {
                let new_lines: Vec<_> =
                    entries.iter().flat_map(|(key, value)| value.block_lines(key, self.indent_step())).collect();
                self.set_block(map, entry, &new_lines);
            }
            _ => self.set_inline(entry, value.inline(like_neighbours(entry))),
        }
    }

    pub fn set_block(&mut self, map: Node<'d>, entry: Entry<'d>, new_lines: &[String]) {
        let old = entry.value;
        for range in old.tag().into_iter().chain([old.span()]) {
            self.cut(range);
        }
        self.insert_lines(self.after_marks(entry), self.column(map.span().start) + self.indent_step(), new_lines);
    }

    pub fn set_inline(&mut self, entry: Entry<'d>, written: String) {
        let old = entry.value;
        let start = self.after_marks(entry);
        if let Some(tag) = old.tag() {
            self.cut(tag);
        }
        match old.data().content {
            Content::List { flow: false } => self.cut_entries(self.block_list_start(old)..self.content_end(old)),
            Content::Scalar { style: Style::Block, .. } => self.cut(self.next_token(start)..old.span().end),
            Content::Map { flow: false } => self.cut_entries(old.span().start..self.content_end(old)),
            _ if self.text[old.span()].contains(['\n', '\r']) => self.cut(old.span()),
            _ if old.span().is_empty() => {}
            _ => return self.replace(old.span(), written),
        }
        let colon = if self.find_next(entry.key.outer_span().end, ':').is_some() { "" } else { ":" };
        self.insert(start, format!("{colon} {written}"));
    }

    pub fn add_entry(&mut self, map: Node<'d>, key: &str, value: &Value) {
        let written = if map.is_flow() {
            let like = style_of(map.own_entries().last().map(|last| last.key));
            vec![format!("{}: {}", render::text(key, like), value.inline(like))]
        } else {
            value.block_lines(key, self.indent_step())
        };
        self.add_written(map, written);
    }

    /// Adds entries that are already written: lines for a block mapping, parts for a flow one.
    pub fn add_written(&mut self, map: Node<'d>, mut written: Vec<String>) {
        let last = map.own_entries().last();
        if map.is_flow() {
            return self.append_in_flow(map, last.map(|last| self.entry_span(last)), &written);
        }
        let Some(last) = last else { return };
        if map.own_entries().nth(1).is_some() && self.blank_line_above(last).is_some() {
            written.insert(0, String::new());
        }
        let indent = self.column(map.span().start);
        self.insert_lines(self.end_with_comments(last, indent), indent, &written);
    }

    pub fn remove_entry(&mut self, map: Node<'d>, entry: Entry<'d>) {
        if map.is_flow() {
            let parts: Vec<_> = map.own_entries().map(|entry| self.entry_span(entry)).collect();
            let position = map.own_entries().position(|own| own.key.id == entry.key.id);
            return self.remove_in_flow(&parts, position.as_slice());
        }
        let first_line = self.comments_above(entry.key.outer_span().start);
        let end = lines::next(self.text, self.end_with_comments(entry, self.column(map.span().start)));
        // Of the blank lines on its two sides, one is enough.
        let is_blank_below = is_blank(&self.text[end..lines::end(self.text, end)]);
        let blank_above =
            self.blank_line_above(entry).filter(|blank| is_blank_below && lines::next(self.text, *blank) == first_line);
        self.replace(blank_above.unwrap_or(first_line)..end, String::new());
    }

    pub fn entry_span(&self, entry: Entry<'d>) -> Range<usize> {
        let end =
            if entry.value.outer_span().is_empty() { self.after_marks(entry) } else { entry.value.outer_span().end };
        entry.key.outer_span().start..end
    }

    /// Just after the entry's colon, and after its value's anchor if it has one.
    fn after_marks(&self, entry: Entry<'d>) -> usize {
        let key_end = entry.key.outer_span().end;
        let after_colon = self.find_next(key_end, ':').map_or(key_end, |colon| colon + 1);
        entry.value.anchor().map_or(after_colon, |anchor| anchor.end)
    }

    /// The entry's last line, counting the comments below it that are indented as its children.
    fn end_with_comments(&self, entry: Entry<'d>, indent: usize) -> usize {
        let mut end = lines::end(self.text, self.content_end(entry.value).max(entry.key.span().end));
        loop {
            let next = lines::next(self.text, end);
            let line = &self.text[next..lines::end(self.text, next)];
            if !line.trim_start().starts_with('#') || line.len() - line.trim_start().len() <= indent {
                return end;
            }
            end = next + line.len();
        }
    }

    /// Where the blank line above an entry and its comments begins.
    fn blank_line_above(&self, entry: Entry<'d>) -> Option<usize> {
        let mut start = lines::start(self.text, entry.key.outer_span().start);
        loop {
            start = lines::previous(self.text, start)?;
            match self.text[start..lines::end(self.text, start)].trim_start() {
                "" => return Some(start),
                line if line.starts_with('#') => {}
                _ => return None,
            }
        }
    }

    /// How far this file indents a mapping below its key.
    fn indent_step(&self) -> usize {
        let root = self.document.node(0);
        let nested =
            root.own_entries().find(|entry| matches!(entry.value.data().content, Content::Map { flow: false }));
        nested.map_or(2, |entry| {
            self.column(entry.value.span().start).saturating_sub(self.column(root.span().start)).max(1)
        })
    }
}

/// A quoted key, as in JSON, asks for quoted values; otherwise the old value's quotes do.
fn like_neighbours(entry: Entry) -> Style {
    let old = entry.value.items().map_or(Some(entry.value), Iterator::last);
    match (style_of(Some(entry.key)), old) {
        // A wildcard is quoted because it has to be, which says nothing of the file's style.
        (Style::Plain, Some(old)) if old.as_str() != Some("*") => style_of(Some(old)),
        (style, _) => style,
    }
}
