//! What must be the same at a save as in its preview.

use crate::kernel::door::version_of;
use api::{AgentChange, Effect, EndingKind, ManifestEffect};
use serde_json::{Value, json};

pub fn digest_of_effect(effect: &Effect) -> String {
    // Agents go on working between the two, so their use and their sessions are left out.
    let without_replay = |agent: &AgentChange| AgentChange { replay: None, ..agent.clone() };
    let mut lasting = Effect { agents: effect.agents.iter().map(without_replay).collect(), ..effect.clone() };
    lasting.endings.retain(|ending| ending.kind != EndingKind::Session);
    let mut lasting = json!(lasting);
    sort_lists(&mut lasting);
    version_of(&(lasting, &effect.overwritten))
}

pub fn digest_of_commit(effect: &ManifestEffect) -> String {
    digest_of_effect(&Effect { agents: effect.access.clone(), endings: effect.endings.clone(), ..Effect::default() })
}

/// The order of an effect's lists means nothing, and can differ between replicas.
fn sort_lists(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(sort_lists),
        Value::Array(items) => {
            items.iter_mut().for_each(sort_lists);
            items.sort_by_cached_key(Value::to_string);
        }
        _ => {}
    }
}
