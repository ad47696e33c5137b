//! An agent's blueprint, and the state of its runtime.

mod orders;

use crate::manifests::bundles;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, Issue};
use blueprint::{Blueprint, Reading, Report};
use policy::Permission;
use repo::Repository;

#[derive(serde::Serialize)]
pub struct AgentBlueprint {
    pub folder: String,
    pub blueprint: Blueprint,
    pub issues: Vec<Issue>,
    /// Null while no runtime is connected.
    pub runtime: Option<Report>,
    /// Why the caller may not change its settings, and why not use its controls.
    pub cannot_set: Option<String>,
    pub cannot_control: Option<String>,
}

impl Service {
    pub async fn get_blueprint(&self, caller: &Caller, slug: &str, agent: &str) -> Result<AgentBlueprint> {
        let find = self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let declared = project.agent_named(agent)?;
            let none = || {
                Code::NotFound
                    .because(format!("`{agent}` has no blueprint. Name its folder as `agents.{agent}.blueprint`."))
            };
            let cannot = [orders::authorize_setting, orders::authorize_control].map(|authorize| {
                let refusal = authorize(&acting.as_if(acting.principal), project, agent).err()?.into_problem();
                Some(format!("{} {}", refusal.message, refusal.fix.unwrap_or_default()))
            });
            Ok((project.clone(), declared.blueprint.clone().ok_or_else(none)?, cannot))
        });
        let (project, folder, [cannot_set, cannot_control]) = find.await?;
        let path = self.repositories.folder(&project);
        let commit = project.tip.commit.clone();
        let bundle = folder.clone();
        let read = self.heavy(caller, move || {
            let repository = Repository::open(&path).map_err(unavailable)?;
            bundles::read(&repository, commit.as_deref(), &bundle)
        });
        let Reading { blueprint, issues } = read.await?;
        Ok(AgentBlueprint {
            folder,
            blueprint,
            issues,
            runtime: self.runtime_report(&project, agent).await?,
            cannot_set,
            cannot_control,
        })
    }
}
