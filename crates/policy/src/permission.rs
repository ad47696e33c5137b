//! The catalogue of permissions.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area(&'static str);

impl Area {
    pub fn all() -> impl Iterator<Item = Area> {
        Permission::ALL.chunk_by(|a, b| a.area() == b.area()).map(|permissions| permissions[0].area())
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn permissions(self) -> impl Iterator<Item = Permission> {
        Permission::ALL.iter().copied().filter(move |permission| permission.area() == self)
    }
}

macro_rules! catalogue {
    ($($area:literal { $($variant:ident $name:literal $meaning:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Permission { $($($variant,)*)* }

        impl Permission {
            pub const ALL: &[Permission] = &[$($(Self::$variant,)*)*];

            pub fn parse(name: &str) -> Option<Self> {
                match name.strip_prefix("project.")? {
                    $($($name => Some(Self::$variant),)*)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => concat!("project.", $name),)*)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $($(Self::$variant => $meaning,)*)* }
            }

            pub fn area(self) -> Area {
                match self { $($(Self::$variant => Area($area),)*)* }
            }
        }
    };
}

catalogue! {
    "Project" {
        Read "read" "Open the project",
        Write "write" "Rename it, switch its features",
        Delete "delete" "Delete the project",
        AuditRead "audit.read" "Read its audit log",
        CredentialsIssue "credentials.issue" "Create tokens",
    }
    "Members" {
        MembersRead "members.read" "See who has access",
        MembersManage "members.manage" "Change members, and who may run an agent",
    }
    "Agents" {
        AgentRead "agent.read" "See agents and what they can do",
        AgentWrite "agent.write" "Add, change and remove agents",
    }
    "Sessions" {
        SessionRead "session.read" "List and read sessions",
        SessionStart "session.start" "Start, prompt and switch sessions",
        SessionStop "session.stop" "Stop sessions",
    }
    "Triggers" {
        TriggerRead "trigger.read" "List triggers",
        TriggerFire "trigger.fire" "Fire a trigger by hand",
        TriggerCreate "trigger.create" "Add triggers",
        TriggerUpdate "trigger.update" "Change triggers",
        TriggerDelete "trigger.delete" "Remove triggers",
    }
    "Files" {
        FileRead "file.read" "Read files",
        FileWrite "file.write" "Commit files to a branch",
    }
    "Git" {
        GitopsRead "gitops.read" "Clone and fetch every file and its history",
        GitopsPush "gitops.push" "Push a branch and open a change request",
        GitopsMerge "gitops.merge" "Merge a change request",
        GitopsRefAny "gitops.ref.any" "Push beyond its own branch",
        GitopsRefDelete "gitops.ref.delete" "Delete a branch",
    }
    "Review" {
        ReviewRead "review.read" "See change requests",
        ReviewSubmit "review.submit" "Propose a manifest change, and comment",
    }
    "Secrets" {
        SecretRead "secret.read" "List the names of secrets, never their values",
        SecretWrite "secret.write" "Set and remove secrets",
    }
    "Connectors" {
        ConnectorRead "connector.read" "List connectors",
        ConnectorWrite "connector.write" "Create, change and remove connectors",
    }
    "Apps" {
        AppRead "app.read" "See Apps and pass their gate",
        AppWrite "app.write" "Create, change and delete Apps",
    }
    "Backends" {
        BackendRead "backend.read" "See Backends: name, status and URL",
        BackendWrite "backend.write" "Create and delete Backends, read their admin key",
    }
}

impl Permission {
    pub fn is_high_risk(self) -> bool {
        use Permission::*;
        matches!(
            self,
            Delete
                | CredentialsIssue
                | MembersManage
                | AgentWrite
                | GitopsMerge
                | GitopsRefAny
                | SecretWrite
                | ConnectorWrite
                | BackendWrite
        )
    }

    /// It does nothing while its project has Apps off.
    pub fn is_about_apps(self) -> bool {
        matches!(self, Self::AppRead | Self::AppWrite)
    }

    pub fn is_human_only(self) -> bool {
        !crate::PermissionSet::GRANTABLE.contains(self)
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Permission {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Permission {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::parse(&name).ok_or_else(|| de::Error::custom(format!("`{name}` is not a permission")))
    }
}
