//! Who gains and who loses what between two snapshots.

use crate::snapshot::{App, Id, Person, Project, Row, Snapshot, Table, Time};
use api::{AgentChange, AppChange, Crowd, Effect, PersonChange, RunChange};
use itertools::Itertools;
use policy::{AccessChange, AppMode, GrantKind, Item, PermissionSet, Transition};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// For changes that leave the manifests as they are.
pub fn between(before: &Snapshot, after: &Snapshot, now: Time) -> Effect {
    let changed_people: Vec<_> = changed(&before.people, &after.people).map(|person| person.id).collect();
    let changed_roles: Vec<_> = changed(&before.roles, &after.roles).map(|role| &role.key).collect();
    let mut effect = Effect::default();

    for old in before.projects.iter() {
        let Some(new) = after.projects.get(old.id) else { continue };
        let is_touched = !Arc::ptr_eq(old, new) || !changed_roles.is_empty();
        let comparison = Comparison { sides: [(before, old), (after, new)], now };
        let mut subjects = changed_people.clone();
        if is_touched {
            subjects.extend(comparison.changed_subjects(&changed_roles));
        }
        let mut people = before.people_of(&subjects);
        people.sort_by_key(|person| &person.email);

        effect.people.extend(people.iter().filter_map(|person| comparison.person(person)));
        effect.runs.extend(comparison.runs(&people));
        if is_touched {
            let apps: Vec<_> = old
                .apps
                .values()
                .filter_map(|app| Some([app, new.apps.get(&app.slug).filter(|new| *new != app)?]))
                .collect();
            effect.agents.extend(old.tip.manifest.agents.keys().filter_map(|name| comparison.agent(name, &apps)));
            effect.apps.extend(apps.into_iter().filter_map(|app| comparison.app(app)));
        }
    }
    effect
}

fn changed<'s, T: Row>(before: &'s Table<T>, after: &Table<T>) -> impl Iterator<Item = &'s Arc<T>> {
    before.iter().filter(|old| after.get(old.id()).is_none_or(|new| !Arc::ptr_eq(old, new)))
}

/// One project, before and after.
struct Comparison<'s> {
    sides: [(&'s Snapshot, &'s Project); 2],
    now: Time,
}

impl<'s> Comparison<'s> {
    fn slug(&self) -> String {
        self.sides[0].1.slug.clone()
    }

    /// The persons and groups whose role or grants to run differ.
    fn changed_subjects(&self, changed_roles: &[&String]) -> Vec<Id> {
        let [(_, old), (_, new)] = self.sides;
        let has_other_role = |id: &&Id| {
            old.members.get(id) != new.members.get(id)
                || old.members.get(id).is_some_and(|member| changed_roles.contains(&&member.role))
        };
        let mut subjects: Vec<_> =
            old.members.keys().chain(new.members.keys()).filter(has_other_role).copied().collect();
        if !Arc::ptr_eq(&old.runners, &new.runners) {
            let agents = old
                .runners
                .keys()
                .chain(new.runners.keys())
                .filter(|agent| old.runners.get(*agent) != new.runners.get(*agent));
            subjects.extend(
                agents
                    .flat_map(|agent| [old, new].map(|side| side.runners.get(agent)))
                    .flatten()
                    .flat_map(|grants| grants.keys()),
            );
        }
        subjects
    }

