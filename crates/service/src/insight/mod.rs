//! Least privilege without guesswork: why, who else, what was used, what a change would refuse, what to fix.

mod explain;
mod findings;
mod holders;
mod layers;
mod replay;
mod usage;

pub use usage::Widenings;

use crate::Result;
use crate::decisions::Target;
use crate::door::{Acting, Decided};
use crate::snapshot::Project;
use api::{Problem, excerpt};
use policy::{Grant, GrantKind, Item, Permission};

/// Reads a target as people type it, and refuses one that the asker may not know of.
fn target(asker: &Acting, project: &Project, typed: &str) -> Decided<Target> {
    let target = parse_target(typed.trim())?;
    match &target {
        Target::Run(agent) if !project.tip.manifest.agents.contains_key(agent) => {
            asker.require(project, Permission::AgentRead)?;
            return Err(crate::agents::unknown(project, agent, true).at("target").into());
        }
        Target::Item(Item { kind: GrantKind::Apps, name }) => {
            crate::apps::with_apps(asker, &project.slug, Permission::AppRead)?;
            crate::apps::find(project, name).map_err(|problem| problem.at("target"))?;
        }
        _ => {}
    }
    Ok(target)
}

fn parse_target(typed: &str) -> Result<Target> {
    let item = Item::parse(typed).or_else(|| Item::parse(&format!("project.{typed}")));
    let item = item.filter(|item| manifest::can_be_granted(item.kind, &item.name) || item.permission().is_some());
    typed.strip_prefix("agent:").map(|agent| Target::Run(agent.into())).or(item.map(Target::Item)).ok_or_else(|| {
        let meant = yaml::did_you_mean(manifest::suggest_permission(typed));
        let forms = "a permission, `app:SLUG`, `connector:SLUG`, `secret:NAME` or `agent:NAME`";
        Problem::bad_field("target", format!("`{}` is not {forms}.{meant}", excerpt(typed)))
    })
}

/// Whether a connector, secret or App of this name exists. `None` for an asker who may not list them.
pub(crate) fn is_known_to_exist(asker: &Acting, project: &Project, item: &Item) -> Option<bool> {
    let shared = (crate::snapshot::SHARED, item.name.clone());
    let (needs, exists) = match item.kind {
        GrantKind::Permissions => return None,
        GrantKind::Apps => (Permission::AppRead, project.apps.contains_key(&item.name)),
        GrantKind::Connectors => (Permission::ConnectorRead, project.connectors.contains_key(&shared)),
        GrantKind::Secrets => (Permission::SecretRead, project.secrets.contains_key(&shared)),
    };
    asker.holds(project, needs).then_some(exists)
}

/// The enforced verdict. For an asker who may not learn whether the thing exists, that of the grant alone.
fn verdict(asker: &Acting, subject: &Acting, project: &Project, target: &Target) -> Result<()> {
    match target {
        Target::Item(item @ Item { kind: GrantKind::Connectors | GrantKind::Secrets, .. })
            if is_known_to_exist(asker, project, item).is_none() =>
        {
            subject.require_grant(project, item.kind, &item.name).map(drop)
        }
        _ => target.check(subject, project),
    }
    .map_err(crate::door::Failure::into_problem)
}

/// Whether the asker may learn this name from what an agent used under `all`. A personal one, they never may.
fn may_be_named(asker: &Acting, project: &Project, item: &Item) -> bool {
    match is_known_to_exist(asker, project, item) {
        Some(is_shared) => is_shared || item.kind == GrantKind::Apps,
        None => item.kind == GrantKind::Permissions,
    }
}

/// A used item as the asker sees it: by its name, or else as the wildcard that it came under.
fn as_shown(asker: &Acting, project: &Project, agent: &str, item: Item) -> Item {
    let is_listed =
        project.tip.manifest.agents.get(agent).is_some_and(
            |agent| matches!(agent.declared.grant(item.kind), Grant::Only(names) if names.has(&item.name)),
        );
    if is_listed || may_be_named(asker, project, &item) { item } else { Item::new(item.kind, Grant::WILDCARD) }
}
