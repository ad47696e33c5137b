//! Who gains and who loses what.

use crate::{AgentPermissions, Declared, Grant, GrantKind, Permission, PermissionSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// An agent on one side of a change.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub declared: &'a Declared,
    pub ceiling: Option<PermissionSet>,
    pub enabled: bool,
}

impl Access<'_> {
    pub fn permissions(self) -> AgentPermissions {
        AgentPermissions::new(self.declared.permissions.as_permissions(), self.ceiling)
    }
}

/// One permission, connector, secret or App. The name `*` stands for all the rest of its kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Item {
    pub kind: GrantKind,
    pub name: String,
}

impl Item {
    pub fn permissions(set: PermissionSet) -> Vec<Self> {
        set.names().into_iter().map(|name| Self { kind: GrantKind::Permissions, name }).collect()
    }

    pub fn is_high_risk(&self) -> bool {
        match self.kind {
            GrantKind::Permissions => Permission::parse(&self.name).is_some_and(Permission::is_high_risk),
            _ => self.name == Grant::WILDCARD,
        }
    }

    pub fn label(&self) -> String {
        match self.kind {
            GrantKind::Permissions => self.name.clone(),
            kind if self.name == Grant::WILDCARD => format!("every {}", kind.noun()),
            kind => format!("{} {}", kind.noun(), self.name),
        }
    }

    /// What `grant` gives that `other` doesn't.
    pub fn beyond(kind: GrantKind, grant: &Grant, other: &Grant) -> Vec<Self> {
        let item = |name: &str| Self { kind, name: name.to_owned() };
        match (grant, other) {
            (_, Grant::All) => Vec::new(),
            (Grant::All, Grant::Only(_)) => vec![item(Grant::WILDCARD)],
            (Grant::Only(names), Grant::Only(others)) => {
                let others: BTreeSet<&String> = others.iter().collect();
                names.iter().filter(|name| !others.contains(name)).map(|name| item(name)).collect()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Transition {
    Added,
    Removed,
    SwitchedOn,
    SwitchedOff,
    Changed,
    /// The agent is off, so its gains and losses count once it is switched on.
    ChangedWhileOff,
}

/// What a change does to one agent's effective access.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AccessChange {
    pub agent: String,
    pub transition: Transition,
    pub gains: Vec<Item>,
    pub losses: Vec<Item>,
    /// Newly declared, but no gain, because the ceiling blocks them.
    pub blocked: PermissionSet,
}

impl AccessChange {
    /// `None` on a side means that the agent is not declared there.
    pub fn between(agent: &str, before: Option<Access>, after: Option<Access>) -> Option<Self> {
        let transition = match (before.map(|side| side.enabled), after.map(|side| side.enabled)) {
            (None, None) => return None,
            (None, Some(_)) => Transition::Added,
            (Some(_), None) => Transition::Removed,
            (Some(false), Some(true)) => Transition::SwitchedOn,
            (Some(true), Some(false)) => Transition::SwitchedOff,
            (Some(true), Some(true)) => Transition::Changed,
            (Some(false), Some(false)) => Transition::ChangedWhileOff,
        };
        let counts = |side: &Access| side.enabled || transition == Transition::ChangedWhileOff;
        let (before, after) = (before.filter(counts), after.filter(counts));
        let blocked = |side: Option<Access>| side.map_or(PermissionSet::NONE, |side| side.permissions().blocked());
        let change = Self {
            agent: agent.to_owned(),
            transition,
            gains: held_beyond(after, before),
            losses: held_beyond(before, after),
            blocked: blocked(after) - blocked(before) - effective(before),
        };
        let stays = matches!(transition, Transition::Changed | Transition::ChangedWhileOff);
        let is_empty = change.gains.is_empty() && change.losses.is_empty() && change.blocked.is_empty();
        (!(stays && is_empty)).then_some(change)
    }

    pub fn widens(&self) -> bool {
        !self.gains.is_empty()
    }
}

fn effective(side: Option<Access>) -> PermissionSet {
    side.map_or(PermissionSet::NONE, |side| side.permissions().effective())
}

fn held_beyond(side: Option<Access>, other: Option<Access>) -> Vec<Item> {
    let Some(Access { declared, .. }) = side else {
        return Vec::new();
    };
    let nothing = Declared::default();
    let other_declared = other.map_or(&nothing, |other| other.declared);
    let mut items = Item::permissions(effective(side) - effective(other));
    for kind in [GrantKind::Connectors, GrantKind::Secrets, GrantKind::Apps] {
        items.extend(Item::beyond(kind, declared.grant(kind), other_declared.grant(kind)));
    }
    items
}
