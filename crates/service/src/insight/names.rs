//! Which names an asker may learn.

use crate::kernel::door::Acting;
use crate::kernel::snapshot::Project;
use policy::{Grant, GrantKind, Item, OwnerId, Permission};

/// Whether a connector, secret or App of this name exists. `None` for an asker who may not list them.
pub fn is_known_to_exist(asker: &Acting, project: &Project, item: &Item) -> Option<bool> {
    let shared = (OwnerId::PROJECT, item.resource().into());
    let (needs, exists) = match item.kind {
        GrantKind::Permissions | GrantKind::AskFirst => return None,
        GrantKind::Apps => (Permission::AppRead, project.apps.contains_key(&item.name)),
        GrantKind::Connectors => (
            Permission::ConnectorRead,
            project.connectors.get(&shared).is_some_and(|connector| has_part(connector, &item.name)),
        ),
        GrantKind::Secrets => (Permission::SecretRead, project.secrets.contains_key(&shared)),
    };
    asker.holds(project, needs).then_some(exists)
}

fn has_part(connector: &crate::kernel::snapshot::Connector, entry: &str) -> bool {
    let part = policy::Entry::of(entry).part;
    let is_listed = |name| connector.known_tools().binary_search_by(|known| known.tool.name.as_str().cmp(name)).is_ok();
    match part.as_call() {
        Some(policy::Call::Tool(name)) if connector.tools.is_some() => is_listed(name),
        _ => part.fits(connector.protocol),
    }
}

/// Whether the asker may learn this name from what an agent used under `all`. A personal one, they never may.
fn may_be_named(asker: &Acting, project: &Project, item: &Item) -> bool {
    match is_known_to_exist(asker, project, &Item::new(item.kind, item.resource())) {
        Some(is_shared) => is_shared || item.kind == GrantKind::Apps,
        None => item.kind == GrantKind::Permissions,
    }
}

/// A used item as the asker sees it: by its name, or else as the wildcard that it came under.
pub fn as_shown(asker: &Acting, project: &Project, agent: &str, item: Item) -> Item {
    let is_listed = project.tip.manifest.agents.get(agent).is_some_and(
        |agent| matches!(agent.declared.grant(item.kind), grant @ Grant::Only(_) if grant.mentions(item.resource())),
    );
    if is_listed || may_be_named(asker, project, &item) { item } else { Item::new(item.kind, Grant::WILDCARD) }
}
