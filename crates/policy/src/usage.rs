//! What an agent did, as a question that can be asked again: of a narrower grant, or under another ceiling.

use crate::{Access, AppDoor, AppMode, Declared, Grant, GrantKind, Item, Permission, PermissionSet};
use std::collections::BTreeSet;

/// One thing that an agent was allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Use {
    /// It acted under a permission, called a connector, or was handed a secret.
    Of(Item),
    /// It passed an App's gate.
    Entry(String),
    /// It gave something to an agent, or steered one that has it, which it must hold itself.
    Gift(Item),
}

impl Use {
    pub const GIFT: &str = "grant.check";
    pub const ENVIRONMENT: &str = "session.environment";
    pub const RUN: &str = "agent.run";

    /// From an event's action and resource. `None` for an operation, which follows its own check.
    pub fn parse(action: &str, resource: &str) -> Option<Self> {
        Some(match action {
            Self::GIFT => Self::Gift(Item::parse(resource)?),
            Self::ENVIRONMENT => Self::Of(Permission::Read.into()),
            Self::RUN => Self::Of(Permission::SessionStart.into()),
            "app.open" | "connector.use" | "secret.use" => Self::of(Item::parse(resource)?),
            _ => Self::Of(Permission::parse(action)?.into()),
        })
    }

    pub fn of(item: Item) -> Self {
        if item.kind == GrantKind::Apps { Self::Entry(item.name) } else { Self::Of(item) }
    }

    /// The action under which the log has the use of an item.
    pub fn action(item: &Item) -> Option<&'static str> {
        match item.kind {
            GrantKind::Permissions => item.permission().map(Permission::name),
            GrantKind::Connectors => Some("connector.use"),
            GrantKind::Secrets => Some("secret.use"),
            GrantKind::Apps => Some("app.open"),
        }
    }

    /// What must be declared for it. An App without a door is taken to ask for the most.
    pub fn needs(&self, door_of: impl Fn(&str) -> Option<AppDoor>) -> Vec<Item> {
        let with_app_read = |slug: &str| vec![Permission::AppRead.into(), Item::new(GrantKind::Apps, slug)];
        match self {
            Self::Entry(slug) => match door_of(slug).map(|door| door.mode) {
                Some(AppMode::Public) => Vec::new(),
                Some(AppMode::Project) => vec![Permission::AppRead.into()],
                _ => with_app_read(slug),
            },
            Self::Gift(item) if item.kind == GrantKind::Apps => with_app_read(&item.name),
            Self::Of(item) | Self::Gift(item) => vec![item.clone()],
        }
    }

    /// `access` is `None` for an agent that is not declared.
    pub fn is_allowed(&self, access: Option<Access>, door_of: impl Fn(&str) -> Option<AppDoor>) -> bool {
        access.filter(|access| access.enabled).is_some_and(|access| match self {
            Self::Entry(slug) => door_of(slug).is_some_and(|door| door.admit(access, slug).is_ok()),
            Self::Of(item) | Self::Gift(item) => access.holds(item),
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
        let [connectors, secrets, apps] = GrantKind::OF_NAMES.map(|kind| {
            let is_needed = |name: &str| needed.contains(&Item::new(kind, name));
            match self.grant(kind) {
                Grant::All if is_needed(Grant::WILDCARD) => Grant::All,
                Grant::All => {
                    Grant::Only(needed.iter().filter(|item| item.kind == kind).map(|item| item.name.clone()).collect())
                }
                Grant::Only(names) => Grant::Only(names.iter().filter(|name| is_needed(name)).cloned().collect()),
            }
        });
        Self { permissions, connectors, secrets, apps }
    }
}
