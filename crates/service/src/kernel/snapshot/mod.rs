//! Everything that a decision needs, in memory and immutable.

mod fresh;
mod loader;
mod lookup;
mod part;
mod project;
mod runners;
#[cfg(feature = "testing")]
mod self_check;
mod table;

pub use fresh::{Snapshots, locked};
pub use loader::{Ids, LoadPart, Loader, grouped};
pub use lookup::Subject;
pub use part::{Part, PartKind};
pub use project::{Backend, Connector, Due, KnownTool, Project, Run, Secret, Tip, owned_by};
pub use runners::Runners;
pub use table::{Row, Table};

use policy::{
    Account, Credential, CredentialId, GroupId, Id, Person, PersonId, ProjectId, Role, RoleId, Session, SessionId, Time,
};

pub fn new_id<I: Id>() -> I {
    I::from_raw(rand::random_range(1..i64::MAX))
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
    /// Only those whose end hasn't been written down.
    pub sessions: Table<Session>,
}

#[derive(PartialEq)]
pub struct Group {
    pub id: GroupId,
    pub name: String,
    /// The name in lower case.
    pub key: String,
    pub members: Vec<PersonId>,
}

impl Account for Snapshot {
    type Project = Project;

    fn person(&self, id: PersonId) -> Option<&Person> {
        Some(self.people.get(id)?)
    }

    fn role(&self, key: &str) -> Option<&Role> {
        Some(self.roles.find(key)?)
    }

    fn project(&self, id: ProjectId) -> Option<&Project> {
        Some(self.projects.get(id)?)
    }

    fn credential(&self, id: CredentialId) -> Option<&Credential> {
        Some(self.credentials.get(id)?)
    }

    fn session(&self, id: SessionId) -> Option<&Session> {
        Some(self.sessions.get(id)?)
    }
}

macro_rules! rows {
    ($($row:ty: $id:ty, $key:ident;)*) => {$(
        impl Row for $row {
            type Id = $id;

            fn id(&self) -> $id {
                self.id
            }

            fn key(&self) -> &str {
                &self.$key
            }
        }
    )*};
}

rows! {
    Person: PersonId, email;
    Group: GroupId, key;
    Role: RoleId, key;
    Project: ProjectId, slug;
    Credential: CredentialId, digest;
    Session: SessionId, digest;
}
