//! Who gains and who loses what.

use crate::{AgentPermissions, AppDoor, AppMode, Declared, Grant, GrantKind, Permission, PermissionSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// All that an agent holds at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub declared: &'a Declared,
    pub permissions: AgentPermissions,
    /// False if it is switched off or suspended.
    pub enabled: bool,
}

impl<'a> Access<'a> {
    pub fn new(declared: &'a Declared, ceiling: Option<PermissionSet>, enabled: bool) -> Self {
        Self { declared, permissions: AgentPermissions::new(declared.permissions.as_permissions(), ceiling), enabled }
    }

    /// One of its grants of names. Listed Apps count only together with `project.app.read`.
    pub fn reach(self, kind: GrantKind) -> &'a Grant {
        static NOTHING: Grant = Grant::NONE;
        let is_idle = kind == GrantKind::Apps && !self.permissions.effective().contains(Permission::AppRead);
        if is_idle { &NOTHING } else { self.declared.grant(kind) }
    }

    /// What running it lends someone who holds `own`.
    pub fn lends(self, own: PermissionSet) -> Vec<Item> {
        let mut items = held_beyond(Some(self), None);
        items.retain(|item| {
            item.kind != GrantKind::Permissions
                || Permission::parse(&item.name).is_none_or(|permission| !own.contains(permission))
        });
        items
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
    pub fn nothing(agent: &str) -> Self {
        Self {
            agent: agent.into(),
            transition: Transition::Changed,
            gains: Vec::new(),
            losses: Vec::new(),
            blocked: PermissionSet::NONE,
        }
    }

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
        let blocked = |side: Option<Access>| side.map_or(PermissionSet::NONE, |side| side.permissions.blocked());
        let change = Self {
            agent: agent.to_owned(),
            transition,
            gains: held_beyond(after, before),
            losses: held_beyond(before, after),
            blocked: blocked(after) - blocked(before) - effective(before),
        };
        change.unless_empty()
    }

    /// Like `between`, but an App that exists is gained or lost just when its gate's verdict changes.
    /// `doors` has each App's slug with its door before and after.
    pub fn at_doors<'d>(
        agent: &str,
        before: Option<Access>,
        after: Option<Access>,
        doors: impl Iterator<Item = (&'d str, [AppDoor; 2])>,
    ) -> Option<Self> {
        let mut change = Self::between(agent, before, after).unwrap_or_else(|| Self::nothing(agent));
        let is_off = change.transition == Transition::ChangedWhileOff;
        let mut moved: [Vec<Item>; 2] = Default::default();
        for (slug, [old_door, new_door]) in doors {
            for items in [&mut change.gains, &mut change.losses] {
                items.retain(|item| item.kind != GrantKind::Apps || item.name != slug);
            }
            let gets_in = |door: AppDoor, side: Option<Access>| {
                side.map_or(door.mode == AppMode::Public, |side| {
                    door.admit(Access { enabled: side.enabled || is_off, ..side }, slug).is_ok()
                })
            };
            let is_in = gets_in(new_door, after);
            if is_in != gets_in(old_door, before) {
                moved[usize::from(is_in)].push(Item { kind: GrantKind::Apps, name: slug.into() });
            }
        }
        let [lost, gained] = moved;
        change.losses.extend(lost);
        change.gains.extend(gained);
        change.unless_empty()
    }

    fn unless_empty(self) -> Option<Self> {
        let stays = matches!(self.transition, Transition::Changed | Transition::ChangedWhileOff);
        let is_empty = self.gains.is_empty() && self.losses.is_empty() && self.blocked.is_empty();
        (!(stays && is_empty)).then_some(self)
    }

    pub fn widens(&self) -> bool {
        !self.gains.is_empty()
    }
}

fn effective(side: Option<Access>) -> PermissionSet {
    side.map_or(PermissionSet::NONE, |side| side.permissions.effective())
}

fn held_beyond(side: Option<Access>, other: Option<Access>) -> Vec<Item> {
    let Some(held) = side else {
        return Vec::new();
    };
    let mut items = Item::permissions(effective(side) - effective(other));
    for kind in [GrantKind::Connectors, GrantKind::Secrets, GrantKind::Apps] {
        items.extend(Item::beyond(kind, held.reach(kind), other.map_or(&Grant::NONE, |other| other.reach(kind))));
    }
    items
}
