//! What an agent may not do to the manifest, whatever its permissions.

use crate::kernel::door::{Acting, Decided};
use crate::kernel::snapshot::{Project, owned_by};
use manifest::Manifest;
use policy::{Declared, GrantKind, OwnerId, Permission, ProjectFacts, ResourceName};
use std::collections::BTreeSet;

/// It may add to any agent only what it holds itself, and steer only an agent that holds no more.
pub fn check_writer(acting: &Acting, before: &Project, after: &Manifest, steered: &BTreeSet<String>) -> Decided<()> {
    let refuse = |name: &str, message: String| {
        let attempt = acting.attempt(before, Permission::AgentWrite, ResourceName::Agent(name.into()));
        acting.refuse_escalation(&message, attempt)
    };
    acting.check_as_writer(|writer| {
        let mut freed = before.tip.manifest.freed_secrets(after, |secret| before.has_secret(OwnerId::PROJECT, secret));
        if let Some((agent, secret)) = freed.next() {
            let moves = format!("`{secret}` would stop signing a webhook, and so go to `{agent}`.");
            return Err(refuse(agent, format!("{moves} No agent holds it now, so none can give it.")));
        }
        let mut needed = BTreeSet::new();
        for (name, agent) in &after.agents {
            let old = before.tip.manifest.agents.get(name).map(|old| (&old.declared, old.enabled));
            let new = (&agent.declared, agent.enabled);
            if old != Some(new) {
                needed.extend(writer.may_change(old, new).map_err(|item| {
                    let lacks = format!("`{}` doesn't hold {} itself", writer.name, item.label());
                    refuse(name, format!("{lacks}, so it can't give that to `{name}`."))
                })?);
            }
        }
        Ok(Vec::from_iter(needed))
    })?;
    let steered = steered.iter().filter_map(|name| Some((name.as_str(), &after.agents.get(name)?.declared)));
    acting.require_may_steer(before, Permission::AgentWrite, steered)?;
    if !acting.principal.is_autonomous() {
        return Ok(());
    }
    acting
        .require_may_steer(before, Permission::AgentWrite, given_what_an_agent_wrote(before, after))
        .map_err(|failure| failure.adding("It would get a secret or a connector that an agent wrote."))
}

/// Writing a secret first and granting it afterwards steers as much as the other order does.
fn given_what_an_agent_wrote<'m>(
    before: &'m Project,
    after: &'m Manifest,
) -> impl Iterator<Item = (&'m str, &'m Declared)> {
    let secrets = owned_by(&before.secrets, OwnerId::PROJECT).filter(|(_, secret)| secret.by_agent);
    let connectors = owned_by(&before.connectors, OwnerId::PROJECT).filter(|(_, connector)| connector.by_agent);
    let written: Vec<_> = secrets
        .map(|(name, _)| (GrantKind::Secrets, name))
        .chain(connectors.map(|(slug, _)| (GrantKind::Connectors, slug)))
        .collect();
    let changed = after.agents.iter().filter_map(move |(name, agent)| {
        let old = &before.tip.manifest.agents.get(name)?.declared;
        (*old != agent.declared).then_some((name.as_str(), old, &agent.declared))
    });
    changed.filter_map(move |(name, old, new)| {
        let is_new = |(kind, item): &(GrantKind, &String)| {
            let is_unlisted = |part| !old.grant(*kind).parts_of(item).any(|had| had.contains(part));
            new.grant(*kind).parts_of(item).any(is_unlisted)
        };
        written.iter().any(is_new).then_some((name, new))
    })
}
