//! Who gains and who loses what.

use crate::{Access, AppGate, AppMode, Calls, Entry, Grant, GrantKind, Item, PermissionSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MOST_QUALIFIED: usize = 20;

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
    /// Up to 20 of the gained connectors, tools and routes of which every call asks first.
    #[serde(default)]
    pub asks_first: Vec<String>,
    /// Up to 20 connectors, tools and routes that it keeps of wider ones that it loses.
    #[serde(default)]
    pub keeps: Vec<String>,
    /// Up to 20 connectors, tools, routes and secrets that it newly declares, and of which its ceiling leaves nothing.
    #[serde(default)]
    pub blocked_names: Vec<Item>,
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
            asks_first: Vec::new(),
            keeps: Vec::new(),
            blocked_names: Vec::new(),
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
        let gains = held_beyond(after, before);
        let losses = held_beyond(before, after);
        let [asks_first, keeps] = qualifications(&gains, &losses, after);
        let change = Self {
            transition,
            gains,
            losses,
            asks_first,
            keeps,
            blocked_names: after.map(|after| newly_outside_bounds(before, after)).unwrap_or_default(),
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
            !self.widens() && self.losses.is_empty() && self.blocked.is_empty() && self.blocked_names.is_empty();
        (!(stays && is_empty)).then_some(self)
    }

    /// The labels of `blocked` and `blocked_names`.
    pub fn all_blocked(&self) -> Vec<String> {
        self.blocked.names().into_iter().chain(self.blocked_names.iter().map(Item::label)).collect()
    }

    pub fn widens(&self) -> bool {
        !self.gains.is_empty() || !self.triggers.is_empty()
    }

    /// The first gain or trigger of this change that `other` doesn't give too, in words.
    pub fn first_beyond(&self, other: Option<&Self>) -> Option<String> {
        let given = BTreeSet::from_iter(other.iter().flat_map(|other| &other.gains));
        let entries = given.iter().filter(|item| item.kind == GrantKind::Connectors);
        let entries = Grant::Only(entries.map(|item| item.name.clone()).collect());
        let is_given = |item: &Item| {
            given.contains(item)
                || given.contains(&Item::new(item.kind, Grant::WILDCARD))
                || item.kind == GrantKind::Connectors && entries.contains_entry(&item.name)
        };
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

pub(crate) fn held_beyond(side: Option<Access>, other: Option<Access>) -> Vec<Item> {
    let Some(held) = side else { return Vec::new() };
    let mut items = Item::permissions(effective(side) - effective(other));
    items.extend(held.calls().beyond(&calls(other)));
    for kind in [GrantKind::Secrets, GrantKind::Apps] {
        items.extend(Item::beyond(kind, &held.reach(kind), &other.map(|other| other.reach(kind)).unwrap_or_default()));
    }
    items
}

fn calls(side: Option<Access<'_>>) -> Calls<'_> {
    side.map_or(Calls::new(Grant::nothing(), Grant::nothing()), Access::calls)
}

fn newly_outside_bounds(before: Option<Access>, after: Access) -> Vec<Item> {
    if after.bounds == crate::Bounds::open() {
        return Vec::new();
    }
    let added = [GrantKind::Connectors, GrantKind::Secrets].into_iter().flat_map(|kind| {
        Item::beyond(
            kind,
            after.declared.grant(kind),
            before.map_or(Grant::nothing(), |side| side.declared.grant(kind)),
        )
    });
    added.filter(|item| !after.reaches(item)).take(MOST_QUALIFIED).collect()
}

/// What `gains` and `losses` alone would overstate: the gained entries that ask first, and what stays of lost ones.
fn qualifications(gains: &[Item], losses: &[Item], after: Option<Access>) -> [Vec<String>; 2] {
    let of_connectors = |items: &[Item]| {
        Vec::from_iter(items.iter().filter(|item| item.kind == GrantKind::Connectors).map(|item| item.name.clone()))
    };
    let [gained, lost] = [gains, losses].map(of_connectors).map(Grant::only);
    let calls = calls(after);
    let asking = gained.listed().iter().filter(|text| calls.asks_all_of(Entry::of(text)));
    let is_within_lost = |text: &&String| lost.covers(Grant::WILDCARD) || lost.contains_entry(text);
    let kept = calls.granted.listed().iter().filter(is_within_lost);
    [asking.take(MOST_QUALIFIED).cloned().collect(), kept.take(MOST_QUALIFIED).cloned().collect()]
}
