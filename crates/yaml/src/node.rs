//! A value in a document, seen through its aliases and merge keys.

use crate::document::{Content, Data, Document, Id, Kind, Style};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Node<'d> {
    pub(crate) document: &'d Document<'d>,
    pub(crate) id: Id,
}

#[derive(Clone, Copy)]
pub struct Entry<'d> {
    pub key: Node<'d>,
    pub value: Node<'d>,
}

impl<'d> Entry<'d> {
    pub fn name(self) -> Cow<'d, str> {
        self.key.label()
    }

    pub(crate) fn is_merge(self) -> bool {
        matches!(&self.key.data().content, Content::Scalar { text, style: Style::Plain, .. } if text == "<<")
    }

    /// For a merge key, the mappings that it brings in.
    pub(crate) fn merged_maps(self) -> Vec<Node<'d>> {
        self.value.items().map_or_else(|| vec![self.value], Iterator::collect)
    }
}

impl<'d> Node<'d> {
    pub fn is_null(self) -> bool {
        matches!(self.content(), Content::Scalar { kind: Kind::Null, .. })
    }

    pub fn is_map(self) -> bool {
        matches!(self.content(), Content::Map { .. })
    }

    pub fn as_bool(self) -> Option<bool> {
        match self.content() {
            Content::Scalar { kind: Kind::Bool(value), .. } => Some(*value),
            _ => None,
        }
    }

    /// Any scalar but null, as it is spelled.
    pub fn as_str(self) -> Option<&'d str> {
        match self.content() {
            Content::Scalar { text, kind, .. } if *kind != Kind::Null => Some(text),
            _ => None,
        }
    }

    /// A scalar's spelling, or any other value written on one line.
    pub fn label(self) -> Cow<'d, str> {
        match self.content() {
            Content::Scalar { text, .. } => Cow::Borrowed(text),
            _ => Cow::Owned(crate::render::flow(self)),
        }
    }

    /// What kind of value it is, for a message.
    pub fn kind_name(self) -> &'static str {
        match self.content() {
            Content::List { .. } => "a list",
            Content::Map { .. } => "a mapping",
            _ if self.is_null() => "empty",
            _ => "a single value",
        }
    }

    pub fn items(self) -> Option<impl Iterator<Item = Node<'d>>> {
        matches!(self.content(), Content::List { .. }).then(|| self.resolved().children())
    }

    /// A mapping's own entries, then those that it merges in and doesn't override.
    pub fn entries(self) -> Option<Vec<Entry<'d>>> {
        if !self.is_map() {
            return None;
        }
        let mut entries = Vec::new();
        if self.gather_entries(&mut entries) {
            let mut seen = foldhash::HashSet::default();
            entries.retain(|entry| seen.insert(entry.name()));
        }
        Some(entries)
    }

    /// Answers whether it merged any, since only then can a key come twice.
    fn gather_entries(self, entries: &mut Vec<Entry<'d>>) -> bool {
        let map = self.resolved();
        entries.extend(map.own_entries().filter(|entry| !entry.is_merge()));
        let merge = map.merge_entry();
        for merged in merge.iter().flat_map(|merge| merge.merged_maps()) {
            merged.gather_entries(entries);
        }
        merge.is_some()
    }

    /// Like `entries`, reading null as a mapping with none.
    pub fn entries_or_none(self) -> Option<Vec<Entry<'d>>> {
        if self.is_null() { Some(Vec::new()) } else { self.entries() }
    }

    pub fn get(self, key: &str) -> Option<Node<'d>> {
        self.entries()?.into_iter().find(|entry| entry.name() == key).map(|entry| entry.value)
    }

    /// Where it is written, in bytes. For an alias, that is the alias itself.
    pub fn span(self) -> Range<usize> {
        self.data().span.clone()
    }

    pub(crate) fn data(self) -> &'d Data<'d> {
        &self.document.nodes[self.id]
    }

    pub(crate) fn resolved(self) -> Self {
        match self.data().content {
            Content::Alias(target) => self.document.node(target),
            _ => self,
        }
    }

    pub(crate) fn content(self) -> &'d Content<'d> {
        &self.resolved().data().content
    }

    pub(crate) fn is_alias(self) -> bool {
        matches!(self.data().content, Content::Alias(_))
    }

    pub(crate) fn is_flow(self) -> bool {
        matches!(self.data().content, Content::List { flow: true } | Content::Map { flow: true })
    }

    pub(crate) fn anchor(self) -> Option<Range<usize>> {
        self.data().marks.as_ref()?.anchor.clone()
    }

    pub(crate) fn tag(self) -> Option<Range<usize>> {
        self.data().marks.as_ref()?.tag.clone()
    }

    pub(crate) fn tag_text(self) -> Option<&'d str> {
        self.resolved().tag().map(|tag| &self.document.text[tag])
    }

    /// Its span with its anchor and tag.
    pub(crate) fn outer_span(self) -> Range<usize> {
        let marks = [self.anchor(), self.tag()].into_iter().flatten();
        marks.fold(self.span(), |span, mark| span.start.min(mark.start)..span.end.max(mark.end))
    }

    pub(crate) fn subtree(self) -> Range<Id> {
        self.id..self.data().subtree_end
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Node<'d>> {
        let child_at = move |id: Id| (id < self.data().subtree_end).then(|| self.document.node(id));
        std::iter::successors(child_at(self.id + 1), move |child| child_at(child.data().subtree_end))
    }

    pub(crate) fn own_entries(self) -> impl Iterator<Item = Entry<'d>> {
        let mut children = self.children();
        std::iter::from_fn(move || Some(Entry { key: children.next()?, value: children.next()? }))
    }

    pub(crate) fn merge_entry(self) -> Option<Entry<'d>> {
        self.own_entries().find(|entry| entry.is_merge())
    }

    /// Whether it is a plain scalar that YAML reads as a number.
    pub fn is_number(self) -> bool {
        let Content::Scalar { text, style: Style::Plain, .. } = self.content() else { return false };
        crate::render::looks_like_number(text)
    }
}

/// Equality of values: layout, quoting, aliases and the order of keys don't count.
impl PartialEq<Node<'_>> for Node<'_> {
    fn eq(&self, other: &Node<'_>) -> bool {
        let a = self.resolved();
        let b = other.resolved();
        a.tag_text() == b.tag_text()
            && match (a.content(), b.content()) {
                (
                    Content::Scalar { kind: Kind::Text, text, style },
                    Content::Scalar { kind: Kind::Text, text: other, style: other_style },
                ) => text == other && (style == other_style || a.is_number() == b.is_number()),
                (Content::Scalar { kind, .. }, Content::Scalar { kind: other, .. }) => kind == other,
                (Content::List { .. }, Content::List { .. }) => a.children().eq(b.children()),
                (Content::Map { .. }, Content::Map { .. }) => same_entries(a, b),
                _ => false,
            }
    }
}

fn same_entries(a: Node, b: Node) -> bool {
    let (Some(mut a), Some(mut b)) = (a.entries(), b.entries()) else {
        return false;
    };
    let same_keys =
        |a: &[Entry], b: &[Entry]| a.iter().map(|entry| entry.name()).eq(b.iter().map(|entry| entry.name()));
    if !same_keys(&a, &b) {
        a.sort_by_cached_key(|entry| entry.name());
        b.sort_by_cached_key(|entry| entry.name());
        if !same_keys(&a, &b) {
            return false;
        }
    }
    a.iter().zip(&b).all(|(a, b)| a.value == b.value)
}
