//! Who gains and who loses what.

use crate::{AgentPermissions, AppGate, AppMode, Declared, Grant, GrantKind, Item, Permission, PermissionSet};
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

    pub fn holds(self, item: &Item) -> bool {
        match item.kind {
            GrantKind::Permissions => {
                item.permission().is_some_and(|permission| self.permissions.decide(permission).is_ok())
            }
            kind => self.reach(kind).covers(&item.name),
        }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Transition {
    Added,
    Removed,
    SwitchedOn,
    SwitchedOff,
    Renamed,
    Changed,
    /// The agent is off, so its gains and losses count once it is switched on.
    ChangedWhileOff,
}

impl Transition {
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Added => Some("New"),
            Self::Removed => Some("Removed"),
            Self::Renamed => Some("Renamed"),
            Self::SwitchedOn => Some("Can start again"),
            Self::SwitchedOff => Some("Can no longer start"),
            Self::ChangedWhileOff => Some("Once it can start"),
            Self::Changed => None,
        }
    }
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
    /// The slugs of triggers that newly start it, or on other occasions than before.
    #[serde(default)]
    pub triggers: Vec<String>,
    /// How many further names it gains, and loses, than an answer lists.
    #[serde(default)]
    pub more_gains: usize,
    #[serde(default)]
    pub more_losses: usize,
}

impl AccessChange {
    pub fn nothing(agent: &str) -> Self {
        Self {
            agent: agent.into(),
            transition: Transition::Changed,
            gains: Vec::new(),
            losses: Vec::new(),
            blocked: PermissionSet::NONE,
            triggers: Vec::new(),
            more_gains: 0,
            more_losses: 0,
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
        let before = before.filter(counts);
        let after = after.filter(counts);
        let blocked = |side: Option<Access>| side.map_or(PermissionSet::NONE, |side| side.permissions.blocked());
        let change = Self {
            transition,
            gains: held_beyond(after, before),
            losses: held_beyond(before, after),
            blocked: blocked(after) - blocked(before) - effective(before),
            ..Self::nothing(agent)
        };
        change.unless_empty()
    }

    /// Like `between`, but an App that exists is gained or lost just when its gate's verdict changes.
    /// `gates` has each App's slug with its gate before and after.
    pub fn at_gates<'d>(
        agent: &str,
        before: Option<Access>,
        after: Option<Access>,
        gates: impl Iterator<Item = (&'d str, [AppGate; 2])>,
    ) -> Option<Self> {
        let mut change = Self::between(agent, before, after).unwrap_or_else(|| Self::nothing(agent));
        let is_off = change.transition == Transition::ChangedWhileOff;
        let mut moved: [Vec<Item>; 2] = Default::default();
        let mut existing = BTreeSet::new();
        for (slug, [old_gate, new_gate]) in gates {
            existing.insert(slug);
            let gets_in = |gate: AppGate, side: Option<Access>| {
                side.map_or(gate.mode == AppMode::Public, |side| {
                    gate.admit(Access { enabled: side.enabled || is_off, ..side }, slug).is_ok()
                })
            };
            let is_in = gets_in(new_gate, after);
            if is_in != gets_in(old_gate, before) {
                moved[usize::from(is_in)].push(Item { kind: GrantKind::Apps, name: slug.into() });
            }
        }
        for items in [&mut change.gains, &mut change.losses] {
            items.retain(|item| item.kind != GrantKind::Apps || !existing.contains(item.name.as_str()));
        }
        let [lost, gained] = moved;
        change.losses.extend(lost);
        change.gains.extend(gained);
        change.unless_empty()
    }

    fn unless_empty(self) -> Option<Self> {
        let stays = matches!(self.transition, Transition::Changed | Transition::ChangedWhileOff);
        let is_empty =
            self.gains.is_empty() && self.losses.is_empty() && self.blocked.is_empty() && self.triggers.is_empty();
        (!(stays && is_empty)).then_some(self)
    }

    pub fn widens(&self) -> bool {
        !self.gains.is_empty() || !self.triggers.is_empty()
    }

    /// The first gain or trigger of this change that `other` doesn't give too, in words.
    pub fn first_beyond(&self, other: Option<&Self>) -> Option<String> {
        let given = BTreeSet::from_iter(other.iter().flat_map(|other| &other.gains));
        let is_given = |item: &Item| given.contains(item) || given.contains(&Item::new(item.kind, Grant::WILDCARD));
        let triggers = BTreeSet::from_iter(other.iter().flat_map(|other| &other.triggers));
        let trigger = self.triggers.iter().find(|slug| !triggers.contains(slug));
        self.gains
            .iter()
            .find(|item| !is_given(item))
            .map(Item::label)
            .or(trigger.map(|slug| format!("the trigger {slug}")))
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
    for kind in GrantKind::OF_NAMES {
        items.extend(Item::beyond(kind, held.reach(kind), other.map_or(&Grant::NONE, |other| other.reach(kind))));
    }
    items
}
