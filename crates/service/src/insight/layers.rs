//! Puts each reason of a decision into words, with where it is set. Whether a layer passes is the reason's to say.

use super::target::Target;
use crate::kernel::door::Acting;
use crate::kernel::snapshot::{Project, Subject, timestamp};
use api::{Layer, paths, short_commit};
use itertools::Itertools;
use policy::{
    Account, Actor, App, CeilingSource, Check, Denial, Grant, GrantKind, Item, Permission, Person, Reason, SubjectId,
    Time,
};
use sqlx::FromRow;
use std::collections::BTreeMap;

/// What the snapshot doesn't hold about an agent.
#[derive(Default)]
pub struct Sources {
    pub binding: Binding,
    /// The line of each grant in the manifest.
    pub lines: BTreeMap<GrantKind, usize>,
}

/// Who bound a ceiling, and when. An old store doesn't know.
#[derive(Default, FromRow)]
pub struct Binding {
    bound_by: Option<String>,
    bound_at: Option<Time>,
}

pub struct Layers<'a> {
    pub asker: &'a Acting<'a>,
    pub subject: &'a Acting<'a>,
    pub project: &'a Project,
    pub target: &'a Target,
    pub sources: Sources,
}

/// A layer without its verdict.
struct Words {
    name: String,
    detail: String,
    /// The page where it is set.
    path: Option<String>,
}

fn words(name: &str, detail: impl Into<String>) -> Words {
    Words { name: name.into(), detail: detail.into(), path: None }
}

impl Words {
    fn set_at(self, path: String) -> Self {
        Self { path: Some(path), ..self }
    }
}

/// One of several things, such as roles, any of which would pass a check.
struct Way {
    passes: bool,
    detail: String,
}

