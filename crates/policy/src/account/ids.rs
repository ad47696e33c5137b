//! One type of id for each kind of row, so that none can stand in for another.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent))]
        #[serde(transparent)]
        pub struct $name(i64);

        impl Id for $name {
            fn from_raw(raw: i64) -> Self {
                Self(raw)
            }

            fn raw(self) -> i64 {
                self.0
            }
        }
    )*};
}

pub trait Id: Copy + Eq + std::hash::Hash {
    fn from_raw(raw: i64) -> Self;

    /// As the database has it.
    fn raw(self) -> i64;

    /// As the API and the log show it.
    fn public(self) -> String {
        format!("{:016x}", self.raw())
    }

    fn from_public(text: &str) -> Option<Self> {
        i64::from_str_radix(text, 16).ok().map(Self::from_raw)
    }
}

ids! {
    AppId,
    BackendId,
    CommentId,
    CredentialId,
    GroupId,
    OrderId,
    PersonId,
    ProjectId,
    RoleId,
    /// A queued run has the id of the session that it will become.
    SessionId,
    /// A person's or a group's. Ids are random, so no person shares one with a group.
    SubjectId,
    /// Whose a secret or a connector is: a person's, or the project's.
    OwnerId,
}

impl OwnerId {
    pub const PROJECT: Self = Self(0);

    pub fn person(self) -> Option<PersonId> {
        (self != Self::PROJECT).then_some(PersonId(self.0))
    }
}

impl SubjectId {
    /// For a lookup, which finds nobody if this is a group's id.
    pub fn as_person(self) -> PersonId {
        PersonId(self.0)
    }

    /// For a lookup, which finds nothing if this is a person's id.
    pub fn as_group(self) -> GroupId {
        GroupId(self.0)
    }
}

impl From<PersonId> for OwnerId {
    fn from(person: PersonId) -> Self {
        Self(person.0)
    }
}

impl From<PersonId> for SubjectId {
    fn from(person: PersonId) -> Self {
        Self(person.0)
    }
}

impl From<GroupId> for SubjectId {
    fn from(group: GroupId) -> Self {
        Self(group.0)
    }
}
