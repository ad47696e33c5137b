//! An admin's way to stop an agent at once, without touching the manifest.

use crate::snapshot::Part;
use crate::store::sql;
use crate::{Caller, Mode, Result, Service, agents};
use api::Suspension;
use policy::Permission;
use serde_json::json;

impl Service {
    /// Its sessions and their children end, and its queued runs are dropped.
    pub async fn set_suspended(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        suspended: bool,
        mode: Mode,
    ) -> Result<Suspension> {
        let changed = self.change_with_effect(caller, mode, |acting, plan| {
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
            Ok(project.id)
        });
        let changed = changed.await?;
        let handed = self.0.store.fetch::<(String,)>(sql!(
            "SELECT label FROM handed_secrets WHERE project_id = $1 AND agent = $2 ORDER BY label",
            changed.answer,
            agent
        ));
        Ok(Suspension {
            secrets: handed.await?.into_iter().map(|(label,)| label).collect(),
            ended_sessions: changed.effect.endings.len(),
            effect: changed.effect,
        })
    }
}
