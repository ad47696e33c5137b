//! What an agent may not do to the manifest, whatever its permissions.

use crate::door::{Acting, Decided};
use crate::secrets;
use crate::snapshot::Project;
use manifest::Manifest;
use policy::Permission;
use std::collections::BTreeSet;

/// It may add to any agent only what it holds itself, and steer only an agent that holds no more.
pub fn check_writer(acting: &Acting, before: &Project, after: &Manifest, steered: &BTreeSet<String>) -> Decided<()> {
    let refuse = |name: &str, message: String| {
        let attempt = acting.attempt(before, Permission::AgentWrite.name(), format!("agent:{name}"));
        acting.refuse_escalation(&message, attempt)
    };
    acting.check_as_writer(|writer| {
        let mut freed = before.tip.manifest.freed_secrets(after, |secret| secrets::exists(before, secret));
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
    acting.require_may_steer(before, Permission::AgentWrite, steered)
}
