//! What Explain, Who can and the decision API ask about.

use super::is_known_to_exist;
use super::spelling::{self, Wanted};
use crate::Result;
use crate::kernel::door::Principal;
use crate::kernel::door::{Acting, Decided, Resource};
use crate::kernel::snapshot::Project;
use api::{Problem, excerpt};
use policy::ProjectFacts;
use policy::{Action, Call, Denial, Entry, GrantKind, Item, Permission, ResourceName, Verdict};

/// Something that can be held, or starting an agent.
#[derive(Clone)]
pub enum Target {
    Item(Item),
    /// A connector, and one call of it.
    Call(Item, api::LoggedCall),
    Run(String),
}

/// Which secrets and connectors count. Nobody learns of another person's own.
#[derive(Clone, Copy, PartialEq)]
pub enum Among {
    TheProjects,
    /// For the asker's own private sessions.
    AskersOwnToo,
}

impl Target {
    /// Reads a target as people type it, and refuses one that the asker may not know of.
    pub fn typed_by(asker: &Acting, project: &Project, typed: &str) -> Decided<Self> {
        let target = Self::parse(&spelling::resolve(asker, Some(project), Wanted::Target, typed)?)?;
        match &target {
            Self::Run(agent) if !project.tip.manifest.agents.contains_key(agent) => {
                asker.require(project, Permission::AgentRead)?;
                project.agent_named(agent).map_err(|problem| problem.at("target"))?;
            }
            Self::Item(Item { kind: GrantKind::Apps, name }) => {
                asker.require(project, Permission::AppRead)?;
                project.app_named(name).map_err(|problem| problem.at("target"))?;
            }
            _ => {}
        }
        Ok(target)
    }

    fn parse(typed: &str) -> Result<Self> {
        if let ResourceName::Agent(name) = ResourceName::parse(typed) {
            return Ok(Self::Run(name));
        }
        if let ResourceName::Connector(entry) = ResourceName::parse(typed)
            && entry.contains(char::is_whitespace)
        {
            return Self::of_entry(&Entry::tidied(entry.into())).map_err(|why| Problem::bad_field("target", why));
        }
        let item = Item::parse(typed).or_else(|| Item::parse(&format!("project.{typed}")));
        let item = item.filter(|item| manifest::can_be_granted(item.kind, &item.name) || item.permission().is_some());
        item.map(Self::Item).ok_or_else(|| {
            let meant = yaml::did_you_mean(manifest::suggest_permission(typed));
            let forms = "a permission, `app:SLUG`, `connector:SLUG`, `secret:NAME` or `agent:NAME`";
            Problem::bad_field("target", format!("`{}` is not {forms}.{meant}", excerpt(typed)))
        })
    }

    pub fn of_entry(text: &str) -> std::result::Result<Self, String> {
        if !manifest::can_be_granted(GrantKind::Connectors, text) {
            return Err(manifest::why_not_granted(GrantKind::Connectors, text));
        }
        let Entry { slug, part } = Entry::of(text);
        let call = part.as_call().ok_or("Name one tool, or one method and path, without `*`.")?;
        Ok(Self::of_call(slug, call))
    }

    pub fn of_call(slug: &str, call: Call) -> Self {
        let connector = Item::new(GrantKind::Connectors, slug);
        let nothing = api::LoggedCall::default();
        match call {
            Call::Tool(name) => Self::Call(connector, api::LoggedCall { tool: Some(name.into()), ..nothing }),
            Call::Route { method, path } => {
                Self::Call(connector, api::LoggedCall { method: method.into(), path: Some(path.into()), ..nothing })
            }
            Call::Every | Call::BeyondTools | Call::Contact => Self::Item(connector),
        }
    }

    /// For a call, its connector.
    pub fn item(&self) -> Option<&Item> {
        match self {
            Self::Item(item) | Self::Call(item, _) => Some(item),
            Self::Run(_) => None,
        }
    }

    /// Like `item`, with the tool or the route of a call.
    pub fn exact_item(&self) -> Option<Item> {
        self.resource_name().item()
    }

