//! An edit of an agent that isn't committed yet. It travels in the page's form and address, so it
//! survives a reload, a review and a refused save.

use crate::params::Params;
use api::{Agent, AgentPatch};
use policy::{Access, AccessChange, Declared, Grant, Permission, PermissionSet};
use serde::{Deserialize, Serialize};

pub const MODE_FIELD: &str = "permissions";
pub const SHOWN_FIELD: &str = "shown";
pub const PICK_FIELD: &str = "permission";

/// The agent as it is committed, and what this viewer may do about it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub project: String,
    pub agent: Agent,
    pub ceiling: Option<PermissionSet>,
    /// The commit that the draft started from.
    pub base: String,
    pub cannot_edit: Option<String>,
    pub cannot_change_ceiling: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    All,
    Pick,
    None,
}

impl Mode {
    pub const ALL: [(Self, &str, &str); 3] =
        [(Self::All, "all", "All"), (Self::Pick, "pick", "Pick"), (Self::None, "none", "None")];

    pub fn key(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, known, _)| *known == key).map(|(mode, ..)| mode)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub mode: Mode,
    /// What Pick holds. It is remembered under All and None, for the way back.
    picked: PermissionSet,
    /// The entries that can't be granted and are still listed.
    pub ignored: Vec<String>,
}

impl Draft {
    pub fn of(agent: &Agent) -> Self {
        let mode = match &agent.declared.permissions {
            Grant::All => Mode::All,
            Grant::Only(names) if names.is_empty() && agent.ignored.is_empty() => Mode::None,
            Grant::Only(_) => Mode::Pick,
        };
        Self { mode, picked: agent.declared.permissions.as_permissions(), ignored: agent.ignored.clone() }
    }

    /// Reads a form or an address. One that says nothing of this grant leaves it as it is.
    pub fn from_params(agent: &Agent, params: &Params) -> Self {
        let mut draft = Self::of(agent);
        let Some(mode) = params.get(MODE_FIELD).and_then(Mode::parse) else {
            return draft;
        };
        let ticked = params.all(PICK_FIELD);
        draft.ignored.retain(|entry| ticked.contains(entry));
        let ticks = Grant::Only(ticked).as_permissions().without(Permission::Read);
        let is_ticked_otherwise = ticks != Self { mode, ..draft.clone() }.permissions().without(Permission::Read);

        // A tick made under All or None, before the WASM could switch to Pick, means Pick.
        let was_shown = params.get(SHOWN_FIELD) == Some(mode.key());
        if mode == Mode::Pick || was_shown && is_ticked_otherwise {
            draft.pick(ticks, agent);
        } else {
            draft.mode = mode;
        }
        draft
    }

    pub fn to_params(&self, agent: &Agent) -> Params {
        let mut params = Params::default();
        params.push(MODE_FIELD, self.mode.key());
        let picked = if self.mode == Mode::Pick { self.picked.names() } else { Vec::new() };
        picked.iter().chain(self.listed_ignored(agent)).for_each(|entry| params.push(PICK_FIELD, entry));
        params
    }

    pub fn permissions(&self) -> PermissionSet {
        match self.mode {
            Mode::All => PermissionSet::GRANTABLE,
            Mode::Pick => self.picked,
            Mode::None => PermissionSet::NONE,
        }
    }

    pub fn tick(&mut self, permission: Permission, is_on: bool, agent: &Agent) {
        let present = self.permissions();
        self.pick(if is_on { present.with(permission) } else { present.without(permission) }, agent);
    }

    /// `project.read` has no tick, so it stays in the list just if the file has it there.
    fn pick(&mut self, ticks: PermissionSet, agent: &Agent) {
        let lists_read = agent.declared.permissions.listed().iter().any(|name| name == Permission::Read.name());
        self.picked = if lists_read { ticks.with(Permission::Read) } else { ticks.without(Permission::Read) };
        self.mode = Mode::Pick;
    }

    /// Choosing All or None replaces the list, and with it whatever it held in vain.
    pub fn listed_ignored(&self, agent: &Agent) -> &[String] {
        let keeps_list = self.mode == Mode::Pick || self.mode == Self::of(agent).mode;
        if keeps_list { &self.ignored } else { &[] }
    }

    pub fn is_changed(&self, agent: &Agent) -> bool {
        let saved = Self::of(agent);
        (self.mode == Mode::All, self.permissions(), self.listed_ignored(agent))
            != (saved.mode == Mode::All, saved.permissions(), &saved.ignored)
    }

    pub fn patch(&self, agent: &Agent) -> AgentPatch {
        let ignored = self.listed_ignored(agent).to_vec();
        let grant = match self.mode {
            Mode::All if ignored.is_empty() => Grant::All,
            Mode::All => Grant::Only([vec![Grant::WILDCARD.to_owned()], ignored].concat()),
            Mode::Pick | Mode::None => Grant::Only([self.permissions().names(), ignored].concat()),
        };
        AgentPatch { permissions: Some(grant), ..AgentPatch::default() }
    }

    pub fn declared(&self, agent: &Agent) -> Declared {
        let permissions = if self.mode == Mode::All { Grant::All } else { Grant::Only(self.permissions().names()) };
        Declared { permissions, ..agent.declared.clone() }
    }
}

impl Subject {
    pub fn access<'d>(&self, declared: &'d Declared) -> Access<'d> {
        Access { declared, ceiling: self.ceiling, enabled: self.agent.enabled }
    }

    /// What committing `draft` would do, by the functions that enforce it.
    pub fn preview(&self, draft: &Draft) -> Option<AccessChange> {
        AccessChange::between(
            &self.agent.name,
            Some(self.access(&self.agent.declared)),
            Some(self.access(&draft.declared(&self.agent))),
        )
    }
}