    /// What `find` says of a person on each side. They may have been deleted.
    fn of_person<T: Default>(
        &self,
        person: &Person,
        find: impl Fn(&'s Snapshot, &'s Project, &'s Person) -> T,
    ) -> [T; 2] {
        self.sides.map(|(snapshot, project)| {
            snapshot.people.get(person.id).map(|person| find(snapshot, project, person)).unwrap_or_default()
        })
    }

    fn held(&self, person: &Person) -> [PermissionSet; 2] {
        self.of_person(person, |snapshot, project, person| snapshot.held_by(person, project, self.now).held())
    }

    fn person(&self, person: &Person) -> Option<PersonChange> {
        let [old, new] = self.held(person);
        (old != new).then(|| PersonChange {
            project: self.slug(),
            email: person.email.clone(),
            name: person.name.clone(),
            gains: new - old,
            losses: old - new,
        })
    }

    fn runs(&self, people: &[&Person]) -> Vec<RunChange> {
        // By subject, so that the work follows the grants that name a person and not the number of agents.
        let named = self.sides.iter().flat_map(|(_, project)| project.runners.iter()).filter(|_| !people.is_empty());
        let agents_of =
            named.flat_map(|(agent, grants)| grants.keys().map(move |subject| (subject, agent))).into_group_map();
        let mut changes = BTreeMap::<_, [Vec<&Person>; 2]>::new();
        for &person in people {
            let subjects = self.of_person(person, |_, _, person| person.subjects().collect::<Vec<_>>());
            for agent in subjects
                .iter()
                .flatten()
                .filter_map(|subject| agents_of.get(subject))
                .flatten()
                .collect::<BTreeSet<_>>()
            {
                let [old, new] = self.of_person(person, |snapshot, project, person| {
                    snapshot.may_run(person, project, agent, self.now).is_ok()
                });
                if old != new {
                    changes.entry(*agent).or_default()[usize::from(new)].push(person);
                }
            }
        }
        let (snapshot, project) = self.sides[1];
        let change = |(agent, [lost, gained]): (&String, [Vec<&Person>; 2])| {
            let held_by_all = gained.iter().map(|person| self.held(person)[1]).reduce(|a, b| a & b);
            let lends = held_by_all
                .zip(snapshot.access(project, agent))
                .map(|(own, access)| access.lends(own))
                .unwrap_or_default();
            RunChange { project: self.slug(), agent: agent.clone(), gained: crowd(gained), lost: crowd(lost), lends }
        };
        changes.into_iter().map(change).collect()
    }

    fn agent(&self, name: &str, changed_apps: &[[&App; 2]]) -> Option<AgentChange> {
        let [old, new] = self.sides.map(|(snapshot, project)| snapshot.access(project, name));
        let (old, new, (snapshot, project)) = (old?, new?, self.sides[1]);
        let by_grants = ((old.permissions, old.enabled) != (new.permissions, new.enabled))
            .then(|| AccessChange::between(name, Some(old), Some(new)))
            .flatten();
        let mut change = by_grants.map(|change| change.at_real_doors(|slug| Some(project.apps.get(slug)?.door(name))));

        for [before, after] in changed_apps {
            let (was_in, is_in) =
                (before.door(name).admit(old, &before.slug).is_ok(), after.door(name).admit(new, &after.slug).is_ok());
            if was_in != is_in {
                let unchanged = || AccessChange {
                    agent: name.into(),
                    transition: Transition::Changed,
                    gains: Vec::new(),
                    losses: Vec::new(),
                    blocked: PermissionSet::NONE,
                };
                let change = change.get_or_insert_with(unchanged);
                if is_in { &mut change.gains } else { &mut change.losses }
                    .push(Item { kind: GrantKind::Apps, name: after.slug.clone() });
            }
        }
        Some(AgentChange {
            change: change?,
            project: self.slug(),
            runners: snapshot.runners(project, name, self.now).len(),
        })
    }

    fn app(&self, [old, new]: [&App; 2]) -> Option<AppChange> {
        let mut moved: [Vec<&Person>; 2] = Default::default();
        let [(before, old_project), (after, new_project)] = self.sides;
        for person in after.people.iter().filter(|person| person.active) {
            let is_in = after.admit_person(person, new_project, new, self.now).is_ok();
            if is_in != before.admit_person(person, old_project, old, self.now).is_ok() {
                moved[usize::from(is_in)].push(person);
            }
        }
        let [lost, gained] = moved.map(crowd);
        let opens_to_outsiders = matches!(new.mode, AppMode::Public | AppMode::Password)
            && old.mode != new.mode
            && old.mode != AppMode::Public;
        (lost.count + gained.count > 0 || opens_to_outsiders).then(|| AppChange {
            project: self.slug(),
            app: new.slug.clone(),
            gained,
            lost,
            opens_to_outsiders,
        })
    }
}

pub fn crowd(people: Vec<&Person>) -> Crowd {
    Crowd::of(people.into_iter().map(|person| &person.email))
}
