//! Gathers from the snapshot the facts that `policy` decides on.

use super::{App, Group, Id, Member, Person, Project, Role, Snapshot, Time};
use api::CeilingSource;
use policy::{
    Access, Admission, AppDenial, AppDoor, AppVisitor, GrantKind, Item, Membership, PermissionSet, PersonPermissions,
    RunDenial,
};
use std::sync::Arc;

/// A person or a group: whatever can be given a role.
#[derive(Clone, Copy)]
pub enum Subject<'s> {
    Person(&'s Person),
    Group(&'s Group),
}

/// What caps an agent, and why.
#[derive(Clone, Copy)]
pub struct Ceiling<'s> {
    pub source: CeilingSource,
    pub role: Option<&'s Role>,
    /// `None` for the Default agent ceiling.
    pub permissions: Option<PermissionSet>,
}

impl Snapshot {
    pub fn held_by(&self, person: &Person, project: &Project, now: Time) -> PersonPermissions {
        PersonPermissions::new(person.active.then_some(person.role), self.memberships(person, project), now)
    }

    /// Their own role in a project, and their groups' roles there.
    pub fn memberships(&self, person: &Person, project: &Project) -> impl Iterator<Item = Membership> {
        person.subjects().filter_map(|id| project.members.get(id)).map(|member| self.membership(member))
    }

    pub fn membership(&self, member: &Member) -> Membership {
        Membership {
            role: permissions_of(self.roles.find(&member.role).map(Arc::as_ref)),
            expires_at: member.expires_at,
        }
    }

    pub fn ceiling(&self, project: &Project, agent: &str) -> Ceiling<'_> {
        let (source, key) = match (project.ceilings.get(agent), &project.default_ceiling) {
            (Some(key), _) => (CeilingSource::Agent, Some(key)),
            (None, Some(key)) => (CeilingSource::Project, Some(key)),
            (None, None) => (CeilingSource::Default, None),
        };
        let role = key.and_then(|key| self.roles.find(key)).map(Arc::as_ref);
        Ceiling { source, role, permissions: key.map(|_| permissions_of(role)) }
    }

    /// `None` if the manifest doesn't declare it.
    pub fn access<'p>(&self, project: &'p Project, name: &str) -> Option<Access<'p>> {
        let agent = project.tip.manifest.agents.get(name)?;
        Some(Access {
            enabled: agent.enabled && !project.suspended.contains(name),
            ..agent.access(self.ceiling(project, name).permissions)
        })
    }

    /// Every declared agent, by name.
    pub fn accesses<'p>(&self, project: &'p Project) -> impl Iterator<Item = (&'p String, Access<'p>)> {
        project.tip.manifest.agents.keys().filter_map(move |name| Some((name, self.access(project, name)?)))
    }

    pub fn may_run(&self, person: &Person, project: &Project, agent: &str, now: Time) -> Result<(), RunDenial> {
        let grants = project.runners.get(agent);
        self.held_by(person, project, now).may_run(person.subjects().filter_map(|id| grants?.get(id).copied()), now)
    }

    /// The agents that a grant names this person for, and that they can use.
    pub fn runnable<'p>(&self, person: &Person, project: &'p Project, now: Time) -> impl Iterator<Item = &'p String> {
        let held = self.held_by(person, project, now);
        let may_run = move |grants: &super::RunGrants| {
            held.may_run(person.subjects().filter_map(|id| grants.get(id).copied()), now).is_ok()
        };
        project
            .runners
            .iter()
            .filter(move |(name, grants)| may_run(grants) && project.tip.manifest.agents.contains_key(*name))
            .map(|(name, _)| name)
    }

    pub fn admit_person(
        &self,
        person: &Person,
        project: &Project,
        app: &App,
        now: Time,
    ) -> Result<Admission, AppDenial> {
        app.admit(person, self.held_by(person, project, now))
    }

    /// Whether a person, or anyone in a group, can read the project.
    pub fn is_in_project(&self, subject: Subject, project: &Project, now: Time) -> bool {
        let can_read = |person: &Person| self.held_by(person, project, now).decide(policy::Permission::Read).is_ok();
        match subject {
            Subject::Person(person) => can_read(person),
            Subject::Group(group) => {
                project.members.contains_key(&group.id)
                    || group.members.iter().filter_map(|id| self.people.get(*id)).any(|person| can_read(person))
            }
        }
    }

    /// The Apps that an agent gets into.
    pub fn entered_by<'p>(&self, project: &'p Project, agent: &str) -> Vec<&'p App> {
        let access = self.access(project, agent).filter(|_| project.apps_enabled);
        project
            .apps
            .values()
            .filter(|app| access.is_some_and(|access| app.door(agent).admit(access, &app.slug).is_ok()))
            .collect()
    }

    /// What running an agent lends any of `people`, beyond what they have themselves.
    pub fn lent(
        &self,
        project: &Project,
        agent: &str,
        entered: &[&App],
        people: &[(&Person, PersonPermissions)],
    ) -> Vec<Item> {
        let held_by_all = people.iter().map(|(_, held)| held.held()).reduce(|a, b| a & b);
        let mut items =
            held_by_all.zip(self.access(project, agent)).map(|(own, access)| access.lends(own)).unwrap_or_default();
        items.retain(|item| item.kind != GrantKind::Apps);
        let closed = entered.iter().filter(|app| people.iter().any(|(person, held)| app.admit(person, *held).is_err()));
        items.extend(closed.map(|app| Item { kind: GrantKind::Apps, name: app.slug.clone() }));
        items
    }

    pub fn subject(&self, id: Id) -> Option<Subject<'_>> {
        self.groups
            .get(id)
            .map(|group| Subject::Group(group))
            .or_else(|| self.people.get(id).map(|person| Subject::Person(person)))
    }

    /// The people that some persons and groups come to, each once.
    pub fn people_of<'i>(&self, subjects: impl IntoIterator<Item = &'i Id>) -> Vec<&Person> {
        let mut ids = Vec::new();
        for subject in subjects {
            ids.extend(self.groups.get(*subject).map_or(std::slice::from_ref(subject), |group| &group.members));
        }
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.people.get(id)).map(Arc::as_ref).collect()
    }
}

