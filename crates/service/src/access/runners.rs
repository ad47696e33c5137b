//! Who may run an agent. Running one lends its power, so this right is the authorization.

use crate::insight::loans::{entered_by, lent};
use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Ids, Loader, Part, Project, Subject, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{Effect, List, ListQuery, Loan, Runner, RunnerPut};
use itertools::Itertools;
use policy::{Operation, Permission, ProjectId, ResourceName, RunGrants, SubjectId, Time};
use serde_json::json;
use sqlx::FromRow;
use std::collections::BTreeMap;

impl Service {
    pub async fn list_runners(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        query: &ListQuery,
    ) -> Result<List<Runner>> {
        self.read(caller, |acting| {
            let project = project_of_agent(acting, slug, agent)?;
            let pager = Pager::new(query)?;
            let grants = project.runners.get(agent).into_iter().flatten();
            let grants = grants.filter_map(|(id, expiry)| {
                acting.snapshot.subject(*id).map(|subject| (subject.who().to_lowercase(), subject, *expiry))
            });
            let grants =
                grants.filter(|(key, subject, _)| pager.wants(key, &[subject.name()])).sorted_by(|a, b| a.0.cmp(&b.0));
            let view = |(_, subject, expires_at): (_, Subject, Option<Time>)| {
                let named = acting.snapshot.people_of([subject.id()]);
                let able = named
                    .iter()
                    .filter(|person| acting.facts().held_by(person, project).may_run([expires_at], acting.now).is_ok());
                let expired = !policy::is_current(expires_at, acting.now);
                Runner {
                    who: subject.who(),
                    name: subject.name().into(),
                    expires_at: expires_at.map(timestamp),
                    expired,
                    named: named.len(),
                    able: able.count(),
                }
            };
            Ok(pager.page(grants.map(view), |runner| runner.who.to_lowercase()))
        })
        .await
    }

    /// Each person who can run the agent, and what that lends them.
    pub async fn list_loans(&self, caller: &Caller, slug: &str, agent: &str, query: &ListQuery) -> Result<List<Loan>> {
        self.read(caller, |acting| {
            let project = project_of_agent(acting, slug, agent)?;
            let snapshot = acting.snapshot;
            let pager = Pager::new(query)?;
            let mut people = acting.runners().of(project, agent);
            people.retain(|person| pager.wants(&person.email, &[&person.name]));
            people.sort_by_key(|person| &person.email);

            let entered = entered_by(snapshot, project, agent);
            let loans = people.into_iter().map(|person| {
                let lends =
                    lent(snapshot, project, agent, &entered, &[(person, acting.facts().held_by(person, project))]);
                let is_granted = |id: &SubjectId| {
                    project
                        .runners
                        .get(agent)
                        .and_then(|grants| grants.get(id))
                        .is_some_and(|expiry| policy::is_current(*expiry, acting.now))
                };
                let through = person
                    .subjects()
                    .filter(is_granted)
                    .filter_map(|id| snapshot.subject(id))
                    .map(Subject::who)
                    .collect();
                Loan { email: person.email.clone(), name: person.name.clone(), through, lends }
            });
            Ok(pager.page_of_lists(loans, |loan| loan.lends.len(), |loan| loan.email.clone()))
        })
        .await
    }

    /// `None` takes their grants away. All or nothing.
    pub async fn set_runners(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        who: &[String],
        grant: Option<RunnerPut>,
        mode: Mode,
    ) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let project = acting.project(slug, Permission::MembersManage)?;
            input::at_once("who", who.len())?;
            let grant = grant.map(|grant| input::expiry(grant.expires_at, acting.now)).transpose()?;
            let subjects: Vec<_> = who.iter().map(|who| acting.snapshot.subject_named(who)).try_collect()?;
            subjects
                .into_iter()
                .unique_by(|subject| subject.id())
                .try_for_each(|subject| self::plan(acting, plan, project, agent, subject, grant))
        })
        .await
    }
}

fn project_of_agent<'s>(acting: &Acting<'s>, slug: &str, agent: &str) -> Decided<&'s Project> {
    let project = acting.project(slug, Permission::MembersRead)?;
    acting.require(project, Permission::AgentRead)?;
    project.check_agent_is_known(agent)?;
    Ok(project)
}

/// `grant` holds its expiry, if any. The caller has checked `project.members.manage`.
pub(crate) fn plan(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    agent: &str,
    subject: Subject,
    grant: Option<Option<Time>>,
) -> Decided<()> {
    project.check_agent_is_known(agent)?;
    let old = project.runners.get(agent).and_then(|grants| grants.get(&subject.id())).copied();
    if old == grant {
        return Ok(());
    }
    if let Some(expires_at) = grant.filter(|_| policy::last_expiry(grant) > policy::last_expiry(old)) {
        acting.require_no_longer(project, Permission::MembersManage, subject.id(), expires_at)?;
    }
    let (operation, statement) = match grant {
        Some(expires_at) => (
            Operation::RunnerSet,
            sql!(
                "INSERT INTO runners (project_id, agent, subject_id, expires_at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (project_id, agent, subject_id) DO UPDATE SET expires_at = $4",
                project.id,
                agent,
                subject.id(),
                expires_at,
            ),
        ),
        None => (
            Operation::RunnerRemove,
            sql!(
                "DELETE FROM runners WHERE project_id = $1 AND agent = $2 AND subject_id = $3",
                project.id,
                agent,
                subject.id()
            ),
        ),
    };
    plan.write(Part::Runners(project.id), statement);
    let side = |grant: Option<Option<Time>>| {
        grant.map(|expiry| json!({ "who": subject.who(), "expires_at": expiry.map(timestamp) }))
    };
    plan.record(acting.attempt(project, operation, ResourceName::Agent(agent.into())).changing(side(old), side(grant)));
    Ok(())
}

/// All the agents for which one person or group has a grant with one expiry.
#[derive(FromRow)]
struct RunnerRow {
    project_id: ProjectId,
    agents: String,
    subject_id: SubjectId,
    expires_at: Option<Time>,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    // A row costs far more to hand over than a name does.
    let select = "SELECT project_id, string_agg(agent, ' ') AS agents, subject_id, expires_at FROM runners
                  WHERE project_id BETWEEN $1 AND $2 GROUP BY project_id, subject_id, expires_at";
    let mut grants = BTreeMap::<(ProjectId, String), RunGrants>::new();
    for row in loader.rows::<RunnerRow>(select, &ids).await? {
        for agent in row.agents.split(' ') {
            grants.entry((row.project_id, agent.into())).or_default().insert(row.subject_id, row.expires_at);
        }
    }
    let by_agent = grants.into_iter().map(|((project, agent), grants)| (project, (agent, grants)));
    loader.set_in_projects(ids, by_agent, |project| &mut project.runners);
    Ok(())
}
