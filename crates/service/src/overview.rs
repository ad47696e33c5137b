//! Views across projects: every agent by risk, and where a person's access comes from.

use crate::door::Acting;
use crate::members::role_name;
use crate::paging;
use crate::snapshot::{Project, Subject, timestamp};
use crate::{Caller, Result, Service, agents};
use api::{AccessSource, AgentInProject, List, ListQuery, PersonAccess, ProjectAccess};
use itertools::Itertools;
use policy::{Access, BuiltInRole, Grant, Permission};
use std::cmp::Reverse;

impl Service {
    /// The agents of every project in which the caller may see them, riskiest first.
    pub async fn list_all_agents(&self, caller: &Caller, query: &ListQuery) -> Result<List<AgentInProject>> {
        self.read(caller, |acting| {
            let (search, page) = paging::ranked(query)?;
            let projects = acting.projects_with(Permission::AgentRead)?;
            let all = projects.flat_map(|project| {
                acting.snapshot.accesses(project).map(move |(name, access)| (Reverse(risk(access)), project, name))
            });
            let ranked = all
                .filter(|(_, project, name)| search.wants(name, &[&project.slug, &project.name]))
                .sorted_by_key(|(risk, ..)| *risk);

            let mut runners = acting.runners();
            let view = |(_, project, name): (_, &std::sync::Arc<Project>, &String)| {
                Some(AgentInProject {
                    project: project.slug.clone(),
                    agent: agents::view(acting, &mut runners, project, name, project.tip.manifest.agents.get(name)?),
                })
            };
            Ok(page.cut(ranked, view))
        })
        .await
    }

    /// For admins, and for anyone about themselves.
    pub async fn get_person(&self, caller: &Caller, email: &str) -> Result<PersonAccess> {
        self.read(caller, |acting| {
            let found = acting.snapshot.person_named(email);
            let is_self = found.as_ref().is_ok_and(|person| acting.person_id() == Some(person.id));
            if !is_self || acting.account_role().is_err() {
                acting.require_admin(&acting.event("user.list", "account".into()))?;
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
            Ok(PersonAccess { person: person.view(), groups, projects })
        })
        .await
    }
}

/// One that can start comes first; then by high-risk permissions, unbounded grants, and breadth.
fn risk(access: Access) -> (bool, usize, usize, usize) {
    let effective = access.permissions.effective();
    let unbounded = [&access.declared.secrets, &access.declared.connectors, &access.declared.apps]
        .into_iter()
        .filter(|grant| **grant == Grant::All);
    (access.enabled, effective.high_risk().len(), unbounded.count(), effective.len())
}

/// Each project in which a person or group has a role, in force or not.
pub(crate) fn access_of(acting: &Acting, subject: Subject) -> Vec<ProjectAccess> {
    let snapshot = acting.snapshot;
    let (ids, is_admin): (Vec<_>, _) = match subject {
        Subject::Person(person) => (person.subjects().copied().collect(), person.role.may_administer().is_ok()),
        Subject::Group(group) => (vec![group.id], false),
    };
    let in_project = |project: &Project| {
        let as_admin = is_admin.then(|| AccessSource {
            role_name: BuiltInRole::MANAGER.name.into(),
            through: "account".into(),
            expires_at: None,
            active: true,
        });
        let by_role = ids.iter().filter_map(|id| {
            let member = project.members.get(id)?;
            let active = snapshot.membership(member).is_current(acting.now);
            Some(AccessSource {
                role_name: role_name(snapshot, member),
                through: snapshot.subject(*id)?.who(),
                expires_at: member.expires_at.map(timestamp),
                active,
            })
        });
        let sources =
            Some(as_admin.into_iter().chain(by_role).collect::<Vec<_>>()).filter(|sources| !sources.is_empty())?;
        let (permissions, runs) = match subject {
            Subject::Person(person) => (
                snapshot.held_by(person, project, acting.now).held(),
                snapshot.runnable(person, project, acting.now).cloned().collect(),
            ),
            Subject::Group(group) => {
                let membership = project
                    .members
                    .get(&group.id)
                    .map(|member| snapshot.membership(member))
                    .filter(|membership| membership.is_current(acting.now));
                let granted = project.runners.iter().filter(|(_, grants)| {
                    grants.get(&group.id).is_some_and(|expiry| policy::is_current(*expiry, acting.now))
                });
                (
                    membership.map(|membership| membership.role).unwrap_or_default(),
                    granted.map(|(agent, _)| agent.clone()).collect(),
                )
            }
        };
        let owns_apps =
            project.apps.values().filter(|app| app.owner == Some(subject.id())).map(|app| app.slug.clone()).collect();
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
