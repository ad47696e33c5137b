//! What running an agent lends a person.

use crate::kernel::snapshot::{Project, Snapshot};
use policy::ProjectFacts;
use policy::{Account, App, AppVisitor, GrantKind, Item, Person, PersonPermissions};

/// The Apps that an agent gets into.
pub fn entered_by<'p>(snapshot: &Snapshot, project: &'p Project, agent: &str) -> Vec<&'p App> {
    let Some(access) = snapshot.access(project, agent).filter(|_| project.apps_enabled) else { return Vec::new() };
    project.apps.values().filter(|app| app.gate_for(agent).admit(access, &app.slug).is_ok()).collect()
}

/// What an agent has beyond any of `people`. `entered` is what `entered_by` answered for it.
pub fn lent(
    snapshot: &Snapshot,
    project: &Project,
    agent: &str,
    entered: &[&App],
    people: &[(&Person, PersonPermissions)],
) -> Vec<Item> {
    let held_by_all = people.iter().map(|(_, held)| held.held()).reduce(|a, b| a & b);
    let lends = held_by_all.zip(snapshot.access(project, agent)).map(|(own, access)| access.lends(own));
    let mut items = lends.unwrap_or_default();
    let signs_a_webhook = |item: &Item| item.kind == GrantKind::Secrets && project.signs_a_webhook(&item.name);
    items.retain(|item| item.kind != GrantKind::Apps && !signs_a_webhook(item));
    let keeps_any_out = |app: &&&App| {
        let mut visitors = people.iter().map(|(person, held)| AppVisitor::new(app, person, *held));
        visitors.any(|visitor| app.mode.admit_person(Some(visitor), false).is_err())
    };
    items.extend(entered.iter().filter(keeps_any_out).map(|app| Item::new(GrantKind::Apps, &app.slug)));
    items
}
