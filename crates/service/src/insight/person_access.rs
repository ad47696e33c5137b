//! Where the access of a person or a group comes from.

use crate::kernel::door::{Acting, Principal, Resource};
use crate::kernel::snapshot::{Project, Subject, timestamp};
use crate::{Caller, Result, Service};
use api::{AccessSource, PersonAccess, ProjectAccess};
use itertools::Itertools;
use policy::{Account, Action, BuiltInRole, Operation, Permission, Person, ResourceName, RunGrants};
use policy::{App, AppMode, PermissionSet, SubjectId};
use std::sync::Arc;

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

/// Each project in which a person or group has a role, in force or not, or is named for an agent or an App.
pub fn access_of(acting: &Acting, subject: Subject) -> Vec<ProjectAccess> {
    let ids: Vec<_> = match subject {
        Subject::Person(person) => person.subjects().collect(),
        Subject::Group(_) => vec![subject.id()],
    };
    let in_project = |project: &Arc<Project>| {
        let (permissions, runs) = match subject {
            Subject::Person(person) => {
                (acting.facts().held_by(person, project).held(), runnable(acting, person, project))
            }
            Subject::Group(_) => given_to_group(acting, subject.id(), project),
        };
        let apps = |is_theirs: &dyn Fn(&App) -> bool| {
            project.apps.values().filter(|app| is_theirs(app)).map(|app| app.slug.clone()).collect_vec()
        };
        let owns_apps = apps(&|app| app.owner == Some(subject.id().as_person()));
        let picked_for_apps =
            apps(&|app| app.mode == AppMode::Restricted && ids.iter().any(|id| app.people.contains(id)));
        let sources = sources(acting, subject, &ids, project);
        (sources.len() + runs.len() + owns_apps.len() + picked_for_apps.len() > 0).then(|| ProjectAccess {
            project: project.slug.clone(),
            project_name: project.name.clone(),
            permissions,
            sources,
            runs,
            owns_apps,
            picked_for_apps,
        })
    };
    acting.snapshot.projects.iter().filter_map(in_project).collect()
}

/// `ids` are the subject's own, and its groups'.
fn sources(acting: &Acting, subject: Subject, ids: &[SubjectId], project: &Project) -> Vec<AccessSource> {
    let snapshot = acting.snapshot;
    let is_admin = matches!(subject, Subject::Person(person) if person.role.is_admin());
    let as_admin = is_admin.then(|| AccessSource {
        role_name: BuiltInRole::MANAGER.name.into(),
        through: ResourceName::Account.to_string(),
        expires_at: None,
        active: true,
    });
    let by_role = ids.iter().filter_map(|id| {
        let member = project.members.get(id)?;
        Some(AccessSource {
            role_name: snapshot.role_name(&member.role),
            through: snapshot.subject(*id)?.who(),
            expires_at: member.expires_at.map(timestamp),
            active: snapshot.membership(member).is_current(acting.now),
        })
    });
    as_admin.into_iter().chain(by_role).collect()
}

/// What its role holds, and the agents that its members may run if their own roles let them start sessions.
fn given_to_group(acting: &Acting, group: SubjectId, project: &Project) -> (PermissionSet, Vec<String>) {
    let membership = project.members.get(&group).map(|member| acting.snapshot.membership(member));
    let role = membership.filter(|membership| membership.is_current(acting.now)).map(|membership| membership.role);
    let is_granted =
        |grants: &RunGrants| grants.get(&group).is_some_and(|expiry| policy::is_current(*expiry, acting.now));
    let granted = project.runners.iter().filter(|(_, grants)| is_granted(grants)).map(|(agent, _)| agent);
    (
        role.unwrap_or_default(),
        granted.filter(|agent| project.tip.manifest.agents.contains_key(*agent)).cloned().collect(),
    )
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
