//! Everything that a decision needs, in memory and immutable.

mod fresh;
mod load;
mod table;

pub use fresh::{Snapshots, locked};
pub use load::Part;
pub use table::{Row, Table};

use api::CeilingSource;
use manifest::Manifest;
use policy::{AccountRole, Membership, PermissionSet, PersonPermissions};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub type Id = i64;
/// Microseconds since 1970.
pub type Time = i64;

pub fn new_id() -> Id {
    rand::random_range(1..Id::MAX)
}

/// An id as the outside sees it.
pub fn public_id(id: Id) -> String {
    format!("{id:016x}")
}

pub fn now() -> Time {
    jiff::Timestamp::now().as_microsecond()
}

pub fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(time).unwrap_or_default()
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub revision: i64,
    pub people: Table<Person>,
    pub groups: Table<Group>,
    /// The built-in ones too.
    pub roles: Table<Role>,
    pub projects: Table<Project>,
    pub credentials: Table<Credential>,
}

pub struct Person {
    pub id: Id,
    pub email: String,
    pub name: String,
    pub role: AccountRole,
    pub active: bool,
    pub password_hash: Option<String>,
    pub groups: Vec<Id>,
}

pub struct Group {
    pub id: Id,
    pub name: String,
    /// The name in lower case.
    pub key: String,
}

pub struct Role {
    pub id: Id,
    pub key: String,
    pub name: String,
    pub permissions: PermissionSet,
    pub built_in: bool,
}

#[derive(Clone, Default)]
pub struct Project {
    pub id: Id,
    pub slug: String,
    pub name: String,
    pub apps_enabled: bool,
    pub default_ceiling: Option<String>,
    pub tip: Arc<Tip>,
    /// By the id of a person or group.
    pub members: Arc<HashMap<Id, Member>>,
    /// From an agent's name to a role's key.
    pub ceilings: Arc<BTreeMap<String, String>>,
}

/// The tip of a project's default branch.
#[derive(Default)]
pub struct Tip {
    pub commit: Option<String>,
    pub text: String,
    pub manifest: Manifest,
}

#[derive(Clone, PartialEq)]
pub struct Member {
    pub role: String,
    pub expires_at: Option<Time>,
}

pub struct Credential {
    pub id: Id,
    pub digest: String,
    pub kind: String,
    pub person: Option<Id>,
    pub expires_at: Option<Time>,
}

/// A person or a group: whatever can be given a role.
#[derive(Clone, Copy)]
pub enum Subject<'s> {
    Person(&'s Person),
    Group(&'s Group),
}

/// What caps an agent, and why.
#[derive(Clone, Copy)]
pub struct Ceiling<'s> {
    pub source: CeilingSource,
    pub role: Option<&'s Role>,
    /// `None` for the Default agent ceiling.
    pub permissions: Option<PermissionSet>,
}

impl Snapshot {
    pub fn held_by(&self, person: &Person, project: &Project, now: Time) -> PersonPermissions {
        let subjects = std::iter::once(&person.id).chain(&person.groups);
        let memberships = subjects.filter_map(|id| project.members.get(id)).map(|member| self.membership(member));
        PersonPermissions::new(person.active.then_some(person.role), memberships, now)
    }

    pub fn membership(&self, member: &Member) -> Membership {
        Membership { role: self.role_permissions(&member.role), expires_at: member.expires_at }
    }

    pub fn ceiling(&self, project: &Project, agent: &str) -> Ceiling<'_> {
        let (source, key) = match (project.ceilings.get(agent), &project.default_ceiling) {
            (Some(key), _) => (CeilingSource::Agent, Some(key)),
            (None, Some(key)) => (CeilingSource::Project, Some(key)),
            (None, None) => (CeilingSource::Default, None),
        };
        let role = key.and_then(|key| self.roles.find(key)).map(Arc::as_ref);
        Ceiling { source, role, permissions: key.map(|key| self.role_permissions(key)) }
    }

    /// A role that is in use can't be deleted. Should one be missing all the same, it holds nothing.
    fn role_permissions(&self, key: &str) -> PermissionSet {
        self.roles.find(key).map_or(PermissionSet::NONE, |role| role.permissions)
    }
}

impl<'s> Subject<'s> {
    pub fn id(self) -> Id {
        match self {
            Self::Person(person) => person.id,
            Self::Group(group) => group.id,
        }
    }

    pub fn who(self) -> String {
        match self {
            Self::Person(person) => format!("user:{}", person.email),
            Self::Group(group) => format!("group:{}", group.name),
        }
    }

    pub fn name(self) -> &'s str {
        match self {
            Self::Person(person) => &person.name,
            Self::Group(group) => &group.name,
        }
    }
}

macro_rules! rows {
    ($($row:ty: $key:ident,)*) => {$(
        impl Row for $row {
            fn id(&self) -> Id {
                self.id
            }

            fn key(&self) -> &str {
                &self.$key
            }
        }
    )*};
}

rows! {
    Person: email,
    Group: key,
    Role: key,
    Project: slug,
    Credential: digest,
}
