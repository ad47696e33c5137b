//! An edit of an agent's grants that isn't committed yet. It travels in the page's form and address,
//! so it survives a reload, another tab, a review and a refused save.

use crate::params::Params;
use api::Agent;
use api::Surroundings;
use policy::{Access, AccessChange, Declared, Grant, GrantKind, Permission, PermissionSet};
use serde::{Deserialize, Serialize};

/// The mode that the page showed, and how many ticks it offered.
pub const SHOWN_FIELD: &str = "shown";
pub const OFFERED_FIELD: &str = "offered";

/// The fields of a grant's mode and of each of its picks. The first is its tab's address too.
pub fn fields(kind: GrantKind) -> (&'static str, &'static str) {
    let mode = if kind == GrantKind::AskFirst { "ask_first" } else { api::paths::grant_tab(kind) };
    (mode, ["permission", "connector", "secret", "app", "ask"][kind as usize])
}

/// The agent as it is committed, and what this viewer may do about it.
#[derive(Clone, Serialize, Deserialize)]
pub struct EditorContext {
    pub project: String,
    pub agent: Agent,
    pub ceiling: Option<PermissionSet>,
    pub bounds: policy::Bounds,
    pub surroundings: Surroundings,
    /// The commit that the draft started from.
    pub base: String,
    pub cannot_edit: Option<String>,
    /// Their edit becomes a change request.
    pub proposes: bool,
    pub cannot_change_ceiling: Option<String>,
    /// For this tab's grant: each name, its last use in words, and whether it counts as unused.
    pub uses: Vec<(String, String, bool)>,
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

/// One grant of a draft.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub mode: Mode,
    /// What Pick holds. It is remembered under All and None, for the way back.
    picked: Vec<String>,
}

impl Choice {
    pub fn is_ticked(&self, name: &str) -> bool {
        self.mode == Mode::All || self.mode == Mode::Pick && self.picked.iter().any(|picked| picked == name)
    }

    /// `offered` is what All had ticked.
    pub fn tick(&mut self, name: &str, is_on: bool, offered: impl FnOnce() -> Vec<String>) {
        match std::mem::replace(&mut self.mode, Mode::Pick) {
            Mode::All => self.picked = offered(),
            Mode::None => self.picked.clear(),
            Mode::Pick => {}
        }
        self.picked.retain(|picked| picked != name);
        self.picked.extend(is_on.then(|| name.to_owned()));
    }

