//! Who gets into an App.

use crate::{Access, AgentDenial, Grant, Permission, PersonDenial, PersonPermissions};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Public,
    Project,
    Listed(Listing),
    Owner,
    Password,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppDenial {
    /// The agent is switched off or suspended, so it has no session to come with.
    Inactive,
    Blocked,
    AgentLacksAppRead(AgentDenial),
    PersonLacksAppRead(PersonDenial),
    NotListed,
    NeedsSignIn,
    NeedsPassword,
}

/// An App as it faces one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppDoor {
    pub mode: AppMode,
    pub is_blocked: bool,
}

impl AppDoor {
    pub fn admit(self, agent: Access, slug: &str) -> Result<Admission, AppDenial> {
        match self.mode {
            AppMode::Public => return Ok(Admission::Public),
            AppMode::Password => return Err(AppDenial::NeedsPassword),
            _ if self.is_blocked => return Err(AppDenial::Blocked),
            _ if !agent.enabled => return Err(AppDenial::Inactive),
            _ => {}
        }
        agent.permissions.decide(Permission::AppRead).map_err(AppDenial::AgentLacksAppRead)?;
        match Listing::of(&agent.declared.apps, slug) {
            _ if self.mode == AppMode::Project => Ok(Admission::Project),
            Listing::No => Err(AppDenial::NotListed),
            listing => Ok(Admission::Listed(listing)),
        }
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

impl AppMode {
    /// `visitor` is `None` for someone who isn't signed in.
    pub fn admit_person(self, visitor: Option<AppVisitor>, knows_password: bool) -> Result<Admission, AppDenial> {
        let visitor = match self {
            Self::Public => return Ok(Admission::Public),
            Self::Password => return knows_password.then_some(Admission::Password).ok_or(AppDenial::NeedsPassword),
            _ => visitor.ok_or(AppDenial::NeedsSignIn)?,
        };
        visitor.permissions.decide(Permission::AppRead).map_err(AppDenial::PersonLacksAppRead)?;
        match self {
            Self::Project => Ok(Admission::Project),
            _ if visitor.is_owner => Ok(Admission::Owner),
            Self::Restricted if visitor.is_listed => Ok(Admission::Listed(Listing::BySlug)),
            _ => Err(AppDenial::NotListed),
        }
    }
}

/// An agent's verdict, in the words of every page and answer.
pub fn explain_app_verdict(verdict: Result<Admission, AppDenial>) -> &'static str {
    match verdict {
        Ok(Admission::Public) => "The App is public.",
        Ok(Admission::Listed(Listing::ByAll)) => "It has `apps: all`.",
        Ok(Admission::Listed(_)) => "It lists this App.",
        Ok(Admission::Project | Admission::Owner | Admission::Password) => {
            "It holds `project.app.read`, and the App is open to the project."
        }
        Err(AppDenial::Inactive) => "It is switched off or suspended.",
        Err(AppDenial::Blocked) => "It is blocked from this App.",
        Err(AppDenial::AgentLacksAppRead(AgentDenial::OutsideCeiling)) => "Its ceiling blocks `project.app.read`.",
        Err(AppDenial::AgentLacksAppRead(_) | AppDenial::PersonLacksAppRead(_)) => {
            "It doesn't declare `project.app.read`."
        }
        Err(AppDenial::NotListed) => "It doesn't list this App.",
        Err(AppDenial::NeedsPassword | AppDenial::NeedsSignIn) => "An App with a password admits no agent.",
    }
}
