//! A parsed file: its nodes in the order of the text.

use crate::Node;
use std::borrow::Cow;
use std::ops::Range;

pub(crate) type Id = usize;

pub struct Document<'text> {
    pub(crate) text: &'text str,
    /// A node comes directly before its descendants, so a subtree is a range of ids.
    pub(crate) nodes: Vec<Data<'text>>,
}

pub(crate) struct Data<'text> {
    pub content: Content<'text>,
    /// The content alone, without its anchor and tag.
    pub span: Range<usize>,
    pub marks: Option<Box<Marks>>,
    /// One past the id of its last descendant.
    pub subtree_end: Id,
}

#[derive(Default)]
pub(crate) struct Marks {
    pub anchor: Option<Range<usize>>,
    pub tag: Option<Range<usize>>,
}

pub(crate) enum Content<'text> {
    Scalar {
        text: Cow<'text, str>,
        kind: Kind,
        style: Style,
    },
    List {
        flow: bool,
    },
    /// Its children alternate between key and value.
    Map {
        flow: bool,
    },
    Alias(Id),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool(bool),
    /// Numbers too: a name such as `007` keeps its spelling.
    Text,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Single,
    Double,
    Block,
}

impl Document<'_> {
    pub fn text(&self) -> &str {
        self.text
    }

    /// `None` for a file that holds only comments, or nothing.
    pub fn root(&self) -> Option<Node<'_>> {
        (!self.nodes.is_empty()).then(|| self.node(0)).filter(|root| !root.is_null())
    }

    /// The value below a path of keys.
    pub fn get(&self, path: &[&str]) -> Option<Node<'_>> {
        path.iter().try_fold(self.root()?, |node, key| node.get(key))
    }

    /// Whether both hold the same values everywhere but at and below `paths`.
    pub fn same_outside(&self, other: &Document, paths: &[Vec<&str>]) -> bool {
        let paths: Vec<&[&str]> = paths.iter().map(Vec::as_slice).collect();
        same_outside(self.root(), other.root(), &paths)
    }

    pub(crate) fn node(&self, id: Id) -> Node<'_> {
        Node { document: self, id }
    }
}

fn same_outside(a: Option<Node>, b: Option<Node>, paths: &[&[&str]]) -> bool {
    if paths.is_empty() {
        return matches!((a, b), (Some(a), Some(b)) if a == b);
    }
    if paths.iter().any(|path| path.is_empty()) {
        return true;
    }
    // On the way to an edited value, an absent or null mapping is an empty one.
    let [Some(a), Some(b)] = [a, b].map(|node| node.map_or(Some(Vec::new()), Node::entries_or_none)) else {
        return false;
    };
    let mut pairs = foldhash::HashMap::<_, [Option<Node>; 2]>::default();
    for (side, entries) in [a, b].into_iter().enumerate() {
        for entry in entries {
            pairs.entry(entry.name()).or_default()[side] = Some(entry.value);
        }
    }
    pairs.iter().all(|(key, [a, b])| {
        let below: Vec<_> = paths.iter().filter(|path| path[0] == key).map(|path| &path[1..]).collect();
        same_outside(*a, *b, &below)
    })
}
