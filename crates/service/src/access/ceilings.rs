//! The role that caps an agent. Only an admin binds one, whatever their project permissions.

use super::roles;
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Ids, Loader, Part, Project, Runners};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{Effect, List, ListQuery};
use itertools::Itertools;
use policy::{Account, Operation, Permission, ProjectId, ResourceName, Role};
use serde::Deserialize;
use serde_json::json;

impl Service {
    /// Every declared agent, and every name that kept a ceiling, runners or a suspension after it left the manifest.
    pub async fn list_ceilings(
        &self,
        caller: &Caller,
        slug: &str,
        query: &ListQuery,
        picked: &[String],
    ) -> Result<List<api::Ceiling>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let pager = Pager::new(query)?;
            let mut runners = acting.runners();
            let names = project
                .tip
                .manifest
                .agents
                .keys()
                .merge(project.ceilings.keys())
                .merge(project.runners.keys())
                .merge(project.suspended.iter())
                .dedup()
                .filter(|name| pager.wants(name, &[]));
            let mut view = |name: &String| view(acting, &mut runners, project, name);
            let mut list = pager.page(names.map(&mut view), |ceiling| ceiling.agent.clone());
            list.keep_picked(picked.iter().filter(|name| project.check_agent_is_known(name).is_ok()).map(view));
            Ok(list)
        })
        .await
    }

    /// `None` brings back the Default agent ceiling.
    pub async fn set_default_ceiling(
        &self,
        caller: &Caller,
        slug: &str,
        role: Option<&str>,
        mode: Mode,
    ) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let project = acting.project(slug, Permission::Read)?;
            let operation = if role.is_some() { Operation::DefaultCeilingSet } else { Operation::DefaultCeilingRemove };
            let event = acting.attempt(project, operation, ResourceName::Project(slug.into()));
            acting.require_admin(&event)?;
            role.map(|key| acting.snapshot.role_named(key)).transpose()?;
            if project.default_ceiling.as_deref() != role {
                let update = sql!(
                    "UPDATE projects SET default_ceiling = $2, default_ceiling_by = $3, default_ceiling_at = $4
                     WHERE id = $1",
                    project.id,
                    role,
                    acting.actor(),
                    acting.now
                );
                plan.write(Part::Project(project.id), update);
                plan.record(event.changing(json!({ "role": project.default_ceiling }), json!({ "role": role })));
            }
            Ok(())
        })
        .await
    }
}

/// `role` is the key of the role to bind. Without one, the ceiling is removed.
pub(crate) fn event(acting: &Acting, project: &Project, agent: &str, role: Option<&str>) -> Event {
    let operation = if role.is_some() { Operation::CeilingSet } else { Operation::CeilingRemove };
    acting.attempt(project, operation, ResourceName::Agent(agent.into()))
}

/// The caller has checked that an admin is acting.
pub(crate) fn plan(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    agent: &str,
    role: Option<&Role>,
) -> Decided<()> {
    project.check_agent_is_known(agent)?;
    let old = project.ceilings.get(agent);
    let new = role.map(|role| &role.key);
    if old == new {
        return Ok(());
    }
    let statement = match new {
        Some(key) => sql!(
            "INSERT INTO ceilings (project_id, agent, role, bound_by, bound_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project_id, agent) DO UPDATE SET role = $3, bound_by = $4, bound_at = $5",
            project.id,
            agent,
            key,
            acting.actor(),
            acting.now
        ),
        None => sql!("DELETE FROM ceilings WHERE project_id = $1 AND agent = $2", project.id, agent),
    };
    plan.write(Part::Ceilings(project.id), statement);
    plan.record(
        event(acting, project, agent, new.map(String::as_str)).changing(json!({ "role": old }), json!({ "role": new })),
    );
    Ok(())
}

fn view(acting: &Acting, runners: &mut Runners, project: &Project, name: &str) -> api::Ceiling {
    let ceiling = acting.snapshot.ceiling(project, name);
    let permissions = acting.snapshot.access(project, name).map(|access| access.permissions);
    api::Ceiling {
        agent: name.into(),
        role: ceiling.role.map(roles::reference),
        source: ceiling.source,
        in_manifest: permissions.is_some(),
        off: project.tip.manifest.agents.get(name).is_some_and(|agent| !agent.enabled),
        suspended: project.suspended.contains(name),
        runners: runners.of(project, name).len(),
        effective: permissions.map(|permissions| permissions.effective()).unwrap_or_default(),
        blocked: permissions.map(|permissions| permissions.blocked()).unwrap_or_default(),
    }
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct CeilingRow {
    project_id: ProjectId,
    agent: String,
    role: String,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.table::<CeilingRow>("ceilings", &ids).await?;
    let ceilings = rows.into_iter().sorted().map(|row| (row.project_id, (row.agent, row.role)));
    loader.set_in_projects(ids, ceilings, |project| &mut project.ceilings);
    Ok(())
}
