//! Who gains and who loses what between two snapshots.

use super::loans::{entered_by, lent};
use crate::kernel::door::{Principal, Resource};
use crate::kernel::snapshot::{Project, Row, Runners, Snapshot, Table, timestamp};
use api::AccountChange;
use api::{AgentChange, AppChange, CeilingRise, Crowd, Effect, ExpiryChange, PersonChange, RunChange};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use policy::{AccessChange, Account, Action, App, AppMode, Permission, PermissionSet, Person, SubjectId, Time};
use std::sync::Arc;

pub fn with_runners(runners: &mut Runners, project: &Project, change: AccessChange) -> AgentChange {
    AgentChange {
        project: project.slug.clone(),
        runners: runners.of(project, &change.agent).len(),
        change,
        replay: None,
        inherits: None,
    }
}

/// For changes that leave the manifests as they are.
pub fn between(before: &Snapshot, after: &Snapshot, now: Time) -> Effect {
    let changed_people: Vec<SubjectId> =
        changed(&before.people, &after.people).map(|person| person.id.into()).collect();
    let changed_roles: Vec<_> = changed(&before.roles, &after.roles).map(|role| &role.key).collect();
    let account = changed(&before.people, &after.people).filter_map(|person| account_change(person, after)).collect();
    let mut effect = Effect { account, ..Effect::default() };
    let mut runners = Runners::new(after, now);

    for old in before.projects.iter() {
        let Some(new) = after.projects.get(old.id) else { continue };
        let is_touched = !Arc::ptr_eq(old, new) || !changed_roles.is_empty();
        let apps = old
            .apps
            .values()
            .filter(|_| old.apps_enabled)
            .filter_map(|app| Some([app, new.apps.get(&app.slug)?]))
            .collect_vec();
        let changed_apps = apps.iter().copied().filter(|[old, new]| old != new).collect_vec();
        let comparison = Comparison { sides: [(before, old), (after, new)], apps, changed_apps, now };
        let mut subjects = changed_people.clone();
        if is_touched {
            subjects.extend(comparison.changed_subjects(&changed_roles));
        }
        let mut people = before.people_of(subjects);
        people.sort_by_key(|person| &person.email);

        effect.people.extend(people.iter().filter_map(|person| comparison.person(person)));
        if !people.is_empty() {
            effect.runs.extend(comparison.runs(&people));
        }
        effect.apps.extend(comparison.entries(&people));
        if is_touched {
            let changes = old.tip.manifest.agents.keys().filter_map(|name| comparison.agent(name));
            effect.agents.extend(changes.map(|change| with_runners(&mut runners, new, change)));
            effect.ceilings.extend(old.tip.manifest.agents.keys().filter_map(|name| comparison.ceiling(name)));
            effect.expiries.extend(comparison.expiries());
        }
    }
    effect
}

fn account_change(person: &Person, after: &Snapshot) -> Option<AccountChange> {
    let [from, to] =
        [Some(person), after.person(person.id)].map(|side| side.filter(|side| side.active).map(|side| side.role));
    (from != to).then(|| AccountChange { email: person.email.clone(), name: person.name.clone(), from, to })
}

fn changed<'s, T: Row>(before: &'s Table<T>, after: &Table<T>) -> impl Iterator<Item = &'s Arc<T>> {
    before.iter().filter(|old| after.get(old.id()).is_none_or(|new| !Arc::ptr_eq(old, new)))
}

