//! Who gains and who loses what between two snapshots.

use crate::snapshot::{Person, Project, Row, Snapshot, Table, Time};
use api::{AgentChange, Effect, PersonChange};
use policy::{AccessChange, PermissionSet};
use std::sync::Arc;

/// For changes that leave the manifests as they are.
pub fn between(before: &Snapshot, after: &Snapshot, now: Time) -> Effect {
    let changed_people = changed(&before.people, &after.people);
    let changed_roles: Vec<_> = changed(&before.roles, &after.roles).into_iter().map(|role| &role.key).collect();
    let mut effect = Effect::default();

    for old in before.projects.iter() {
        let Some(new) = after.projects.get(old.id) else { continue };
        let sides = [(before, &**old), (after, &**new)];

        let is_affected = |id: &i64| {
            old.members.get(id) != new.members.get(id)
                || old.members.get(id).is_some_and(|member| changed_roles.contains(&&member.role))
        };
        let affected: std::collections::HashSet<_> =
            old.members.keys().chain(new.members.keys()).copied().filter(is_affected).collect();
        let reached = |person: &&Arc<Person>| {
            affected.contains(&person.id) || person.groups.iter().any(|group| affected.contains(group))
        };
        let mut people: Vec<_> = changed_people.clone();
        if !affected.is_empty() {
            people.extend(before.people.iter().filter(reached));
            people.sort_by_key(|person| &person.email);
            people.dedup_by_key(|person| person.id);
        }
        effect.people.extend(people.into_iter().filter_map(|person| person_change(person, sides, now)));

        if !Arc::ptr_eq(old, new) || !changed_roles.is_empty() {
            effect.agents.extend(agent_changes(sides));
        }
    }
    effect
}

type Sides<'s> = [(&'s Snapshot, &'s Project); 2];

fn changed<'s, T: Row>(before: &'s Table<T>, after: &Table<T>) -> Vec<&'s Arc<T>> {
    before.iter().filter(|old| after.get(old.id()).is_none_or(|new| !Arc::ptr_eq(old, new))).collect()
}

fn person_change(person: &Person, sides: Sides, now: Time) -> Option<PersonChange> {
    let [old, new] = sides.map(|(snapshot, project)| {
        snapshot
            .people
            .get(person.id)
            .map_or(PermissionSet::NONE, |person| snapshot.held_by(person, project, now).held())
    });
    (old != new).then(|| PersonChange {
        project: sides[0].1.slug.clone(),
        email: person.email.clone(),
        name: person.name.clone(),
        gains: new - old,
        losses: old - new,
    })
}

fn agent_changes(sides: Sides<'_>) -> impl Iterator<Item = AgentChange> {
    let project = sides[0].1;
    project.tip.manifest.agents.iter().filter_map(move |(name, agent)| {
        let [old, new] = sides.map(|(snapshot, project)| snapshot.ceiling(project, name).permissions);
        let change =
            (old != new).then(|| AccessChange::between(name, Some(agent.access(old)), Some(agent.access(new))))??;
        Some(AgentChange { project: project.slug.clone(), change })
    })
}
