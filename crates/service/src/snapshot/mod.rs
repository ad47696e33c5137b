//! Everything that a decision needs, in memory and immutable.

mod fresh;
mod load;
mod lookup;
mod runners;
mod running;
#[cfg(feature = "testing")]
mod self_check;
mod table;

pub use fresh::{Snapshots, locked};
pub use load::Part;
pub use lookup::Subject;
pub use runners::Runners;
pub use running::{Backend, Connector, Due, Run, SHARED, Secret, Session, owned_by};
pub use table::{Row, Table};

use foldhash::HashMap;
use manifest::Manifest;
use policy::{AccountRole, AppMode, PermissionSet};
use std::collections::{BTreeMap, BTreeSet};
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
    pub sessions: Table<Session>,
}

#[derive(Clone, PartialEq)]
pub struct Person {
    pub id: Id,
    pub email: String,
    pub name: String,
    pub role: AccountRole,
    pub active: bool,
    pub invited: bool,
    pub password_hash: Option<String>,
    pub groups: Vec<Id>,
}

#[derive(PartialEq)]
pub struct Group {
    pub id: Id,
    pub name: String,
    /// The name in lower case.
    pub key: String,
    pub members: Vec<Id>,
}

#[derive(PartialEq)]
pub struct Role {
    pub id: Id,
    pub key: String,
    pub name: String,
    pub permissions: PermissionSet,
    pub built_in: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Project {
    pub id: Id,
    pub slug: String,
    pub name: String,
    pub apps_enabled: bool,
    pub default_ceiling: Option<String>,
    pub tip: Arc<Tip>,
    /// By the id of a person or group.
    pub members: Arc<HashMap<Id, Member>>,
    /// From an agent's name to a role's key, sorted by name.
    pub ceilings: Arc<manifest::ByName<String>>,
    /// By an agent's name.
    pub runners: Arc<BTreeMap<String, RunGrants>>,
    pub suspended: Arc<BTreeSet<String>>,
    /// By slug.
    pub apps: Arc<BTreeMap<String, App>>,
    /// By owner and name.
    pub secrets: Arc<BTreeMap<(Id, String), Secret>>,
    pub connectors: Arc<BTreeMap<(Id, String), Connector>>,
    pub backends: Arc<BTreeMap<String, Backend>>,
    /// By a trigger's slug.
    pub schedules: Arc<BTreeMap<String, Due>>,
    /// Oldest first.
    pub runs: Arc<Vec<Run>>,
}

/// From a person's or group's id to when their grant expires.
pub type RunGrants = BTreeMap<Id, Option<Time>>;

#[derive(Clone, PartialEq)]
pub struct App {
    pub id: Id,
    pub slug: String,
    pub name: String,
    pub url: String,
    pub mode: AppMode,
    pub owner: Option<Id>,
    pub password_hash: Option<String>,
    pub people: BTreeSet<Id>,
    pub blocked: BTreeSet<String>,
}

/// The tip of a project's default branch.
#[derive(Default, PartialEq)]
pub struct Tip {
    pub commit: Option<String>,
    pub text: String,
    pub manifest: Arc<Manifest>,
}

impl Tip {
    pub fn read(commit: Option<String>, content: &[u8]) -> Self {
        Self {
            commit,
            manifest: Manifest::read_or_nothing(content).into(),
            text: String::from_utf8_lossy(content).into(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Member {
    pub role: String,
    pub expires_at: Option<Time>,
}

#[derive(Clone, PartialEq)]
pub struct Credential {
    pub id: Id,
    pub digest: String,
    /// `None` for a kind that this version doesn't know.
    pub kind: Option<crate::credentials::Kind>,
    pub person: Option<Id>,
    /// The personal token with which it was made.
    pub made_with: Option<Id>,
    /// Who sent an invitation.
    pub sender: Option<Id>,
    pub project: Option<Id>,
    pub name: String,
    /// For a project token: the agents that it may run, and the last channel that it served.
    pub agents: Vec<String>,
    pub channel: Option<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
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
    Session: digest,
}
