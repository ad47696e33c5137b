//! One thing that an agent can be granted.

use crate::{Declared, Grant, GrantKind, Permission, PermissionSet};
use serde::{Deserialize, Serialize};

/// One permission, connector, secret or App. The name `*` stands for all the rest of its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Item {
    pub kind: GrantKind,
    pub name: String,
}

impl Item {
    pub fn new(kind: GrantKind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn permissions(set: PermissionSet) -> Vec<Self> {
        set.iter().map(Self::from).collect()
    }

    /// Reads what `address` writes. Whether it names anything is not checked.
    pub fn parse(address: &str) -> Option<Self> {
        let Some((prefix, name)) = address.split_once(':') else { return Permission::parse(address).map(Self::from) };
        let is_named = |kind: &GrantKind| *kind != GrantKind::Permissions && kind.noun().eq_ignore_ascii_case(prefix);
        Some(Self::new(GrantKind::ALL.into_iter().find(is_named)?, name)).filter(|_| !name.is_empty())
    }

    /// `project.file.read`, `app:SLUG`, `connector:SLUG` or `secret:NAME`.
    pub fn address(&self) -> String {
        match self.kind {
            GrantKind::Permissions => self.name.clone(),
            kind => format!("{}:{}", kind.noun().to_lowercase(), self.name),
        }
    }

    pub fn permission(&self) -> Option<Permission> {
        Permission::parse(&self.name).filter(|_| self.kind == GrantKind::Permissions)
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
                names.iter().filter(|name| !others.has(name)).map(|name| item(name)).collect()
            }
        }
    }
}

impl From<Permission> for Item {
    fn from(permission: Permission) -> Self {
        Self::new(GrantKind::Permissions, permission.name())
    }
}

impl Declared {
    /// All that this declares and `other` doesn't.
    pub fn beyond(&self, other: &Self) -> Vec<Item> {
        let [own, others] = [self, other].map(|side| side.permissions.as_permissions().with_included());
        let names =
            GrantKind::OF_NAMES.into_iter().flat_map(|kind| Item::beyond(kind, self.grant(kind), other.grant(kind)));
        Item::permissions(own - others).into_iter().chain(names).collect()
    }
}
