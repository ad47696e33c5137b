//! An agent that writes can give only what it holds. People are not bound by this.

use crate::{Access, AppMode, Declared, Grant, GrantKind, Item, Permission, PermissionSet};

/// An agent as it was before its write.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub name: &'a str,
    pub access: Access<'a>,
    /// The Apps that block it. Listing one of them is not holding it.
    pub blocked_from: &'a [&'a str],
}

impl Writer<'_> {
    /// Each side is an agent's grants and whether it is enabled. Answers all that the change adds, or
    /// else the first of that which the writer lacks.
    pub fn may_change(self, before: Option<(&Declared, bool)>, after: (&Declared, bool)) -> Result<Vec<Item>, Item> {
        // A new, renamed or re-enabled agent adds its whole grant.
        let kept = before.filter(|(_, was_enabled)| *was_enabled || !after.1).map(|(declared, _)| declared);
        self.holds_all_added(kept.unwrap_or(&Declared::default()), after.0)
    }

    /// Giving an agent a trigger, or changing how it runs, puts its power to the writer's use.
    pub fn may_steer(self, name: &str, declared: &Declared) -> Result<Vec<Item>, Item> {
        if name == self.name { Ok(Vec::new()) } else { self.holds_all_added(&Declared::default(), declared) }
    }

    /// A push to the default branch skips review, so it takes everything. Answers the first thing lacking.
    pub fn may_skip_review(self) -> Result<Vec<Item>, Item> {
        self.holds_all(vec![Permission::GitopsRefAny.into()])?;
        let everything = Declared {
            permissions: Grant::All,
            connectors: Grant::All,
            secrets: Grant::All,
            apps: Grant::All,
            ask_first: Grant::NONE,
        };
        self.holds_all_added(&Declared::default(), &everything)
    }

    pub fn may_widen_app(self, slug: &str) -> bool {
        self.access.declared.apps.covers(slug) && !self.blocked_from.contains(&slug)
    }

    fn holds_all_added(self, old: &Declared, new: &Declared) -> Result<Vec<Item>, Item> {
        let declared = |side: &Declared| side.permissions.as_permissions().with_included();
        let becomes_all = new.permissions == Grant::All && old.permissions != Grant::All;
        let added = if becomes_all { PermissionSet::GRANTABLE } else { declared(new) - declared(old) };
        let mut needed = Item::permissions(added);

        needed.extend(new.calls().raised_above(&old.calls()));
        for kind in [GrantKind::Secrets, GrantKind::Apps] {
            let opens_listed_apps =
                kind == GrantKind::Apps && (declared(new) - declared(old)).contains(Permission::AppRead);
            needed.extend(Item::beyond(
                kind,
                new.grant(kind),
                if opens_listed_apps { Grant::nothing() } else { old.grant(kind) },
            ));
        }
        self.holds_all(needed)
    }

    fn holds_all(self, needed: Vec<Item>) -> Result<Vec<Item>, Item> {
        needed.iter().find(|item| !self.holds(item)).cloned().map_or(Ok(needed), Err)
    }

    fn holds(self, item: &Item) -> bool {
        let is_blocked = item.kind == GrantKind::Apps
            && self.blocked_from.iter().any(|slug| item.name == *slug || item.name == Grant::WILDCARD);
        !is_blocked && self.access.holds(item)
    }
}

impl AppMode {
    /// Whether this mode can admit anyone whom `before` didn't.
    pub fn is_wider_than(self, before: Self) -> bool {
        match (before, self) {
            _ if before == self || before == Self::Public => false,
            (Self::Project, Self::Restricted | Self::Private) | (Self::Restricted, Self::Private) => false,
            _ => true,
        }
    }
}
