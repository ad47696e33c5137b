//! The parts of the snapshot. A change names each that it makes stale, and only those are loaded again.

use policy::{CredentialId, GroupId, Id, PersonId, ProjectId, RoleId, SessionId};

macro_rules! parts {
    ($($part:ident($id:ty) $key:literal,)*) => {
        /// One row, or one project's rows of one kind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Part {
            $($part($id),)*
        }

        /// They load in this order: a project before its parts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum PartKind {
            $($part,)*
        }

        impl Part {
            pub fn kind(self) -> PartKind {
                match self {
                    $(Self::$part(_) => PartKind::$part,)*
                }
            }

            pub fn raw_id(self) -> i64 {
                match self {
                    $(Self::$part(id) => id.raw(),)*
                }
            }
        }

        impl PartKind {
            pub const ALL: &[Self] = &[$(Self::$part,)*];

            /// As the table `touched` has it.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$part => $key,)*
                }
            }
        }
    };
}

parts! {
    Person(PersonId) "person",
    Group(GroupId) "group",
    Role(RoleId) "role",
    Credential(CredentialId) "credential",
    Project(ProjectId) "project",
    Members(ProjectId) "members",
    Ceilings(ProjectId) "ceilings",
    Runners(ProjectId) "runners",
    Suspensions(ProjectId) "suspensions",
    Apps(ProjectId) "apps",
    Secrets(ProjectId) "secrets",
    Connectors(ProjectId) "connectors",
    Backends(ProjectId) "backends",
    Schedules(ProjectId) "schedules",
    Runs(ProjectId) "runs",
    Session(SessionId) "session",
    Git(ProjectId) "git",
    Orders(ProjectId) "orders",
}

impl PartKind {
    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.key() == key)
    }
}
