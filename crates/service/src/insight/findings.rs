//! What is worth fixing, over every project whose agents the caller may see.

use super::is_known_to_exist;
use crate::door::Acting;
use crate::snapshot::{Group, Project};
use crate::{Caller, Result, Service, paging};
use api::{CeilingSource, Finding, FindingKind, List, ListQuery, excerpt, paths};
use itertools::Itertools;
use policy::{Access, AgentDenial, AppDenial, Grant, GrantKind, Item, Permission, PermissionSet, explain_app_verdict};
use std::collections::{HashMap, HashSet};

/// From this many people on, a group is more than those who built the agent.
const LARGE_GROUP: usize = 5;

/// In the order of their weight. The words are made only for the page that is shown.
enum Fault<'s> {
    Uncapped,
    RiskyFor(&'s Group, usize, PermissionSet),
    EverySecret,
    LeftBehind,
    Closed(&'s str, AppDenial),
    Missing(Item),
    Ignored(&'s str),
}

impl Service {
    pub async fn list_findings(&self, caller: &Caller, query: &ListQuery) -> Result<List<Finding>> {
        self.read(caller, |acting| {
            let (search, page) = paging::ranked(query)?;
            let found = acting.projects_with(Permission::AgentRead)?.flat_map(|project| {
                faults(acting, project).into_iter().map(move |(agent, fault)| (project, agent, fault))
            });
            let found = found.filter(|(project, agent, _)| search.wants(agent, &[&project.slug, &project.name]));
            let ranked = found.sorted_by_key(|(.., fault)| fault.kind() as u8);
            Ok(page.cut(ranked, |(project, agent, fault)| Some(fault.describe(acting, project, agent))))
        })
        .await
    }
}

fn faults<'s>(acting: &Acting<'s>, project: &'s Project) -> Vec<(&'s String, Fault<'s>)> {
    let snapshot = acting.snapshot;
    let personal: HashSet<_> = project
        .secrets
        .keys()
        .chain(project.connectors.keys())
        .filter(|(owner, _)| *owner != crate::snapshot::SHARED)
        .map(|(_, name)| name)
        .collect();
    let (sees_people, mut able_in) = (acting.holds(project, Permission::MembersRead), HashMap::new());
    let mut found = Vec::new();
    for (name, access) in snapshot.accesses(project) {
        let mut add = |fault| found.push((name, fault));
        let (effective, is_uncapped) =
            (access.permissions.effective(), snapshot.ceiling(project, name).source == CeilingSource::Default);
        if is_uncapped && effective == PermissionSet::GRANTABLE {
            add(Fault::Uncapped);
        }
        if access.enabled && access.declared.secrets == Grant::All {
            add(Fault::EverySecret);
        }
        let risky = effective.high_risk();
        for (id, expiry) in project
            .runners
            .get(name)
            .filter(|_| sees_people && access.enabled && !risky.is_empty())
            .into_iter()
            .flatten()
        {
            let Some(group) = snapshot.groups.get(*id).filter(|_| policy::is_current(*expiry, acting.now)) else {
                continue;
            };
            let can_start = |person: &&&crate::snapshot::Person| {
                snapshot.held_by(person, project, acting.now).decide(Permission::SessionStart).is_ok()
            };
            let able = *able_in.entry(id).or_insert_with(|| snapshot.people_of([id]).iter().filter(can_start).count());
            if able >= LARGE_GROUP {
                add(Fault::RiskyFor(group, able, risky));
            }
        }
        for slug in access.declared.apps.listed().iter().filter(|_| acting.holds(project, Permission::AppRead)) {
            if let Some(Err(denial)) =
                project.door(slug, name).map(|door| door.admit(Access { enabled: true, ..access }, slug))
            {
                add(Fault::Closed(slug, denial));
            }
        }
        let listed = GrantKind::OF_NAMES
            .into_iter()
            .flat_map(|kind| Item::beyond(kind, access.declared.grant(kind), &Grant::NONE));
        let is_missing = |item: &Item| {
            item.name != Grant::WILDCARD
                && is_known_to_exist(acting, project, item) == Some(false)
                && (item.kind == GrantKind::Apps || !personal.contains(&item.name))
        };
        listed.filter(is_missing).map(Fault::Missing).for_each(&mut add);
        project.tip.manifest.agents[name].ignored.iter().map(|entry| Fault::Ignored(entry)).for_each(add);
    }
    let left = project.ceilings.keys().filter(|name| !project.tip.manifest.agents.contains_key(*name));
    found.extend(left.map(|name| (name, Fault::LeftBehind)));
    found
}

impl Fault<'_> {
    fn kind(&self) -> FindingKind {
        match self {
            Self::Uncapped => FindingKind::EverythingUncapped,
            Self::RiskyFor(..) => FindingKind::HighRiskForMany,
            Self::EverySecret => FindingKind::EverySecret,
            Self::LeftBehind => FindingKind::CeilingLeftBehind,
            Self::Closed(..) => FindingKind::AppClosed,
            Self::Missing(_) | Self::Ignored(_) => FindingKind::NamesNothing,
        }
    }

    fn describe(&self, acting: &Acting, project: &Project, agent: &str) -> Finding {
        let slug = &project.slug;
        let (message, fix, path) = match self {
            Self::Uncapped => (
                "It declares every permission, and no ceiling caps it.".into(),
                "Cap it",
                paths::change_ceiling(slug, agent),
            ),
            Self::RiskyFor(group, able, risky) => {
                let held = match risky.names().as_slice() {
                    [one] => format!("`{one}`"),
                    many => format!("{} high-risk permissions", many.len()),
                };
                let who = format!("group:{}", group.name);
                let path = paths::with_query(
                    &paths::agent_tab(slug, agent, "people"),
                    [("dialog", "remove"), ("who", who.as_str())],
                );
                (
                    format!("It holds {held}, and {able} people can run it through the group {}.", group.name),
                    "Take the group off",
                    path,
                )
            }
            Self::EverySecret => (
                "It receives every secret, also those added later. No ceiling limits that.".into(),
                "Pick its secrets",
                paths::agent_tab(slug, agent, "secrets"),
            ),
            Self::LeftBehind => left_behind(project, agent),
            Self::Closed(app, denial) => {
                let (fix, path) = match denial {
                    AppDenial::AgentLacksAppRead(AgentDenial::OutsideCeiling) => {
                        ("Raise its ceiling", paths::raise_ceiling(slug, agent, Permission::AppRead))
                    }
                    AppDenial::AgentLacksAppRead(_) => {
                        ("Let it in", paths::draft(slug, agent, paths::GRANT, &Item::new(GrantKind::Apps, app)))
                    }
                    _ => ("Unlist the App", paths::draft(slug, agent, paths::TAKE, &Item::new(GrantKind::Apps, app))),
                };
                (format!("It lists the App `{app}`, and stays out. {}", explain_app_verdict(Err(*denial))), fix, path)
            }
            Self::Missing(item) => {
                let message = format!(
                    "The project has no {} `{}`. It would get one that took this name.",
                    item.kind.noun(),
                    item.name
                );
                (message, "Unlist it", paths::draft(slug, agent, paths::TAKE, item))
            }
            Self::Ignored(entry) => (
                format!("`{}` can't be granted, so it does nothing.", excerpt(entry)),
                "Correct it",
                paths::permissions(slug, agent),
            ),
        };
        Finding {
            kind: self.kind(),
            project: slug.clone(),
            agent: agent.into(),
            message,
            fix: fix.into(),
            fix_url: format!("{}{path}", acting.public_url),
        }
    }
}

/// If an agent without a ceiling has a like name, that is drafted as its heir. Otherwise the ceiling can go.
fn left_behind(project: &Project, agent: &str) -> (String, &'static str, String) {
    let heir = yaml::closest(agent, project.tip.manifest.agents.keys().map(String::as_str), agent.len() / 2);
    let (page, role) = (paths::project_access(&project.slug), project.ceilings[agent].as_str());
    let gone = "It has left the manifest, and its ceiling stayed with the name.";
    match heir.filter(|heir| !project.ceilings.contains_key(*heir)) {
        Some(heir) => (
            format!("{gone} If `{heir}` is its new name, that has no ceiling of its own."),
            "Cap the new name",
            paths::with_query(&page, [("dialog", "add"), ("agent", heir), ("role", role)]),
        ),
        None => (
            format!("{gone} If it was renamed, see that the new name has one too."),
            "Remove the old ceiling",
            paths::with_query(&page, [("dialog", "remove"), ("agent", agent)]),
        ),
    }
}
