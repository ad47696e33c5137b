//! Changes one value and leaves every other value, comment and byte as it is.

mod collection;
mod entry;
mod patch;
mod unshare;

use crate::document::Style;
use crate::{Document, Entry, Node, Unreadable, render};
use patch::Patch;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub enum Value {
    Flag(bool),
    Text(String),
    List(Vec<String>),
    Map(Vec<(String, Value)>),
}

#[derive(Clone, Debug)]
pub enum Change {
    Set(Value),
    /// Adds to the end of a list that is there.
    Append(Vec<String>),
    /// Takes the items at these positions, in rising order, out of a list, each with its comments.
    RemoveItems(Vec<usize>),
    /// Removes the key and its value, with their comments.
    Remove,
    RenameKey(String),
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("`{key}` is {found}, so it can't be edited this way")]
    WrongShape { key: String, found: &'static str },
    #[error("the edited file could not be read: {0}")]
    Unreadable(#[from] Unreadable),
    #[error("its anchors and aliases are too entangled")]
    Entangled,
}

enum Step {
    Done(String),
    /// The same values, written so that the edit is one step nearer to being a plain splice.
    Prepared(String),
}

impl Document<'_> {
    /// The text with `change` made at `path`. Mappings on the way are created as needed.
    pub fn edit(&self, path: &[&str], change: &Change) -> Result<String, EditError> {
        let mut step = self.step(path, change)?;
        // Each level may need its anchor moved, its alias opened, and its merge copied and dropped.
        for _ in 0..=4 * (path.len() + 1) {
            step = match step {
                Step::Done(text) => return Ok(text),
                Step::Prepared(text) => Document::parse(&text)?.step(path, change)?,
            };
        }
        Err(EditError::Entangled)
    }

    /// The text with each of these scalars spelled anew. For an alias, that is the scalar that it names.
    pub fn respell<'d>(&'d self, scalars: impl IntoIterator<Item = Node<'d>>, text: &str) -> String {
        let mut patch = Patch::new(self);
        for id in BTreeSet::from_iter(scalars.into_iter().map(|scalar| scalar.resolved().id)) {
            let scalar = self.node(id);
            patch.replace(scalar.span(), render::text(text, style_of(Some(scalar))));
        }
        patch.apply()
    }

    fn step(&self, path: &[&str], change: &Change) -> Result<Step, EditError> {
        let mut patch = Patch::new(self);
        let missing = |from: usize| match change {
            Change::Set(value) => Some(value.clone().below(&path[from + 1..])),
            _ => None,
        };
        let Some(mut map) = self.root() else {
            if let (Some(key), Some(value)) = (path.first(), missing(0)) {
                patch.start_document(key, &value);
            }
            return Ok(Step::Done(patch.apply()));
        };
        let mut above: Option<(Node, Entry)> = None;

        for (depth, key) in path.iter().enumerate() {
            let is_last = depth + 1 == path.len();
            let Some(entries) = map.entries_or_none() else {
                return Err(EditError::WrongShape { key: path[..depth].join("."), found: map.kind_name() });
            };
            let found = entries.iter().copied().find(|entry| entry.name() == *key);
            if found.is_none() && missing(depth).is_none() {
                break;
            }
            if patch.move_anchors(map.id..map.id + 1, 0..0) {
                return Ok(Step::Prepared(patch.apply()));
            }
            if let Some((parent, holder)) = above {
                if let (true, Some(value)) = (entries.is_empty(), missing(depth)) {
                    patch.set(parent, holder, &value.below(&[key]));
                    break;
                }
                if map.is_alias() {
                    patch.open_alias(parent, holder);
                    return Ok(Step::Prepared(patch.apply()));
                }
            }
            let Some(entry) = found else {
                missing(depth).inspect(|value| patch.add_entry(map, key, value));
                break;
            };
            let takes_key_away = is_last && matches!(change, Change::Remove | Change::RenameKey(_));
            if patch.own_merged_key(map, entry, takes_key_away) {
                return Ok(Step::Prepared(patch.apply()));
            }
            if is_last {
                return change_entry(patch, map, entry, change);
            }
            above = Some((map, entry));
            map = entry.value;
        }
        Ok(Step::Done(patch.apply()))
    }
}

fn change_entry<'d>(mut patch: Patch<'d>, map: Node<'d>, entry: Entry<'d>, change: &Change) -> Result<Step, EditError> {
    let Entry { key, value } = entry;
    let edits_list = matches!(change, Change::Append(_) | Change::RemoveItems(_));
    if edits_list && value.items().is_none() {
        return Err(EditError::WrongShape { key: entry.name().into(), found: value.kind_name() });
    }
    let is_prepared = match change {
        Change::Append(_) | Change::RemoveItems(_) if value.is_alias() => {
            patch.replace(value.span(), render::flow(value));
            true
        }
        Change::Append(_) => patch.move_anchors(value.id..value.id + 1, 0..0),
        Change::RemoveItems(_) => patch.move_anchors(value.subtree(), 0..0),
        Change::Set(_) => patch.move_anchors(value.subtree(), value.subtree()),
        Change::RenameKey(_) => patch.move_anchors(key.subtree(), 0..0),
        Change::Remove => {
            let both = key.id..value.subtree().end;
            patch.move_anchors(both.clone(), both)
        }
    };
    if is_prepared {
        return Ok(Step::Prepared(patch.apply()));
    }
    match change {
        Change::Set(new) => patch.set(map, entry, new),
        Change::Append(items) => patch.append_items(value, items),
        Change::RemoveItems(positions) if positions.len() == value.children().count() => {
            patch.set(map, entry, &Value::List(Vec::new()))
        }
        Change::RemoveItems(positions) => patch.remove_items(value, positions),
        Change::Remove => patch.remove_entry(map, entry),
        Change::RenameKey(name) => patch.replace(key.span(), render::text(name, style_of(Some(key)))),
    }
    Ok(Step::Done(patch.apply()))
}

/// How a scalar is quoted, so that what is written beside it can follow suit.
fn style_of(node: Option<Node>) -> Style {
    match node.map(Node::content) {
        Some(crate::document::Content::Scalar { style, .. }) => *style,
        _ => Style::Plain,
    }
}

impl Value {
    fn below(self, keys: &[&str]) -> Self {
        keys.iter().rev().fold(self, |value, key| Self::Map(vec![((*key).to_owned(), value)]))
    }

    fn inline(&self, like: Style) -> String {
        match self {
            Self::Flag(flag) => flag.to_string(),
            Self::Text(text) => render::text(text, like),
            Self::List(items) => {
                format!("[{}]", items.iter().map(|item| render::text(item, like)).collect::<Vec<_>>().join(", "))
            }
            Self::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| format!("{}: {}", render::text(key, like), value.inline(like)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// The lines of `key: value` in a block mapping whose children are indented by `step`.
    fn block_lines(&self, key: &str, step: usize) -> Vec<String> {
        let key = render::text(key, Style::Plain);
        match self {
            Self::Map(entries) if !entries.is_empty() => {
                let nested = entries.iter().flat_map(|(key, value)| value.block_lines(key, step));
                std::iter::once(format!("{key}:")).chain(nested.map(|line| " ".repeat(step) + &line)).collect()
            }
            _ => vec![format!("{key}: {}", self.inline(Style::Plain))],
        }
    }
}
