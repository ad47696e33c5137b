//! An admin's way to stop an agent at once, without touching the manifest.

use crate::kernel::snapshot::{Ids, Loader, Part};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::Suspension;
use policy::{Operation, Permission, ProjectId, ResourceName};
use serde::Deserialize;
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
            let event = acting.attempt(
                project,
                if suspended { Operation::AgentSuspend } else { Operation::AgentResume },
                ResourceName::Agent(agent.into()),
            );
            acting.require_admin(&event)?;
            project.check_agent_is_known(agent)?;
            if project.suspended.contains(agent) != suspended {
                let statement = match suspended {
                    true => sql!("INSERT INTO suspensions (project_id, agent) VALUES ($1, $2)", project.id, agent),
                    false => sql!("DELETE FROM suspensions WHERE project_id = $1 AND agent = $2", project.id, agent),
                };
                plan.write(Part::Suspensions(project.id), statement);
                plan.record(event.changing(json!({ "suspended": !suspended }), json!({ "suspended": suspended })));
            }
            Ok(project.id)
        });
        let changed = changed.await?;
        let handed = self.store.fetch_column(sql!(
            "SELECT label FROM handed_secrets WHERE project_id = $1 AND agent = $2 ORDER BY label",
            changed.answer,
            agent
        ));
        Ok(Suspension { secrets: handed.await?, ended_sessions: changed.effect.endings.len(), effect: changed.effect })
    }
}

#[derive(Deserialize)]
struct SuspensionRow {
    project_id: ProjectId,
    agent: String,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.table::<SuspensionRow>("suspensions", &ids).await?;
    let agents = rows.into_iter().map(|row| (row.project_id, row.agent));
    loader.set_in_projects(ids, agents, |project| &mut project.suspended);
    Ok(())
}
