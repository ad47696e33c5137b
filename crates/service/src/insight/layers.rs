//! Each part of a decision, with its own verdict and where it is set.

use super::is_known_to_exist;
use crate::decisions::Target;
use crate::door::{Acting, Agent, Principal};
use crate::members::role_name;
use crate::snapshot::{App, Id, Person, Project, Subject, Time, timestamp};
use api::{CeilingSource, Layer, paths, short_commit};
use itertools::Itertools;
use policy::{AgentPermissions, AppMode, Grant, GrantKind, Item, Permission, PermissionSet};
use std::collections::BTreeMap;

/// What the snapshot doesn't hold about an agent.
#[derive(Default)]
pub struct Sources {
    /// Who bound its ceiling, and when.
    pub binding: Option<(String, Time)>,
    pub lines: BTreeMap<GrantKind, usize>,
}

pub struct Layers<'a> {
    pub asker: &'a Acting<'a>,
    pub subject: &'a Acting<'a>,
    pub project: &'a Project,
    pub sources: Sources,
}

impl Layers<'_> {
    pub fn of(&self, target: &Target) -> Vec<Layer> {
        match self.subject.principal {
            // A public App doesn't ask who comes.
            Principal::Agent(agent) if self.is_public(target) => self.of_agent(agent, target),
            Principal::Agent(agent) => [vec![self.state(agent)], self.of_agent(agent, target)].concat(),
            Principal::Person(person) => self.of_person(person, target),
            Principal::Operator | Principal::ProjectToken(_) => Vec::new(),
        }
    }

    fn is_public(&self, target: &Target) -> bool {
        matches!(target, Target::Item(item) if self.app(item).is_some_and(|app| app.mode == AppMode::Public))
    }

    fn app(&self, item: &Item) -> Option<&App> {
        self.project.apps.get(&item.name).filter(|_| item.kind == GrantKind::Apps)
    }

    fn layer(&self, name: &str, passes: bool, detail: impl Into<String>, path: Option<String>) -> Layer {
        Layer {
            name: name.into(),
            passes,
            detail: detail.into(),
            url: path.map(|path| format!("{}{path}", self.asker.public_url)),
        }
    }

    fn of_agent(&self, agent: Agent, target: &Target) -> Vec<Layer> {
        let item = match target {
            Target::Item(item) => item,
            Target::Run(other) => {
                let detail = "By itself it starts only itself. With a person behind it, whatever they may run.";
                let runs = self.layer("Right to run", self.subject.may_run(self.project, other).is_ok(), detail, None);
                return [self.permission(agent, Permission::SessionStart), vec![runs], self.inactive(other)].concat();
            }
        };
        match (item.permission(), self.app(item)) {
            (Some(permission), _) => self.permission(agent, permission),
            (_, Some(app)) => self.gate(agent, app, item),
            _ => {
                let ceiling = self.layer("Ceiling", true, "It doesn't limit connectors and secrets.", None);
                vec![self.declared(agent, item), ceiling, self.existence(item)]
            }
        }
    }

    fn state(&self, agent: Agent) -> Layer {
        let detail = match agent.access.enabled {
            true => "It is switched on, and not suspended.",
            false if self.project.suspended.contains(agent.name) => "An admin has suspended it.",
            false => "`beeuni.yaml` switches it off.",
        };
        self.layer("State", agent.access.enabled, detail, None)
    }

    fn inactive(&self, agent: &str) -> Vec<Layer> {
        let state = Agent::named(self.asker.snapshot, self.project, agent).map(|agent| self.state(agent));
        state
            .filter(|state| !state.passes)
            .map(|state| Layer { name: format!("State of {agent}"), ..state })
            .into_iter()
            .collect()
    }

    fn permission(&self, agent: Agent, permission: Permission) -> Vec<Layer> {
        match permission {
            Permission::Read => vec![self.layer("Always held", true, "Every agent can open its project.", None)],
            _ if permission.is_human_only() => {
                vec![self.layer("Human-only", false, "No manifest and no ceiling gives it to an agent.", None)]
            }
            _ => vec![self.declared(agent, &permission.into()), self.ceiling(agent, permission)],
        }
    }

    fn declared(&self, agent: Agent, item: &Item) -> Layer {
        let grant = agent.access.declared.grant(item.kind);
        let uncapped = AgentPermissions::new(grant.as_permissions(), None);
        let passes =
            item.permission().map_or(grant.covers(&item.name), |permission| uncapped.decide(permission).is_ok());
        let says = match (passes, grant) {
            (_, Grant::All) => format!("grants every {}", item.kind.noun()),
            (true, _) if !grant.covers(&item.name) => {
                format!("lists `{}`, which includes it", Permission::BackendWrite)
            }
            (true, _) => format!("lists `{}`", item.name),
            (false, _) => format!("doesn't list `{}`", item.name),
        };
        let line = self.sources.lines.get(&item.kind).copied().unwrap_or(1);
        let commit = short_commit(self.project.tip.commit.as_deref().unwrap_or_default());
        let detail = format!("Line {line} of `beeuni.yaml`, at `{commit}`, {says}.");
        self.layer("Manifest", passes, detail, Some(paths::manifest_line(&self.project.slug, line)))
    }

    fn ceiling(&self, agent: Agent, permission: Permission) -> Layer {
        let ceiling = self.asker.snapshot.ceiling(self.project, agent.name);
        let passes = AgentPermissions::new(PermissionSet::GRANTABLE, ceiling.permissions).decide(permission).is_ok();
        let binder = self.sources.binding.as_ref().map_or("An admin bound it".into(), |(actor, time)| {
            format!("{} bound it on {}", actor.trim_start_matches("user:"), day(*time))
        });
        let whose =
            if ceiling.source == CeilingSource::Project { "The project's default ceiling" } else { "Its ceiling" };
        let detail = ceiling.role.map_or(
            format!("No admin has capped it, so the {} applies.", api::DEFAULT_CEILING_NAME),
            |role| {
                format!(
                    "{whose}, {}, {} `{permission}`. {binder}.",
                    role.name,
                    if passes { "includes" } else { "lacks" }
                )
            },
        );
        let path = paths::with_query(&paths::project_access(&self.project.slug), [("q", agent.name)]);
        self.layer("Ceiling", passes, detail, Some(path))
    }

    fn existence(&self, item: &Item) -> Layer {
        let signs = item.kind == GrantKind::Secrets && self.project.tip.manifest.webhook_secrets.contains(&item.name);
        let (passes, detail) = match is_known_to_exist(self.asker, self.project, item) {
            None => (true, format!("Your role can't list {}s, so this is the verdict if it exists.", item.kind.noun())),
            Some(_) if signs => (false, "It signs a webhook, so it goes to no session.".into()),
            Some(true) => (true, "The project has it.".into()),
            Some(false) => (
                false,
                "The project has none of this name. A private session could still reach its person's own.".into(),
            ),
        };
        self.layer("Existence", passes, detail, None)
    }

    fn mode(&self, app: &App) -> Layer {
        let detail = format!("{}. {}", app.mode.label(), app.mode.meaning());
        self.layer(
            "Mode",
            app.mode != AppMode::Password,
            detail,
            Some(paths::app_access(&self.project.slug, &app.slug)),
        )
    }

    fn gate(&self, agent: Agent, app: &App, item: &Item) -> Vec<Layer> {
        let mut layers = vec![self.mode(app)];
        if !matches!(app.mode, AppMode::Public | AppMode::Password) {
            let is_blocked = app.door(agent.name).is_blocked;
            let detail = if is_blocked { "It is blocked from this App." } else { "It is not blocked from this App." };
            layers.push(self.layer("Block", !is_blocked, detail, None));
            layers.extend(self.permission(agent, Permission::AppRead));
            layers.extend((app.mode != AppMode::Project).then(|| self.declared(agent, item)));
        }
        layers
    }

    fn of_person(&self, person: &Person, target: &Target) -> Vec<Layer> {
        let (slug, now) = (&self.project.slug, self.asker.now);
        let mut layers =
            Vec::from_iter((!person.active).then(|| self.layer("Account", false, "They are deactivated.", None)));
        match target {
            Target::Run(agent) => {
                let grants = person.subjects().filter_map(|id| Some((*id, *self.project.runners.get(agent)?.get(id)?)));
                let grants = grants.map(|(id, expiry)| {
                    (policy::is_current(expiry, now), format!("Granted {}{}.", self.through(id), self.until(expiry)))
                });
                layers.push(self.role(person, Permission::SessionStart));
                layers.push(self.any_of(
                    "Right to run",
                    grants,
                    "No grant names them or a group of theirs.",
                    paths::agent_tab(slug, agent, "people"),
                ));
                layers.extend(self.inactive(agent));
            }
            Target::Item(item) => match (item.permission(), self.app(item)) {
                (Some(permission), _) => layers.push(self.role(person, permission)),
                (_, Some(app)) => layers.extend(self.entry(person, app)),
                _ => layers.push(self.layer(
                    "Sessions only",
                    false,
                    format!("Only an agent's session gets a {}.", item.kind.noun()),
                    None,
                )),
            },
        }
        layers
    }

    fn entry(&self, person: &Person, app: &App) -> Vec<Layer> {
        let mut layers = vec![self.mode(app)];
        layers.extend(
            (!matches!(app.mode, AppMode::Public | AppMode::Password)).then(|| self.role(person, Permission::AppRead)),
        );
        if matches!(app.mode, AppMode::Restricted | AppMode::Private) {
            let owner = (app.owner == Some(person.id)).then(|| (true, "They own it.".to_owned()));
            let picked = person.subjects().filter(|id| app.mode == AppMode::Restricted && app.people.contains(id));
            let ways =
                owner.into_iter().chain(picked.map(|id| (true, format!("They are picked {}.", self.through(*id)))));
            layers.push(self.any_of(
                "People",
                ways,
                "They are neither its owner nor picked.",
                paths::app_access(&self.project.slug, &app.slug),
            ));
        }
        layers
    }

    fn role(&self, person: &Person, permission: Permission) -> Layer {
        let snapshot = self.asker.snapshot;
        let admin =
            person.role.may_administer().is_ok().then(|| (true, "As an admin, they manage every project.".to_owned()));
        let roles = person.subjects().filter_map(|id| {
            let member = self.project.members.get(id)?;
            let membership = snapshot.membership(member);
            let includes = membership.role.with_included().contains(permission);
            let verb = if includes { "includes" } else { "lacks" };
            let detail = format!(
                "{}, held {}{}, {verb} `{permission}`.",
                role_name(snapshot, member),
                self.through(*id),
                self.until(member.expires_at)
            );
            Some((includes && membership.is_current(self.asker.now), detail))
        });
        self.any_of(
            "Role",
            admin.into_iter().chain(roles),
            "They have no role in this project.",
            paths::project_access(&self.project.slug),
        )
    }

    /// A layer that any one of its ways passes. It names those that do, or else all.
    fn any_of(&self, name: &str, ways: impl Iterator<Item = (bool, String)>, none: &str, path: String) -> Layer {
        let ways = ways.collect_vec();
        let passes = ways.iter().any(|(passes, _)| *passes);
        let detail = ways.iter().filter(|way| way.0 == passes).map(|(_, detail)| detail).join(" ");
        self.layer(name, passes, if detail.is_empty() { none } else { &detail }, Some(path))
    }

    fn through(&self, subject: Id) -> String {
        match self.asker.snapshot.subject(subject) {
            Some(Subject::Group(group)) => format!("through the group {}", group.name),
            _ => "directly".into(),
        }
    }

    fn until(&self, expiry: Option<Time>) -> String {
        let past = if policy::is_current(expiry, self.asker.now) { "" } else { " (expired)" };
        expiry.map(|time| format!(" until {}{past}", day(time))).unwrap_or_default()
    }
}

fn day(time: Time) -> String {
    timestamp(time).strftime("%Y-%m-%d").to_string()
}
