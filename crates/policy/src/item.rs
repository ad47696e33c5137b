//! One thing that an agent can be granted.

use crate::{Declared, Grant, GrantKind, Permission, PermissionSet, ResourceName};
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
        let lower_case_kind = address.split_once(':').map(|(kind, name)| format!("{}:{name}", kind.to_lowercase()));
        ResourceName::parse(lower_case_kind.as_deref().unwrap_or(address)).item()
    }

    /// `project.file.read`, `app:SLUG`, `connector:SLUG` or `secret:NAME`.
    pub fn address(&self) -> String {
        ResourceName::from(self.clone()).to_string()
    }

    pub fn permission(&self) -> Option<Permission> {
        Permission::parse(&self.name).filter(|_| self.kind == GrantKind::Permissions)
    }

    /// The name of the thing itself: a connector's, without a tool or a route.
    pub fn resource(&self) -> &str {
        crate::Entry::of(&self.name).slug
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
            GrantKind::AskFirst if self.name == Grant::WILDCARD => "every call without asking".into(),
            GrantKind::AskFirst => format!("{} without asking", self.name),
            kind if self.name == Grant::WILDCARD => format!("every {}", kind.noun()),
            kind => format!("{} {}", kind.noun(), self.name),
        }
    }

    /// What `grant` lists that `other` doesn't, word for word. `Calls` compares calls by meaning.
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
