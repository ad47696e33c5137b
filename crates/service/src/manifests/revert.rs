//! Takes one commit's change of an agent back, and keeps what later commits did.

use api::AgentPatch;
use manifest::Agent;
use policy::{Grant, GrantKind};

#[derive(Default)]
pub struct Revert {
    /// `None` if it would change nothing.
    pub patch: Option<AgentPatch>,
    /// The grants that a later commit replaced whole, so that this one's part in them can't be told.
    pub skipped: Vec<GrantKind>,
}

/// The commit turned `old` into `new`.
pub fn revert(old: &Agent, new: &Agent, present: &Agent) -> Revert {
    let mut skipped = Vec::new();
    let [permissions, connectors, secrets, apps, ask_first] = GrantKind::ALL.map(|kind| {
        let [old, new, now] = [old, new, present].map(|agent| agent.declared.grant(kind));
        let mut reverted = match (old, new, now) {
            _ if old == new || old == now => return None,
            (Grant::Only(_), Grant::Only(_), Grant::Only(_)) => now.with_edit(new, old),
            _ if new == now => old.clone(),
            _ => {
                skipped.push(kind);
                return None;
            }
        };
        if reverted == *now {
            return None;
        }
        if let (GrantKind::Permissions, Grant::Only(names)) = (kind, &mut reverted) {
            *names = names.iter().chain(&present.ignored).cloned().collect();
        }
        Some(reverted)
    });
    let enabled = (old.enabled != new.enabled && old.enabled != present.enabled).then_some(old.enabled);
    let patch = AgentPatch { permissions, connectors, secrets, apps, ask_first, enabled, ..AgentPatch::default() };
    Revert { patch: (patch != AgentPatch::default()).then_some(patch), skipped }
}