impl Layers<'_> {
    /// The subject's own state comes first.
    pub fn of(&self, reasons: &[Reason]) -> Vec<Layer> {
        let in_order =
            reasons.iter().sorted_by_key(|reason| !matches!(reason.check, Check::AgentState | Check::PersonState));
        in_order.filter_map(|reason| self.layer(*reason)).collect()
    }

    /// For a person, in place of the layer that says that only a session gets a secret or a connector.
    pub fn of_running(&self, agents: &[String]) -> Layer {
        let path = agents.first().map(|agent| paths::agent_tab(&self.project.slug, agent, "people"));
        Layer {
            name: "Right to run".into(),
            passes: true,
            detail: format!("They may run {}, and whoever runs an agent has all that its session gets.", a_few(agents)),
            url: path.map(|path| format!("{}{path}", self.asker.public_url)),
        }
    }

    fn layer(&self, mut reason: Reason) -> Option<Layer> {
        if reason.denial == Some(Denial::NotFound) && self.target.is_hidden_from(self.asker, self.project) {
            reason.denial = None;
        }
        let Words { name, detail, path } = self.words_for(reason)?;
        let url = path.map(|path| format!("{}{path}", self.asker.public_url));
        Some(Layer { name, passes: reason.denial.is_none(), detail, url })
    }

    /// `None` for a check that no question of Explain comes to.
    fn words_for(&self, reason: Reason) -> Option<Words> {
        let passes = reason.denial.is_none();
        let agent = self.subject.agent().map(|agent| agent.name);
        let person = self.subject.principal.person();
        Some(match reason.check {
            Check::PersonState => words("Account", "They are deactivated."),
            Check::ProjectRole(permission) => self.role(person?, permission, passes),
            Check::AgentState if passes => words("State", "It is switched on, and not suspended."),
            Check::AgentState => words("State", self.why_inactive(agent?)),
            Check::AlwaysHeld => words("Always held", "Every agent can open its project."),
            Check::HumanOnly => words("Human-only", "No manifest and no ceiling gives it to an agent."),
            Check::ManifestDeclares(permission) => self.manifest(&permission.into(), passes)?,
            Check::ManifestLists(_) => self.manifest(&self.target.exact_item()?, passes)?,
            Check::CeilingIncludes(permission) => self.ceiling(agent?, permission.name(), passes),
            Check::CeilingLists(_) => self.ceiling(agent?, &self.target.exact_item()?.name, passes),
            Check::Spelling => words("Spelling", "An upstream could take this path for another."),
            Check::Approval if reason.denial == Some(Denial::NeedsApproval(policy::Approver::SomeoneElse)) => {
                words("Approval", "Its ceiling asks first.").set_at(paths::project_access(&self.project.slug))
            }
            Check::Approval => words("Approval", "`ask_first` in `beeuni.yaml` covers it.").set_at(paths::agent_tab(
                &self.project.slug,
                agent?,
                "connectors",
            )),
            Check::Existence => words("Existence", self.existence(reason.denial)?),
            Check::KindOfPrincipal => {
                let noun = self.item()?.kind.noun();
                words(
                    "Sessions only",
                    format!("Only an agent's session gets a {noun}, and they may run none that gets the project's."),
                )
            }
            Check::AppsOn => {
                words("Apps", "This project has Apps switched off.").set_at(paths::settings(&self.project.slug))
            }
            Check::AppMode => {
                let app = self.app()?;
                let detail = format!("{}. {}", app.mode.label(), app.mode.meaning());
                words("Mode", detail).set_at(paths::app_access(&self.project.slug, &app.slug))
            }
            Check::AppBlock if passes => words("Block", "It is not blocked from this App."),
            Check::AppBlock => words("Block", "It is blocked from this App."),
            Check::AppPeople { is_owner, is_picked } => {
                let app = self.app()?;
                let owner = is_owner.then(|| "They own it.".to_owned());
                let picked = person?.subjects().filter(|id| is_picked && app.people.contains(id));
                let details =
                    owner.into_iter().chain(picked.map(|id| format!("They are picked {}.", self.through(id))));
                let ways = details.map(|detail| Way { passes, detail });
                words("People", any_of(ways, passes, "They are neither its owner nor picked."))
                    .set_at(paths::app_access(&self.project.slug, &app.slug))
            }
            Check::RightToRun if agent.is_some() => words(
                "Right to run",
                "By itself it starts only itself. With a person behind it, whatever they may run.",
            ),
            Check::RightToRun => self.run_grants(person?, self.agent_to_run()?, passes),
            Check::StateOfTarget => {
                let agent = self.agent_to_run()?;
                words(&format!("State of {agent}"), self.why_inactive(agent))
            }
            Check::Scope | Check::AccountRole | Check::SessionVisibility | Check::Ownership => {
                return None;
            }
        })
    }

    fn item(&self) -> Option<&Item> {
        self.target.item()
    }

    fn agent_to_run(&self) -> Option<&str> {
        if let Target::Run(agent) = self.target { Some(agent) } else { None }
    }

    fn app(&self) -> Option<&App> {
        self.project.apps.get(&self.item()?.name)
    }

    fn why_inactive(&self, agent: &str) -> &'static str {
        if self.project.suspended.contains(agent) {
            "An admin has suspended it."
        } else {
            "`beeuni.yaml` switches it off."
        }
    }

    fn manifest(&self, item: &Item, passes: bool) -> Option<Words> {
        let grant = self.subject.agent()?.access.declared.grant(item.kind);
        let says = match (passes, grant) {
            (_, Grant::All) => format!("grants every {}", item.kind.noun()),
            (true, _) if item.kind.is_of_calls() => {
                let wanted = policy::Entry::of(&item.name);
                let entry = grant.listed().iter().find(|text| policy::Entry::of(text).contains(wanted));
                format!("lists `{}`", entry.unwrap_or(&item.name))
            }
            (false, _) if grant.mentions(&item.name) => format!("lists only a part of `{}`", item.name),
            (true, _) if !grant.covers(&item.name) => {
                format!("lists `{}`, which includes it", Permission::BackendWrite)
            }
            (true, _) => format!("lists `{}`", item.name),
            (false, _) => format!("doesn't list `{}`", item.name),
        };
        let line = self.sources.lines.get(&item.kind).copied().unwrap_or(1);
        let commit = short_commit(self.project.tip.commit.as_deref().unwrap_or_default());
        let detail = format!("Line {line} of `beeuni.yaml`, at `{commit}`, {says}.");
        Some(words("Manifest", detail).set_at(paths::manifest_line(&self.project.slug, line)))
    }

    fn ceiling(&self, agent: &str, name: &str, passes: bool) -> Words {
        let ceiling = self.asker.snapshot.ceiling(self.project, agent);
        let path = paths::with_query(&paths::project_access(&self.project.slug), [("q", agent)]);
        let Some(role) = ceiling.role else {
            let detail = format!("No admin has capped it, so the {} applies.", api::DEFAULT_CEILING_NAME);
            return words("Ceiling", detail).set_at(path);
        };
        let Binding { bound_by, bound_at } = &self.sources.binding;
        let bound = bound_by.as_ref().zip(*bound_at).map_or("An admin bound it".into(), |(actor, time)| {
            format!("{} bound it on {}", Actor::short(actor), day(time))
        });
        let which =
            if ceiling.source == CeilingSource::Project { "The project's default ceiling" } else { "Its ceiling" };
        let verb = if passes { "includes" } else { "lacks" };
        words("Ceiling", format!("{which}, {}, {verb} `{name}`. {bound}.", role.name)).set_at(path)
    }

    fn existence(&self, denial: Option<Denial>) -> Option<String> {
        if denial.is_none() && self.target.is_hidden_from(self.asker, self.project) {
            let noun = self.item()?.kind.noun();
            return Some(format!("Your role can't list {noun}s, so this is the verdict if it exists."));
        }
        let detail = match denial {
            None => "The project has it.",
            Some(Denial::OtherProtocol) => "Only an MCP connector has tools, and only an HTTP one has routes.",
            Some(Denial::SignsAWebhook) => "It signs a webhook, so it goes to no session.",
            Some(_) => "The project has none of this name. A private session could still reach its person's own.",
        };
        Some(detail.into())
    }

    fn role(&self, person: &Person, permission: Permission, passes: bool) -> Words {
        let snapshot = self.asker.snapshot;
        let as_admin = Way { passes: true, detail: "As an admin, they manage every project.".into() };
        let roles = person.subjects().filter_map(|id| {
            let member = self.project.members.get(&id)?;
            let membership = snapshot.membership(member);
            let role = snapshot.role_name(&member.role);
            let verb = if membership.includes(permission) { "includes" } else { "lacks" };
            let detail =
                format!("{role}, held {}{}, {verb} `{permission}`.", self.through(id), self.until(member.expires_at));
            Some(Way { passes: membership.includes(permission) && membership.is_current(self.asker.now), detail })
        });
        let ways = person.role.is_admin().then_some(as_admin).into_iter().chain(roles);
        words("Role", any_of(ways, passes, "They have no role in this project."))
            .set_at(paths::project_access(&self.project.slug))
    }

    fn run_grants(&self, person: &Person, agent: &str, passes: bool) -> Words {
        let ways = person.subjects().filter_map(|id| {
            let expiry = *self.project.runners.get(agent)?.get(&id)?;
            let detail = format!("Granted {}{}.", self.through(id), self.until(expiry));
            Some(Way { passes: policy::is_current(expiry, self.asker.now), detail })
        });
        words("Right to run", any_of(ways, passes, "No grant names them or a group of theirs."))
            .set_at(paths::agent_tab(&self.project.slug, agent, "people"))
    }

    fn through(&self, subject: SubjectId) -> String {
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

/// Names the ways that pass a check, or all of them if it fails.
fn any_of(ways: impl Iterator<Item = Way>, passes: bool, if_none: &str) -> String {
    let detail = ways.filter(|way| way.passes || !passes).map(|way| way.detail).join(" ");
    if detail.is_empty() { if_none.into() } else { detail }
}

fn day(time: Time) -> String {
    timestamp(time).strftime("%Y-%m-%d").to_string()
}

/// "`a`, `b` or 3 more".
pub fn a_few(agents: &[String]) -> String {
    const NAMED: usize = 5;
    let named = agents.iter().take(NAMED).map(|agent| format!("`{agent}`"));
    let more = (agents.len() > NAMED).then(|| format!("{} more", agents.len() - NAMED));
    api::in_a_row_with("or", &named.chain(more).collect_vec())
}
