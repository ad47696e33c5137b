//! What must be the same at a save as in its preview.

use crate::kernel::door::version_of;
use api::{AgentChange, Effect, EndingKind, ManifestEffect};
use itertools::Itertools;
use serde::Serialize;

pub fn digest_of_effect(effect: &Effect) -> String {
    let Effect { account, people, agents, runs, apps, ceilings, expiries, endings, overwritten } = effect;
    // Thousands may change alike, and what they gain is then written out once.
    let alike = people.iter().map(|person| ((&person.project, person.gains, person.losses), &person.email));
    let people =
        alike.into_group_map().into_iter().map(|(change, emails)| (change, emails.into_iter().sorted().collect_vec()));
    // Agents go on working between the two, so their use and their sessions are left out.
    let agents = agents.iter().map(|agent| AgentChange { replay: None, ..agent.clone() });
    let endings = endings.iter().filter(|ending| ending.kind != EndingKind::Session);
    let lists = [
        in_order(account),
        in_order(people),
        in_order(agents),
        in_order(runs),
        in_order(apps),
        in_order(ceilings),
        in_order(expiries),
        in_order(endings),
    ];
    version_of(&(lists, overwritten))
}

pub fn digest_of_commit(effect: &ManifestEffect) -> String {
    digest_of_effect(&Effect { agents: effect.access.clone(), endings: effect.endings.clone(), ..Effect::default() })
}

/// The order of an effect's entries means nothing, and can differ between replicas.
fn in_order(entries: impl IntoIterator<Item = impl Serialize>) -> Vec<String> {
    entries.into_iter().map(|entry| serde_json::to_string(&entry).unwrap_or_default()).sorted().collect()
}
