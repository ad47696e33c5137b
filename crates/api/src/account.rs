//! People, groups and roles.

use crate::wire;
use policy::{AccountRole, PermissionSet};

wire! {
    pub struct Person {
        pub email: String,
        pub name: String,
        pub role: AccountRole,
        pub active: bool,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct PersonPatch {
        pub role: Option<AccountRole>,
        pub active: Option<bool>,
    }

    #[serde(deny_unknown_fields)]
    pub struct Group {
        pub name: String,
    }

    pub struct Role {
        pub key: String,
        pub name: String,
        pub permissions: PermissionSet,
        pub built_in: bool,
    }

    /// A role as it was saved, with who gained and lost what by it.
    pub struct SavedRole {
        #[serde(flatten)]
        pub role: Role,
        pub effect: crate::Effect,
    }

    pub struct RoleRef {
        pub key: String,
        pub name: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct RolePut {
        /// Needed to create a role. It can't change afterwards.
        pub key: Option<String>,
        pub name: String,
        pub permissions: Vec<String>,
    }
}

impl Person {
    pub fn is_admin(&self) -> bool {
        self.role.may_administer().is_ok()
    }
}
