//! An admin's way to stop an agent at once, without touching the manifest.

use crate::snapshot::Part;
use crate::store::sql;
use crate::{Caller, Mode, Result, Service, agents};
use api::Effect;
use policy::Permission;
use serde_json::json;

impl Service {
    pub async fn set_suspended(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        suspended: bool,
        mode: Mode,
    ) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let project = acting.project(slug, Permission::Read)?;
            let event = acting
                .event(if suspended { "agent.suspend" } else { "agent.resume" }, format!("agent:{agent}"))
                .within(project);
            acting.require_admin(&event)?;
            agents::known(project, agent)?;
            if project.suspended.contains(agent) != suspended {
                let statement = match suspended {
                    true => sql!("INSERT INTO suspensions (project_id, agent) VALUES ($1, $2)", project.id, agent),
                    false => sql!("DELETE FROM suspensions WHERE project_id = $1 AND agent = $2", project.id, agent),
                };
                plan.write(Part::Suspensions, project.id, statement);
                plan.record(event.changing(json!({ "suspended": !suspended }), json!({ "suspended": suspended })));
            }
            Ok(())
        })
        .await
    }
}
