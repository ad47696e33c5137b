//! What a decision may look up. The server's snapshot provides it, and so does the model test's made-up account.

mod ids;
mod rows;
mod standing;
mod temporary;

pub use ids::*;
pub use rows::*;
pub use standing::Lapse;

use crate::{Access, Membership, PermissionSet, PersonPermissions};
use crate::{Bounds, Protocol};
use serde::{Deserialize, Serialize};

/// Microseconds since 1970.
pub type Time = i64;

pub fn is_current(expires_at: Option<Time>, now: Time) -> bool {
    expires_at.is_none_or(|expiry| now < expiry)
}

/// When the last of some grants ends. `Time::MAX` is never.
pub fn last_expiry(expiries: impl IntoIterator<Item = Option<Time>>) -> Time {
    expiries.into_iter().map(|expiry| expiry.unwrap_or(Time::MAX)).max().unwrap_or(Time::MIN)
}

pub trait Account {
    type Project: ProjectFacts;

    fn person(&self, id: PersonId) -> Option<&Person>;
    fn role(&self, key: &str) -> Option<&Role>;
    fn project(&self, id: ProjectId) -> Option<&Self::Project>;
    fn credential(&self, id: CredentialId) -> Option<&Credential>;
    /// `None` once its end is written down.
    fn session(&self, id: SessionId) -> Option<&Session>;

    fn at(&self, now: Time) -> Facts<'_, Self> {
        Facts { account: self, now }
    }

    fn membership(&self, member: &Member) -> Membership {
        Membership { role: permissions_of(self.role(&member.role)), expires_at: member.expires_at }
    }

    #[inline]
    fn ceiling(&self, project: &Self::Project, agent: &str) -> Ceiling<'_> {
        let (source, key) = match (project.own_ceiling(agent), project.default_ceiling()) {
            (Some(key), _) => (CeilingSource::Agent, Some(key)),
            (None, Some(key)) => (CeilingSource::Project, Some(key)),
            (None, None) => (CeilingSource::Default, None),
        };
        let role = key.and_then(|key| self.role(key));
        let bounds = role.map_or(if key.is_some() { Bounds::closed() } else { Bounds::open() }, |role| &role.bounds);
        Ceiling { source, role, permissions: key.map(|_| permissions_of(role)), bounds }
    }

    /// What an agent holds. `None` if the manifest doesn't declare it.
    #[inline]
    fn access<'p>(&'p self, project: &'p Self::Project, agent: &str) -> Option<Access<'p>> {
        let declared = project.declared(agent)?;
        let enabled = declared.enabled && !project.is_suspended(agent);
        Some(Access { enabled, ..declared.under(self.ceiling(project, agent)) })
    }

    /// The session itself, then its parent, and so on up.
    fn lineage<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = &'a Session> {
        std::iter::successors(Some(session), |session| self.session(session.parent?))
    }
}

pub trait ProjectFacts {
    fn id(&self) -> ProjectId;
    fn member(&self, subject: SubjectId) -> Option<&Member>;
    /// What the manifest gives an agent, before any ceiling or suspension.
    fn declared(&self, agent: &str) -> Option<Access<'_>>;
    /// The key of the role that an admin bound to this name.
    fn own_ceiling(&self, agent: &str) -> Option<&str>;
    fn default_ceiling(&self) -> Option<&str>;
    fn is_suspended(&self, agent: &str) -> bool;
    fn run_grants(&self, agent: &str) -> Option<&RunGrants>;
    fn has_apps_on(&self) -> bool;
    /// `None` if there is no such connector.
    fn protocol_of(&self, owner: OwnerId, slug: &str) -> Option<Protocol>;
    fn has_secret(&self, owner: OwnerId, name: &str) -> bool;
    fn signs_a_webhook(&self, secret: &str) -> bool;
}

/// An account at one moment. Every expiry is compared with `now`.
pub struct Facts<'a, A: ?Sized> {
    pub account: &'a A,
    pub now: Time,
}

impl<A: ?Sized> Copy for Facts<'_, A> {}

impl<A: ?Sized> Clone for Facts<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Account> Facts<'_, A> {
    pub fn held_by(self, person: &Person, project: &A::Project) -> PersonPermissions {
        let by_role = PersonPermissions::new(Some(person.role), self.memberships(person, project), self.now);
        if person.active { by_role } else { by_role.deactivated() }
    }

    /// Their own role in a project, and their groups' roles there.
    fn memberships(self, person: &Person, project: &A::Project) -> impl Iterator<Item = Membership> {
        person.subjects().filter_map(|id| project.member(id)).map(|member| self.account.membership(member))
    }
}

/// When each grant ends that lets this person, or a group of theirs, run the agent.
pub(crate) fn run_grants_of(
    person: &Person,
    project: &impl ProjectFacts,
    agent: &str,
) -> impl Iterator<Item = Option<Time>> {
    let grants = project.run_grants(agent);
    person.subjects().filter_map(move |id| grants?.get(&id).copied())
}

/// What caps an agent, and why.
#[derive(Clone, Copy)]
pub struct Ceiling<'a> {
    pub source: CeilingSource,
    pub role: Option<&'a Role>,
    /// `None` for the Default agent ceiling.
    pub permissions: Option<PermissionSet>,
    pub bounds: &'a Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum CeilingSource {
    /// An admin bound a role to this agent.
    Agent,
    /// The project's default ceiling.
    Project,
    /// The Default agent ceiling.
    Default,
}

impl CeilingSource {
    /// How the ceiling is named wherever it is shown.
    pub fn label(self, role_name: &str) -> String {
        match self {
            Self::Agent | Self::Default => role_name.to_owned(),
            Self::Project => format!("Project default ({role_name})"),
        }
    }
}

/// A role that is in use can't be deleted. Should one be missing all the same, it holds nothing.
#[inline]
fn permissions_of(role: Option<&Role>) -> PermissionSet {
    role.map_or(PermissionSet::NONE, |role| role.permissions)
}
