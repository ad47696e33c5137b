//! The roles of people and groups in a project.

use crate::access::{ceilings, runners};
use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Ids, Loader, Part, Project, Subject, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{Assignment, Candidate, Code, Effect, List, ListQuery};
use policy::{Account, Member, Operation, Permission, ProjectId, ResourceName, SubjectId, Time};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeSet;

/// What people are being picked for.
#[derive(Clone, Copy)]
pub enum Pool<'a> {
    /// A role in a project, or running one of its agents: anyone in the account.
    Project(&'a str),
    /// Entering one of a project's Apps: only those who are in the project.
    App(&'a str, &'a str),
    AppOwner(&'a str, &'a str),
    Group(&'a str),
}

impl Service {
    pub async fn list_members(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::Member>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::MembersRead)?;
            let pager = Pager::new(query)?;
            let members =
                acting.snapshot.subjects().filter_map(|subject| Some((subject, project.members.get(&subject.id())?)));
            let members = members.filter(|(subject, _)| pager.wants(&subject.who().to_lowercase(), &[subject.name()]));
            Ok(pager.page(members.map(|(subject, member)| view(acting, subject, member)), |member| {
                member.who.to_lowercase()
            }))
        })
        .await
    }

    /// The role that each of these people and groups holds now in their own right.
    pub async fn memberships_of(
        &self,
        caller: &Caller,
        slug: &str,
        who: &[String],
    ) -> Result<Vec<Option<api::Member>>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::MembersManage)?;
            let membership = |who: &String| {
                let subject = acting.snapshot.subject_named(who).ok()?;
                Some(view(acting, subject, project.members.get(&subject.id())?)).filter(|member| member.active)
            };
            Ok(who.iter().map(membership).collect())
        })
        .await
    }

    /// The groups and active people that the caller may pick from.
    pub async fn list_candidates(
        &self,
        caller: &Caller,
        pool: Pool<'_>,
        query: &ListQuery,
        picked: &[String],
    ) -> Result<List<Candidate>> {
        self.read(caller, |acting| {
            let project = match pool {
                Pool::Project(slug) => Some(&**acting.project(slug, Permission::MembersManage)?),
                Pool::App(slug, app) | Pool::AppOwner(slug, app) => Some(&**acting.managed_app(slug, app)?.0),
                Pool::Group(name) => {
                    acting.require_admin(&acting.event(Operation::UserList, ResourceName::Account))?;
                    acting.snapshot.group_named(name).map(|_| None)?
                }
            };
            let is_offered = |subject: &Subject| {
                let is_in_project =
                    || project.is_some_and(|project| acting.snapshot.is_in_project(*subject, project, acting.now));
                match (pool, subject) {
                    (Pool::Project(_), _) | (Pool::Group(_), Subject::Person(_)) => true,
                    (Pool::App(..), _) | (Pool::AppOwner(..), Subject::Person(_)) => is_in_project(),
                    (Pool::Group(_) | Pool::AppOwner(..), Subject::Group(_)) => false,
                }
            };
            // Whoever an App already lists stays in its dialog, even after leaving the project.
            let picking_for =
                if let Pool::App(_, app) = pool { project.and_then(|project| project.apps.get(app)) } else { None };
            let is_listed = |subject: &Subject| picking_for.is_some_and(|app| app.people.contains(&subject.id()));
            let candidate = |subject: Subject| Candidate {
                who: subject.who(),
                name: subject.name().into(),
                role_name: project
                    .and_then(|project| project.members.get(&subject.id()))
                    .map(|member| acting.snapshot.role_name(&member.role)),
                admin: matches!(subject, Subject::Person(person) if person.role.is_admin()),
            };
            let pager = Pager::new(query)?;
            let active = acting
                .snapshot
                .subjects()
                .filter(|subject| !matches!(subject, Subject::Person(person) if !person.active));
            let found = active
                .filter(|subject| pager.wants(&subject.who().to_lowercase(), &[subject.name()]) && is_offered(subject));
            let mut list = pager.page(found.map(candidate), |candidate| candidate.who.to_lowercase());
            let picked = picked.iter().filter_map(|who| acting.snapshot.subject_named(who).ok());
            list.keep_picked(picked.filter(|subject| is_offered(subject) || is_listed(subject)).map(candidate));
            Ok(list)
        })
        .await
    }

    /// Gives one role to people and groups, and as a ceiling to agents, all or nothing.
    pub async fn assign(&self, caller: &Caller, slug: &str, assignment: &Assignment) -> Result<Effect> {
        self.change_access(caller, Mode::from_dry_run(assignment.dry_run), |acting, plan| {
            let project = acting.project(slug, Permission::Read)?;
            if let Some(agent) = assignment.agents.first() {
                acting.require_admin(&ceilings::event(acting, project, agent, assignment.role.as_deref()))?;
            }
            if assignment.agents.is_empty() || !assignment.members.is_empty() {
                acting.require(project, Permission::MembersManage)?;
            }
            if !assignment.runs.is_empty() && (assignment.members.is_empty() || assignment.role.is_none()) {
                return Err(api::Problem::bad_field(
                    "runs",
                    "Pick the people or groups who may run those agents, and their role.",
                )
                .into());
            }
            match assignment.members.len() * assignment.runs.len().max(1) + assignment.agents.len() {
                0 => return Err(Code::BadInput.because("Pick at least one person, group or agent.").at("who").into()),
                picked => input::at_once("who", picked)?,
            }
            let role = assignment.role.as_deref().map(|key| acting.snapshot.role_named(key)).transpose()?;
            let expires_at = input::expiry(assignment.expires_at, acting.now)?;
            if expires_at.is_some() && assignment.members.is_empty() {
                return Err(api::Problem::bad_field("expires_at", "A ceiling never expires.").into());
            }

            let member = role.map(|role| Member { role: role.key.clone(), expires_at });
            let mut seen = BTreeSet::new();
            for who in &assignment.members {
                let subject = acting.snapshot.subject_named(who)?;
                if seen.insert(subject.id()) {
                    plan_member(acting, plan, project, subject, member.as_ref())?;
                    for agent in BTreeSet::from_iter(&assignment.runs) {
                        runners::plan(acting, plan, project, agent, subject, Some(expires_at))?;
                    }
                }
            }
            BTreeSet::from_iter(&assignment.agents)
                .into_iter()
                .try_for_each(|agent| -> Decided<()> { ceilings::plan(acting, plan, project, agent, role) })
        })
        .await
    }
}

