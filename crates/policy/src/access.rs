//! All that an agent holds at one moment.

use crate::change::held_beyond;
use crate::{
    AgentPermissions, Bounds, Call, Calls, Ceiling, Declared, Entry, Grant, GrantKind, Item, Permission, PermissionSet,
};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub declared: &'a Declared,
    pub permissions: AgentPermissions,
    /// Those of its ceiling.
    pub bounds: &'a Bounds,
    /// False if it is switched off or suspended.
    pub enabled: bool,
}

impl<'a> Access<'a> {
    /// Under a ceiling that limits only permissions.
    pub fn new(declared: &'a Declared, ceiling: Option<PermissionSet>, enabled: bool) -> Self {
        let permissions = AgentPermissions::new(declared.permissions.as_permissions(), ceiling);
        Self { declared, permissions, bounds: Bounds::open(), enabled }
    }

    /// With this ceiling in place of its own.
    #[inline]
    #[must_use]
    pub fn under(self, ceiling: Ceiling<'a>) -> Self {
        Self { permissions: self.permissions.under(ceiling.permissions), bounds: ceiling.bounds, ..self }
    }

    /// One of its grants of names, within its ceiling. Listed Apps count only together with `project.app.read`.
    pub fn reach(self, kind: GrantKind) -> Cow<'a, Grant> {
        let declared = self.declared.grant(kind);
        match kind {
            GrantKind::Connectors => declared.common_calls(&self.bounds.connectors),
            GrantKind::Secrets => declared.common_names(&self.bounds.secrets),
            GrantKind::Apps if !self.permissions.effective().contains(Permission::AppRead) => {
                Cow::Borrowed(Grant::nothing())
            }
            _ => Cow::Borrowed(declared),
        }
    }

    pub fn calls(self) -> Calls<'a> {
        Calls { granted: self.reach(GrantKind::Connectors), asked: [&self.declared.ask_first, &self.bounds.ask_first] }
    }

    /// All of it, and without asking.
    pub fn holds(self, item: &Item) -> bool {
        let name = &item.name;
        match item.kind {
            GrantKind::Permissions => {
                item.permission().is_some_and(|permission| self.permissions.decide(permission).is_ok())
            }
            GrantKind::Connectors | GrantKind::AskFirst => {
                self.declared.calls().allows_outright(name) && self.bounds.calls().allows_outright(name)
            }
            GrantKind::Secrets => self.declared.secrets.covers(name) && self.bounds.secrets.covers(name),
            GrantKind::Apps => self.reach(GrantKind::Apps).covers(name),
        }
    }

    /// Any of it, if only with approval.
    pub fn reaches(self, item: &Item) -> bool {
        match item.kind {
            GrantKind::Connectors | GrantKind::Secrets if item.name == Grant::WILDCARD => {
                *self.reach(item.kind) != Grant::NONE
            }
            GrantKind::Connectors | GrantKind::AskFirst => {
                let mut declared = self.declared.connectors.share_of(&item.name);
                declared.any(|entry| self.bounds.connectors.share_of(&entry).next().is_some())
            }
            _ => self.holds(item),
        }
    }

    /// Whether it may make every call of a connector without asking.
    pub fn has_all_of(self, slug: &str) -> bool {
        self.declared.calls().allows_outright(slug) && self.bounds.calls().allows_outright(slug)
    }

    /// `entry`, cut down to what lets this call through, so that a use never counts for more than was granted.
    pub fn granting(self, entry: String, call: Call) -> String {
        [&self.declared.connectors, &self.bounds.connectors].into_iter().fold(entry, |text, grant| {
            let entry = Entry::of(&text);
            let allowing =
                grant.parts_of(entry.slug).find(|part| part.allows(call)).filter(|_| !grant.contains_entry(&text));
            let common = allowing.and_then(|part| entry.common_with(Entry { part, ..entry }));
            common.unwrap_or(text)
        })
    }

    /// What running it lends someone who holds `own`.
    pub fn lends(self, own: PermissionSet) -> Vec<Item> {
        let mut items = held_beyond(Some(self), None);
        items.retain(|item| item.permission().is_none_or(|permission| !own.contains(permission)));
        items
    }
}
