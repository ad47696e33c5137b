//! Reads one of an agent's lists.

use crate::keys;
use crate::names::{can_be_granted, why_not_granted};
use api::excerpt;
use indexmap::IndexSet;
use policy::{Grant, GrantKind};
use std::borrow::Cow;
use std::collections::BTreeSet;
use yaml::{Entry, Issues, Node};

/// A grant as it is written, entries that can't be granted included.
#[derive(Clone, Debug, Default)]
pub struct Written {
    pub grant: Grant,
    pub ignored: Vec<String>,
    /// Neither a list nor one of the words.
    pub is_malformed: bool,
}

/// Order doesn't count, nor do repeats.
impl PartialEq for Written {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: &[String], b: &[String]| BTreeSet::from_iter(a) == BTreeSet::from_iter(b);
        (self.grant == Grant::All, self.is_malformed) == (other.grant == Grant::All, other.is_malformed)
            && same(self.grant.listed(), other.grant.listed())
            && same(&self.ignored, &other.ignored)
    }
}

impl Written {
    pub fn from_entries<'a>(kind: GrantKind, entries: impl IntoIterator<Item = Cow<'a, str>>) -> Self {
        let entries: IndexSet<_> = entries.into_iter().map(|entry| tidied(kind, entry)).collect();
        let is_all = entries.contains(Grant::WILDCARD);
        let names = entries.into_iter().filter(|entry| entry != Grant::WILDCARD).map(Cow::into_owned);
        let (listed, ignored) = names.partition(|entry| can_be_granted(kind, entry));
        Self { grant: if is_all { Grant::All } else { Grant::only(listed) }, ignored, is_malformed: false }
    }

    pub fn from_node(kind: GrantKind, node: Node) -> Self {
        if let Some(items) = node.items() {
            return Self::from_entries(kind, items.map(entry_text));
        }
        match node.as_str().and_then(Grant::from_word) {
            Some(grant) => Self { grant, ..Self::default() },
            None => Self { is_malformed: !node.is_null(), ..Self::default() },
        }
    }

    /// What applies when two spellings of a grant disagree: only what both give.
    fn common_with(mut self, other: Self) -> Self {
        self.grant = self.grant.common_names(&other.grant).into_owned();
        self.ignored = self.ignored.into_iter().chain(other.ignored).collect::<IndexSet<_>>().into_iter().collect();
        self.is_malformed |= other.is_malformed;
        self
    }
}

pub fn tidied(kind: GrantKind, entry: Cow<str>) -> Cow<str> {
    if kind.is_of_calls() { policy::Entry::tidied(entry) } else { entry }
}

/// An entry as it is compared and shown. A null entry must not pass for something named `null`.
pub fn entry_text(item: Node<'_>) -> Cow<'_, str> {
    if item.is_null() { "~".into() } else { item.label() }
}

pub fn read(kind: GrantKind, agent: &[Entry], agent_path: &str, issues: &mut Issues) -> Written {
    let mut read_key =
        |key: &str| keys::find(agent, key).map(|entry| (entry, read_value(kind, entry, agent_path, issues)));
    let current = read_key(keys::of_grant(kind));
    let old = (kind == GrantKind::Permissions).then(|| read_key(keys::OLD_PERMISSIONS)).flatten();
    let Some((old_entry, old)) = old else {
        return current.map(|(_, written)| written).unwrap_or_default();
    };

    let path = format_args!("{agent_path}.{}", keys::OLD_PERMISSIONS);
    match current {
        Some((_, current)) if current != old => {
            issues.error(old_entry.key, path, || {
                "`beeuni_cli` and `beeuni_permissions` differ, so only what both list applies. \
                 Keep `beeuni_permissions` alone."
                    .into()
            });
            current.common_with(old)
        }
        _ => {
            issues.warning(old_entry.key, path, || "`beeuni_cli` is deprecated. Write `beeuni_permissions`.".into());
            old
        }
    }
}

fn read_value(kind: GrantKind, entry: Entry, agent_path: &str, issues: &mut Issues) -> Written {
    let key = entry.name();
    let node = entry.value;
    let written = Written::from_node(kind, node);
    let effect =
        if kind == GrantKind::AskFirst { "makes more calls ask than it may mean to" } else { "grants nothing" };
    if written.is_malformed {
        issues.error(node, format_args!("{agent_path}.{key}"), || match node.as_str() {
            Some(word) if node.as_bool().is_none() && !word.is_empty() => {
                format!("`{0}` {effect}. Write a list, as in `[{0}]`, or `all` or `none`.", excerpt(word))
            }
            _ => format!("`{}` {effect}. Write a list, or `all` or `none`.", excerpt(&node.label())),
        });
    }
    for (index, item) in node.items().into_iter().flatten().enumerate() {
        let name = tidied(kind, entry_text(item));
        let path = format_args!("{agent_path}.{key}[{index}]");
        if item.is_null() {
            issues.error(item, path, || "This entry is empty. Remove it.".into());
        } else if name != Grant::WILDCARD && !can_be_granted(kind, &name) {
            issues.error(item, path, || why_not_granted(kind, &name));
        } else if name != Grant::WILDCARD && Grant::from_word(&name).is_some() {
            issues.warning(item, path, || {
                format!(
                    "Inside a list, `{name}` is just the name of one {}. Write it in place of the list.",
                    kind.noun()
                )
            });
        }
    }
    written
}
