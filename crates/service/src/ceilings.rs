//! The role that caps an agent. Only an admin binds one, whatever their project permissions.

use crate::audit::Event;
use crate::door::{Acting, Decided, Plan};
use crate::paging::Pager;
use crate::snapshot::{Part, Project, Role, Runners};
use crate::store::sql;
use crate::{Caller, Mode, Result, Service, agents};
use api::{Effect, List, ListQuery};
use itertools::Itertools;
use policy::Permission;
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
            let (pager, mut runners) = (Pager::new(query)?, acting.runners());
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
            list.keep_picked(picked.iter().filter(|name| agents::known(project, name).is_ok()).map(view));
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
            let action = if role.is_some() { "default_ceiling.set" } else { "default_ceiling.remove" };
            let event = acting.event(action, format!("project:{slug}")).within(project);
            acting.require_admin(&event)?;
            role.map(|key| acting.snapshot.role_named(key)).transpose()?;
            if project.default_ceiling.as_deref() != role {
                plan.write(
                    Part::Project,
                    project.id,
                    sql!("UPDATE projects SET default_ceiling = $2, default_ceiling_by = $3, default_ceiling_at = $4 WHERE id = $1", project.id, role, acting.actor(), acting.now),
                );
                plan.record(event.changing(json!({ "role": project.default_ceiling }), json!({ "role": role })));
            }
            Ok(())
        })
        .await
    }
}

pub(crate) fn event(acting: &Acting, project: &Project, agent: &str, binds: bool) -> Event {
    acting.event(if binds { "ceiling.set" } else { "ceiling.remove" }, format!("agent:{agent}")).within(project)
}

/// The caller has checked that an admin is acting.
pub(crate) fn plan(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    agent: &str,
    role: Option<&Role>,
) -> Decided<()> {
    agents::known(project, agent)?;
    let (old, new) = (project.ceilings.get(agent), role.map(|role| &role.key));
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
    plan.write(Part::Ceilings, project.id, statement);
    plan.record(event(acting, project, agent, new.is_some()).changing(json!({ "role": old }), json!({ "role": new })));
    Ok(())
}

fn view(acting: &Acting, runners: &mut Runners, project: &Project, name: &str) -> api::Ceiling {
    let ceiling = acting.snapshot.ceiling(project, name);
    let permissions = acting.snapshot.access(project, name).map(|access| access.permissions);
    api::Ceiling {
        agent: name.into(),
        role: ceiling.role.map(Role::reference),
        source: ceiling.source,
        in_manifest: permissions.is_some(),
        suspended: project.suspended.contains(name),
        runners: runners.of(project, name).len(),
        effective: permissions.map(|permissions| permissions.effective()).unwrap_or_default(),
        blocked: permissions.map(|permissions| permissions.blocked()).unwrap_or_default(),
    }
}
