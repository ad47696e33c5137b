//! The rows that decisions read.

use super::{AppId, CredentialId, GroupId, PersonId, ProjectId, RoleId, SessionId, SubjectId, Time, is_current};
use crate::{AccountRole, AppGate, AppMode, Initiator, PermissionSet, ResourceName};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, PartialEq)]
pub struct Person {
    pub id: PersonId,
    pub email: String,
    pub name: String,
    pub role: AccountRole,
    pub active: bool,
    /// They haven't accepted their invitation yet.
    pub invited: bool,
    pub password_hash: Option<String>,
    pub groups: Vec<GroupId>,
}

impl Person {
    /// Their own id and their groups'.
    pub fn subjects(&self) -> impl Iterator<Item = SubjectId> + Clone {
        std::iter::once(self.id.into()).chain(self.groups.iter().map(|group| SubjectId::from(*group)))
    }

    pub fn resource_name(&self) -> ResourceName {
        ResourceName::User(self.email.clone())
    }

    /// One who is only invited may never come, and so doesn't count.
    pub fn is_active_owner(&self) -> bool {
        self.active && !self.invited && self.role == AccountRole::Owner
    }
}

#[derive(PartialEq)]
pub struct Role {
    pub id: RoleId,
    pub key: String,
    pub name: String,
    pub permissions: PermissionSet,
    pub bounds: crate::Bounds,
    pub built_in: bool,
}

/// The role of a person or a group in one project.
#[derive(Clone, PartialEq)]
pub struct Member {
    /// The role's key.
    pub role: String,
    pub expires_at: Option<Time>,
}

/// Who may run one agent, each with the time at which that ends.
pub type RunGrants = BTreeMap<SubjectId, Option<Time>>;

#[derive(Clone, PartialEq)]
pub struct App {
    pub id: AppId,
    pub slug: String,
    pub name: String,
    pub url: String,
    pub mode: AppMode,
    pub owner: Option<PersonId>,
    pub password_hash: Option<String>,
    /// Those who are picked. They count only while the App is restricted.
    pub people: BTreeSet<SubjectId>,
    /// The names of the agents that it keeps out.
    pub blocked: BTreeSet<String>,
}

impl App {
    pub fn gate_for(&self, agent: &str) -> AppGate {
        AppGate { mode: self.mode, is_blocked: self.blocked.contains(agent) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CredentialKind {
    PersonalToken,
    ProjectToken,
    SignIn,
    SetupLink,
    SignInLink,
    Invitation,
    DemoLink,
}

impl CredentialKind {
    const ALL: [Self; 7] = [
        Self::PersonalToken,
        Self::ProjectToken,
        Self::SignIn,
        Self::SetupLink,
        Self::SignInLink,
        Self::Invitation,
        Self::DemoLink,
    ];

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.key() == key)
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::PersonalToken => "personal_token",
            Self::ProjectToken => "project_token",
            Self::SignIn => "sign_in",
            Self::SetupLink => "setup_link",
            Self::SignInLink => "sign_in_link",
            Self::Invitation => "invitation",
            Self::DemoLink => "demo_link",
        }
    }
}

/// A token, a sign-in or a link.
#[derive(Clone, PartialEq)]
pub struct Credential {
    pub id: CredentialId,
    pub digest: String,
    /// `None` for a kind that this version doesn't know.
    pub kind: Option<CredentialKind>,
    /// Its holder, the issuer of a project token, or whom an invitation invites.
    pub person: Option<PersonId>,
    /// The personal token with which it was made.
    pub made_with: Option<CredentialId>,
    /// Who sent an invitation.
    pub sender: Option<PersonId>,
    /// The one project that it is good for.
    pub project: Option<ProjectId>,
    pub name: String,
    /// The agents that a project token may run.
    pub agents: Vec<String>,
    /// The last channel that a project token served.
    pub channel: Option<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

impl Credential {
    pub fn is(&self, kind: CredentialKind) -> bool {
        self.kind == Some(kind)
    }

    pub fn has_expired(&self, now: Time) -> bool {
        !is_current(self.expires_at, now)
    }
}

/// An agent at work.
#[derive(Clone, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub project: ProjectId,
    pub agent: String,
    pub digest: String,
    pub private: bool,
    pub initiator: Initiator,
    /// The actor, as the log names them.
    pub started_by: String,
    pub channel: Option<String>,
    pub trigger: Option<String>,
    /// The person whom it belongs to, for good.
    pub creator: Option<PersonId>,
    /// The creator, until someone else prompts or switches the session.
    pub on_behalf_of: Option<PersonId>,
    /// The person whose right to run its agent keeps it alive.
    pub sponsor: Option<PersonId>,
    /// The project token whose right does, if no person's does.
    pub project_token: Option<CredentialId>,
    /// The token with which it, or the first session above it, was started or last switched.
    pub source: Option<CredentialId>,
    pub parent: Option<SessionId>,
    /// Its runtime was handed a personal secret when it last fetched its environment.
    pub holds_personal: bool,
    pub created_at: Time,
    pub expires_at: Time,
    /// Why it ended, once that is written down.
    pub ended: Option<String>,
}

impl Session {
    /// The person whose own secrets and connections it may use.
    pub fn personal_owner(&self) -> Option<PersonId> {
        self.on_behalf_of.filter(|_| self.private)
    }
}
