//! Who has access to a project.

use crate::{RoleRef, wire};
use jiff::Timestamp;
use policy::{CeilingSource, PermissionSet};

wire! {
    /// A person's or group's role in a project.
    pub struct Member {
        /// `user:EMAIL` or `group:NAME`.
        pub who: String,
        pub name: String,
        /// The role's key.
        pub role: String,
        pub role_name: String,
        pub expires_at: Option<Timestamp>,
        /// False once it has expired, or the person is deactivated.
        pub active: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct MemberPut {
        pub role: String,
        pub expires_at: Option<Timestamp>,
    }

    /// An agent's name and what caps it.
    pub struct Ceiling {
        pub agent: String,
        pub role: Option<RoleRef>,
        pub source: CeilingSource,
        /// A ceiling stays with the name after the agent has left the manifest.
        pub in_manifest: bool,
        /// The manifest switches it off.
        #[serde(default)]
        pub off: bool,
        pub suspended: bool,
        /// How many people may run it.
        pub runners: usize,
        pub effective: PermissionSet,
        pub blocked: PermissionSet,
    }

    /// One role for several people, groups and agents at once, all or nothing.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct Assignment {
        /// Each `user:EMAIL` or `group:NAME`.
        #[serde(default)]
        pub members: Vec<String>,
        /// These get the role as their ceiling. For admins only.
        #[serde(default)]
        pub agents: Vec<String>,
        /// Null takes their role or ceiling away.
        #[serde(deserialize_with = "Option::deserialize")]
        #[cfg_attr(feature = "openapi", schema(required))]
        pub role: Option<String>,
        /// Agents that each of the members may run from now on.
        #[serde(default)]
        pub runs: Vec<String>,
        /// For members and what they may run. A ceiling never expires.
        pub expires_at: Option<Timestamp>,
        /// Answers what would happen, and saves nothing.
        #[serde(default)]
        pub dry_run: bool,
    }

    /// A person or group that can be given a role.
    pub struct Candidate {
        pub who: String,
        pub name: String,
        /// The name of the role that they have in the project now.
        pub role_name: Option<String>,
        /// Admins manage every project, whatever role they are given.
        pub admin: bool,
    }
}

pub const DEFAULT_CEILING_NAME: &str = "Default agent ceiling";

impl Ceiling {
    pub fn label(&self) -> String {
        self.source.label(self.role.as_ref().map_or(DEFAULT_CEILING_NAME, |role| &role.name))
    }
}
