//! Who gets into an App.

use crate::{Access, AgentDenial, App, Check, Denial, Grant, GrantKind, Permission, Person, PersonPermissions, Trail};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AppMode {
    Public,
    Project,
    Restricted,
    Private,
    Password,
}

impl AppMode {
    pub const ALL: [Self; 5] = [Self::Public, Self::Project, Self::Restricted, Self::Private, Self::Password];

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.key() == key)
    }

    pub fn key(self) -> &'static str {
        ["public", "project", "restricted", "private", "password"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["Public", "Project", "Restricted", "Private", "Password"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Public => "Anyone, signed in or not, and every agent.",
            Self::Project => "Every person and agent that holds project.app.read.",
            Self::Restricted => "Its owner, the people picked, and agents that list it.",
            Self::Private => "Its owner, and agents that list it.",
            Self::Password => "Anyone with its password, and no agent.",
        }
    }
}

/// Whether an agent's `apps` names an App.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    No,
    BySlug,
    ByAll,
}

impl Listing {
    pub fn of(apps: &Grant, slug: &str) -> Self {
        match apps {
            Grant::All => Self::ByAll,
            apps if apps.covers(slug) => Self::BySlug,
            Grant::Only(_) => Self::No,
        }
    }
}

/// On what ground someone gets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Public,
    Project,
    Listed(Listing),
    Owner,
    Password,
}

/// An App as it faces one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppGate {
    pub mode: AppMode,
    pub is_blocked: bool,
}

impl AppGate {
    /// For previews and lists, which ask about many agents or about one that isn't saved yet.
    pub fn admit(self, agent: Access, slug: &str) -> Result<Admission, Denial> {
        self.check(agent, slug, &mut Trail::without_reasons())
    }

    #[inline]
    pub(crate) fn check(self, agent: Access, slug: &str, trail: &mut Trail) -> Result<Admission, Denial> {
        if self.mode == AppMode::Public {
            return trail.pass(Check::AppMode).map(|()| Admission::Public);
        }
        if self.mode == AppMode::Password {
            return trail.stop(Check::AppMode, Denial::NeedsPassword);
        }
        trail.pass(Check::AppMode)?;
        trail.require(Check::AppBlock, !self.is_blocked, Denial::Blocked)?;
        trail.require(Check::AgentState, agent.enabled, Denial::AgentInactive(None))?;
        agent.permissions.check(Permission::AppRead, trail)?;
        if self.mode == AppMode::Project {
            return Ok(Admission::Project);
        }
        let listing = Listing::of(&agent.declared.apps, slug);
        let apps = GrantKind::Apps;
        trail.require(Check::ManifestLists(apps), listing != Listing::No, Denial::NotListed(apps))?;
        Ok(Admission::Listed(listing))
    }
}

/// A person as an App sees them.
#[derive(Clone, Copy, Debug)]
pub struct AppVisitor {
    pub permissions: PersonPermissions,
    pub is_owner: bool,
    /// Directly or by a group.
    pub is_listed: bool,
}

impl AppVisitor {
    pub fn new(app: &App, person: &Person, permissions: PersonPermissions) -> Self {
        let is_listed = person.subjects().any(|id| app.people.contains(&id));
        Self { permissions, is_owner: app.owner == Some(person.id), is_listed }
    }
}

impl AppMode {
    /// For previews and lists, which ask about many people. `visitor` is `None` for someone who isn't signed in.
    pub fn admit_person(self, visitor: Option<AppVisitor>, knows_password: bool) -> Result<Admission, Denial> {
        self.check_person(visitor, knows_password, &mut Trail::without_reasons())
    }

    pub(crate) fn check_person(
        self,
        visitor: Option<AppVisitor>,
        knows_password: bool,
        trail: &mut Trail,
    ) -> Result<Admission, Denial> {
        let visitor = match (self, visitor) {
            (Self::Public, _) => return trail.pass(Check::AppMode).map(|()| Admission::Public),
            (Self::Password, _) if knows_password => return trail.pass(Check::AppMode).map(|()| Admission::Password),
            (Self::Password, _) => return trail.stop(Check::AppMode, Denial::NeedsPassword),
            (_, None) => return trail.stop(Check::AppMode, Denial::KeptOut),
            (_, Some(visitor)) => visitor,
        };
        trail.pass(Check::AppMode)?;
        visitor.permissions.check(Permission::AppRead, Denial::KeptOut, trail)?;
        if self == Self::Project {
            return Ok(Admission::Project);
        }
        let is_owner = visitor.is_owner;
        let is_picked = visitor.is_listed && self == Self::Restricted;
        trail.require(Check::AppPeople { is_owner, is_picked }, is_owner || is_picked, Denial::KeptOut)?;
        Ok(if is_owner { Admission::Owner } else { Admission::Listed(Listing::BySlug) })
    }
}

/// An agent's verdict, in the words of every page and answer.
pub fn explain_app_verdict(verdict: Result<Admission, Denial>) -> &'static str {
    match verdict {
        Ok(Admission::Public) => "The App is public.",
        Ok(Admission::Listed(Listing::ByAll)) => "It has `apps: all`.",
        Ok(Admission::Listed(_)) => "It lists this App.",
        Ok(Admission::Project | Admission::Owner | Admission::Password) => {
            "It holds `project.app.read`, and the App is open to the project."
        }
        Err(Denial::AgentInactive(_)) => "It is switched off or suspended.",
        Err(Denial::Blocked) => "It is blocked from this App.",
        Err(Denial::AgentLacks(_, AgentDenial::OutsideCeiling)) => "Its ceiling blocks `project.app.read`.",
        Err(Denial::AgentLacks(..)) => "It doesn't declare `project.app.read`.",
        Err(Denial::NeedsPassword) => "An App with a password admits no agent.",
        Err(_) => "It doesn't list this App.",
    }
}