/// A role that is in use can't be deleted. Should one be missing all the same, it holds nothing.
fn permissions_of(role: Option<&Role>) -> PermissionSet {
    role.map_or(PermissionSet::NONE, |role| role.permissions)
}

impl<'s> Subject<'s> {
    pub fn id(self) -> Id {
        match self {
            Self::Person(person) => person.id,
            Self::Group(group) => group.id,
        }
    }

    pub fn who(self) -> String {
        match self {
            Self::Person(person) => person.who(),
            Self::Group(group) => format!("group:{}", group.name),
        }
    }

    pub fn name(self) -> &'s str {
        match self {
            Self::Person(person) => &person.name,
            Self::Group(group) => &group.name,
        }
    }
}

impl Person {
    /// Their own id and their groups'.
    pub fn subjects(&self) -> impl Iterator<Item = &Id> {
        std::iter::once(&self.id).chain(&self.groups)
    }
}

impl Project {
    /// `None` if there is no such App, or Apps are off.
    pub fn door(&self, app: &str, agent: &str) -> Option<AppDoor> {
        self.apps.get(app).filter(|_| self.apps_enabled).map(|app| app.door(agent))
    }

    /// This project under another manifest, to ask what would be allowed then.
    pub fn declaring(&self, manifest: &Arc<manifest::Manifest>) -> Self {
        Self { tip: Arc::new(super::Tip { manifest: manifest.clone(), ..Default::default() }), ..self.clone() }
    }
}

impl App {
    fn admit(&self, person: &Person, permissions: PersonPermissions) -> Result<Admission, AppDenial> {
        let is_listed = person.subjects().any(|id| self.people.contains(id));
        let visitor = AppVisitor { permissions, is_owner: self.owner == Some(person.id), is_listed };
        self.mode.admit_person(Some(visitor), false)
    }

    pub fn door(&self, agent: &str) -> AppDoor {
        AppDoor { mode: self.mode, is_blocked: self.blocked.contains(agent) }
    }
}
