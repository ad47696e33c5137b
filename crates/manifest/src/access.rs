//! Who gains and who loses what between two manifests.

use crate::Manifest;
use policy::{AccessChange, GrantKind, Item};
use std::collections::HashMap;

/// One agent at a time, since all of them together may not fit in memory. `change_of` compares an agent's
/// grants, and `exists` says whether a secret does.
pub fn access_changes<'m>(
    before: &'m Manifest,
    after: &'m Manifest,
    exists: impl Fn(&str) -> bool,
    change_of: impl Fn(&str) -> Option<AccessChange> + 'm,
) -> impl Iterator<Item = AccessChange> + 'm {
    // A secret that signs a webhook goes to no session.
    let [freed, taken] = [(before, after), (after, before)].map(|(signing, other)| {
        signing.webhook_secrets.difference(&other.webhook_secrets).filter(|secret| exists(secret)).collect::<Vec<_>>()
    });
    let mut triggers = new_triggers(before, after);
    let removed = before.agents.keys().filter(|name| !after.agents.contains_key(*name));
    after.agents.keys().chain(removed).filter_map(move |name| {
        let sides = [before, after].map(|side| side.agents.get(name));
        let [old, new] = sides.map(|agent| agent.map(|agent| (agent.enabled, &agent.declared)));
        let of_grants = (old != new).then(|| change_of(name)).flatten();
        let keeps = |secret: &&&String| {
            [old, new]
                .iter()
                .all(|side| side.is_some_and(|(enabled, declared)| enabled && declared.secrets.covers(secret)))
        };
        let [gained, lost] = [&freed, &taken].map(|secrets| {
            secrets.iter().filter(keeps).map(|secret| Item::new(GrantKind::Secrets, secret)).collect::<Vec<_>>()
        });
        let triggers = triggers.remove(name).unwrap_or_default();
        if gained.is_empty() && lost.is_empty() && triggers.is_empty() {
            return of_grants;
        }
        let mut change = of_grants.unwrap_or_else(|| AccessChange::nothing(name));
        change.gains.extend(gained);
        change.losses.extend(lost);
        Some(AccessChange { triggers, ..change })
    })
}

/// Like `access_changes`, by the files alone: there is no ceiling, and any secret may exist.
pub fn declared_changes<'m>(before: &'m Manifest, after: &'m Manifest) -> impl Iterator<Item = AccessChange> + 'm {
    access_changes(
        before,
        after,
        |_| true,
        move |name| {
            let [old, new] = [before, after].map(|side| side.agents.get(name).map(|agent| agent.access(None)));
            AccessChange::between(name, old, new)
        },
    )
}

/// By agent, the slugs of the triggers that start it in `after`, and didn't on the same occasions in `before`.
fn new_triggers<'m>(before: &'m Manifest, after: &'m Manifest) -> HashMap<&'m String, Vec<String>> {
    let live = |manifest: &'m Manifest| manifest.triggers.iter().filter(|trigger| trigger.enabled);
    let old: HashMap<_, _> = live(before).map(|trigger| (&trigger.slug, (&trigger.agent, &trigger.schedule))).collect();
    let mut by_agent = HashMap::<_, Vec<_>>::new();
    for trigger in live(after).filter(|trigger| old.get(&trigger.slug) != Some(&(&trigger.agent, &trigger.schedule))) {
        by_agent.entry(&trigger.agent).or_default().push(trigger.slug.clone());
    }
    by_agent
}
