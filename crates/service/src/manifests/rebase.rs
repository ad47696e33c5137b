//! Turns a draft of an agent's grants into its own ticks, made on the agent as it is now.

use super::commits::files_at_base;
use crate::{Caller, Result, Service, unavailable};
use api::AgentPatch;
use manifest::Manifest;
use policy::{Grant, GrantKind, Permission};
use repo::Repository;

impl Service {
    /// A patch that has no `base`, or changes more than grants, stays as it is.
    pub async fn rebase_patch(&self, caller: &Caller, slug: &str, name: &str, patch: AgentPatch) -> Result<AgentPatch> {
        let project = self.peek(caller, |acting| Ok(acting.project(slug, Permission::AgentRead)?.clone())).await?;
        let is_of_grants_alone = patch.enabled.is_none() && patch.description.is_none();
        if patch.base.is_none() || patch.base == project.tip.commit || !is_of_grants_alone {
            return Ok(patch);
        }
        let folder = self.repositories.folder(&project);
        let name = name.to_owned();
        self.heavy(caller, move || {
            let repository = Repository::open(&folder).map_err(unavailable)?;
            let at_base = Manifest::read(files_at_base(&repository, &project.tip, patch.base.as_deref())?.root())?;
            let (Some(base), Some(present)) = (at_base.agents.get(&name), project.tip.manifest.agents.get(&name))
            else {
                return Ok(patch);
            };
            let rebased =
                |kind, edited: Option<Grant>| edited.map(|edited| manifest::rebase_grant(kind, base, &edited, present));
            Ok(AgentPatch {
                permissions: rebased(GrantKind::Permissions, patch.permissions),
                connectors: rebased(GrantKind::Connectors, patch.connectors),
                secrets: rebased(GrantKind::Secrets, patch.secrets),
                apps: rebased(GrantKind::Apps, patch.apps),
                ask_first: rebased(GrantKind::AskFirst, patch.ask_first),
                base: project.tip.commit.clone(),
                ..patch
            })
        })
        .await
    }
}
