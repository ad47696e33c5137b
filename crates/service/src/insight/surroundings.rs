//! What an agent's grants can name in its project, so that it is shown with what it really reaches.

use super::names::is_known_to_exist;
use crate::kernel::door::Acting;
use crate::kernel::snapshot::Project;
use crate::{Caller, Result, Service};
use api::{Surroundings, Unreached};
use policy::{Access, Declared, Grant, GrantKind, Item, Permission};

const MOST_UNREACHED: usize = 100;

impl Service {
    /// `drafted` is what a draft of the agent lists besides.
    pub async fn surroundings(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        drafted: Vec<Item>,
    ) -> Result<Surroundings> {
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::AgentRead)?;
            let listed = listed_names(&project.agent_named(agent)?.declared);
            Ok(surroundings(asker, project, agent, listed.chain(drafted)))
        })
        .await
    }
}

/// What an agent lists in vain.
pub fn unreached(asker: &Acting, project: &Project, agent: &str, access: Access) -> Vec<Unreached> {
    let around = surroundings(asker, project, agent, listed_names(access.declared));
    let with_reason = |item| Some(Unreached { reason: around.obstacle(access, &item)?.into(), item });
    around.candidates(access).into_iter().filter_map(with_reason).take(MOST_UNREACHED).collect()
}

fn listed_names(declared: &Declared) -> impl Iterator<Item = Item> {
    GrantKind::OF_NAMES.into_iter().flat_map(|kind| Item::beyond(kind, declared.grant(kind), &Grant::NONE))
}

fn surroundings(asker: &Acting, project: &Project, agent: &str, listed: impl Iterator<Item = Item>) -> Surroundings {
    let sees_apps = project.apps_enabled && asker.holds(project, Permission::AppRead);
    let gates = project.apps.values().map(|app| (app.slug.clone(), app.gate_for(agent)));
    let is_hidden = |kind: &GrantKind| is_known_to_exist(asker, project, &Item::new(*kind, "")).is_none();
    let is_missing =
        |item: &Item| item.name != Grant::WILDCARD && is_known_to_exist(asker, project, item) == Some(false);
    Surroundings {
        has_apps_on: project.apps_enabled,
        gates: sees_apps.then(|| gates.collect()),
        hidden: GrantKind::OF_NAMES.into_iter().filter(is_hidden).collect(),
        missing: listed.filter(is_missing).collect(),
        webhook_secrets: project.tip.manifest.webhook_secrets.iter().cloned().collect(),
    }
}