    pub fn grant(&self) -> Grant {
        match self.mode {
            Mode::All => Grant::All,
            Mode::Pick => Grant::only(self.picked.clone()),
            Mode::None => Grant::NONE,
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    choices: [Choice; 5],
    /// The permissions that can't be granted and are still listed.
    pub ignored: Vec<String>,
}

impl Draft {
    pub fn of(agent: &Agent) -> Self {
        let choice = |kind| {
            let picked = agent.declared.grant(kind).listed().to_vec();
            let is_empty = picked.is_empty() && (kind != GrantKind::Permissions || agent.ignored.is_empty());
            let mode = if *agent.declared.grant(kind) == Grant::All {
                Mode::All
            } else if is_empty {
                Mode::None
            } else {
                Mode::Pick
            };
            Choice { mode, picked }
        };
        Self { choices: GrantKind::ALL.map(choice), ignored: agent.ignored.clone() }
    }

    pub fn choice(&self, kind: GrantKind) -> &Choice {
        &self.choices[kind as usize]
    }

    pub fn choice_mut(&mut self, kind: GrantKind) -> &mut Choice {
        &mut self.choices[kind as usize]
    }

    /// Replaces one grant, as a trim does.
    pub fn set(&mut self, kind: GrantKind, grant: &Grant) {
        let mode = if grant.covers(Grant::WILDCARD) { Mode::All } else { Mode::Pick };
        *self.choice_mut(kind) = Choice { mode, picked: grant.listed().to_vec() };
    }

    /// Reads a form or an address. A grant of which it says nothing stays as it is.
    pub fn from_params(agent: &Agent, params: &Params) -> Self {
        let mut draft = Self::of(agent);
        for kind in GrantKind::ALL {
            let (mode_field, pick_field) = fields(kind);
            let Some(mode) = params.get(mode_field).and_then(Mode::parse) else { continue };
            let mut ticked = params.all(pick_field);
            if kind == GrantKind::Permissions {
                draft.ignored.retain(|entry| ticked.contains(entry));
                ticked = Grant::only(ticked).as_permissions().without(Permission::Read).names();
            }
            // A tick made under All or None, before the WASM could switch to Pick, means Pick.
            let expected = if mode == Mode::All {
                params.get(OFFERED_FIELD).and_then(|count| count.parse().ok())
            } else {
                Some(0)
            };
            let was_ticked = params.get(SHOWN_FIELD) == Some(&shown(kind, mode)) && expected != Some(ticked.len());
            match mode == Mode::Pick || was_ticked {
                true => *draft.choice_mut(kind) = Choice { mode: Mode::Pick, picked: ticked },
                false => draft.choice_mut(kind).mode = mode,
            }
        }
        draft
    }

    /// The grants that differ from what is committed, but for those of the tab of `except`.
    pub fn to_params(&self, agent: &Agent, except: Option<GrantKind>) -> Params {
        let mut params = Params::default();
        for kind in GrantKind::ALL.into_iter().filter(|kind| {
            Some(api::paths::grant_tab(*kind)) != except.map(api::paths::grant_tab) && self.differs(agent, *kind)
        }) {
            params.push(fields(kind).0, self.choice(kind).mode.key());
            self.written(agent, kind)
                .listed()
                .iter()
                .filter(|entry| *entry != Grant::WILDCARD)
                .for_each(|entry| params.push(fields(kind).1, entry));
        }
        params
    }

    /// Choosing All or None replaces the list, and with it whatever it held in vain.
    pub fn listed_ignored(&self, agent: &Agent) -> &[String] {
        let mode = self.choice(GrantKind::Permissions).mode;
        let keeps_list = mode == Mode::Pick || mode == Mode::All && agent.declared.permissions == Grant::All;
        if keeps_list { &self.ignored } else { &[] }
    }

    /// A grant as the file will have it.
    fn written(&self, agent: &Agent, kind: GrantKind) -> Grant {
        let choice = self.choice(kind);
        let ignored = self.listed_ignored(agent);
        match choice.mode {
            Mode::All if kind == GrantKind::Permissions && !ignored.is_empty() => {
                Grant::only([&[Grant::WILDCARD.to_owned()], ignored].concat())
            }
            Mode::Pick if kind == GrantKind::Permissions => {
                // `project.read` has no tick, so it stays in the list just if the file has it there.
                let ticks = choice.grant().as_permissions().without(Permission::Read);
                let lists_read = agent.declared.permissions.listed().iter().any(|name| name == Permission::Read.name());
                Grant::only([&if lists_read { ticks.with(Permission::Read) } else { ticks }.names(), ignored].concat())
            }
            _ => choice.grant(),
        }
    }

    pub fn differs(&self, agent: &Agent, kind: GrantKind) -> bool {
        let new = self.written(agent, kind);
        let old = Self::of(agent).written(agent, kind);
        let is_within = |a: &Grant, b: &Grant| policy::Item::beyond(kind, a, b).is_empty();
        !is_within(&new, &old) || !is_within(&old, &new)
    }

    #[cfg(feature = "ssr")]
    fn is_changed(&self, agent: &Agent) -> bool {
        GrantKind::ALL.into_iter().any(|kind| self.differs(agent, kind))
    }

    #[cfg(feature = "ssr")]
    pub fn patch(&self, agent: &Agent) -> api::AgentPatch {
        let is_changed = self.is_changed(agent);
        let [permissions, connectors, secrets, apps, ask_first] =
            GrantKind::ALL.map(|kind| (self.differs(agent, kind) || !is_changed).then(|| self.written(agent, kind)));
        api::AgentPatch { permissions, connectors, secrets, apps, ask_first, ..Default::default() }
    }

    pub fn declared(&self) -> Declared {
        let [permissions, connectors, secrets, apps, ask_first] = self.choices.each_ref().map(Choice::grant);
        Declared { permissions, connectors, secrets, apps, ask_first }
    }
}

pub fn shown(kind: GrantKind, mode: Mode) -> String {
    format!("{}-{}", fields(kind).0, mode.key())
}

impl EditorContext {
    pub fn review_label(&self) -> &'static str {
        if self.proposes { "Review and propose" } else { "Review and commit" }
    }

    pub fn access<'d>(&'d self, declared: &'d Declared) -> Access<'d> {
        Access { bounds: &self.bounds, ..Access::new(declared, self.ceiling, self.agent.can_start()) }
    }

    /// What committing `draft` would do, by the functions that enforce it.
    pub fn preview(&self, draft: &Draft) -> Option<AccessChange> {
        let gates = self.surroundings.gates().map(|(slug, gate)| (slug, [gate; 2]));
        AccessChange::at_gates(
            &self.agent.name,
            Some(self.access(&self.agent.declared)),
            Some(self.access(&draft.declared())),
            gates,
        )
    }

    /// A draft as an address carries it.
    pub fn query(&self, draft: &Draft) -> Params {
        let mut params = draft.to_params(&self.agent, None);
        if !params.0.is_empty() {
            params.push("base", &self.base);
        }
        params
    }

    pub fn path(&self, tab: &str) -> String {
        api::paths::agent_tab(&self.project, &self.agent.name, tab)
    }

    /// One of the agent's tabs, with a draft along.
    pub fn url(&self, tab: &str, draft: &Draft) -> String {
        self.query(draft).url(&self.path(tab))
    }
}
