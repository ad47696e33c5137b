//! What a change of the manifest asks of its writer. It looks at values, never at text.

use crate::{Parsed, keys};
use api::Issue;
use policy::{Permission, PermissionSet};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use yaml::{Document, Node};

/// The permissions needed to turn `before` into `after`.
pub fn required_permissions(before: &Document, after: &Parsed) -> PermissionSet {
    let after = &after.document;
    let mut required = PermissionSet::NONE;
    if [keys::AGENTS, keys::DEFAULT_AGENT].iter().any(|key| value(before, key) != value(after, key)) {
        required = required.with(Permission::AgentWrite);
    }
    let (old, new) = (triggers_by_slug(before), triggers_by_slug(after));
    for slug in old.keys().chain(new.keys()) {
        required = match (old.get(slug), new.get(slug)) {
            (None, _) => required.with(Permission::TriggerCreate),
            (_, None) => required.with(Permission::TriggerDelete),
            (old, new) if old != new => required.with(Permission::TriggerUpdate),
            _ => required,
        };
    }
    required
}

/// Absent, null and an empty mapping all declare nothing.
fn value<'d>(document: &'d Document, key: &str) -> Option<Node<'d>> {
    document.get(&[key]).filter(|node| node.entries_or_none().is_none_or(|entries| !entries.is_empty()))
}

/// Triggers that are broken count too, under no slug, so that no change to them goes unchecked.
fn triggers_by_slug<'d>(document: &'d Document) -> BTreeMap<Option<Cow<'d, str>>, Vec<Node<'d>>> {
    let mut by_slug = BTreeMap::<_, Vec<_>>::new();
    if let Some(triggers) = value(document, keys::TRIGGERS) {
        for trigger in triggers.items().map_or_else(|| vec![triggers], Iterator::collect) {
            by_slug.entry(trigger.get("slug").map(Node::label)).or_default().push(trigger);
        }
    }
    by_slug
}

/// The errors of `after` that `before` didn't have. An error that only moved is not new.
pub fn new_errors(before: &[Issue], after: &[Issue]) -> Vec<Issue> {
    let mut known = HashMap::<_, usize>::new();
    for issue in before.iter().filter(|issue| issue.is_error()) {
        *known.entry(identity(issue)).or_default() += 1;
    }
    let mut added = Vec::new();
    for issue in after.iter().filter(|issue| issue.is_error()) {
        match known.get_mut(&identity(issue)) {
            Some(left @ 1..) => *left -= 1,
            _ => added.push(issue.clone()),
        }
    }
    added
}

/// Leaves out what an edit elsewhere can change: a list position, the key's old spelling, a suggestion.
fn identity(issue: &Issue) -> (String, &str) {
    let without_positions = issue.path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
    let path = without_positions.collect::<String>().replace(keys::OLD_PERMISSIONS, keys::PERMISSIONS);
    (path, issue.message.split(" Did you mean").next().unwrap_or_default())
}