fn plan_member(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    subject: Subject,
    new: Option<&Member>,
) -> Decided<()> {
    let old = project.members.get(&subject.id());
    if old == new {
        return Ok(());
    }
    let [had, gets] = [old, new].map(|side| side.map(|member| acting.snapshot.membership(member)));
    if let Some(gets) = gets.filter(|gets| had.is_none_or(|had| gets.goes_beyond(had))) {
        acting.require_no_longer(project, Permission::MembersManage, subject.id(), gets.expires_at)?;
    }
    let (operation, statement) = match new {
        Some(Member { role, expires_at }) => (
            Operation::MemberSet,
            sql!(
                "INSERT INTO members (project_id, subject_id, role, expires_at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (project_id, subject_id) DO UPDATE SET role = $3, expires_at = $4",
                project.id,
                subject.id(),
                role,
                *expires_at,
            ),
        ),
        None => (
            Operation::MemberRemove,
            sql!("DELETE FROM members WHERE project_id = $1 AND subject_id = $2", project.id, subject.id()),
        ),
    };
    plan.write(Part::Members(project.id), statement);
    let side = |member: Option<&Member>| {
        member.map(|member| json!({ "role": member.role, "expires_at": member.expires_at.map(timestamp) }))
    };
    plan.record(acting.attempt(project, operation, subject.resource_name()).changing(side(old), side(new)));
    Ok(())
}

fn view(acting: &Acting, subject: Subject, member: &Member) -> api::Member {
    let is_deactivated = matches!(subject, Subject::Person(person) if !person.active);
    api::Member {
        who: subject.who(),
        name: subject.name().into(),
        role: member.role.clone(),
        role_name: acting.snapshot.role_name(&member.role),
        expires_at: member.expires_at.map(timestamp),
        active: !is_deactivated && acting.snapshot.membership(member).is_current(acting.now),
    }
}

#[derive(Deserialize)]
struct MemberRow {
    project_id: ProjectId,
    subject_id: SubjectId,
    role: String,
    expires_at: Option<Time>,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.table::<MemberRow>("members", &ids).await?;
    let members = rows.into_iter().map(|MemberRow { project_id, subject_id, role, expires_at }| {
        (project_id, (subject_id, Member { role, expires_at }))
    });
    loader.set_in_projects(ids, members, |project| &mut project.members);
    Ok(())
}
