//! People, groups and roles.

use crate::wire;
use jiff::Timestamp;
use policy::{AccountRole, PermissionSet};

wire! {
    pub struct Person {
        pub email: String,
        pub name: String,
        pub role: AccountRole,
        pub active: bool,
        /// They haven't accepted their invitation yet.
        pub invited: bool,
    }

    /// A person, with where each of their accesses comes from.
    pub struct PersonAccess {
        #[serde(flatten)]
        pub person: Person,
        pub groups: Vec<String>,
        pub projects: Vec<ProjectAccess>,
    }

    /// What a person or group has in one project.
    pub struct ProjectAccess {
        pub project: String,
        pub project_name: String,
        pub permissions: PermissionSet,
        pub sources: Vec<AccessSource>,
        /// The agents that they may run.
        pub runs: Vec<String>,
        pub owns_apps: Vec<String>,
        /// The restricted Apps that list them, or a group of theirs.
        #[serde(default)]
        pub picked_for_apps: Vec<String>,
    }

    pub struct AccessSource {
        pub role_name: String,
        /// The person's own `who`, their group's, or `account` for an admin.
        pub through: String,
        pub expires_at: Option<Timestamp>,
        pub active: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewInvitation {
        pub email: String,
        pub role: AccountRole,
    }

    pub struct Invitation {
        pub email: String,
        /// It is shown once, and works once.
        pub link: String,
        pub expires_at: Timestamp,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct PersonPatch {
        pub role: Option<AccountRole>,
        pub active: Option<bool>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewGroup {
        pub name: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct GroupMembers {
        pub emails: Vec<String>,
    }

    pub struct Group {
        pub name: String,
        pub members: usize,
        pub projects: Vec<ProjectAccess>,
    }

    pub struct Role {
        pub key: String,
        pub name: String,
        pub permissions: PermissionSet,
        /// They count only where it is a ceiling.
        #[serde(flatten)]
        pub bounds: policy::Bounds,
        pub built_in: bool,
        /// In a list, and for admins only.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub used: Option<RoleUse>,
    }

    /// A role as it was saved, with who gained and lost what by it.
    pub struct SavedRole {
        #[serde(flatten)]
        pub role: Role,
        pub effect: crate::Effect,
    }

    /// How often a role is used, over all projects.
    #[derive(Default)]
    pub struct RoleUse {
        pub members: usize,
        pub ceilings: usize,
        pub project_defaults: usize,
    }

    pub struct RoleRef {
        pub key: String,
        pub name: String,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct RolePut {
        /// Needed to create a role. It can't change afterwards.
        pub key: Option<String>,
        pub name: String,
        pub permissions: Vec<String>,
        /// If absent, it stays as it is. That is `all` for a new role.
        pub connectors: Option<policy::Grant>,
        pub secrets: Option<policy::Grant>,
        /// For a new role, nothing by default.
        pub ask_first: Option<policy::Grant>,
    }
}

impl Person {
    pub fn is_admin(&self) -> bool {
        self.role.is_admin()
    }
}
