//! Who can run an agent.

use super::{Project, Snapshot};
use foldhash::HashMap;
use policy::{Account, Person, PersonId, PersonPermissions, ProjectId, SubjectId, Time};

/// It remembers what a group's people hold, since one group often runs many agents.
pub struct Runners<'s> {
    snapshot: &'s Snapshot,
    now: Time,
    /// By project, and person or group.
    named: HashMap<(ProjectId, SubjectId), Vec<Named<'s>>>,
}

/// The id is at hand so that sorting reads no person.
type Named<'s> = (PersonId, &'s Person, PersonPermissions);

impl<'s> Runners<'s> {
    pub fn new(snapshot: &'s Snapshot, now: Time) -> Self {
        Self { snapshot, now, named: HashMap::default() }
    }

    pub fn of(&mut self, project: &Project, agent: &str) -> Vec<&'s Person> {
        let snapshot = self.snapshot;
        let now = self.now;
        let mut able = Vec::new();
        for (subject, expiry) in project.runners.get(agent).into_iter().flatten() {
            let named = self.named.entry((project.id, *subject)).or_insert_with(|| {
                let people = snapshot.people_of([*subject]).into_iter();
                people.map(|person| (person.id, person, snapshot.at(now).held_by(person, project))).collect()
            });
            let granted = named.iter().filter(|(.., held)| held.may_run([*expiry], now).is_ok());
            able.extend(granted.map(|&(id, person, _)| (id, person)));
        }
        // Each grant's people are in order already, which a stable sort makes use of.
        able.sort_by_key(|(id, _)| *id);
        able.dedup_by_key(|(id, _)| *id);
        able.into_iter().map(|(_, person)| person).collect()
    }
}
