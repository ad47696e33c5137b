//! Has serde_yaml read an entry too, so that an edit isn't proven only by the parser that made it.

use crate::document::{Content, Document, Kind};
use crate::{Entry, Node};
use serde_yaml::Value;

impl Document<'_> {
    /// Whether serde_yaml reads the entry at `path` as this crate does. It gets that entry's text alone, so it has
    /// no opinion on one that is absent or holds an alias, and that counts as yes.
    pub fn is_confirmed(&self, path: &[&str]) -> bool {
        let Some((name, above)) = path.split_last() else { return true };
        let entries = self.get(above).and_then(Node::entries).unwrap_or_default();
        let Some(entry) = entries.into_iter().find(|entry| entry.name() == *name) else { return true };
        if (entry.key.id..entry.value.subtree().end).any(|id| self.node(id).is_alias()) {
            return true;
        }
        let start = entry.key.outer_span().start;
        let text = &self.text()[start..entry.value.outer_span().end.max(start)];
        // Its later lines are indented against the column at which it begins.
        let line = self.text()[..start].rsplit(['\n', '\r', '\u{feff}']).next().unwrap_or_default();
        let in_a_block = format!("{}{text}\n", " ".repeat(line.chars().count()));
        let in_a_flow = format!("{{{text}}}");
        [in_a_block, in_a_flow]
            .iter()
            .filter_map(|text| serde_yaml::from_str(text).ok())
            .any(|read| is_entry(entry, &read))
    }
}

fn is_entry(entry: Entry, read: &Value) -> bool {
    read.as_mapping().is_some_and(|read| are_the_same_entries(&[entry], read))
}

fn are_the_same_entries(ours: &[Entry], theirs: &serde_yaml::Mapping) -> bool {
    let is_same = |(ours, (key, value)): (&Entry, _)| is_the_same(ours.key, key) && is_the_same(ours.value, value);
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same)
}

fn is_the_same(ours: Node, theirs: &Value) -> bool {
    match (ours.content(), theirs) {
        (_, Value::Tagged(tagged)) => is_the_same(ours, &tagged.value),
        (Content::Scalar { kind: Kind::Null, .. }, theirs) => theirs.is_null(),
        (Content::Scalar { kind: Kind::Bool(ours), .. }, Value::Bool(theirs)) => ours == theirs,
        (Content::Scalar { text, .. }, Value::String(theirs)) => text == theirs,
        (Content::Scalar { .. }, Value::Number(_)) => ours.is_number(),
        (Content::List { .. }, Value::Sequence(theirs)) => {
            ours.children().count() == theirs.len()
                && ours.children().zip(theirs).all(|(ours, theirs)| is_the_same(ours, theirs))
        }
        (Content::Map { .. }, Value::Mapping(theirs)) => {
            are_the_same_entries(&Vec::from_iter(ours.own_entries()), theirs)
        }
        _ => false,
    }
}
