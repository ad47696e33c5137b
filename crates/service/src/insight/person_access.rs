//! Where the access of a person or a group comes from.

use crate::kernel::door::{Acting, Principal, Resource};
use crate::kernel::snapshot::{Project, Subject, timestamp};
use crate::{Caller, Result, Service};
use api::{AccessSource, PersonAccess, ProjectAccess};
use itertools::Itertools;
use policy::{Account, Action, BuiltInRole, Operation, Permission, Person, ResourceName, RunGrants};

impl Service {
    /// For admins, and for anyone about themselves.
    pub async fn get_person(&self, caller: &Caller, email: &str) -> Result<PersonAccess> {
        self.read(caller, |acting| {
            let found = acting.snapshot.person_named(email);
            let attempt = acting.event(Operation::UserList, ResourceName::Account);
            match &found {
                Ok(person) => acting.authorize_as(Action::See, Resource::Person(person), || attempt.clone())?,
                Err(_) => acting.require_admin(&attempt)?,
            }
            let person = found?;
            let groups = person
                .groups
                .iter()
                .filter_map(|id| acting.snapshot.groups.get(*id))
                .map(|group| group.name.clone())
                .sorted()
                .collect();
            let mut projects = access_of(acting, Subject::Person(person));
            projects.retain(|access| {
                acting
                    .snapshot
                    .projects
                    .find(&access.project)
                    .is_some_and(|project| acting.holds(project, Permission::Read))
            });
            Ok(PersonAccess { person: person_view(person), groups, projects })
        })
        .await
    }
}

/// Each project in which a person or group has a role, in force or not.
pub fn access_of(acting: &Acting, subject: Subject) -> Vec<ProjectAccess> {
    let snapshot = acting.snapshot;
    let (ids, is_admin): (Vec<_>, _) = match subject {
        Subject::Person(person) => (person.subjects().collect(), person.role.is_admin()),
        Subject::Group(_) => (vec![subject.id()], false),
    };
    let in_project = |project: &Project| {
        let as_admin = is_admin.then(|| AccessSource {
            role_name: BuiltInRole::MANAGER.name.into(),
            through: ResourceName::Account.to_string(),
            expires_at: None,
            active: true,
        });
        let by_role = ids.iter().filter_map(|id| {
            let member = project.members.get(id)?;
            let active = snapshot.membership(member).is_current(acting.now);
            Some(AccessSource {
                role_name: snapshot.role_name(&member.role),
                through: snapshot.subject(*id)?.who(),
                expires_at: member.expires_at.map(timestamp),
                active,
            })
        });
        let sources =
            Some(as_admin.into_iter().chain(by_role).collect::<Vec<_>>()).filter(|sources| !sources.is_empty())?;
        let (permissions, runs) = match subject {
            Subject::Person(person) => {
                (acting.facts().held_by(person, project).held(), runnable(acting, person, project))
            }
            Subject::Group(_) => {
                let membership = project
                    .members
                    .get(&subject.id())
                    .map(|member| snapshot.membership(member))
                    .filter(|membership| membership.is_current(acting.now));
                let granted = project.runners.iter().filter(|(_, grants)| {
                    grants.get(&subject.id()).is_some_and(|expiry| policy::is_current(*expiry, acting.now))
                });
                (
                    membership.map(|membership| membership.role).unwrap_or_default(),
                    granted.map(|(agent, _)| agent.clone()).collect(),
                )
            }
        };
        let owns_apps = project
            .apps
            .values()
            .filter(|app| app.owner == Some(subject.id().as_person()))
            .map(|app| app.slug.clone())
            .collect();
        Some(ProjectAccess {
            project: project.slug.clone(),
            project_name: project.name.clone(),
            permissions,
            sources,
            runs,
            owns_apps,
        })
    };
    snapshot.projects.iter().filter_map(|project| in_project(project)).collect()
}

/// The agents that a person may run, or could once they are on.
fn runnable(acting: &Acting, person: &Person, project: &Project) -> Vec<String> {
    let is_named = |grants: &RunGrants| person.subjects().any(|id| grants.contains_key(&id));
    let named = project.runners.iter().filter(|(_, grants)| is_named(grants)).map(|(agent, _)| agent);
    let them = acting.as_if(Principal::of_person(person));
    named.filter(|agent| them.may(Action::RunEvenIfInactive, Resource::Agent(project, agent))).cloned().collect()
}

pub fn person_view(person: &Person) -> api::Person {
    api::Person {
        email: person.email.clone(),
        name: person.name.clone(),
        role: person.role,
        active: person.active,
        invited: person.invited,
    }
}
