//! What is worth fixing, over every project whose agents the caller may see.

use super::is_known_to_exist;
use crate::kernel::door::Acting;
use crate::kernel::paging::{self, Pager};
use crate::kernel::snapshot::{Group, Project};
use crate::{Caller, Result, Service};
use api::{Finding, FindingKind, List, ListQuery, Problem, excerpt, paths};
use itertools::{Either, Itertools, iproduct};
use manifest::Agent;
use policy::{
    Access, Account, AgentDenial, CeilingSource, Denial, Grant, GrantKind, Item, OwnerId, Permission, PermissionSet,
    Person, ResourceName, SubjectId, Time, explain_app_verdict,
};
use std::collections::{HashMap, HashSet};

/// From this many people on, a group is more than those who built the agent.
const LARGE_GROUP: usize = 5;

/// In the order of their weight.
const KINDS: [FindingKind; 7] = [
    FindingKind::EverythingUncapped,
    FindingKind::HighRiskForMany,
    FindingKind::EverySecret,
    FindingKind::ToolChanged,
    FindingKind::CeilingLeftBehind,
    FindingKind::AppClosed,
    FindingKind::NamesNothing,
];

/// The words are made only for the page that is shown.
enum Fault<'s> {
    Uncapped,
    RiskyFor(&'s Group, usize, PermissionSet),
    EverySecret,
    Tool(&'s str, &'s api::Tool),
    LeftBehind,
    Closed(&'s str, Denial),
    Missing(Item),
    Ignored(&'s str),
}

/// Where a finding stands in the list. It is the cursor too, so a page looks only at the agents that it passes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position<'s> {
    weight: usize,
    project: &'s str,
    agent: &'s str,
    /// From 1, among this agent's findings of this kind.
    number: usize,
}

impl<'s> Position<'s> {
    fn parse(cursor: &'s str) -> Option<Self> {
        let (weight, number, project, agent) = cursor.splitn(4, '.').collect_tuple()?;
        Some(Self { weight: weight.parse().ok()?, project, agent, number: number.parse().ok()? })
    }

    fn cursor(self) -> String {
        format!("{}.{}.{}.{}", self.weight, self.number, self.project, self.agent)
    }
}

impl Service {
    pub async fn list_findings(&self, caller: &Caller, query: &ListQuery) -> Result<List<Finding>> {
        self.read(caller, |acting| {
            let search = &Pager::searching(query)?;
            let limit = paging::limit(query.limit)?;
            let after = query.cursor.as_deref().map_or(Some(Position::default()), Position::parse);
            let after = after.ok_or_else(|| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
            let projects = acting.projects_with(Permission::AgentRead)?.collect_vec();
            let parts = iproduct!(0..KINDS.len(), projects)
                .filter(|(weight, project)| (*weight, project.slug.as_str()) >= (after.weight, after.project));
            let found = parts.flat_map(|(weight, project)| {
                let kind = KINDS[weight];
                let mut inspection = Inspection::new(acting, project);
                let position = move |agent, number| Position { weight, project: &project.slug, agent, number };
                let agents = inspection.agents(kind).skip_while(move |(name, _)| position(name, usize::MAX) < after);
                let wanted = agents.filter(move |(name, _)| search.wants(name, &[&project.slug, &project.name]));
                wanted.flat_map(move |(name, agent)| {
                    let numbered = inspection.faults(kind, name, agent).into_iter().zip(1..);
                    numbered.map(move |(fault, number)| (position(name, number), project, fault))
                })
            });
            let page = paging::cut(found.skip_while(|(position, ..)| *position <= after), limit, |(position, ..)| {
                position.cursor()
            });
            let items = page.items.iter().map(|(position, project, fault)| fault.describe(acting, project, position));
            Ok(List { items: items.collect(), next: page.next })
        })
        .await
    }
}

/// One project, as the caller may see it.
struct Inspection<'a, 's> {
    acting: &'a Acting<'s>,
    project: &'s Project,
    held: PermissionSet,
    /// By a group's id, how many of its people can start a session.
    able_in: HashMap<SubjectId, usize>,
    /// The names of people's own secrets and connectors.
    personal: HashSet<&'s str>,
    /// The tools that are new or changed, each with its connector.
    tool_news: Vec<(&'s str, &'s api::Tool)>,
}

impl<'a, 's> Inspection<'a, 's> {
    fn new(acting: &'a Acting<'s>, project: &'s Project) -> Self {
        let owned = project.secrets.keys().chain(project.connectors.keys());
        let personal = owned.filter(|(owner, _)| *owner != OwnerId::PROJECT).map(|(_, name)| name.as_str()).collect();
        let held = acting.held_in(project);
        let connectors = project.connectors.iter().filter(|_| held.contains(Permission::ConnectorRead));
        let tools = connectors.flat_map(|((_, slug), connector)| {
            connector.known_tools().iter().map(|known| (slug.as_str(), &known.tool))
        });
        let tool_news = tools.filter(|(_, tool)| tool.news.is_some()).collect();
        Self { acting, project, held, able_in: HashMap::new(), personal, tool_news }
    }

    /// Those that may have a finding of this kind, by name.
    fn agents(&self, kind: FindingKind) -> impl Iterator<Item = (&'s String, Option<&'s Agent>)> + use<'s> {
        let ceilings = &self.project.ceilings;
        let declared = &self.project.tip.manifest.agents;
        match kind {
            FindingKind::CeilingLeftBehind => Either::Left(ceilings.keys().map(|name| (name, declared.get(name)))),
            _ => Either::Right(declared.iter().map(|(name, agent)| (name, Some(agent)))),
        }
    }

    /// What it declares is looked at first, since that takes no lookup.
    fn faults(&mut self, kind: FindingKind, name: &str, agent: Option<&'s Agent>) -> Vec<Fault<'s>> {
        let Some(agent) = agent else { return vec![Fault::LeftBehind] };
        let snapshot = self.acting.snapshot;
        let project = self.project;
        let uncapped = agent.access(None).permissions.effective();
        let if_enabled = || snapshot.access(project, name).filter(|access| access.enabled);
        match kind {
            FindingKind::EverythingUncapped
                if uncapped == PermissionSet::GRANTABLE
                    && snapshot.ceiling(project, name).source == CeilingSource::Default =>
            {
                vec![Fault::Uncapped]
            }
            FindingKind::HighRiskForMany
                if !uncapped.high_risk().is_empty() && self.held.contains(Permission::MembersRead) =>
            {
                let risky = if_enabled().map(|access| access.permissions.effective().high_risk());
                self.risky_for_groups(name, risky.unwrap_or_default())
            }
            FindingKind::EverySecret
                if agent.declared.secrets == Grant::All
                    && if_enabled().is_some_and(|access| access.bounds.secrets == Grant::All) =>
            {
                vec![Fault::EverySecret]
            }
            FindingKind::ToolChanged if !self.tool_news.is_empty() => {
                let Some(access) = if_enabled() else { return Vec::new() };
                let may_call = |(slug, tool): &&(&str, &api::Tool)| {
                    [&access.declared.connectors, &access.bounds.connectors]
                        .iter()
                        .all(|grant| grant.allows_call(slug, policy::Call::Tool(&tool.name)))
                };
                self.tool_news.iter().filter(may_call).map(|(slug, tool)| Fault::Tool(slug, tool)).collect()
            }
            FindingKind::AppClosed if self.held.contains(Permission::AppRead) => {
                let access = Access { enabled: true, ..agent.access(snapshot.ceiling(project, name).permissions) };
                let closed = |slug: &'s String| {
                    let denial = project.gate_for(slug, name)?.admit(access, slug).err()?;
                    Some(Fault::Closed(slug, denial))
                };
                access.declared.apps.listed().iter().filter_map(closed).collect()
            }
            FindingKind::NamesNothing => self.naming_nothing(agent),
            _ => Vec::new(),
        }
    }

    fn risky_for_groups(&mut self, name: &str, risky: PermissionSet) -> Vec<Fault<'s>> {
        if risky.is_empty() {
            return Vec::new();
        }
        let Acting { snapshot, now, .. } = self.acting;
        let project = self.project;
        let can_start = |person: &&&Person| snapshot.at(*now).held_by(person, project).has(Permission::SessionStart);
        let large = |(id, expiry): (&SubjectId, &Option<Time>)| {
            let group = snapshot.groups.get(id.as_group()).filter(|_| policy::is_current(*expiry, *now))?;
            let able =
                *self.able_in.entry(*id).or_insert_with(|| snapshot.people_of([*id]).iter().filter(can_start).count());
            (able >= LARGE_GROUP).then_some(Fault::RiskyFor(group, able, risky))
        };
        project.runners.get(name).into_iter().flatten().filter_map(large).collect()
    }

    fn naming_nothing(&self, agent: &'s Agent) -> Vec<Fault<'s>> {
        let listed = GrantKind::OF_NAMES
            .into_iter()
            .flat_map(|kind| Item::beyond(kind, agent.declared.grant(kind), &Grant::NONE));
        let is_missing = |item: &Item| {
            item.name != Grant::WILDCARD
                && is_known_to_exist(self.acting, self.project, item) == Some(false)
                && (item.kind == GrantKind::Apps || !self.personal.contains(item.resource()))
        };
        let ignored = agent.ignored.iter().map(|entry| Fault::Ignored(entry));
        listed.filter(is_missing).map(Fault::Missing).chain(ignored).collect()
    }
}

impl Fault<'_> {
    fn describe(&self, acting: &Acting, project: &Project, position: &Position) -> Finding {
        let slug = &project.slug;
        let agent = position.agent;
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
                let who = ResourceName::Group(group.name.clone()).to_string();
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
                "It receives every secret, also those added later. Its ceiling doesn't limit that.".into(),
                "Pick its secrets",
                paths::agent_tab(slug, agent, "secrets"),
            ),
            Self::Tool(connector, tool) => {
                let news = if tool.news == Some(api::ToolNews::Added) { "is new" } else { "has changed" };
                (
                    format!("It may call `{connector} {}`, which {news} since anyone looked.", tool.name),
                    "Look at it",
                    paths::connector(slug, connector),
                )
            }
            Self::LeftBehind => left_behind(project, agent),
            Self::Closed(app, denial) => {
                let (fix, path) = match denial {
                    Denial::AgentLacks(_, AgentDenial::OutsideCeiling) => {
                        ("Raise its ceiling", paths::raise_ceiling(slug, agent, Permission::AppRead))
                    }
                    Denial::AgentLacks(..) => {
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
            kind: KINDS[position.weight],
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
    let page = paths::project_access(&project.slug);
    let role = project.ceilings[agent].as_str();
    let gone = "It has left the manifest, and its ceiling stayed with the name.";
    match heir.filter(|heir| !project.ceilings.contains_key(*heir)) {
        Some(heir) => (
            format!("{gone} If `{heir}` is its new name, that has no ceiling of its own."),
            "Cap the new name",
            paths::with_query(&page, [("dialog", "add"), ("agent", heir), ("role", role)]),
        ),
        None => (
            format!("{gone} An agent that is declared under it again has the ceiling too."),
            "Remove the old ceiling",
            paths::with_query(&page, [("dialog", "remove"), ("agent", agent)]),
        ),
    }
}
