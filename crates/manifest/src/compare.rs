//! What a change of the manifest asks of its writer. It looks at values, never at text.

use crate::{Manifest, Parsed, Trigger, keys};
use api::Issue;
use policy::{Permission, PermissionSet};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use yaml::{Document, Node};

/// The permissions needed to turn `before` into `after`.
pub fn required_permissions(before: &Document, after: &Parsed) -> PermissionSet {
    let after = &after.document;
    let mut required = PermissionSet::NONE;
    if [keys::AGENTS, keys::DEFAULT_AGENT].iter().any(|key| value(before, key) != value(after, key)) {
        required = required.with(Permission::AgentWrite);
    }
    let old = triggers_by_slug(before);
    let new = triggers_by_slug(after);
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

/// The agents that a change puts to use: each with a trigger that is new, changed or newly its own,
/// and each whose keys change other than its grants and `enabled`.
pub fn steered_agents(before: &Document, old: &Manifest, after: &Parsed) -> BTreeSet<String> {
    fn without<'d>(node: Node<'d>, keys: &[&str]) -> BTreeMap<Cow<'d, str>, Node<'d>> {
        let entries = node.entries().into_iter().flatten().map(|entry| (entry.name(), entry.value));
        entries.filter(|(key, _)| !keys.contains(&key.as_ref())).collect()
    }
    let old_written = triggers_by_slug(before);
    let new_written = triggers_by_slug(&after.document);
    let old_triggers: HashMap<_, _> = old.triggers.iter().map(|trigger| (&trigger.slug, trigger)).collect();
    let is_steering = |trigger: &&Trigger| {
        let [was, is] = [&old_written, &new_written].map(|side| {
            side.get(&Some(trigger.slug.clone().into()))
                .map(|nodes| nodes.iter().map(|node| without(*node, &[keys::ENABLED])).collect::<Vec<_>>())
        });
        // Switching one off steers nothing.
        was != is
            || old_triggers
                .get(&trigger.slug)
                .is_none_or(|old| old.agent != trigger.agent || trigger.enabled && !old.enabled)
    };
    let mut steered: BTreeSet<_> =
        after.manifest.triggers.iter().filter(is_steering).map(|trigger| trigger.agent.clone()).collect();

    let governed = [&keys::GRANTS[..], &[keys::ENABLED]].concat();
    let [old_agents, new_agents] = [before, &after.document]
        .map(|side| side.get(&[keys::AGENTS]).map(|agents| without(agents, &[])).unwrap_or_default());
    let differs = |(name, agent): &(&Cow<str>, &Node)| {
        old_agents.get(*name).is_some_and(|old| without(*old, &governed) != without(**agent, &governed))
    };
    steered.extend(new_agents.iter().filter(differs).map(|(name, _)| name.to_string()));
    steered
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
    (path, api::without_suggestion(&issue.message))
}