    fn call(&self) -> Call<'_> {
        if let Self::Call(_, call) = self { call.as_call().unwrap_or(Call::Every) } else { Call::Every }
    }

    /// Why an agent that `test` finds doesn't simply have it.
    pub fn qualification(&self, access: policy::Access) -> Option<&'static str> {
        let slug = &self.item().filter(|item| item.kind == GrantKind::Connectors)?.name;
        let asks = access.calls().asked.iter().any(|asked| asked.asks_before(slug, self.call()));
        match self.call() {
            Call::Every => (!access.has_all_of(slug)).then_some("in part"),
            _ => asks.then_some("with approval"),
        }
    }

    /// What a real request would ask `policy::decide`. One that takes a permission about Apps needs them to be on.
    pub fn question_of_a_request<'p>(
        &'p self,
        project: &'p Project,
    ) -> std::result::Result<(Action, Resource<'p>), Denial> {
        Ok(match self.question(project)? {
            (action @ Action::Under(permission), _) if permission.is_about_apps() => (action, Resource::Apps(project)),
            question => question,
        })
    }

    /// What another service asks. It guards things of its own, so a permission counts whether or not Apps are on.
    pub fn question<'p>(&'p self, project: &'p Project) -> std::result::Result<(Action, Resource<'p>), Denial> {
        let item = match self {
            Self::Run(agent) => return Ok((Action::Start, Resource::Agent(project, agent))),
            Self::Item(item) | Self::Call(item, _) => item,
        };
        Ok(match item.kind {
            GrantKind::Permissions => {
                (Action::Under(item.permission().ok_or(Denial::NoSuchAction)?), Resource::Project(project))
            }
            GrantKind::Apps => {
                let missing = if project.apps_enabled { Denial::NotFound } else { Denial::AppsOff };
                (Action::Open, Resource::App(project, project.apps.get(&item.name).ok_or(missing)?))
            }
            GrantKind::Connectors | GrantKind::AskFirst => {
                (Action::Use, Resource::Connector(project, &item.name, self.call()))
            }
            GrantKind::Secrets => (Action::Use, Resource::Secret(project, &item.name)),
        })
    }

    /// Whether `principal` could, as far as the asker may know. A part of a connector counts, and so does asking first.
    pub fn test<'a>(
        &'a self,
        asker: &'a Acting,
        project: &'a Project,
        among: Among,
    ) -> impl Fn(Principal) -> bool + 'a {
        let question = self.question_of_a_request(project);
        let is_assumed =
            self.is_hidden_from(asker, project) || among == Among::AskersOwnToo && self.is_askers_own(asker, project);
        move |principal| {
            let Ok((action, resource)) = question else { return false };
            let resource = match resource {
                Resource::Connector(_, slug, Call::Every) => Resource::Connector(project, slug, Call::Contact),
                other => other,
            };
            match policy::verdict(asker.facts(), principal, action, resource) {
                Verdict::Allow { .. } | Verdict::Ask(_) => true,
                Verdict::Refuse(denial) => is_assumed && is_about_existence(denial),
            }
        }
    }

    /// Whether the asker has a personal secret or connection of this name.
    pub fn is_askers_own(&self, asker: &Acting, project: &Project) -> bool {
        let (Some(item), Some(person)) = (self.item(), asker.person_id()) else { return false };
        match item.kind {
            GrantKind::Connectors => project.protocol_of(person.into(), &item.name).is_some(),
            GrantKind::Secrets => project.has_secret(person.into(), &item.name),
            GrantKind::Permissions | GrantKind::Apps | GrantKind::AskFirst => false,
        }
    }

    /// Only a session gets a connector or a secret, so anyone else has one just by running an agent.
    pub fn is_for_sessions(&self) -> bool {
        matches!(self.item(), Some(Item { kind: GrantKind::Connectors | GrantKind::Secrets, .. }))
    }

    /// Whether the asker may not learn that it exists.
    pub fn is_hidden_from(&self, asker: &Acting, project: &Project) -> bool {
        self.is_for_sessions() && matches!(self.item(), Some(item) if is_known_to_exist(asker, project, item).is_none())
    }

    pub fn resource_name(&self) -> ResourceName {
        match self {
            Self::Item(item) => item.clone().into(),
            Self::Call(item, call) => call.within(item.clone().into()),
            Self::Run(agent) => ResourceName::Agent(agent.clone()),
        }
    }

    /// A phrase such as "run `writer`", to follow "can" or "can't".
    pub fn in_words(&self) -> String {
        let item = match self {
            Self::Run(agent) => return format!("run `{agent}`"),
            Self::Call(item, _) => return format!("call `{}`", self.call().entry(&item.name)),
            Self::Item(item) => item,
        };
        let verb = match item.kind {
            GrantKind::Permissions => "use",
            GrantKind::Connectors | GrantKind::AskFirst => "call the connector",
            GrantKind::Secrets => "receive the secret",
            GrantKind::Apps => "open the App",
        };
        format!("{verb} `{}`", item.name)
    }
}

/// Whether it says only that a connector or a secret isn't there. `policy` checks all else that refuses one first.
pub fn is_about_existence(denial: Denial) -> bool {
    matches!(denial, Denial::NotFound | Denial::OtherProtocol)
}
