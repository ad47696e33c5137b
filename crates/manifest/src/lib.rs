//! `beeuni.yaml`: read, validate, compare and edit in place. No I/O.

mod access;
mod asking;
mod compare;
mod edit;
mod files;
mod grant;
mod keys;
mod names;
mod read;
mod rebase;
mod rename;
mod revise;
mod schedule;
mod schema;
mod trigger;

pub use access::{access_changes, declared_changes};
pub use compare::{new_errors, required_permissions, steered_agents};
pub use edit::{Edit, EditError};
pub use files::{ChangedFile, Files};
pub use names::{
    NAME_RULE, SECRET_RULE, can_be_granted, is_valid_name, is_valid_secret_name, suggest_permission, why_not_granted,
};
pub use read::{Parsed, line_of};
pub use rebase::{Proposal, rebase_grant, rebase_list};
pub use revise::{Revised, Revision, WrittenBy, revise};
pub use schedule::Schedule;
pub use schema::json_schema;
pub use trigger::{MAX_PROMPT_BYTES, Trigger};
pub use yaml::Unreadable;

use api::Issue;
use indexmap::IndexMap;
use policy::{Access, AgentPermissions, Declared, PermissionSet};

pub const FILE_NAME: &str = "beeuni.yaml";

/// Keeps its order, and finds a name in a few nanoseconds.
pub type ByName<T> = IndexMap<String, T, foldhash::fast::RandomState>;

/// What a manifest declares. Whatever has an error is left out, and listed in `issues`.
#[derive(Debug, Default, PartialEq)]
pub struct Manifest {
    pub default_agent: Option<String>,
    /// Sorted by name.
    pub agents: ByName<Agent>,
    pub triggers: Vec<Trigger>,
    /// Every `secret_env`, those of triggers with errors too. These secrets go to no session.
    pub webhook_secrets: std::collections::BTreeSet<String>,
    pub issues: Vec<Issue>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agent {
    pub description: Option<String>,
    /// The folder of its bundle in the repository, without a `/` at its end. `.` is the root.
    pub blueprint: Option<String>,
    pub enabled: bool,
    pub declared: Declared,
    /// `declared.permissions`, read once.
    permissions: PermissionSet,
    /// Listed as permissions, but impossible to grant.
    pub ignored: Vec<String>,
    /// The first 30 of its other keys, which belong to its runtime.
    pub runtime_keys: Vec<String>,
    pub line: usize,
    pub errors: usize,
    pub warnings: usize,
}

impl Manifest {
    pub fn read(text: &str) -> Result<Self, Unreadable> {
        Parsed::new(text).map(|parsed| parsed.manifest)
    }

    /// For a file that is stored already, so the limits on what a new one declares don't count. If it doesn't
    /// parse it declares nothing, and has the cause as its issue.
    pub fn read_or_nothing(bytes: &[u8]) -> Self {
        yaml::decode(bytes)
            .and_then(|text| read::read(&yaml::Document::parse(text)?))
            .unwrap_or_else(|unreadable| Self { issues: vec![unreadable.issue], ..Self::default() })
    }

    pub fn is_valid(&self) -> bool {
        !self.issues.iter().any(Issue::is_error)
    }

    /// The agents that are added, removed, switched or granted otherwise when this becomes `after`.
    pub fn changed_agents<'m>(&'m self, after: &'m Self) -> impl Iterator<Item = &'m String> {
        let differs = |(name, new): &(&String, &Agent)| {
            self.agents.get(*name).is_none_or(|old| (old.enabled, &old.declared) != (new.enabled, &new.declared))
        };
        after
            .agents
            .iter()
            .filter(differs)
            .map(|(name, _)| name)
            .chain(self.agents.keys().filter(|name| !after.agents.contains_key(*name)))
    }

    /// Each agent of `after` with each secret that it would receive because that no longer signs a webhook.
    pub fn freed_secrets<'m>(
        &'m self,
        after: &'m Self,
        exists: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (&'m String, &'m String)> {
        self.webhook_secrets.difference(&after.webhook_secrets).filter(move |secret| exists(secret)).flat_map(
            |secret| {
                let receives = move |(_, agent): &(_, &Agent)| agent.enabled && agent.declared.secrets.covers(secret);
                after.agents.iter().filter(receives).map(move |(agent, _)| (agent, secret))
            },
        )
    }
}

impl Agent {
    #[inline]
    pub fn access(&self, ceiling: Option<PermissionSet>) -> Access<'_> {
        Access {
            declared: &self.declared,
            permissions: AgentPermissions::new(self.permissions, ceiling),
            bounds: policy::Bounds::open(),
            enabled: self.enabled,
        }
    }
}
