//! What a person may do, in the account and in a project.

use crate::{BuiltInRole, Permission, PermissionSet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PersonDenial {
    /// They can't read the project, so they may not learn that it exists.
    NoAccess,
    ProjectRole,
    AdminsOnly,
    OwnersOnly,
    /// Their token is for one project, so it does no account operation and makes no token.
    ScopedToken,
    /// An agent or a project token, neither of which does any account operation.
    NotAPerson,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunDenial {
    NotGranted,
    LacksSessionStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AccountRole {
    Owner,
    Admin,
    Member,
}

impl AccountRole {
    pub const ALL: [Self; 3] = [Self::Owner, Self::Admin, Self::Member];

    pub fn key(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Admin => "admin",
            Self::Member => "member",
        }
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.key() == key)
    }

    /// Managing people, groups, roles, projects and ceilings.
    pub fn may_administer(self) -> Result<(), PersonDenial> {
        match self {
            Self::Owner | Self::Admin => Ok(()),
            Self::Member => Err(PersonDenial::AdminsOnly),
        }
    }

    /// Changing a person who has the role `from` and will have the role `to`.
    pub fn may_change_person(self, from: Self, to: Self) -> Result<(), PersonDenial> {
        self.may_administer()?;
        if self != Self::Owner && [from, to].contains(&Self::Owner) {
            return Err(PersonDenial::OwnersOnly);
        }
        Ok(())
    }
}

/// A role in a project, held directly or through a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Membership {
    pub role: PermissionSet,
    /// On the same scale as the `now` that it is compared with.
    pub expires_at: Option<i64>,
}

impl Membership {
    /// Whether it gives anything that `other` doesn't, or for longer.
    pub fn goes_beyond(self, other: Self) -> bool {
        !(self.role - other.role).is_empty() || last_expiry([self.expires_at]) > last_expiry([other.expires_at])
    }

    pub fn is_current(self, now: i64) -> bool {
        is_current(self.expires_at, now)
    }
}

pub fn is_current(expires_at: Option<i64>, now: i64) -> bool {
    expires_at.is_none_or(|expiry| now < expiry)
}

/// The moment from which a person no longer holds a permission. `i64::MAX` is never.
pub fn held_until(
    account_role: AccountRole,
    memberships: impl IntoIterator<Item = Membership>,
    permission: Permission,
) -> i64 {
    if account_role.may_administer().is_ok() {
        return i64::MAX;
    }
    let giving = memberships.into_iter().filter(|membership| membership.role.with_included().contains(permission));
    last_expiry(giving.map(|membership| membership.expires_at))
}

/// When the last of some grants ends. `i64::MAX` is never.
pub fn last_expiry(expiries: impl IntoIterator<Item = Option<i64>>) -> i64 {
    expiries.into_iter().map(|expiry| expiry.unwrap_or(i64::MAX)).max().unwrap_or(i64::MIN)
}

/// What one person holds in one project at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PersonPermissions(PermissionSet);

impl PersonPermissions {
    /// `account_role` is `None` for someone who is deactivated.
    pub fn new(account_role: Option<AccountRole>, memberships: impl IntoIterator<Item = Membership>, now: i64) -> Self {
        let Some(account_role) = account_role else {
            return Self(PermissionSet::NONE);
        };
        if account_role.may_administer().is_ok() {
            return Self(BuiltInRole::MANAGER.permissions);
        }
        let current = memberships.into_iter().filter(|membership| membership.is_current(now));
        Self(current.fold(PermissionSet::NONE, |held, membership| held | membership.role).with_included())
    }

    pub fn held(self) -> PermissionSet {
        self.0
    }

    /// Agents are closed, to managers and admins too. `grants` are the expiries of the grants that
    /// name this person or one of their groups.
    pub fn may_run(self, grants: impl IntoIterator<Item = Option<i64>>, now: i64) -> Result<(), RunDenial> {
        if !grants.into_iter().any(|expires_at| is_current(expires_at, now)) {
            return Err(RunDenial::NotGranted);
        }
        self.decide(Permission::SessionStart).map_err(|_| RunDenial::LacksSessionStart)
    }

    /// Changing an App's mode, people, blocks or owner.
    pub fn may_manage_app(self, is_owner: bool) -> Result<(), PersonDenial> {
        self.decide(if is_owner { Permission::Read } else { Permission::AppWrite })
    }

    pub fn decide(self, permission: Permission) -> Result<(), PersonDenial> {
        if !self.0.contains(Permission::Read) {
            Err(PersonDenial::NoAccess)
        } else if !self.0.contains(permission) {
            Err(PersonDenial::ProjectRole)
        } else {
            Ok(())
        }
    }
}
