//! Turns a draft of an agent's grants into its own ticks, made on the agent as it is now.

use super::commits::files_at_base;
use crate::{Caller, Result, Service, unavailable};
use api::AgentPatch;
use manifest::{Agent, Manifest};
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
            let rebased = |kind, edited: Option<Grant>| {
                edited.map(|edited| as_listed(present, kind).with_edit(&as_listed(base, kind), &edited))
            };
            Ok(AgentPatch {
                permissions: rebased(GrantKind::Permissions, patch.permissions),
                connectors: rebased(GrantKind::Connectors, patch.connectors),
                secrets: rebased(GrantKind::Secrets, patch.secrets),
                apps: rebased(GrantKind::Apps, patch.apps),
                base: project.tip.commit.clone(),
                ..patch
            })
        })
        .await
    }
}

/// As a patch names a grant: with the permissions that are listed in vain.
fn as_listed(agent: &Agent, kind: GrantKind) -> Grant {
    let grant = agent.declared.grant(kind);
    if kind != GrantKind::Permissions || agent.ignored.is_empty() {
        return grant.clone();
    }
    let granted = if *grant == Grant::All { vec![Grant::WILDCARD.into()] } else { grant.listed().to_vec() };
    Grant::only([granted, agent.ignored.clone()].concat())
}
