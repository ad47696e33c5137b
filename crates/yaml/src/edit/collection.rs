//! Adds and removes the items of a list, and the parts of any flow collection.

use super::patch::Patch;
use super::style_of;
use crate::lines::{self, is_blank};
use crate::{Node, render};
use std::ops::Range;

impl<'d> Patch<'d> {
    pub fn append_items(&mut self, list: Node<'d>, items: &[String]) {
        let last = list.children().last();
        let items: Vec<_> = items.iter().map(|item| render::text(item, style_of(last))).collect();
        if list.is_flow() {
            return self.append_in_flow(list, last.map(Node::outer_span), &items);
        }
        let Some(last) = last else { return };
        let dash = self.dashes(list).pop().unwrap_or(list.span().start);
        let marker =
            self.text.get(dash..last.outer_span().start).filter(|marker| marker.len() > 1 && is_blank(&marker[1..]));
        let new_lines: Vec<_> = items.iter().map(|item| format!("{}{item}", marker.unwrap_or("- "))).collect();
        self.insert_lines(self.content_end(last), self.column(dash), &new_lines);
    }

    pub fn remove_items(&mut self, list: Node<'d>, positions: &[usize]) {
        let items: Vec<_> = list.children().map(Node::outer_span).collect();
        if list.is_flow() {
            return self.remove_in_flow(&items, positions);
        }
        let dashes = self.dashes(list);
        for &position in positions {
            self.cut_entries(dashes[position]..items[position].end);
        }
    }

    /// Follows the collection's layout: one part a line, or all on one; a trailing comma or none.
    pub fn append_in_flow(&mut self, collection: Node<'d>, last: Option<Range<usize>>, parts: &[String]) {
        let Some(last) = last else {
            return self.insert(collection.span().start + 1, parts.join(", "));
        };
        let comma = self.find_next(last.end, ',');
        let end = comma.map_or(last.end, |comma| comma + 1);
        let has_own_line =
            is_blank(lines::before(self.text, last.start)) && lines::end(self.text, end) < collection.span().end;
        // Some parsers need the space in `{key: , other: 1}`.
        let separator = if self.text[..last.end].ends_with(':') { " ," } else { "," };
        if !has_own_line {
            return self.insert(last.end, format!("{separator} {}", parts.join(", ")));
        }
        let mut new_lines: Vec<_> = parts.iter().map(|part| format!("{part},")).collect();
        if comma.is_none() {
            self.insert(last.end, separator.into());
            new_lines.last_mut().map(String::pop);
        }
        self.insert_lines(end, self.column(last.start), &new_lines);
    }

    pub fn remove_in_flow(&mut self, parts: &[Range<usize>], positions: &[usize]) {
        let cut_comma_after = |patch: &mut Self, part: &Range<usize>| {
            patch.find_next(part.end, ',').inspect(|&comma| patch.cut(comma..comma + 1)).is_some()
        };
        for &position in positions {
            self.cut_entries(parts[position].clone());
            // The last part has no comma of its own, so the one before it would be left trailing.
            if !cut_comma_after(self, &parts[position])
                && let Some(kept) = (0..position).rfind(|kept| positions.binary_search(kept).is_err())
            {
                cut_comma_after(self, &parts[kept]);
            }
        }
    }

    /// Where each item of a block list has its `-`.
    fn dashes(&self, list: Node<'d>) -> Vec<usize> {
        let mut from = self.block_list_start(list);
        let dash_of = |item: Node| {
            let dash = self.next_token(from);
            from = item.outer_span().end.max(dash + 1);
            dash
        };
        list.children().map(dash_of).collect()
    }

    /// The parser starts a list that is not indented below its key after the first `-`.
    pub fn block_list_start(&self, list: Node<'d>) -> usize {
        let line = lines::start(self.text, list.span().start);
        self.find_next(line, '-').filter(|dash| *dash <= list.span().start).unwrap_or(list.span().start)
    }

    /// Where a value's last visible character ends. A block scalar's span takes in the blank lines
    /// after it, which matter only if it keeps them.
    pub fn content_end(&self, node: Node<'d>) -> usize {
        let written = &self.text[..node.outer_span().end];
        let last = self.document.node(node.subtree().end - 1);
        if !last.is_alias() && last.as_str().is_some_and(|text| text.ends_with("\n\n")) {
            written.strip_suffix(lines::line_break(self.text, 0)).unwrap_or(written).len()
        } else {
            written.trim_ascii_end().len()
        }
    }
}
