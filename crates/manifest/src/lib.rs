//! `beeuni.yaml`: read, validate, compare and edit in place. No I/O.

mod compare;
mod edit;
mod grant;
mod keys;
mod names;
mod read;
mod schema;
mod trigger;

pub use compare::{new_errors, required_permissions};
pub use edit::{Edit, EditError};
pub use names::{NAME_RULE, is_valid_name, suggest_permission};
pub use read::Parsed;
pub use schema::json_schema;
pub use trigger::{Schedule, Trigger};
pub use yaml::Unreadable;

use api::Issue;
use indexmap::IndexMap;
use policy::{Access, AccessChange, Declared, PermissionSet};

pub const FILE_NAME: &str = "beeuni.yaml";

/// What a manifest declares. Whatever has an error is left out, and listed in `issues`.
#[derive(Debug, Default)]
pub struct Manifest {
    pub default_agent: Option<String>,
    /// Sorted by name.
    pub agents: IndexMap<String, Agent>,
    pub triggers: Vec<Trigger>,
    pub issues: Vec<Issue>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agent {
    pub description: Option<String>,
    pub enabled: bool,
    pub declared: Declared,
    /// Listed as permissions, but impossible to grant.
    pub ignored: Vec<String>,
    pub line: usize,
    pub errors: usize,
    pub warnings: usize,
}

impl Manifest {
    pub fn read(text: &str) -> Result<Self, Unreadable> {
        Parsed::new(text).map(|parsed| parsed.manifest)
    }

    /// Like `read`, but a file that doesn't parse declares nothing, and has the cause as its issue.
    pub fn read_or_nothing(bytes: &[u8]) -> Self {
        yaml::decode(bytes)
            .and_then(Self::read)
            .unwrap_or_else(|unreadable| Self { issues: vec![unreadable.issue], ..Self::default() })
    }

    pub fn is_valid(&self) -> bool {
        !self.issues.iter().any(Issue::is_error)
    }

    /// What each agent gains and loses when this manifest becomes `after`.
    pub fn access_changes(
        &self,
        after: &Self,
        ceiling_of: impl Fn(&str) -> Option<PermissionSet>,
    ) -> Vec<AccessChange> {
        let removed = self.agents.keys().filter(|name| !after.agents.contains_key(*name));
        let change_of = |name: &String| match (self.agents.get(name), after.agents.get(name)) {
            (Some(old), Some(new)) if (old.enabled, &old.declared) == (new.enabled, &new.declared) => None,
            (old, new) => {
                let ceiling = ceiling_of(name);
                AccessChange::between(name, old.map(|old| old.access(ceiling)), new.map(|new| new.access(ceiling)))
            }
        };
        after.agents.keys().chain(removed).filter_map(change_of).collect()
    }
}

impl Agent {
    pub fn access(&self, ceiling: Option<PermissionSet>) -> Access<'_> {
        Access::new(&self.declared, ceiling, self.enabled)
    }
}
