//! Finds people, groups and agents in the snapshot.

use super::{Group, Project, Snapshot};
use policy::{Access, Account, Permission, Person, ResourceName, SubjectId, Time};
use std::sync::Arc;

/// A person or a group: whatever can be given a role.
#[derive(Clone, Copy)]
pub enum Subject<'s> {
    Person(&'s Person),
    Group(&'s Group),
}

impl Snapshot {
    /// Every declared agent, by name.
    pub fn accesses<'p>(&'p self, project: &'p Project) -> impl Iterator<Item = (&'p String, Access<'p>)> {
        project.tip.manifest.agents.keys().filter_map(move |name| Some((name, self.access(project, name)?)))
    }

    /// Whether a person, or anyone in a group, can read the project.
    pub fn is_in_project(&self, subject: Subject, project: &Project, now: Time) -> bool {
        let can_read = |person: &Person| self.at(now).held_by(person, project).has(Permission::Read);
        match subject {
            Subject::Person(person) => can_read(person),
            Subject::Group(group) => {
                project.members.contains_key(&subject.id())
                    || group.members.iter().filter_map(|id| self.person(*id)).any(can_read)
            }
        }
    }

    pub fn subject(&self, id: SubjectId) -> Option<Subject<'_>> {
        let group = self.groups.get(id.as_group()).map(|group| Subject::Group(group));
        group.or_else(|| self.person(id.as_person()).map(Subject::Person))
    }

    /// Groups, then people: the order of their `who`.
    pub fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let groups = self.groups.iter().map(|group| Subject::Group(group));
        groups.chain(self.people.iter().map(|person| Subject::Person(person)))
    }

    /// The people that some persons and groups come to, each once.
    pub fn people_of(&self, subjects: impl IntoIterator<Item = SubjectId>) -> Vec<&Person> {
        let mut ids = Vec::new();
        for subject in subjects {
            match self.groups.get(subject.as_group()) {
                Some(group) => ids.extend(&group.members),
                None => ids.push(subject.as_person()),
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.people.get(id)).map(Arc::as_ref).collect()
    }

    /// The name of the role that has this key.
    pub fn role_name(&self, key: &str) -> String {
        self.role(key).map_or(key, |role| &role.name).into()
    }
}

impl<'s> Subject<'s> {
    pub fn id(self) -> SubjectId {
        match self {
            Self::Person(person) => person.id.into(),
            Self::Group(group) => group.id.into(),
        }
    }

    pub fn resource_name(self) -> ResourceName {
        match self {
            Self::Person(person) => person.resource_name(),
            Self::Group(group) => ResourceName::Group(group.name.clone()),
        }
    }

    /// As the API names them: `user:EMAIL` or `group:NAME`.
    pub fn who(self) -> String {
        self.resource_name().to_string()
    }

    pub fn name(self) -> &'s str {
        match self {
            Self::Person(person) => &person.name,
            Self::Group(group) => &group.name,
        }
    }
}
