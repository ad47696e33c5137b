//! What an agent may not do to the manifest, whatever its permissions.

use crate::door::{Acting, Decided};
use crate::snapshot::Project;
use manifest::Manifest;
use policy::Permission;
use std::collections::BTreeSet;

/// It may add to any agent only what it holds itself, and steer only an agent that holds no more.
pub fn check_writer(acting: &Acting, before: &Project, after: &Manifest, steered: &BTreeSet<String>) -> Decided<()> {
    acting.check_as_writer(|writer| {
        let refuse = |name: &str, message: String| {
            acting.refuse_escalation(
                &message,
                acting.attempt(before, Permission::AgentWrite.name(), format!("agent:{name}")),
            )
        };
        let mut freed = before.tip.manifest.freed_secrets(after);
if let Some((agent, secret)) = freed.find(|(_, secret)| crate::secrets::exists(before, secret)) {
return Err(refuse(agent, format!("`{secret}` would stop signing a webhook, and so go to `{agent}`. No agent holds it now, so none can give it.")));
}
let mut needed = Vec::new();
for (name, agent) in &after.agents {
            let old = before.tip.manifest.agents.get(name).map(|old| (&old.declared, old.enabled));
            if old != Some((&agent.declared, agent.enabled)) {
                let verdict = writer.may_change(old, (&agent.declared, agent.enabled));
                needed.extend(verdict.map_err(|item| {
                    refuse(
                        name,
                        format!(
                            "`{}` doesn't hold {} itself, so it can't give that to `{name}`.",
                            writer.name,
                            item.label()
                        ),
                    )
                })?);
            }
            if steered.contains(name) {
                let verdict = writer.may_steer(name, &agent.declared);
 needed.extend(verdict.map_err(|item| acting.refuse_steering(before, writer.name, name, &item))?);
 } }
Ok(needed)
    })
}
