//! What an agent did, as a question that can be asked again: of a narrower grant, or under another ceiling.

use crate::{
    Access, AppGate, AppMode, Declared, Grant, GrantKind, Item, Operation, Permission, PermissionSet, ResourceName,
};
use crate::{Entry, Part};
use std::collections::BTreeSet;

/// One thing that an agent was allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Use {
    /// It acted under a permission, called a connector, or was handed a secret.
    Of(Item),
    /// It passed an App's gate.
    Entry(String),
    /// It gave something to an agent, or steered one that has it, which it must hold itself.
    Delegation(Item),
}

impl Use {
    /// `None` for an operation that only follows the check of a permission, which has its own event.
    pub fn of_event(operation: Operation, resource: &ResourceName) -> Option<Self> {
        Some(match operation {
            Operation::Permission(permission) => Self::Of(permission.into()),
            Operation::GrantCheck => Self::Delegation(resource.item()?),
            Operation::SessionEnvironment => Self::Of(Permission::Read.into()),
            Operation::AgentRun => Self::Of(Permission::SessionStart.into()),
            Operation::AppOpen | Operation::ConnectorUse | Operation::SecretUse => Self::of(resource.item()?),
            _ => return None,
        })
    }

    /// Like `of_event`, for one that was stored.
    pub fn parse(action: &str, resource: &str) -> Option<Self> {
        Self::of_event(Operation::parse(action)?, &ResourceName::parse(resource))
    }

    pub fn of(item: Item) -> Self {
        if item.kind == GrantKind::Apps { Self::Entry(item.name) } else { Self::Of(item) }
    }

    /// The operation under which the log has the use of an item.
    pub fn operation(item: &Item) -> Option<Operation> {
        match item.kind {
            GrantKind::Permissions => item.permission().map(Operation::Permission),
            GrantKind::Connectors | GrantKind::AskFirst => Some(Operation::ConnectorUse),
            GrantKind::Secrets => Some(Operation::SecretUse),
            GrantKind::Apps => Some(Operation::AppOpen),
        }
    }

    /// What must be declared for it. An App without a gate is taken to ask for the most.
    pub fn needs(&self, gate_of: impl Fn(&str) -> Option<AppGate>) -> Vec<Item> {
        let with_app_read = |slug: &str| vec![Permission::AppRead.into(), Item::new(GrantKind::Apps, slug)];
        match self {
            Self::Entry(slug) => match gate_of(slug).map(|gate| gate.mode) {
                Some(AppMode::Public) => Vec::new(),
                Some(AppMode::Project) => vec![Permission::AppRead.into()],
                _ => with_app_read(slug),
            },
            Self::Delegation(item) if item.kind == GrantKind::Apps => with_app_read(&item.name),
            Self::Of(item) | Self::Delegation(item) => vec![item.clone()],
        }
    }

    /// `access` is `None` for an agent that is not declared.
    pub fn is_allowed(&self, access: Option<Access>, gate_of: impl Fn(&str) -> Option<AppGate>) -> bool {
        access.filter(|access| access.enabled).is_some_and(|access| match self {
            Self::Entry(slug) => gate_of(slug).is_some_and(|gate| gate.admit(access, slug).is_ok()),
            Self::Of(item) | Self::Delegation(item) => access.holds(item),
        })
    }
}

impl Declared {
    /// The narrowest grants that still have all of `needed` that these have. Nothing is added.
    pub fn trimmed_to(&self, needed: &BTreeSet<Item>) -> Self {
        let declared = self.permissions.as_permissions();
        let wanted: PermissionSet = needed.iter().filter_map(Item::permission).collect();
        let kept = (declared.with_included() & wanted).without(Permission::Read);
        let permissions = match declared.with_included().without(Permission::Read) == kept.with_included() {
            true => self.permissions.clone(),
            false => Grant::only(kept.names()),
        };
        let [secrets, apps] = [GrantKind::Secrets, GrantKind::Apps].map(|kind| {
            let is_needed = |name: &str| needed.contains(&Item::new(kind, name));
            match self.grant(kind) {
                Grant::All if is_needed(Grant::WILDCARD) => Grant::All,
                Grant::All => {
                    Grant::Only(needed.iter().filter(|item| item.kind == kind).map(|item| item.name.clone()).collect())
                }
                Grant::Only(names) => Grant::Only(names.iter().filter(|name| is_needed(name)).cloned().collect()),
            }
        });
        let connectors = trimmed_connectors(&self.connectors, needed);
        Self { permissions, connectors, secrets, apps, ask_first: self.ask_first.clone() }
    }
}

/// A whole connector becomes the entries that were used. Any other entry stays if something of it was.
fn trimmed_connectors(declared: &Grant, needed: &BTreeSet<Item>) -> Grant {
    /// More are no list for a person to review.
    const MOST_OF_ONE: usize = 200;
    let needed = needed.iter().filter(|item| item.kind == GrantKind::Connectors);
    let slugs = BTreeSet::from_iter(needed.clone().map(Item::resource));
    let needed = Grant::Only(needed.map(|item| item.name.clone()).collect());
    let used_of = |slug: &str| {
        let used = Vec::from_iter(needed.parts_of(slug).map(|part| Entry { slug, part }));
        if used.len() > MOST_OF_ONE {
            return vec![slug.to_owned()];
        }
        let is_widest = |entry: &&Entry| !used.iter().any(|other| other != *entry && other.contains(**entry));
        used.iter().filter(is_widest).map(Entry::to_string).collect()
    };
    let trim = |text: &String| match Entry::of(text) {
        Entry { slug, part: Part::Whole } => used_of(slug),
        Entry { slug, .. } if declared.covers(slug) => Vec::new(),
        _ => Vec::from_iter(needed.share_of(text).next().map(|_| text.clone())),
    };
    match declared {
        Grant::All if needed.covers(Grant::WILDCARD) => Grant::All,
        Grant::All => Grant::Only(slugs.into_iter().flat_map(used_of).collect()),
        Grant::Only(names) => Grant::Only(names.iter().flat_map(trim).collect()),
    }
}