/// One project, before and after.
struct Comparison<'s> {
    sides: [(&'s Snapshot, &'s Project); 2],
    apps: Vec<[&'s App; 2]>,
    changed_apps: Vec<[&'s App; 2]>,
    now: Time,
}

impl<'s> Comparison<'s> {
    fn slug(&self) -> String {
        self.sides[0].1.slug.clone()
    }

    /// The persons and groups whose role or grants to run differ.
    fn changed_subjects(&self, changed_roles: &[&String]) -> Vec<SubjectId> {
        let [(_, old), (_, new)] = self.sides;
        let has_other_role = |id: &&SubjectId| {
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
        find: impl Fn(usize, &'s Snapshot, &'s Project, &'s Person) -> T,
    ) -> [T; 2] {
        [0, 1].map(|side| {
            let (snapshot, project) = self.sides[side];
            snapshot.people.get(person.id).map(|person| find(side, snapshot, project, person)).unwrap_or_default()
        })
    }

    fn held(&self, person: &Person) -> [policy::PersonPermissions; 2] {
        self.of_person(person, |_, snapshot, project, person| snapshot.at(self.now).held_by(person, project))
    }

    fn subjects(&self, person: &Person) -> [Vec<SubjectId>; 2] {
        self.of_person(person, |_, _, _, person| person.subjects().collect())
    }

    fn person(&self, person: &Person) -> Option<PersonChange> {
        let [old, new] = self.held(person).map(|held| held.held());
        (old != new).then(|| PersonChange {
            project: self.slug(),
            email: person.email.clone(),
            name: person.name.clone(),
            gains: new - old,
            losses: old - new,
        })
    }

    /// `people` are all whom the change can concern.
    fn runs(&self, people: &[&'s Person]) -> Vec<RunChange> {
        let [(_, old), (after, new)] = self.sides;
        let held = people.iter().map(|person| self.held(person)).collect_vec();
        let newer = people.iter().map(|person| after.people.get(person.id).map(Arc::as_ref)).collect_vec();
        // On each side, the positions in `people` of those whom a subject names.
        let mut named: [HashMap<SubjectId, Vec<usize>>; 2] = Default::default();
        let mut moved = HashSet::<SubjectId>::default();
        for (position, person) in people.iter().enumerate() {
            let subjects = self.subjects(person);
            let [could_start, can_start] = held[position].map(|held| held.has(Permission::SessionStart));
            if could_start != can_start || subjects[0] != subjects[1] {
                moved.extend(subjects.iter().flatten().copied());
            }
            for (named, subjects) in named.iter_mut().zip(subjects) {
                subjects.into_iter().for_each(|subject| named.entry(subject).or_default().push(position));
            }
        }
        let change = |agent: &String| {
            let grants = [old, new].map(|side| side.runners.get(agent));
            if grants[0] == grants[1] && !grants[0]?.keys().any(|subject| moved.contains(subject)) {
                return None;
            }
            let mut may_run = vec![[false; 2]; people.len()];
            for side in [0, 1] {
                for (subject, expiry) in grants[side].into_iter().flatten() {
                    for &position in named[side].get(subject).into_iter().flatten() {
                        may_run[position][side] |= held[position][side].may_run([*expiry], self.now).is_ok();
                    }
                }
            }
            let [lost, gained] =
                [[true, false], [false, true]].map(|went| may_run.iter().positions(|had| *had == went).collect_vec());
            let gainers =
                gained.iter().filter_map(|&position| Some((newer[position]?, held[position][1]))).collect_vec();
            let lends = match gainers.is_empty() {
                true if lost.is_empty() => return None,
                true => Vec::new(),
                false => lent(after, new, agent, &entered_by(after, new, agent), &gainers),
            };
            let [lost, gained] = [lost, gained]
                .map(|positions| Crowd::of(positions.into_iter().map(|position| &people[position].email)));
            Some(RunChange { project: self.slug(), agent: agent.clone(), gained, lost, lends })
        };
        old.runners.keys().merge(new.runners.keys()).dedup().filter_map(change).collect()
    }

    /// Everyone at an App that changed, and at any other those of `people` whose standing there did.
    fn entries(&self, people: &[&'s Person]) -> Vec<AppChange> {
        let has_other_standing = |person: &&Person| {
            let [old, new] = self.held(person).map(|held| held.has(Permission::AppRead));
            let [was_in, is_in] = self.subjects(person);
            old != new || was_in != is_in
        };
        let moved_people =
            people.iter().copied().filter(|person| !self.apps.is_empty() && has_other_standing(person)).collect_vec();
        let everyone = self.sides[0]
            .0
            .people
            .iter()
            .filter(|person| !self.changed_apps.is_empty() && person.active)
            .map(Arc::as_ref)
            .collect_vec();

        let change = |app: &[&App; 2]| {
            let [old, new] = *app;
            let could_admit = |person: &&&Person| {
                old.mode == AppMode::Project || old.owner == Some(person.id) || !old.people.is_empty()
            };
            let asked = if old == new {
                moved_people.iter().filter(could_admit).collect_vec()
            } else {
                everyone.iter().collect()
            };
            let mut moved: [Vec<&Person>; 2] = Default::default();
            for &person in asked {
                let [was_in, is_in] = self.of_person(person, |side, snapshot, project, person| {
                    let app = Resource::App(project, app[side]);
                    policy::verdict(snapshot.at(self.now), Principal::of_person(person), Action::Open, app).is_allowed()
                });
                if was_in != is_in && (old != new || old.mode != AppMode::Public) {
                    moved[usize::from(is_in)].push(person);
                }
            }
            let [lost, gained] = moved.map(crowd);
            let opens_to_outsiders =
                matches!(new.mode, AppMode::Public | AppMode::Password) && new.mode.is_wider_than(old.mode);
            (lost.count + gained.count > 0 || opens_to_outsiders).then(|| AppChange {
                project: self.slug(),
                app: new.slug.clone(),
                gained,
                lost,
                opens_to_outsiders,
            })
        };
        self.apps.iter().filter_map(change).collect()
    }

    fn agent(&self, name: &str) -> Option<AccessChange> {
        let [old, new] = self.sides.map(|(snapshot, project)| snapshot.access(project, name));
        let at_gates = |side: Option<policy::Access>| {
            side.map(|side| (side.enabled, side.permissions.decide(Permission::AppRead).is_ok()))
        };
        let apps = if at_gates(old) == at_gates(new) { &self.changed_apps } else { &self.apps };
        if apps.is_empty()
            && old.map(|side| (side.permissions, side.enabled, side.bounds))
                == new.map(|side| (side.permissions, side.enabled, side.bounds))
        {
            return None;
        }
        AccessChange::at_gates(
            name,
            old,
            new,
            apps.iter().map(|app| (app[1].slug.as_str(), app.map(|side| side.gate_for(name)))),
        )
    }

    fn ceiling(&self, name: &str) -> Option<CeilingRise> {
        let [old, new] = self.sides.map(|(snapshot, project)| {
            snapshot.ceiling(project, name).permissions.unwrap_or(PermissionSet::ALL) & PermissionSet::GRANTABLE
        });
        let [was, is] = self.sides.map(|(snapshot, project)| snapshot.ceiling(project, name).bounds);
        if old == new && was == is {
            return None;
        }
        let (snapshot, project) = self.sides[1];
        let access = snapshot.access(project, name)?;
        let allows = new - old - access.permissions.effective();
        let reaches = is.beyond(was).into_iter().filter(|item| !access.holds(item)).take(50).collect_vec();
        (!allows.is_empty() || !reaches.is_empty()).then(|| CeilingRise {
            project: self.slug(),
            agent: name.into(),
            allows,
            reaches,
        })
    }

    fn expiries(&self) -> Vec<ExpiryChange> {
        let [(_, old), (snapshot, new)] = self.sides;
        let roles = old
            .members
            .iter()
            .filter_map(|(id, member)| Some((id, None, member.expires_at, new.members.get(id)?.expires_at)));
        let grants = old.runners.iter().filter(|_| !Arc::ptr_eq(&old.runners, &new.runners));
        let grants = grants.flat_map(|(agent, grants)| {
            grants
                .iter()
                .filter_map(move |(id, expiry)| Some((id, Some(agent), *expiry, *new.runners.get(agent)?.get(id)?)))
        });
        let change = |(id, agent, from, to): (&SubjectId, Option<&String>, Option<Time>, Option<Time>)| {
            let lasts_longer = to.unwrap_or(Time::MAX) > from.unwrap_or(Time::MAX);
            Some(ExpiryChange {
                project: self.slug(),
                who: snapshot.subject(*id)?.who(),
                agent: agent.cloned(),
                expires_at: to.map(timestamp),
                lasts_longer,
            })
        };
        roles.chain(grants).filter(|(_, _, from, to)| from != to).filter_map(change).collect()
    }
}

pub fn crowd(people: Vec<&Person>) -> Crowd {
    Crowd::of(people.into_iter().map(|person| &person.email))
}
